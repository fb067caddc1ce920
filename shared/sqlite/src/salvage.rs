//! Copies whatever can be read of a damaged file to a new one. It all blocks.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use waypost_store::{Key, StoreError, Table};

use crate::draft::{Draft, put_in_place, unless_missing};
use crate::error::Failure;
use crate::layouts::{Layout, PRESENT};
use crate::schema::{self, FILES, FOLDER_VERSION};
use crate::{commits, outside, reading, writing};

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
        let whole = copy_rows(&path, file, &new.connection, &mut salvaged);
        salvaged.has_lost_more |= unless_damaged(whole)?.is_none();
        new.finish()
    };
    copy().map_err(|failure| failure.of_file(&path))?;
    Ok(salvaged)
}

/// Puts the file that [`salvage`] made in the damaged one's place, and gives the name under which that is kept.
pub fn replace(folder: &Path, file: usize, from: &Path) -> std::io::Result<Option<PathBuf>> {
    let (path, kept) = (folder.join(FILES[file]), folder.join(FILES[file]).with_added_extension("damaged"));
    let [log, log_index] = outside::companions(&path);
    unless_missing(fs::rename(&path, &kept))?;
    unless_missing(fs::rename(log, kept.with_extension("damaged-wal")))?;
    unless_missing(fs::remove_file(log_index))?;
    unless_missing(fs::remove_file(commits::path_beside(&path)))?;
    put_in_place(&from.join(FILES[file]), &path)?;
    Ok(kept.exists().then_some(kept))
}

fn copy_rows(path: &Path, file: usize, new: &Connection, salvaged: &mut Salvaged) -> Result<(), Failure> {
    outside::require(path)?;
    let old = outside::connect(path)?;
    // With this SQLite reads a file that is shorter than its header says.
    old.execute_batch("PRAGMA writable_schema = ON")?;
    let layout = unless_damaged(Layout::of(&old))?.unwrap_or(PRESENT);
    for table in schema::tables_in(file) {
        let mut is_whole = true;
        let read = layout.read(&old, table, |item| {
            let Ok(item) = item else {
                is_whole = false;
                return Ok(());
            };
            salvaged.kept += 1;
            writing::put(new, table, &item)
        });
        is_whole &= unless_damaged(read)?.is_some();
        let lost_before = salvaged.lost.len();
        let is_listed =
            layout.version == FOLDER_VERSION && unless_damaged(copy_by_index(&old, table, new, salvaged))?.is_some();
        if is_whole {
            // It is the index that has the wrong names.
            salvaged.lost.truncate(lost_before);
        }
        salvaged.has_lost_more |= !is_whole && !is_listed;
    }
    if layout.version == FOLDER_VERSION {
        commits::verify(&old, commits::count_beside(path))?;
    }
    Ok(())
}

/// Looks for each row that the index of keys names and the new file lacks.
fn copy_by_index(old: &Connection, table: Table, new: &Connection, salvaged: &mut Salvaged) -> Result<(), Failure> {
    let mut statement = old.prepare(&format!("SELECT pk, sk FROM {} ORDER BY pk, sk", table.suffix()))?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let key = Key::sorted(row.get::<_, String>(0)?, row.get::<_, String>(1)?);
        if reading::get(new, table, key.clone())?.is_none() {
            match unless_damaged(reading::get(old, table, key.clone()))?.flatten() {
                Some(item) => writing::put(new, table, &item).map(|()| salvaged.kept += 1)?,
                None => salvaged.lost.push((table, key)),
            }
        }
    }
    Ok(())
}

fn unless_damaged<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if failure.is_damage() => Ok(None),
        outcome => outcome.map(Some),
    }
}
