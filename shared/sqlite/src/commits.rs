//! Counts a file's commits, in the file and beside it.
//!
//! After a crash the latest commits are only in SQLite's log. If that is lost or damaged, SQLite opens the file as it
//! was before them and says nothing. The count beside it is written after each commit, so it then shows the loss.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::error::Failure;

pub const SCHEMA: &str = "CREATE TABLE commits (count INTEGER NOT NULL); INSERT INTO commits VALUES (0);";

pub struct CommitCount {
    beside: File,
    count: u64,
}

pub fn path_beside(database: &Path) -> PathBuf {
    database.with_added_extension("commits")
}

/// 0 if the file is missing or damaged, since it holds nothing else.
pub fn count_beside(database: &Path) -> u64 {
    match std::fs::read(path_beside(database)).unwrap_or_default().as_chunks() {
        ([count, inverse], []) if u64::from_le_bytes(*count) == !u64::from_le_bytes(*inverse) => {
            u64::from_le_bytes(*count)
        }
        _ => 0,
    }
}

/// Gives the file's own count. Beside a live server, `expected` must have been read first.
pub fn verify(connection: &Connection, expected: u64) -> Result<u64, Failure> {
    let count = connection.query_row("SELECT count FROM commits", [], |row| row.get(0))?;
    if count < expected {
        let lost = expected - count;
        return Err(Failure::Structure(format!(
            "it lacks its last {lost} commits, so it is an old copy or the -wal file beside it was lost"
        )));
    }
    Ok(count)
}

impl CommitCount {
    pub fn open(connection: &Connection, database: &Path) -> Result<Self, Failure> {
        let count = verify(connection, count_beside(database))?;
        let beside = File::options().write(true).create(true).truncate(false).open(path_beside(database))?;
        Ok(Self { beside, count })
    }

    /// Within the transaction.
    pub fn add(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        self.count += 1;
        connection.prepare_cached("UPDATE commits SET count = ?")?.execute([self.count]).map(drop)
    }

    /// It needs no sync: a count that is behind only shows less.
    pub fn note_committed(&self) -> io::Result<()> {
        self.beside.write_all_at([self.count, !self.count].map(u64::to_le_bytes).as_flattened(), 0)
    }
}
