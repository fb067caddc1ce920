//! Why columns could not be read or kept up.

use waypost_archive::ArchiveError;
use waypost_store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0} in the archive is damaged, or from a newer version of Waypost. Run waypost admin repair")]
    Damaged(String),
    /// The upkeep has more to do than a request could do in its place.
    #[error("the columns are not up to date yet")]
    Behind,
}

impl Error {
    /// Reading the file again would not help.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Damaged(_) | Self::Archive(ArchiveError::Damaged { .. }))
    }

    pub fn is_missing_file(&self) -> bool {
        matches!(self, Self::Archive(ArchiveError::Gone(_)))
    }
}

/// Keeps long computing off the threads that serve requests.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    waypost_archive::blocking(work).await?
}
