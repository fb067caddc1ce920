//! Merges, rewrites and deletes files. Each is safe to interrupt, and to run beside writers and readers, but no two
//! may run at once.

use futures::future::join_all;
use jiff::Timestamp;
use waypost_click_batch::Batch;

use crate::folder::DRAFTS;
use crate::layout::{CLICKS, Hour, UNREADABLE};
use crate::objects::REQUESTS_AT_ONCE;
use crate::read::{OpenFile, may_hold};
use crate::{Archive, ArchiveError};

/// A file with this many rows gains too little from being rewritten.
const LARGE_FILE_ROWS: usize = 50_000;
/// Bounds the memory of a merge: about 100,000 rows.
const MERGE_BYTES: usize = 8 << 20;

impl Archive {
    /// Deletes the hours that ended by `time`.
    pub async fn expire(&self, time: Timestamp) -> Result<(), ArchiveError> {
        let oldest_kept = Hour::containing(time.as_millisecond());
        for root in [UNREADABLE, CLICKS] {
            for day in self.days_under(root).await?.into_iter().take_while(|day| *day < oldest_kept) {
                for hour in self.hours_under(root, day).await?.into_iter().take_while(|hour| *hour < oldest_kept) {
                    let files = self.0.list(&hour.prefix(root)).await?.objects;
                    let count = files.len();
                    self.0.delete_all(&files.into_iter().map(|file| file.key).collect::<Vec<_>>()).await?;
                    tracing::info!(folder = hour.prefix(root), files = count, "removed what is past retention");
                }
            }
        }
        Ok(())
    }

    /// Lets `change` at each of an hour's files that may hold one of `links`, and replaces those that it says it has
    /// changed.
    pub async fn rewrite(
        &self,
        hour: Hour,
        links: &[&str],
        change: impl Fn(&mut Batch) -> bool,
    ) -> Result<(), ArchiveError> {
        for file in self.files(hour).await? {
            let mut batch = Batch::default();
            let read = async {
                let open = OpenFile::open(&self.0, &file.object).await?;
                let holds = |group| links.iter().any(|link| may_hold(group, link, &(0..=i64::MAX)));
                if open.groups.iter().any(holds) { open.read_all(&mut batch).await } else { Ok(()) }
            };
            if was_whole(read.await)? && change(&mut batch) {
                self.replace(vec![file.object.key.clone()], &batch).await?;
            }
        }
        Ok(())
    }

    /// Deletes what a crash left half written in a folder. Nothing may be writing.
    pub async fn drop_drafts(&self) -> Result<(), ArchiveError> {
        let drafts = self.0.list(DRAFTS).await?.objects;
        self.0.delete_all(&drafts.into_iter().map(|draft| draft.key).collect::<Vec<_>>()).await
    }

    /// Replaces an hour's small files with fewer, without their repeats.
    pub async fn compact(&self, hour: Hour) -> Result<(), ArchiveError> {
        let mut files = self.files(hour).await?;
        files.retain(|file| file.rows < LARGE_FILE_ROWS);
        if files.len() < 2 {
            return Ok(());
        }
        let (mut batch, mut merged) = (Batch::default(), Vec::new());
        for chunk in files.chunks(REQUESTS_AT_ONCE) {
            let opening: Vec<_> = chunk.iter().map(|file| OpenFile::open(&self.0, &file.object)).collect();
            for (file, open) in chunk.iter().zip(join_all(opening).await) {
                if was_whole(async { open?.read_all(&mut batch).await }.await)? {
                    merged.push(file.object.key.clone());
                }
                if batch.bytes() >= MERGE_BYTES {
                    self.merge(std::mem::take(&mut merged), &std::mem::take(&mut batch)).await?;
                }
            }
        }
        self.merge(merged, &batch).await
    }

    async fn merge(&self, keys: Vec<String>, batch: &Batch) -> Result<(), ArchiveError> {
        if keys.len() < 2 { Ok(()) } else { self.replace(keys, batch).await }
    }

    async fn replace(&self, mut keys: Vec<String>, batch: &Batch) -> Result<(), ArchiveError> {
        let written = self.write_files(batch).await?;
        // If one file already held all of the clicks, the new one has its name.
        keys.retain(|key| !written.contains(key));
        self.0.delete_all(&keys).await
    }
}

/// A damaged file is left for a repair, and holds up no other.
fn was_whole(read: Result<(), ArchiveError>) -> Result<bool, ArchiveError> {
    match read {
        Err(error @ ArchiveError::Damaged { .. }) => {
            tracing::error!(%error, "a file is damaged");
            Ok(false)
        }
        read => read.map(|()| true),
    }
}
