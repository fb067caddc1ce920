//! One SQLite file, with its writer and its readers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::Connection;
use waypost_store::StoreError;

use crate::error::{Failure, OpenError};
use crate::readers::Readers;
use crate::schema::FILES;
use crate::schema::{self, FOLDER_VERSION};
use crate::writer::Writer;

const WRITER_CACHE_KB: u32 = 24 * 1_024;

#[derive(Debug)]
pub struct File {
    path: PathBuf,
    /// Before the writer, so that its connection is the last to close, and leaves no log behind.
    readers: Arc<Readers>,
    writer: Writer,
}

impl File {
    /// `file` is its place in [`FILES`].
    pub fn open(folder: &Path, file: usize) -> Result<Self, OpenError> {
        let path = folder.join(FILES[file]);
        let start = || {
            let connection = Connection::open(&path)?;
            // FULL, so that an answered write survives a power cut too.
            connection.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -{WRITER_CACHE_KB};"
            ))?;
            // What is erased must not linger in a free page.
            connection.execute_batch("PRAGMA secure_delete = ON;")?;
            match schema::version_of(&connection)? {
                None => schema::create(&connection, file)?,
                Some(FOLDER_VERSION) => {}
                Some(found) => {
                    let cause = format!("it has format version {found}, and this build reads version {FOLDER_VERSION}");
                    return Err(Failure::Malformed(cause));
                }
            }
            Writer::start(connection, &path)
        };
        let writer = start().map_err(|cause| OpenError::new(&path, cause))?;
        Ok(Self { readers: Readers::new(path.clone()), writer, path })
    }

    /// For a few items by their keys.
    pub async fn read_briefly<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.readers.brief(read).await.map_err(|failure| self.error(failure))
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.readers.long(read).await.map_err(|failure| self.error(failure))
    }

    /// Answers once the work is on disk.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.writer
            .run(work)
            .await
            .map_err(|cause| StoreError::Unavailable(format!("{}: {cause}", self.path.display())))
    }

    fn error(&self, failure: Failure) -> StoreError {
        let cause = format!("{}: {failure}", self.path.display());
        if matches!(failure, Failure::Malformed(_)) { StoreError::Item(cause) } else { StoreError::Unavailable(cause) }
    }
}
