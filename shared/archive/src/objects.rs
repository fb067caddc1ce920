//! The few things that the archive asks of S3 or of a folder.

use std::ops::Range;

use bytes::Bytes;
use futures::future::try_join_all;

use crate::ArchiveError;
use crate::folder::Folder;
use crate::listing::Listing;
use crate::s3::Bucket;

pub(crate) const REQUESTS_AT_ONCE: usize = 32;

#[derive(Debug)]
pub enum Objects {
    Folder(Folder),
    S3(Bucket),
}

impl Objects {
    /// Once this returns the object is durable, and no reader ever sees part of it.
    pub async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), ArchiveError> {
        match self {
            Self::Folder(folder) => folder.put(key, bytes).await,
            Self::S3(bucket) => bucket.put(key, bytes).await,
        }
    }

    /// Gives less if the object ends within the range.
    pub async fn get(&self, key: &str, range: Range<u64>) -> Result<Bytes, ArchiveError> {
        match self {
            Self::Folder(folder) => folder.get(key, range).await,
            Self::S3(bucket) => bucket.get(key, Some(range)).await,
        }
    }

    pub async fn get_whole(&self, key: &str) -> Result<Bytes, ArchiveError> {
        match self {
            Self::Folder(folder) => folder.get_whole(key).await,
            Self::S3(bucket) => bucket.get(key, None).await,
        }
    }

    pub async fn list(&self, prefix: &str) -> Result<Listing, ArchiveError> {
        match self {
            Self::Folder(folder) => folder.list(prefix).await,
            Self::S3(bucket) => bucket.list(prefix).await,
        }
    }

    pub async fn delete(&self, key: &str) -> Result<(), ArchiveError> {
        match self {
            Self::Folder(folder) => folder.delete(key).await,
            Self::S3(bucket) => bucket.delete(key).await,
        }
    }

    pub async fn delete_all(&self, keys: &[String]) -> Result<(), ArchiveError> {
        for chunk in keys.chunks(REQUESTS_AT_ONCE) {
            try_join_all(chunk.iter().map(|key| self.delete(key)).collect::<Vec<_>>()).await?;
        }
        Ok(())
    }
}
