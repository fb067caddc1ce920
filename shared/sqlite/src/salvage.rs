//! Copies whatever can be read of a damaged file to a new one. It all blocks.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use waypost_store::{Key, StoreError, Table};

use crate::draft::{Draft, put_in_place, unless_missing};
use crate::error::Failure;
use crate::layouts::{Layout, PRESENT};
use crate::schema::{self, FILES, FOLDER_VERSION};
use crate::{commits, outside, reading, writing};

const DAMAGED: &str = "damaged";
const REPAIRED: &str = "repaired";
/// What each of our files starts with: SQLite's name, pages of 4,096 bytes, a write-ahead log, and its fixed ratios.
const HEADER: &[u8; 24] = b"SQLite format 3\0\x10\0\x02\x02\0\x40\x20\x20";

#[derive(Debug, Default)]
pub struct Salvaged {
    pub kept: u64,
    /// Rows that an index names and that cannot be read.
    pub lost: Vec<(Table, Key)>,
    /// There are lost rows that nothing names.
    pub has_lost_more: bool,
}

/// Makes one of [`FILES`] in the folder `into`.
pub fn salvage(folder: &Path, file: usize, into: &Path) -> Result<Salvaged, StoreError> {
    let (path, mut salvaged) = (folder.join(FILES[file]), Salvaged::default());
    let mut copy = || {
        let new = Draft::create(&into.join(FILES[file]), file)?;
        let whole = copy_rows(&path, file, into, &new.connection, &mut salvaged);
        salvaged.has_lost_more |= unless_damaged(whole)?.is_none();
        new.finish()
    };
    copy().map_err(|failure| failure.of_file(&path))?;
    Ok(salvaged)
}

/// Puts the file that [`salvage`] made in the damaged one's place, and gives the name under which that is kept.
pub fn replace(folder: &Path, file: usize, from: &Path) -> std::io::Result<Option<PathBuf>> {
    put_in_place(&from.join(FILES[file]), &folder.join(FILES[file]).with_added_extension(REPAIRED))?;
    finish_replacing(folder)?;
    Ok(Some(folder.join(FILES[file]).with_added_extension(DAMAGED)).filter(|kept| kept.exists()))
}

/// Goes on from wherever [`replace`] was stopped. It must run before a database is opened for writing.
pub fn finish_replacing(folder: &Path) -> std::io::Result<()> {
    for path in FILES.map(|name| folder.join(name)) {
        let (new, kept) = (path.with_added_extension(REPAIRED), path.with_added_extension(DAMAGED));
        if new.exists() {
            let [log, log_index] = outside::companions(&path);
            unless_missing(fs::rename(&path, &kept))?;
            unless_missing(fs::rename(log, kept.with_extension("damaged-wal")))?;
            unless_missing(fs::remove_file(log_index))?;
            unless_missing(fs::remove_file(commits::path_beside(&path)))?;
            put_in_place(&new, &path)?;
        }
    }
    Ok(())
}

/// SQLite reads nothing of a file whose first bytes are wrong, so such a file is read from a copy that has them right.
fn connect(path: &Path, copy: &Path) -> Result<Connection, Failure> {
    outside::require(path)?;
    let mut header = [0; HEADER.len()];
    fs::File::open(path)?.read_exact_at(&mut header, 0)?;
    if header == *HEADER {
        return Ok(outside::connect(path)?);
    }
    let ([log, _], [copied_log, _]) = (outside::companions(path), outside::companions(copy));
    unless_missing(fs::copy(log, copied_log).map(drop))?;
    std::io::copy(&mut fs::File::open(path)?, &mut fs::File::create(copy)?)?;
    fs::File::options().write(true).open(copy)?.write_all_at(HEADER, 0)?;
    Ok(outside::connect(copy)?)
}

fn copy_rows(path: &Path, file: usize, into: &Path, new: &Connection, salvaged: &mut Salvaged) -> Result<(), Failure> {
    let old = connect(path, &into.join(format!("old-{}", FILES[file])))?;
    // With this SQLite reads a file that is shorter than its header says.
    old.execute_batch("PRAGMA writable_schema = ON")?;
    let layout = unless_damaged(Layout::of(&old))?.unwrap_or(PRESENT);
    for table in schema::tables_in(file) {
        let (mut is_whole, mut rows) = (true, 0);
        let read = layout.read(&old, table, |item| {
            let Ok(item) = item else {
                is_whole = false;
                return Ok(());
            };
            rows += 1;
            writing::put(new, table, &item)
        });
        is_whole &= unless_damaged(read)?.is_some();
        salvaged.kept += rows;
        let lost_before = salvaged.lost.len();
        let keys = match layout.version {
            FOLDER_VERSION => unless_damaged(copy_by_index(&old, table, new, salvaged))?,
            _ => None,
        };
        // With a row for each key, it is the index that has the wrong names.
        if is_whole && keys.is_none_or(|keys| keys <= rows) {
            salvaged.lost.truncate(lost_before);
        }
        salvaged.has_lost_more |= !is_whole && keys.is_none();
    }
    if layout.version == FOLDER_VERSION {
        commits::verify(&old, commits::count_beside(path))?;
    }
    Ok(())
}

/// Looks for each row that the index of keys names and the new file lacks. Gives the number of keys.
fn copy_by_index(old: &Connection, table: Table, new: &Connection, salvaged: &mut Salvaged) -> Result<u64, Failure> {
    let mut statement = old.prepare(&format!("SELECT pk, sk FROM {} ORDER BY pk, sk", table.suffix()))?;
    let (mut rows, mut keys) = (statement.query([])?, 0);
    while let Some(row) = rows.next()? {
        keys += 1;
        let key = Key::sorted(row.get::<_, String>(0)?, row.get::<_, String>(1)?);
        if reading::get(new, table, key.clone())?.is_none() {
            match unless_damaged(reading::get(old, table, key.clone()))?.flatten() {
                Some(item) => writing::put(new, table, &item).map(|()| salvaged.kept += 1)?,
                None => salvaged.lost.push((table, key)),
            }
        }
    }
    Ok(keys)
}

fn unless_damaged<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if failure.is_damage() => Ok(None),
        outcome => outcome.map(Some),
    }
}
