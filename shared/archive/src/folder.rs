//! Objects as files under one folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::ArchiveError;
use crate::blocking::blocking;
use crate::listing::{Listing, Object};

/// A file is written here, and then moved to its place.
pub const DRAFTS: &str = "drafts/";

#[derive(Debug)]
pub struct Folder(pub PathBuf);

impl Folder {
    pub async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), ArchiveError> {
        let draft = self.0.join(DRAFTS).join(key.replace('/', "_"));
        self.with_path(key, move |path| publish(&draft, path, &bytes).inspect_err(|_| _ = fs::remove_file(&draft)))
            .await
    }

    pub async fn get(&self, key: &str, range: Range<u64>) -> Result<Bytes, ArchiveError> {
        let read = move |path: &Path| {
            let mut file = File::open(path)?;
            let mut bytes = vec![0; range.end.min(file.metadata()?.len()).saturating_sub(range.start) as usize];
            file.seek(SeekFrom::Start(range.start))?;
            file.read_exact(&mut bytes).map(|()| bytes.into())
        };
        self.with_path(key, read).await
    }

    pub async fn get_whole(&self, key: &str) -> Result<Bytes, ArchiveError> {
        self.with_path(key, |path| fs::read(path).map(Bytes::from)).await
    }

    pub async fn list(&self, prefix: &str) -> Result<Listing, ArchiveError> {
        let start = prefix.to_owned();
        let list = move |path: &Path| {
            let mut listing = Listing::default();
            for entry in unless_missing(fs::read_dir(path))?.into_iter().flatten() {
                let entry = entry?;
                let key = format!("{start}{}", entry.file_name().to_string_lossy());
                match unless_missing(entry.metadata())? {
                    Some(metadata) if metadata.is_dir() => listing.prefixes.push(key + "/"),
                    // A file that has just gone stays listed, so that its reader knows to list again.
                    metadata => listing.objects.push(Object { key, size: metadata.map_or(0, |file| file.len()) }),
                }
            }
            Ok(listing)
        };
        self.with_path(prefix, list).await
    }

    pub async fn delete(&self, key: &str) -> Result<(), ArchiveError> {
        let depth = key.matches('/').count();
        let delete = move |path: &Path| {
            unless_missing(fs::remove_file(path))?;
            // As in S3, a prefix goes with its last object. Removing a folder that is not empty fails.
            _ = path.ancestors().skip(1).take(depth).try_for_each(fs::remove_dir);
            Ok(())
        };
        self.with_path(key, delete).await
    }

    /// An error names the file.
    async fn with_path<T: Send + 'static>(
        &self,
        key: &str,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, ArchiveError> {
        let path = self.0.join(key);
        blocking(move || work(&path)).await?.map_err(|error| match error.kind() {
            ErrorKind::NotFound => ArchiveError::Gone(key.to_owned()),
            _ => ArchiveError::Unavailable(format!("{key}: {error}")),
        })
    }
}

fn publish(draft: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(draft.parent().unwrap_or(draft))?;
    let mut file = File::create(draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::create_dir_all(folder)?;
    fs::rename(draft, path)?;
    File::open(folder)?.sync_all()
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
