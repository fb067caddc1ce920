//! Clicks that are in the archive, and may not be in their teams' segments yet. A file holds one batch, team by team.

use bytes::Bytes;
use serde_bytes::ByteBuf;
use siphasher::sip::SipHasher13;
use waypost_archive::ClickFile;
use waypost_click_batch::Batch;
use waypost_columns::{Files, Result, blocking, seal, unseal};

use crate::ClickIndex;
use crate::rows::Rows;

const INBOX: &str = "inbox/";

/// Some clicks of any teams, in the inbox or in a file of the archive that is yet to be indexed.
#[derive(Debug, Clone)]
pub enum Delivery {
    Inbox { key: String, first_ms: i64, rows: usize },
    Archived(ClickFile),
}

impl ClickIndex {
    /// Archives the clicks, and leaves them for the upkeep to index. It encodes on the calling thread.
    pub async fn store(&self, batch: &Batch) -> Result<()> {
        self.files.archive.store(batch).await?;
        let Some(first_ms) = batch.rows.iter().map(|row| row.at_ms).min() else { return Ok(()) };
        let bytes = pack(batch);
        let key = format!("{INBOX}{first_ms:015}-{}-{:016x}.rows", batch.rows.len(), SipHasher13::new().hash(&bytes));
        Ok(self.files.objects().put(&key, bytes).await?)
    }
}

impl Delivery {
    /// Oldest first.
    pub async fn list(files: &Files) -> Result<Vec<Self>> {
        let mut objects = files.objects().list(INBOX).await?.objects;
        objects.sort_unstable();
        let parse = |key: String| {
            let mut parts = key.strip_prefix(INBOX)?.strip_suffix(".rows")?.split('-');
            let (first_ms, rows) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            Some(Self::Inbox { key, first_ms, rows })
        };
        Ok(objects.into_iter().filter_map(|object| parse(object.key)).collect())
    }

    pub fn key(&self) -> &str {
        match self {
            Self::Inbox { key, .. } => key,
            Self::Archived(file) => &file.object.key,
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Inbox { rows, .. } => *rows,
            Self::Archived(file) => file.rows,
        }
    }

    /// The clicks of each team that is wanted.
    pub async fn read(&self, files: &Files, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Rows)>> {
        let read = async {
            match self {
                Self::Inbox { key, .. } => Ok(files.objects().get_whole(key).await?),
                Self::Archived(file) => {
                    let batch = files.archive.read(file).await?;
                    blocking(move || Ok(Bytes::from(pack(&batch)))).await
                }
            }
        };
        let mut teams: Vec<(String, ByteBuf)> = unseal(self.key(), &files.cached(self.key(), read).await?)?;
        teams.retain(|(team, _)| is_wanted(team));
        teams.into_iter().map(|(team, rows)| Ok((team, unseal(self.key(), &rows)?))).collect()
    }
}

/// Each team's clicks are sealed apart, so that a reader opens only its own.
fn pack(batch: &Batch) -> Vec<u8> {
    let teams = Rows::by_team(batch).into_iter().map(|(team, rows)| (team, ByteBuf::from(seal(&rows))));
    seal(&teams.collect::<Vec<_>>())
}
