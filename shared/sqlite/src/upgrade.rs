//! Brings a data folder's files up to this build's version.
//!
//! Each file is copied to a new one beside it, which takes its name in one step. Until then the old one is untouched,
//! so an upgrade that is stopped at any point only has to be started again.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use waypost_store::StoreError;

use crate::draft::{Draft, put_in_place};
use crate::error::Failure;
use crate::layouts::Layout;
use crate::schema::{self, FILES, FOLDER_VERSION};
use crate::{outside, writing};

/// New files that are ready to replace the old ones.
#[must_use]
pub struct Upgrade(Vec<PathBuf>);

impl Upgrade {
    /// Does nothing to a file that is up to date. `progress` is given a file's name, its items copied and their total.
    /// No other process may be using the folder. It blocks.
    pub fn prepare(folder: &Path, progress: &mut dyn FnMut(&str, u64, u64)) -> Result<Self, StoreError> {
        let mut prepared = Vec::new();
        for (file, name) in FILES.into_iter().enumerate() {
            let path = folder.join(name);
            let copied = copy(&path, file, &mut |done, total| progress(name, done, total));
            // An upgrade that failed, as on a full disk, must not keep the room that it took.
            let remove_drafts = || FILES.iter().for_each(|name| _ = fs::remove_file(draft_of(&folder.join(name))));
            if copied.inspect_err(|_| remove_drafts()).map_err(|failure| failure.of_file(&path))? {
                prepared.push(path);
            }
        }
        Ok(Self(prepared))
    }

    /// From here on, an earlier build cannot read the folder.
    pub fn finish(self) -> Result<(), StoreError> {
        self.0.iter().try_for_each(|path| replace(path).map_err(|failure| failure.of_file(path)))
    }
}

/// Says whether there was anything to upgrade.
fn copy(path: &Path, file: usize, progress: &mut dyn FnMut(u64, u64)) -> Result<bool, Failure> {
    // Damage to a file whose version cannot be told is reported when it is opened.
    let layout = outside::require(path).and_then(|()| Layout::of(&outside::connect(path)?));
    let layout = match layout {
        Ok(layout) if layout.version < FOLDER_VERSION => layout,
        Err(failure) if !failure.is_damage() => return Err(failure),
        _ => return Ok(false),
    };
    let (old, new) = (Connection::open(path)?, Draft::create(&draft_of(path), file)?);
    let total = schema::tables_in(file).map(|table| layout.count(&old, table)).sum::<Result<u64, _>>()?;
    let mut done = 0;
    progress(done, total);
    for table in schema::tables_in(file) {
        layout.read(&old, table, |item| {
            writing::put(&new.connection, table, &item?)?;
            done += 1;
            progress(done, total);
            Ok(())
        })?;
    }
    new.finish().map(|()| true)
}

fn replace(path: &Path) -> Result<(), Failure> {
    // This empties and removes the old file's log, which SQLite would otherwise play into the new file.
    let old = Connection::open(path)?;
    if old.pragma_update_and_check(None, "journal_mode", "DELETE", |row| row.get::<_, String>(0))? != "delete" {
        return Err(std::io::Error::other("another program has it open").into());
    }
    drop(old);
    Ok(put_in_place(&draft_of(path), path)?)
}

fn draft_of(path: &Path) -> PathBuf {
    path.with_added_extension("upgrade")
}
