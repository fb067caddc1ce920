//! The folder that holds everything that `serve` stores.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use waypost_archive::Archive;
use waypost_sqlite::{FILES, FOLDER_VERSION, STATS, Sqlite, TABLES, Upgrade};
use waypost_store::{Db, StoreError};

use crate::client::terminal::count;

const FORMAT_FILE: &str = "format";
const LOCK_FILE: &str = "lock";
pub const ARCHIVE_FOLDER: &str = "archive";
pub const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

/// Holds the sole right to write to a data folder, until it is dropped or the process ends.
pub struct DataFolder {
    pub path: PathBuf,
    pub sqlite: Sqlite,
    pub db: Db,
    _lock: File,
}

impl DataFolder {
    /// Makes the folder if it is missing, and upgrades it if an earlier version wrote it. `report` tells how that goes.
    pub fn open(path: &Path, report: fn(&str)) -> anyhow::Result<Self> {
        Self::open_locked(path, lock(path)?, report)
    }

    pub fn open_locked(path: &Path, lock: File, report: fn(&str)) -> anyhow::Result<Self> {
        waypost_sqlite::finish_replacing(path)?;
        let version = version_of(path)?;
        let upgrade = prepare_upgrade(path, report)?;
        mark_as_upgraded(path)?;
        upgrade.finish()?;
        let sqlite = Sqlite::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        // After the tables are made, so that a folder with a version has had them.
        if version.is_none() {
            write_version(path)?;
        }
        Ok(Self { path: path.to_owned(), db: Db::new(sqlite.clone()), sqlite, _lock: lock })
    }

    pub fn archive(&self) -> Archive {
        Archive::folder(self.path.join(ARCHIVE_FOLDER))
    }
}

/// Makes the folder if it is missing.
pub fn lock(path: &Path) -> anyhow::Result<File> {
    let shown = path.display();
    DirBuilder::new().recursive(true).mode(0o700).create(path).with_context(|| format!("cannot make {shown}"))?;
    let lock = File::create(path.join(LOCK_FILE)).with_context(|| format!("cannot write to {shown}"))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => bail!("another waypost is using {shown}: stop it, or choose another --data"),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {shown}")),
    }
}

pub fn is_in_use(path: &Path) -> bool {
    File::open(path.join(LOCK_FILE)).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// For a command that must not make a new installation.
pub fn require_used(path: &Path) -> anyhow::Result<()> {
    version_of(path)?;
    ensure!(path.join(FILES[TABLES]).exists(), "{} is not a Waypost data folder", path.display());
    Ok(())
}

/// Whether a path is, or is inside, one of the things that a data folder keeps.
pub fn is_part_of(folder: &Path, path: &Path) -> bool {
    let whole = path
        .canonicalize()
        .ok()
        .or_else(|| Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?)));
    let name = || whole.as_ref()?.strip_prefix(folder.canonicalize().ok()?).ok()?.iter().next()?.to_str();
    name().is_some_and(|name| {
        [FORMAT_FILE, LOCK_FILE, ARCHIVE_FOLDER, waypost_click_pipeline::FOLDER].contains(&name)
            || FILES.iter().any(|file| name.starts_with(file))
    })
}

/// Before any file is replaced, so that an earlier build never opens a new one.
pub fn mark_as_upgraded(path: &Path) -> anyhow::Result<()> {
    if version_of(path)?.is_some_and(|version| version < FOLDER_VERSION) {
        write_version(path)?;
    }
    Ok(())
}

fn write_version(path: &Path) -> std::io::Result<()> {
    let draft = path.join("format.tmp");
    fs::write(&draft, format!("{FOLDER_VERSION}\n"))?;
    File::open(&draft)?.sync_all()?;
    fs::rename(draft, path.join(FORMAT_FILE))?;
    File::open(path)?.sync_all()
}

fn prepare_upgrade(path: &Path, report: fn(&str)) -> anyhow::Result<Upgrade> {
    let mut reported_at = Instant::now();
    let upgrade = Upgrade::prepare(path, &mut |file, done, total| {
        if done == 0 || done == total || reported_at.elapsed() >= PROGRESS_INTERVAL {
            report(&format!("Upgrading {file} to format {FOLDER_VERSION}: {} of {} items.", count(done), count(total)));
            reported_at = Instant::now();
        }
    });
    upgrade.context("the data folder could not be upgraded, and is as it was")
}

/// `None` if the folder does not state one. A newer format is refused before any database is opened, and so is a
/// folder that has lost its links: as a new installation, it would issue printed names again.
pub fn version_of(path: &Path) -> anyhow::Result<Option<u32>> {
    let file = path.join(FORMAT_FILE);
    let found: Option<u32> = match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        bytes => {
            let bytes = bytes.with_context(|| format!("cannot read {}", file.display()))?;
            let number = String::from_utf8_lossy(&bytes).trim().parse();
            Some(number.map_err(|_| anyhow!("{} is damaged: delete it, and it is written again", file.display()))?)
        }
    };
    if let Some(found) = found.filter(|found| *found > FOLDER_VERSION) {
        return Err(StoreError::NewerFormat { found, supported: FOLDER_VERSION }).context(file.display().to_string());
    }
    let made_after_links = [FORMAT_FILE, FILES[STATS], ARCHIVE_FOLDER, waypost_click_pipeline::FOLDER];
    let links = path.join(FILES[TABLES]);
    ensure!(
        !made_after_links.iter().any(|name| path.join(name).exists()) || waypost_sqlite::is_there(&links)?,
        "{} is missing or empty, and it held this installation's links: put it back, or restore a backup into a new \
         folder with waypost admin restore",
        links.display()
    );
    Ok(found)
}
