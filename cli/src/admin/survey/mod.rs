//! Holds the counts, the archive and the index against each other. A check and a repair take the same steps, and only
//! a repair writes.

mod archive;
mod derived;
mod ledgers;
mod links;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use waypost_analytics::{Ledgers, Slot, TimeRange, Timeline};
use waypost_archive::Hour;
use waypost_click_index::ClickIndex;
use waypost_domain::{LinkId, TeamId};
use waypost_store::repair::Loss;

pub use self::links::hold_names;
use super::findings::{Findings, State};
use super::refuse_unfinished_restore;
use super::target::Store;

/// On a stack, a click has been counted and archived within this, unless it was spilled or a consumer is failing.
const STACK_SETTLING_TIME: SignedDuration = SignedDuration::from_mins(5);
const COUNTS: &str = "the counts";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Check,
    Repair,
}

pub struct Survey<'a> {
    store: &'a Store,
    ledgers: Ledgers,
    index: ClickIndex,
    mode: Mode,
    /// Its counter and its upkeep go on meanwhile.
    is_on_a_stack: bool,
    pub findings: Findings,
    /// Whole quarter hours. Other clicks are not compared.
    pub range: TimeRange,
    /// The tables can be read.
    pub has_counts: bool,
    /// A ledger whose link has no item keeps that name from being issued again.
    pub holds_lost_names: bool,
    /// Links whose ledgers have lost an item.
    pub hurt_links: BTreeSet<LinkId>,
    pub may_have_hurt_any_link: bool,
    /// Every team that has a ledger or an archived click, with those clicks.
    archived: BTreeMap<TeamId, Timeline>,
    hours_with_losses: BTreeSet<Hour>,
    /// For each link with `maxClicks`, the people that its ledger lacked.
    uncounted_people: BTreeMap<LinkId, u64>,
}

impl<'a> Survey<'a> {
    pub fn new(store: &'a Store, mode: Mode) -> Self {
        Self {
            store,
            ledgers: Ledgers::new(store.db.clone()),
            index: ClickIndex::local(store.db.clone(), store.archive.clone()),
            mode,
            is_on_a_stack: false,
            findings: Findings::default(),
            range: TimeRange::ALL,
            has_counts: true,
            holds_lost_names: false,
            hurt_links: BTreeSet::new(),
            may_have_hurt_any_link: false,
            archived: BTreeMap::new(),
            hours_with_losses: BTreeSet::new(),
            uncounted_people: BTreeMap::new(),
        }
    }

    pub async fn of_stack(store: &'a Store, mode: Mode) -> Result<Self> {
        refuse_unfinished_restore(&store.db).await?;
        let mut survey = Self { is_on_a_stack: true, ..Self::new(store, mode) };
        survey.stop_before(Timestamp::now() - STACK_SETTLING_TIME);
        Ok(survey)
    }

    pub fn stop_before(&mut self, time: Timestamp) {
        self.range = self.range.before(Slot::containing(time.as_millisecond()).start());
    }

    pub async fn finish(mut self) -> Result<Findings> {
        self.everything().await.map(|()| self.findings)
    }

    pub async fn everything(&mut self) -> Result<()> {
        self.hours_with_losses.extend(self.store.archive.hours_with_losses().await?);
        if self.has_counts {
            self.go_through_ledgers().await?;
        }
        self.go_through_archive().await?;
        self.find_unarchived_clicks().await?;
        self.go_through_derived_files().await?;
        match self.mode {
            Mode::Repair => self.restore_from_links().await,
            Mode::Check if self.has_counts && self.store.db.unrepaired_loss().await?.is_some() => {
                self.findings.add(State::Damaged, COUNTS, "their repair has not finished");
                Ok(())
            }
            Mode::Check => Ok(()),
        }
    }

    /// Only adds what the counts lack within the range.
    pub async fn archive_and_counters(&mut self) -> Result<()> {
        self.go_through_archive().await?;
        self.restore_from_links().await
    }

    fn repairs(&self) -> bool {
        self.mode == Mode::Repair
    }

    /// For something that a repair can put right.
    fn found(&mut self, place: impl ToString, detail: impl ToString) {
        self.findings.add(if self.repairs() { State::Repaired } else { State::Damaged }, place, detail);
    }

    fn found_loss(&mut self, place: impl ToString, detail: impl ToString) {
        self.findings.add(if self.repairs() { State::Lost } else { State::Damaged }, place, detail);
    }

    /// A stack has no file whose damage would tell of a loss, so it is noted when it is first seen.
    async fn note_loss(&self, loss: Loss) -> Result<()> {
        if self.is_on_a_stack && self.repairs() {
            self.store.db.note_loss(loss).await?;
        }
        Ok(())
    }
}

/// As it is in a data folder.
fn in_archive(key: &str) -> String {
    format!("archive/{key}")
}
