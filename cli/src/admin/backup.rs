//! `waypost admin backup`.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use tokio::signal::unix::{SignalKind, signal};
use waypost_archive::Archive;
use waypost_sqlite::{STATS, TABLES};
use waypost_store::backend::{Range, Scan};
use waypost_store::repair::Loss;
use waypost_store::{Db, Item, Table};

use super::backup_file::{BackupWriter, Contents};
use super::refuse_unfinished_restore;
use super::repair::{empty_click_log, loss_of};
use super::target::{Store, Target};
use crate::client::terminal;
use crate::data_folder::{self, ARCHIVE_FOLDER, DataFolder};
use crate::whole_file::WholeFile;

/// A ledger is folded about once a day, so a second reading nearly always agrees with the first.
const MAX_LEDGER_READINGS: usize = 10;

/// Save every link, account, statistic and raw click to one file. It can run beside a live server
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost admin backup --data ./waypost-data waypost.backup
  waypost admin backup --stack waypost waypost.backup")]
pub struct Backup {
    #[command(flatten)]
    target: Target,
    /// The file to write, which appears only once it is complete
    file: PathBuf,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

impl Backup {
    /// A signal drops the work, and with it the temporary files.
    pub async fn run(self) -> Result<()> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let private_copy = OnceLock::new();
        tokio::select! {
            outcome = self.write(&private_copy) => return outcome,
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        terminal::warn("The backup was interrupted, and no file was written.");
        // Other threads may still be adding files to it. Returning would wait for a database that is being copied.
        while private_copy
            .get()
            .map(fs::remove_dir_all)
            .is_some_and(|it| it.is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty))
        {}
        std::process::exit(1)
    }

    async fn write(self, private_copy: &OnceLock<PathBuf>) -> Result<()> {
        let in_file = || format!("cannot write {}", self.file.display());
        ensure!(
            !data_folder::is_part_of(self.target.folder(), &self.file),
            "{}: it is part of the data folder",
            in_file()
        );
        let mut file = WholeFile::create(&self.file).with_context(in_file)?;
        // The output's disk has room for a backup, and the system's temporary folder is often memory.
        let scratch = file.scratch_folder();
        let mut backup = BackupWriter::start(&mut file, Timestamp::now())?;
        match self.target.stack().await? {
            Some(stack) => copy_stack(&stack, &mut backup).await?,
            None => {
                let copy = tempfile::Builder::new()
                    .prefix(".waypost-")
                    .permissions(Permissions::from_mode(0o700))
                    .tempdir_in(scratch)?;
                copy_folder(self.target.folder(), private_copy.get_or_init(|| copy.path().into()), &mut backup).await?;
            }
        }
        let Contents { items, files } = backup.finish().with_context(in_file)?;
        file.finish().with_context(in_file)?;

        if self.json {
            terminal::say_json(
                &serde_json::json!({"file": self.file.to_string_lossy(), "items": items, "files": files}),
            )?;
        } else {
            let [items, files] = [items, files].map(terminal::count);
            terminal::warn(&format!("Saved {items} items and {files} files of clicks to {}.", self.file.display()));
        }
        Ok(())
    }
}

/// Works on a private copy, in which it counts the clicks that the server had yet to count.
async fn copy_folder(folder: &Path, copy: &Path, backup: &mut BackupWriter<impl Write>) -> Result<()> {
    data_folder::require_used(folder)?;
    // The log is trimmed only of what is counted, so each click is in the first copy of it or in the stats. The
    // second copy completes any batch that was half counted when the stats were taken.
    copy_click_log(folder, copy)?;
    let (from, to) = (folder.to_owned(), copy.to_owned());
    let loss = tokio::task::spawn_blocking(move || copy_databases(&from, &to)).await??;
    copy_click_log(folder, copy)?;

    let DataFolder { db, .. } = DataFolder::open(copy, |step| terminal::warn(&format!("In a private copy: {step}")))?;
    let late_clicks = Archive::folder(copy.join(ARCHIVE_FOLDER));
    if let Some(loss) = loss {
        db.note_loss(loss).await?;
    }
    empty_click_log(copy, &db).await?;

    copy_tables(&db, false, backup).await?;
    copy_archive(&Archive::folder(folder.join(ARCHIVE_FOLDER)), backup).await?;
    copy_archive(&late_clicks, backup).await
}

