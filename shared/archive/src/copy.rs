//! The archive's files as bytes: what a backup reads and a restore writes.

use std::collections::HashSet;

use bytes::Bytes;

use crate::layout::{CLICKS, UNREADABLE};
use crate::listing::Object;
use crate::{Archive, ArchiveError};

/// Gives every click that was in the archive when it began, even beside compaction. Some may come twice.
pub struct FileWalk {
    archive: Archive,
    unlisted: Vec<String>,
    prefix: String,
    waiting: Vec<Object>,
    /// What has been seen under `prefix`.
    seen: HashSet<String>,
    must_list_again: bool,
}

impl Archive {
    pub fn walk(&self) -> FileWalk {
        FileWalk {
            archive: self.clone(),
            unlisted: vec![UNREADABLE.to_owned(), CLICKS.to_owned()],
            prefix: String::new(),
            waiting: Vec::new(),
            seen: HashSet::new(),
            must_list_again: false,
        }
    }

    /// Whether [`FileWalk`] could have given this key. No other may be written, or it could leave the folder.
    pub fn is_file_key(key: &str) -> bool {
        let is_plain = |part: &str| {
            !part.is_empty()
                && !part.starts_with('.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-=._".contains(c))
        };
        (key.starts_with(CLICKS) || key.starts_with(UNREADABLE)) && key.split('/').all(is_plain)
    }

    pub async fn put_file(&self, key: &str, bytes: Vec<u8>) -> Result<(), ArchiveError> {
        if !Self::is_file_key(key) {
            return Err(ArchiveError::Unavailable(format!("{key:?} is not the name of an archive file")));
        }
        self.0.put(key, bytes).await
    }
}

impl FileWalk {
    pub async fn next(&mut self) -> Result<Option<(String, Bytes)>, ArchiveError> {
        loop {
            while let Some(Object { key, size }) = self.waiting.pop() {
                match self.archive.0.get(&key, 0..size).await {
                    // Compaction wrote its replacement first, so the next listing has that.
                    Err(ArchiveError::Gone(_)) => self.must_list_again = true,
                    bytes => return Ok(Some((key, bytes?))),
                }
            }
            if !std::mem::take(&mut self.must_list_again) {
                let Some(prefix) = self.unlisted.pop() else { return Ok(None) };
                self.prefix = prefix;
                self.seen.clear();
            }
            // One listing can miss both a compacted file and those that it replaces. Two in a row cannot.
            for _ in 0..2 {
                let listing = self.archive.0.list(&self.prefix).await?;
                let files = listing.objects.into_iter().filter(|file| !file.key.ends_with(".tmp"));
                self.waiting
                    .extend(files.filter(|file| Archive::is_file_key(&file.key) && self.seen.insert(file.key.clone())));
                self.unlisted.extend(listing.prefixes.into_iter().filter(|prefix| self.seen.insert(prefix.clone())));
            }
        }
    }
}
