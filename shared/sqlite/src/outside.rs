//! Reads a file from outside its server, and changes nothing in its folder, which may be read-only. It all blocks.

use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};
use waypost_store::StoreError;

use crate::commits;
use crate::error::Failure;
use crate::layouts::Layout;
use crate::schema::{self, FILES, FOLDER_VERSION};

pub const READ_ONLY: OpenFlags = OpenFlags::SQLITE_OPEN_READ_ONLY.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);
/// SQLite's smallest page. It takes a file that is nearly empty for a new one, and deletes its log.
const MIN_FILE_BYTES: u64 = 512;

/// SQLite's own files beside a database: its log, and the index to that.
pub fn companions(path: &Path) -> [PathBuf; 2] {
    ["db-wal", "db-shm"].map(|extension| path.with_extension(extension))
}

/// SQLite would make whichever companion is missing. Then no server has the file open, and it needs no lock.
pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let open = |options: &str| {
        let name = percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC);
        Connection::open_with_flags(format!("file:{name}?{options}"), READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
    };
    match companions(path).map(|file| file.exists()) {
        [false, _] => open("immutable=1"),
        [true, false] => {
            let connection = open("vfs=unix-none")?;
            connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE").map(|()| connection)
        }
        [true, true] => open(""),
    }
}

/// Whether there is anything for SQLite to open.
pub fn is_there(path: &Path) -> std::io::Result<bool> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        found => Ok(found?.len() >= MIN_FILE_BYTES),
    }
}

pub fn require(path: &Path) -> Result<(), Failure> {
    if is_there(path)? { Ok(()) } else { Err(Failure::Structure("it is missing or empty".to_owned())) }
}

pub fn is_present_format(folder: &Path, file: usize) -> bool {
    let version = connect(&folder.join(FILES[file])).and_then(|connection| schema::version_of(&connection));
    version == Ok(Some(FOLDER_VERSION))
}

/// Reads every page and every row of one of [`FILES`], and fails at the first damage.
pub fn examine(folder: &Path, file: usize) -> Result<(), StoreError> {
    let path = folder.join(FILES[file]);
    find_damage(&path, file).map_err(|failure| failure.of_file(&path))
}

pub fn find_damage(path: &Path, file: usize) -> Result<(), Failure> {
    require(path)?;
    let (expected_commits, connection) = (commits::count_beside(path), connect(path)?);
    let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(Failure::Structure(verdict.lines().last().unwrap_or_default().to_owned()));
    }
    let layout = Layout::of(&connection)?;
    if layout.version == FOLDER_VERSION {
        commits::verify(&connection, expected_commits)?;
    }
    schema::tables_in(file).try_for_each(|table| layout.read(&connection, table, |item| item.map(drop)))
}

/// Copies one of [`FILES`] as of one moment, while a server writes to it.
pub fn snapshot(folder: &Path, file: usize, into: &Path) -> Result<(), StoreError> {
    let path = folder.join(FILES[file]);
    let copy = || {
        require(&path)?;
        let (expected_commits, connection) = (commits::count_beside(&path), connect(&path)?);
        if Layout::of(&connection)?.version == FOLDER_VERSION {
            commits::verify(&connection, expected_commits)?;
        }
        connection.execute("VACUUM INTO ?1", [std::path::absolute(into.join(FILES[file]))?.to_string_lossy()])?;
        Ok(())
    };
    copy().map_err(|failure: Failure| failure.of_file(&path))?;
    examine(into, file)
}
