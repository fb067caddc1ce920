//! `waypost admin repair`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use waypost_analytics::Ledgers;
use waypost_archive::Archive;
use waypost_click_index::ClickIndex;
use waypost_click_pipeline::Pipeline;
use waypost_domain::{Clock, NameKey};
use waypost_sqlite::{FILES, STATS, Salvaged, Sqlite, TABLES};
use waypost_store::repair::Loss;
use waypost_store::spending::is_counter;
use waypost_store::{Db, StoreError, Table};

use super::findings::{Findings, State};
use super::refuse_unfinished_restore;
use super::survey::{Mode, Survey, hold_names};
use super::target::{Store, Target};
use crate::client::terminal::{self, count};
use crate::data_folder::{self, ARCHIVE_FOLDER, DataFolder};

/// The click log holds seconds of clicks unless the counts were damaged, and a day of heavy traffic takes minutes.
const MAX_COUNTING_TIME: Duration = Duration::from_secs(3_600);
/// Within the data folder, for the new databases.
const WORK_FOLDER: &str = "repair";

/// Rebuild what is damaged, and name what cannot be brought back. Stop waypost serve first. A stack can go on running
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost admin repair --data ./waypost-data
  waypost admin repair --stack waypost")]
pub struct Repair {
    #[command(flatten)]
    target: Target,
    /// Go on although links or accounts are lost, when there is no backup that has them
    #[arg(long)]
    accept_losses: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

impl Repair {
    pub async fn run(self) -> Result<()> {
        let findings = match self.target.stack().await? {
            Some(stack) => Survey::of_stack(&stack, Mode::Repair).await?.finish().await?,
            None => self.repair_folder(self.target.folder()).await?,
        };
        Ok(findings.print(self.json)?)
    }

    async fn repair_folder(&self, folder: &Path) -> Result<Findings> {
        ensure!(folder.is_dir(), "{} is not a Waypost data folder", folder.display());
        let (lock, work, mut findings) = (data_folder::lock(folder)?, folder.join(WORK_FOLDER), Findings::default());
        waypost_sqlite::finish_replacing(folder)?;
        data_folder::require_used(folder)?;
        _ = fs::remove_dir_all(&work);
        fs::create_dir(&work)?;
        let salvaged = self.salvage(folder, &work, &mut findings).await;
        fs::remove_dir_all(&work)?;
        let stats = salvaged?;

        let store = Store::from(DataFolder::open_locked(folder, lock, terminal::warn)?);
        refuse_unfinished_restore(&store.db).await?;
        let mut survey = Survey::new(&store, Mode::Repair);
        (survey.findings, survey.holds_lost_names) = (findings, self.accept_losses);
        survey.hurt_links.extend(stats.lost.iter().filter_map(|(_, key)| waypost_analytics::link_of(key)));
        survey.may_have_hurt_any_link = stats.has_lost_more;
        for (file, detail) in waypost_click_pipeline::inspect(folder, false)?.damage {
            survey.findings.add(State::Lost, file, detail);
            store.db.note_unsaved_clicks().await?;
        }
        empty_click_log(folder, &store.db).await?;
        survey.finish().await
    }

    /// Replaces each damaged database with what can be read of it, and tells what became of the stats.
    async fn salvage(&self, folder: &Path, work: &Path, findings: &mut Findings) -> Result<Salvaged> {
        let damage_to = |file| match waypost_sqlite::examine(folder, file) {
            Err(StoreError::Damaged { cause, .. }) => Ok(Some(cause)),
            outcome => outcome.map(|()| None),
        };
        let [tables_damage, stats_damage] = [damage_to(TABLES)?, damage_to(STATS)?];
        if tables_damage.is_none() && stats_damage.is_none() {
            return Ok(Salvaged::default());
        }
        // The stats' loss is noted in the tables, which are written in the present format by copying them.
        let copies_tables = tables_damage.is_some() || !waypost_sqlite::is_present_format(folder, TABLES);
        let mut stats = Salvaged::default();
        if stats_damage.is_some() {
            stats = waypost_sqlite::salvage(folder, STATS, work)?;
        }
        if copies_tables {
            let tables = waypost_sqlite::salvage(folder, TABLES, work)?;
            self.account_for(&tables, work, findings).await?;
            data_folder::mark_as_upgraded(folder)?;
            // It can tell of changes that the tables have lost.
            _ = fs::remove_dir_all(folder.join(ARCHIVE_FOLDER).join(waypost_catalog::ROOT));
            replace(folder, TABLES, work, tables_damage.map(|cause| (cause, &tables)), findings)?;
        }
        if let Some(cause) = stats_damage {
            Db::new(Sqlite::without_stats(folder)?).note_loss(loss_of(&stats)).await?;
            replace(folder, STATS, work, Some((cause, &stats)), findings)?;
        }
        Ok(stats)
    }

    /// Links and accounts cannot be rebuilt from anything, so a backup is the better way.
    async fn account_for(&self, tables: &Salvaged, work: &Path, findings: &mut Findings) -> Result<()> {
        let mut names = HashSet::new();
        for (table, key) in &tables.lost {
            match table {
                Table::Links => _ = names.insert(NameKey::from_stored(&key.partition)),
                Table::Scratch => {}
                _ => findings.add(State::Lost, FILES[TABLES], format!("the item {} {}", key.partition, key.sort)),
            }
        }
        if tables.has_lost_more {
            findings.add(State::Lost, FILES[TABLES], format!(
                "links, accounts or changes to them that cannot be named. {} items can be read, and a lost name could \
                 be issued again",
                count(tables.kept)
            ));
        }
        hold_names(&Db::new(Sqlite::without_stats(work)?), names, Timestamp::now(), findings).await?;
        if !self.accept_losses && findings.losses().next().is_some() {
            findings.print(self.json)?;
            bail!(
                "nothing was changed, because the repair of {} would lose these. Restore a backup into a new folder, \
                 or run this again with --accept-losses",
                FILES[TABLES]
            );
        }
        Ok(())
    }
}

/// `damage` is its cause, and what was saved from it.
fn replace(
    folder: &Path,
    file: usize,
    work: &Path,
    damage: Option<(String, &Salvaged)>,
    findings: &mut Findings,
) -> Result<()> {
    let old = waypost_sqlite::replace(folder, file, work)?;
    match damage {
        Some((cause, salvaged)) => {
            let kept = old.map(|old| format!(". The old file is {}: delete it when all is well", old.display()));
            let detail = format!("{cause}. {} items could be read{}", count(salvaged.kept), kept.unwrap_or_default());
            findings.add(State::Repaired, FILES[file], detail);
        }
        None => old.into_iter().try_for_each(fs::remove_file)?,
    }
    Ok(())
}

pub fn loss_of(stats: &Salvaged) -> Loss {
    match stats.lost.iter().any(|(_, key)| is_counter(key)) {
        _ if stats.has_lost_more => Loss::Anything,
        true => Loss::LedgersAndCounters,
        false => Loss::Ledgers,
    }
}

/// Counts and archives every click that a folder's log still holds.
pub async fn empty_click_log(folder: &Path, db: &Db) -> Result<()> {
    let index = ClickIndex::local(db.clone(), Archive::folder(folder.join(ARCHIVE_FOLDER)));
    let pipeline = Pipeline::start(folder, Ledgers::new(db.clone()), index, Clock::default())?;
    let counted = tokio::time::timeout(MAX_COUNTING_TIME, pipeline.settle()).await;
    pipeline.shutdown().await;
    if pipeline.has_lost_clicks() {
        db.note_unsaved_clicks().await?;
    }
    counted.context("the clicks in the click log could not be counted")
}
