//! One SQLite file, with its writer, its readers, and the damage that they have met.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rusqlite::Connection;
use waypost_store::StoreError;

use crate::error::Failure;
use crate::outside;
use crate::readers::Readers;
use crate::schema::{self, FILES, FOLDER_VERSION, STATS};
use crate::writer::Writer;

const WRITER_CACHE_KB: u32 = 24 * 1_024;

#[derive(Debug)]
pub struct File {
    path: PathBuf,
    /// Its place in [`FILES`].
    place: usize,
    /// Before the writer, so that its connection is the last to close, and leaves no log behind.
    readers: Arc<Readers>,
    writer: Option<Writer>,
    damage: OnceLock<StoreError>,
    /// A row that is not found may only be out of reach.
    structural_damage: OnceLock<StoreError>,
}

impl File {
    pub fn for_reading(folder: &Path, place: usize) -> Self {
        let path = folder.join(FILES[place]);
        let (damage, structural_damage) = Default::default();
        Self { readers: Readers::new(path.clone(), false), writer: None, path, place, damage, structural_damage }
    }

    pub fn start_writer(&mut self, may_create: bool) -> Result<(), StoreError> {
        let start = || {
            if !may_create {
                outside::require(&self.path)?;
            }
            let connection = Connection::open(&self.path)?;
            // FULL, so that an answered write survives a power cut too.
            connection.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -{WRITER_CACHE_KB};"
            ))?;
            // What is erased must not linger in a free page.
            connection.execute_batch("PRAGMA secure_delete = ON;")?;
            match schema::version_of(&connection)? {
                None if may_create => schema::create(&connection, self.place)?,
                Some(FOLDER_VERSION) => {}
                _ => return Err(Failure::Structure(format!("it has no tables of format version {FOLDER_VERSION}"))),
            }
            Writer::start(connection, &self.path)
        };
        self.writer = Some(start().map_err(|failure| self.error(&failure))?);
        self.readers = Readers::new(self.path.clone(), true);
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }

    /// Reads all of it, and notes any damage. It blocks.
    pub fn examine(&self) {
        if let Err(failure) = outside::find_damage(&self.path, self.place) {
            self.error(&failure);
        }
    }

    pub fn damage(&self) -> Option<StoreError> {
        self.damage.get().cloned()
    }

    pub fn refuse_if_rows_may_be_hidden(&self) -> Result<(), StoreError> {
        self.structural_damage.get().cloned().map_or(Ok(()), Err)
    }

    /// For a few items by their keys.
    pub async fn read_briefly<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.refuse_if_closed()?;
        self.readers.brief(read).await.map_err(|failure| self.error(&failure))
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.refuse_if_closed()?;
        self.readers.long(read).await.map_err(|failure| self.error(&failure))
    }

    /// Answers once the work is on disk.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.refuse_if_closed()?;
        let writer = self.writer.as_ref().ok_or_else(|| StoreError::Item("it is open only for reading".to_owned()))?;
        writer.run(work).await.map_err(|failure| self.error(&failure))
    }

    /// Clicks are counted in order, so damage to any count holds up all of them, and the rest would be stale.
    fn refuse_if_closed(&self) -> Result<(), StoreError> {
        if self.place == STATS { self.damage().map_or(Ok(()), Err) } else { Ok(()) }
    }

    fn error(&self, failure: &Failure) -> StoreError {
        let error = failure.of_file(&self.path);
        if error.is_damage() && self.damage.set(error.clone()).is_ok() {
            tracing::error!(%error, "a file is damaged");
        }
        if error.is_damage() && !matches!(failure, Failure::Row) {
            _ = self.structural_damage.set(error.clone());
        }
        error
    }
}
