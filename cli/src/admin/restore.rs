//! `waypost admin restore`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use waypost_analytics::{Day, TimeRange};
use waypost_click_index::Upkeep;
use waypost_domain::{Action, Permit, Principal, Resource, authorize};
use waypost_store::{Db, Table};

use super::backup_file::{BackupReader, Contents, Entry};
use super::survey::{Mode, Survey};
use super::target::{Store, Target};
use crate::client::terminal;
use crate::data_folder::PROGRESS_INTERVAL;

/// Enough items that they share a commit well, and few enough to hold.
const BYTES_AT_ONCE: usize = 4 << 20;
/// A click that reached the archive while a backup ran is seldom older than this.
const LATEST_CLICK: SignedDuration = SignedDuration::from_hours(1);

/// Load a backup into an empty data folder or stack
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost admin restore --data ./waypost-data waypost.backup
  waypost admin restore --stack waypost waypost.backup")]
pub struct Restore {
    #[command(flatten)]
    target: Target,
    /// A file that waypost admin backup wrote
    file: PathBuf,
    /// Accept a target that is set up but has no links, and erase its accounts, keys and domains
    #[arg(long)]
    replace_accounts: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

impl Restore {
    pub async fn run(self) -> Result<()> {
        let open = || BackupReader::open(&self.file);
        // The whole file is checked first, so that a damaged one leaves the target as it was.
        let check = || {
            let mut backup = open()?;
            while backup.next()?.is_some() {}
            anyhow::Ok(backup)
        };
        let BackupReader { header, contents, .. } =
            check().with_context(|| format!("cannot restore {}", self.file.display()))?;

        ensure!(
            !self.target.is_older_folder()?,
            "the target is not empty: an earlier version of Waypost has used it. Restore into a new data folder"
        );
        let permit = authorize(Principal::System, Action::Operate, Resource::Any)?;
        let store = self.target.open_to_write().await?;
        match store.db.unfinished_restore().await? {
            Some(unfinished) => ensure!(unfinished == header.id, "the target holds part of another backup"),
            None => {
                self.make_room(&store, &permit).await?;
                store.db.begin_restore(&header.id).await?;
            }
        }
        load(open()?, &store, &permit, contents.items)
            .await
            .context("the restore stopped early: run it again to finish")?;
        Upkeep::start_over(&store.archive).await?;
        bring_counts_level(&store, header.created_at).await?;
        // A stack can lose a click and leave no trace.
        store.db.note_unsaved_clicks().await?;
        store.db.finish_restore().await?;

        let Contents { items, files } = contents;
        if self.json {
            terminal::say_json(&serde_json::json!({"items": items, "files": files, "backedUpAt": header.created_at}))?;
        } else {
            let [items, files] = [items, files].map(terminal::count);
            terminal::warn(&format!(
                "Restored {items} items and {files} files of clicks, as of {:.0}.",
                header.created_at
            ));
        }
        Ok(())
    }

    async fn make_room(&self, store: &Store, permit: &Permit) -> Result<()> {
        let has_links = !store.db.is_empty(Table::Links).await?;
        let has_clicks = !store.db.is_empty(Table::Stats).await? || store.archive.walk().next().await?.is_some();
        if has_links || has_clicks {
            bail!(
                "the target is not empty: it has links or clicks. Restore into a new data folder, or a stack deployed with --empty"
            );
        }
        ensure!(
            self.replace_accounts || store.db.is_empty(Table::Control).await?,
            "the target is not empty: it has accounts, though no links. --replace-accounts erases them"
        );
        Ok(store.db.clear(permit, Table::Control).await?)
    }
}

/// A backup copies the archive after the counts, so under load the archive has more. If the counts were damaged, it
/// has many more.
async fn bring_counts_level(store: &Store, backed_up_at: Timestamp) -> Result<()> {
    let mut survey = Survey::new(store, Mode::Repair);
    if store.db.unrepaired_loss().await?.is_some() {
        survey.everything().await?;
    } else {
        survey.range = TimeRange::ALL.since(Day::containing((backed_up_at - LATEST_CLICK).as_millisecond()).start());
        survey.archive_and_counters().await?;
    }
    survey.findings.losses().for_each(|loss| terminal::warn(&loss.to_string()));
    Ok(())
}

async fn load(mut backup: BackupReader, store: &Store, permit: &Permit, total: u64) -> Result<()> {
    let (mut table, mut items, mut bytes) = (Table::Links, Vec::new(), 0);
    let mut reported_at = Instant::now();
    while let Some(entry) = backup.next()? {
        if reported_at.elapsed() >= PROGRESS_INTERVAL {
            let [done, total] = [backup.contents.items, total].map(terminal::count);
            terminal::warn(&format!("Restoring: {done} of {total} items."));
            reported_at = Instant::now();
        }
        match entry {
            Entry::File(key, bytes) => store.archive.put_file(&key, bytes).await?,
            Entry::Item(its_table, item) => {
                if its_table != table || bytes >= BYTES_AT_ONCE {
                    store.db.put_items(permit, table, std::mem::take(&mut items)).await?;
                    (table, bytes) = (its_table, 0);
                }
                bytes += item.bytes();
                items.push(item);
            }
        }
    }
    Ok(store.db.put_items(permit, table, items).await?)
}

/// Such a store lacks some links and accounts, and would issue their names again.
pub async fn refuse_unfinished_restore(db: &Db) -> Result<()> {
    ensure!(db.unfinished_restore().await?.is_none(), "a restore here has not finished: run it again first");
    Ok(())
}
