//! Keeps the archive, its index and the catalog up to date. `serve` runs it every few seconds, and on AWS a schedule
//! does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::{self, StreamExt, TryStreamExt};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;
use waypost_catalog::Filter;
use waypost_click_index::Upkeep as IndexUpkeep;
use waypost_domain::{LinkId, TeamId};
use waypost_store::erasure::ExternalIdDigest;
use waypost_store::listing::id_at;

use crate::Result;
use crate::context::Context;
use crate::links::bulk::ITEMS_AT_ONCE;

/// A run starts nothing long after this, and the function that makes it has 15 minutes.
const RUN_TIME: Duration = Duration::from_secs(10 * 60);
const LEASE_TIME: SignedDuration = SignedDuration::from_mins(16);
/// Compacting rewrites the running hour, so `serve` does it less often than the rest.
const TIDYING_INTERVAL: SignedDuration = SignedDuration::from_secs(30);

pub struct Upkeep {
    context: Arc<Context>,
    /// Held during a run.
    last: Mutex<LastRun>,
}

#[derive(Default)]
struct LastRun {
    at: Option<Timestamp>,
    tidied_at: Option<Timestamp>,
}

impl Upkeep {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self { context, last: Mutex::default() }
    }

    /// Before `serve` takes clicks. It notes that an empty archive needs no indexing, so that no question has to look
    /// through it later.
    pub async fn prepare(&self) -> Result<()> {
        // Before anything new is stored under a clock that may be wrong.
        self.context.retention_time().await?;
        self.context.clicks.files.archive.drop_drafts().await?;
        self.index_new_clicks(Duration::ZERO).await
    }

    /// Starts nothing after `time`. Only for `serve`, while no run is under way.
    pub async fn index_new_clicks(&self, time: Duration) -> Result<()> {
        let mut index = IndexUpkeep::start(&self.context.clicks, self.context.now(), Instant::now() + time).await?;
        Ok(index.index_new_clicks().await?)
    }

    /// A step that fails holds up no other, and the first failure is returned.
    pub async fn run(&self) -> Result<()> {
        let (mut last, db) = (self.last.lock().await, &self.context.db);
        let now = self.context.now();
        if self.context.config.is_sole_writer() {
            return self.steps(now, &mut last).await;
        }
        if db.unfinished_restore().await?.is_some() || !db.take_upkeep_lease(now, now + LEASE_TIME).await? {
            return Ok(());
        }
        let outcome = self.steps(now, &mut LastRun { at: Some(now), tidied_at: None }).await;
        outcome.and(db.end_upkeep_lease().await.map_err(Into::into))
    }

    async fn steps(&self, now: Timestamp, last: &mut LastRun) -> Result<()> {
        let deadline = Instant::now() + RUN_TIME;
        let mut index = IndexUpkeep::start(&self.context.clicks, now, deadline).await?;
        let mut outcome = index.index_new_clicks().await.map_err(Into::into);
        outcome = outcome.and(self.store_catalogs(deadline).await);
        outcome = outcome.and(self.erase(&mut index, now, deadline).await);
        // If the clock has gone back, new links can fall within what the catalog has stored.
        let sweeps = last.at.replace(now).is_none_or(|before| now < before) || index.is_due_a_sweep();
        let oldest_kept = self.context.config.oldest_kept_click(self.context.retention_time().await?);
        if sweeps || last.tidied_at.is_none_or(|at| at.duration_until(now).abs() >= TIDYING_INTERVAL) {
            last.tidied_at = Some(now);
            outcome = outcome.and(index.tidy_archive(oldest_kept).await.map_err(Into::into));
        }
        if sweeps {
            outcome = outcome.and(self.sweep(&mut index, oldest_kept, deadline).await);
        }
        outcome
    }

    async fn store_catalogs(&self, deadline: Instant) -> Result<()> {
        let (catalog, mut outcome) = (&self.context.catalog, Ok(()));
        for team in catalog.teams_to_store(self.context.now()).await? {
            if Instant::now() < deadline {
                outcome = outcome.and(catalog.store(&team, self.context.now(), deadline).await);
            }
        }
        Ok(outcome?)
    }

    async fn erase(&self, index: &mut IndexUpkeep, now: Timestamp, deadline: Instant) -> Result<()> {
        let (Context { db, catalog, .. }, due) = (&*self.context, index.due_erasures());
        if due.is_empty() || !index.erase(&due).await? {
            return Ok(());
        }
        let mut external_ids = BTreeMap::<&TeamId, Vec<ExternalIdDigest>>::new();
        for digest in due.iter().filter(|erasure| erasure.is_new()).flat_map(|erasure| &erasure.external_id) {
            external_ids.entry(&digest.team).or_default().push(digest.clone());
        }
        for (team, digests) in external_ids {
            self.erase_from_histories(team, &digests).await?;
        }
        let mut teams: BTreeSet<TeamId> = due.iter().flat_map(|erasure| erasure.teams.clone()).flatten().collect();
        if due.iter().any(|erasure| erasure.teams.is_none()) {
            teams = self.context.every_team().await?;
        }
        for team in &teams {
            catalog.store(team, self.context.now(), deadline).await?;
            catalog.clear(team).await?;
        }
        Ok(db.note_carried_out(&due, now).await?)
    }

    /// No index leads to a link that had an external id once, so every link with a history is looked at.
    async fn erase_from_histories(&self, team: &TeamId, erased: &[ExternalIdDigest]) -> Result<()> {
        let (catalog, mut filter) = (self.context.catalog.open(team, self.context.now()).await?, Filter::default());
        filter.with_history();
        let mut found = catalog.search(filter, None);
        while let Some(matches) = found.try_next().await? {
            let ids: Vec<LinkId> = catalog.positions(&matches.links).await?.iter().map(|at| id_at(at).into()).collect();
            let changes: Vec<_> =
                ids.iter().map(|link| self.context.db.forget_external_ids(team, link, erased)).collect();
            stream::iter(changes).buffer_unordered(ITEMS_AT_ONCE).try_collect::<()>().await?;
        }
        Ok(())
    }

    /// Once a day every team gets what nothing new brings about.
    async fn sweep(&self, index: &mut IndexUpkeep, oldest_kept: Timestamp, deadline: Instant) -> Result<()> {
        let (catalog, mut outcome) = (&self.context.catalog, Ok(()));
        let mut teams = self.context.every_team().await?;
        teams.retain(|team| index.is_unswept(team));
        while Instant::now() < deadline
            && let Some(team) = teams.pop_first()
        {
            outcome = outcome.and(index.sweep(&team, oldest_kept).await);
            outcome = outcome.and(catalog.clear(&team).await);
            outcome = outcome.and(catalog.store(&team, self.context.now(), deadline).await);
        }
        Ok(outcome.and(index.note_swept(teams.is_empty()).await)?)
    }
}
