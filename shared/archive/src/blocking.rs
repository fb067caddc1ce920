//! Keeps files and Parquet decoding off the threads that serve requests.

use crate::ArchiveError;

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, ArchiveError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| ArchiveError::Unavailable(error.to_string()))
}
