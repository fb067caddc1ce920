//! Where derived files are kept, beside the archive.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use waypost_archive::{Archive, ArchiveError, Objects};
use waypost_domain::TeamId;
use waypost_domain::secret::digest;

use crate::cache::Cache;
use crate::{Cacheable, Error, FileRef, Result, seal, unseal};

/// Names the files of its folder that are in use. It is the only one there that is ever replaced.
const MANIFEST: &str = "manifest";
const PAGE_CACHE_SHARDS: usize = 4;
const SUM_CACHE_BYTES: usize = 32 << 20;

/// Cheap to clone.
#[derive(Clone)]
pub struct Files {
    pub archive: Archive,
    caches: Option<Arc<Caches>>,
}

struct Caches {
    pages: Cache,
    /// Apart, because working one out reads enough pages to push out the others.
    sums: Cache,
}

/// A caller can name a team that does not exist, and that name must not lead out of `root`.
pub fn team_folder(root: &str, team: &TeamId) -> String {
    let is_plain = team.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain { format!("{root}{team}/") } else { format!("{root}{}/", digest(team.as_str())) }
}

impl Files {
    pub fn new(archive: Archive, cache_bytes: usize) -> Self {
        let caches = Caches { pages: Cache::new(cache_bytes, PAGE_CACHE_SHARDS), sums: Cache::new(SUM_CACHE_BYTES, 1) };
        Self { archive, caches: Some(Arc::new(caches)) }
    }

    /// For the upkeep, which reads each file once.
    pub fn uncached(archive: Archive) -> Self {
        Self { archive, caches: None }
    }

    pub fn objects(&self) -> &Objects {
        self.archive.objects()
    }

    /// How many files a scan should have in hand. Many hide S3's latency, and on a disk they only take memory.
    pub fn at_once(&self) -> usize {
        if let Objects::S3(_) = self.objects() { 24 } else { 4 }
    }

    /// `read` must give the same for the same name, whenever it runs.
    pub async fn cached<T: Cacheable>(&self, name: &str, read: impl Future<Output = Result<T>>) -> Result<T> {
        match &self.caches {
            Some(caches) => caches.pages.get(name, read).await,
            None => read.await,
        }
    }

    /// The same, for what is worked out from many files.
    pub async fn cached_sum<T: Cacheable>(&self, name: &str, add_up: impl Future<Output = Result<T>>) -> Result<T> {
        match &self.caches {
            Some(caches) => caches.sums.get(name, add_up).await,
            None => add_up.await,
        }
    }

    pub(crate) async fn part(&self, key: &str, range: Range<usize>, is_sound: impl Fn(&[u8]) -> bool) -> Result<Bytes> {
        let bytes = self.objects().get(key, range.start as u64..range.end as u64).await?;
        if bytes.len() == range.len() && is_sound(&bytes) { Ok(bytes) } else { Err(Error::Damaged(key.into())) }
    }

    /// `None` if there is no such file.
    pub async fn value<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.objects().get_whole(key).await {
            Err(ArchiveError::Gone(_)) => Ok(None),
            bytes => unseal(key, &bytes?).map(Some),
        }
    }

    pub async fn put_value(&self, key: &str, value: &impl Serialize) -> Result<()> {
        Ok(self.objects().put(key, seal(value)).await?)
    }

    /// Stores a file that is only in memory, and frees that memory.
    pub async fn save(&self, file: &mut FileRef) -> Result<()> {
        let Some(bytes) = file.unsaved.take() else { return Ok(()) };
        Ok(self.objects().put(&file.key, bytes.into()).await?)
    }

    pub async fn manifest<T: DeserializeOwned + Default>(&self, folder: &str) -> Result<T> {
        Ok(self.value(&format!("{folder}{MANIFEST}")).await?.unwrap_or_default())
    }

    /// The same, for a folder that gets a manifest before any other file. Without it, those would pass for unused.
    pub async fn required_manifest<T: DeserializeOwned + Default>(&self, folder: &str) -> Result<T> {
        let key = format!("{folder}{MANIFEST}");
        if let Some(manifest) = self.value(&key).await? {
            return Ok(manifest);
        }
        let files = self.objects().list(folder).await?.objects;
        let is_lost = !files.is_empty() && files.iter().all(|file| file.key != key);
        if is_lost { Err(Error::Damaged(key)) } else { Ok(T::default()) }
    }

    /// Reads every file in full, and fails at the first damage. `in_use` reads their list.
    pub async fn verify(&self, in_use: impl AsyncFn() -> Result<Vec<FileRef>>) -> Result<()> {
        for file in in_use().await? {
            let is_sound = match self.objects().get_whole(&file.key).await {
                // The upkeep may have replaced it meanwhile.
                Err(ArchiveError::Gone(_)) => in_use().await?.iter().all(|listed| listed.key != file.key),
                bytes => crc32fast::hash(&bytes?) == file.checksum,
            };
            if !is_sound {
                return Err(Error::Damaged(file.key));
            }
        }
        Ok(())
    }

    /// Leaves a folder as if it had never had a file.
    pub async fn empty(&self, folder: &str) -> Result<()> {
        self.put_manifest(folder, &[(); 0]).await?;
        self.keep_only(folder, Vec::new()).await
    }

    /// Every file that it names must have been saved.
    pub async fn put_manifest(&self, folder: &str, manifest: &[impl Serialize]) -> Result<()> {
        self.put_value(&format!("{folder}{MANIFEST}"), &manifest).await
    }

    /// Deletes every file of the folder but its manifest and these.
    pub async fn keep_only(&self, folder: &str, kept: Vec<&FileRef>) -> Result<()> {
        let kept: HashSet<&str> = kept.into_iter().map(|file| file.key.as_str()).collect();
        let mut keys: Vec<_> = self.objects().list(folder).await?.objects.into_iter().map(|file| file.key).collect();
        keys.retain(|key| !kept.contains(key.as_str()) && !key.ends_with(MANIFEST));
        Ok(self.objects().delete_all(&keys).await?)
    }

    /// The teams that have a folder under `root`.
    pub async fn teams(&self, root: &str) -> Result<Vec<TeamId>> {
        let folders = self.objects().list(root).await?.prefixes;
        Ok(folders.iter().map(|folder| folder[root.len()..].trim_end_matches('/').into()).collect())
    }
}
