//! A new file that is filled in one go, for an upgrade or a repair, and is of no use until it is finished.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::error::Failure;
use crate::schema;

/// Holds the index of a million keys, which arrive in no order.
const CACHE_KB: u32 = 64 * 1_024;

pub struct Draft {
    pub connection: Connection,
    path: PathBuf,
}

impl Draft {
    /// Replaces any earlier attempt.
    pub fn create(path: &Path, file: usize) -> Result<Self, Failure> {
        unless_missing(fs::remove_file(path))?;
        let connection = Connection::open(path)?;
        connection.execute_batch(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -{CACHE_KB};"
        ))?;
        schema::create(&connection, file)?;
        connection.execute_batch("BEGIN")?;
        Ok(Self { connection, path: path.to_owned() })
    }

    pub fn finish(self) -> Result<(), Failure> {
        self.connection.execute_batch("COMMIT")?;
        self.connection.close().map_err(|(_, error)| error)?;
        Ok(fs::File::open(self.path)?.sync_all()?)
    }
}

/// Durably.
pub fn put_in_place(draft: &Path, path: &Path) -> io::Result<()> {
    fs::rename(draft, path)?;
    fs::File::open(path.with_file_name("."))?.sync_all()
}

pub fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