/// Stats go first, so that every link with stats is there. If they are damaged, it copies what can be read.
fn copy_databases(from: &Path, to: &Path) -> Result<Option<Loss>> {
    let loss = match waypost_sqlite::snapshot(from, STATS, to) {
        Err(error) if error.is_damage() => {
            terminal::warn(&format!("{error}. The backup has what can be read, and a restore rebuilds the rest."));
            Some(loss_of(&waypost_sqlite::salvage(from, STATS, to)?))
        }
        outcome => outcome.map(|()| None)?,
    };
    waypost_sqlite::snapshot(from, TABLES, to)?;
    Ok(loss)
}

/// Leaves alone what is there from an earlier copy, unless it is a segment that has grown. The record of how far the
/// log has been read is taken first, since only an older one is safe.
fn copy_click_log(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (from.join(waypost_click_pipeline::FOLDER), to.join(waypost_click_pipeline::FOLDER));
    fs::create_dir_all(&to)?;
    let unless_gone = |error: io::Error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) };
    let mut files = match fs::read_dir(&from) {
        Ok(entries) => entries.map(|entry| Ok(PathBuf::from(entry?.file_name()))).collect::<io::Result<Vec<_>>>()?,
        Err(error) => return unless_gone(error),
    };
    let is_segment = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "log");
    files.retain(|file| is_segment(file) || !to.join(file).exists());
    files.sort_by_key(|file| (is_segment(file), file.clone()));
    files.iter().try_for_each(|file| fs::copy(from.join(file), to.join(file)).map(drop).or_else(unless_gone))
}

async fn copy_stack(stack: &Store, backup: &mut BackupWriter<impl Write>) -> Result<()> {
    copy_tables(&stack.db, true, backup).await?;
    copy_archive(&stack.archive, backup).await
}

/// Stats go before links, and links before accounts, so that whatever an item refers to is also there.
async fn copy_tables(db: &Db, is_live: bool, backup: &mut BackupWriter<impl Write>) -> Result<()> {
    refuse_unfinished_restore(db).await?;
    let mut tables = Table::ALL;
    tables.sort_by_key(|table| *table != Table::Stats);
    for table in tables {
        let mut partition: Vec<Item> = Vec::new();
        let mut after = None;
        loop {
            let page = db.scan(Scan::of(table, after)).await?;
            for item in page.items {
                if !(is_live && table == Table::Stats) {
                    backup.add_item(table, item)?;
                    continue;
                }
                if partition.first().is_some_and(|first| first.key.partition != item.key.partition) {
                    copy_ledger(db, std::mem::take(&mut partition), backup).await?;
                }
                partition.push(item);
            }
            after = page.last;
            if after.is_none() {
                break;
            }
        }
        copy_ledger(db, partition, backup).await?;
    }
    Ok(())
}

/// A scan is not a snapshot: clicks that move from a ledger's head to a day while it is read could be missed, or
/// taken twice. If the days are the same before and after the head was read, none moved.
async fn copy_ledger(db: &Db, mut ledger: Vec<Item>, backup: &mut BackupWriter<impl Write>) -> Result<()> {
    fn folded(ledger: &[Item]) -> impl Iterator<Item = &Item> {
        ledger.iter().filter(|item| !waypost_analytics::is_head(item))
    }
    for _ in 0..MAX_LEDGER_READINGS {
        if ledger.len() > 1 {
            let again = db.whole_range(Range::of(Table::Stats, &ledger[0].key.partition)).await?;
            if !folded(&again).eq(folded(&ledger)) {
                ledger = again;
                continue;
            }
        }
        return ledger.into_iter().try_for_each(|item| backup.add_item(Table::Stats, item));
    }
    bail!("the stats are changing too fast to copy: try again when no import is running")
}

async fn copy_archive(archive: &Archive, backup: &mut BackupWriter<impl Write>) -> Result<()> {
    let mut files = archive.walk();
    while let Some((key, bytes)) = files.next().await? {
        if let Err(damage) = archive.verify(&key, bytes.clone()).await {
            terminal::warn(&format!("{damage}. The backup has it as it is, so keep an earlier backup too."));
        }
        backup.add_file(key, &bytes)?;
    }
    Ok(())
}
