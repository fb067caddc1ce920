//! What every service works with: the store, the caches in front of it, and the commit that keeps the two in step.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use waypost_archive::Archive;
use waypost_catalog::Catalog;
use waypost_click_index::ClickIndex;
use waypost_domain::{Caller, Clock, Event, KeyId, Link, Permit, Screened, Site, Team, TeamId};
use waypost_resolver::Resolver;
use waypost_store::documents::Document;
use waypost_store::jobs::Job;
use waypost_store::limiter::Limiter;
use waypost_store::timers::retention_timer;
use waypost_store::{Change, Changes, Conflict, Db, Page, StoreError, Touched, Write};

use crate::callers::Callers;
use crate::directory::Directory;
use crate::retention::RetentionClock;
use crate::turns::Turns;
use crate::{Config, Error, Paging, Result};

/// How often a change starts again after losing to a simultaneous one.
pub const MAX_ATTEMPTS: usize = 5;
/// Clicks still on their way can bring back an erased link's stats, so they are erased again after this.
const SECOND_ERASURE: SignedDuration = SignedDuration::from_hours(1);

pub struct Context {
    pub db: Db,
    pub clock: Clock,
    pub config: Config,
    pub directory: Directory,
    pub resolver: Arc<Resolver>,
    pub limiter: Limiter,
    pub callers: Callers,
    pub clicks: ClickIndex,
    pub catalog: Catalog,
    pub turns: Turns,
    pub retention_clock: RetentionClock,
}

impl Context {
    pub fn new(db: Db, archive: Archive, clock: Clock, config: Config) -> Self {
        let resolver = Resolver::new(db.clone(), config.freshness, config.base_url.clone(), config.blocklist.clone());
        let index = if config.is_sole_writer() { ClickIndex::local } else { ClickIndex::on_a_stack };
        let clicks = index(db.clone(), archive);
        Self {
            catalog: Catalog::new(db.clone(), clicks.files.clone(), config.is_sole_writer()),
            clicks,
            directory: Directory::new(db.clone(), clock.clone()),
            resolver: Arc::new(resolver),
            limiter: Limiter::new(db.clone()),
            callers: Callers::default(),
            turns: Turns::default(),
            retention_clock: RetentionClock::default(),
            db,
            clock,
            config,
        }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub async fn site(&self) -> Result<Arc<Site>> {
        Ok(self.resolver.site(self.now()).await?)
    }

    /// A snapshot with every change so far, whichever process made it.
    pub async fn latest_site(&self) -> Result<Arc<Site>> {
        Ok(self.resolver.latest_site(self.now()).await?)
    }

    /// Also those that were removed and still have clicks.
    pub async fn every_team(&self) -> Result<BTreeSet<TeamId>> {
        let present = self.db.all_documents::<Team>().await?.into_iter().map(|team| team.id);
        Ok(present.chain(self.clicks.teams().await?).chain([TeamId::anonymous()]).collect())
    }

    pub async fn page<D: Document>(&self, paging: &Paging, keep: impl Fn(&D) -> bool) -> Result<Page<D>> {
        let (cursor, limit) = paging.parse()?;
        Ok(self.db.documents(cursor, limit, keep).await?)
    }

    /// Starts a change with its event's audit entry and jobs, which so can never be lost to a crash.
    pub fn change(&self, permit: &Permit, event: Event) -> Result<Change> {
        Ok(Change::new(permit, &event, self.now())?.with(self.jobs_after(&event)?))
    }

    fn jobs_after(&self, event: &Event) -> Result<Vec<Write>, StoreError> {
        let after_saving = |link: &Link, screened| {
            let timer = self.config.retention_ends(link).map(|due| Ok(retention_timer(&link.id, due)));
            let second_look = (screened == Screened::Deferred).then(|| Job::Screen(link.id.clone()).queue(self.now()));
            timer.into_iter().chain(second_look).collect()
        };
        match event {
            Event::LinkCreated { link, screened } | Event::LinkChanged { link, screened, .. } => {
                after_saving(link, *screened)
            }
            Event::LinkErased(link) => Ok(vec![Job::EraseTraces(link.clone()).queue(self.now() + SECOND_ERASURE)?]),
            Event::AccountRemoved(account) => Ok(vec![Job::ForgetEmails(account.id.clone()).queue(self.now())?]),
            _ => Ok(Vec::new()),
        }
    }

    pub async fn commit(self: &Arc<Self>, permit: &Permit, event: Event, writes: impl Into<Vec<Write>>) -> Result<()> {
        self.commit_change(self.change(permit, event)?.with(writes.into())).await
    }

    /// For a change that has nothing to say about losing to another.
    pub async fn commit_change(self: &Arc<Self>, change: Change) -> Result<()> {
        self.try_commit(change).await?.map_err(|_| Error::contended())
    }

    #[expect(clippy::disallowed_methods, reason = "this is the commit")]
    pub async fn try_commit(self: &Arc<Self>, change: Change) -> Result<Result<(), Conflict>> {
        let (db, mut touched) = (self.db.clone(), Touched::default());
        change.note_touched(&mut touched);
        self.write_then_evict(async move { db.commit(change).await }, touched).await
    }

    /// Says of each change whether it was made.
    #[expect(clippy::disallowed_methods, reason = "this is the commit")]
    pub async fn commit_each(
        self: &Arc<Self>,
        changes: Changes<impl Fn(usize) -> Event + Send + Sync + 'static>,
    ) -> Result<Vec<bool>> {
        let (db, mut touched) = (self.db.clone(), Touched::default());
        changes.each.iter().for_each(|change| change.note_touched(&mut touched));
        self.write_then_evict(async move { db.commit_each(changes).await }, touched).await
    }

    /// Evicts whatever the outcome, and on a task of its own, since a client that hangs up drops its request's future.
    async fn write_then_evict<T: Send + 'static>(
        self: &Arc<Self>,
        write: impl Future<Output = Result<T, StoreError>> + Send + 'static,
        touched: Touched,
    ) -> Result<T> {
        let context = self.clone();
        let task = tokio::spawn(async move {
            let outcome = write.await;
            context.resolver.evict(&touched.names);
            if touched.callers {
                context.callers.forget_all();
            }
            if touched.site {
                // After a failed reload, the next request tries again.
                _ = context.resolver.reload_site(context.now()).await;
            }
            outcome
        });
        Ok(task.await.map_err(|error| StoreError::Unavailable(error.to_string()))??)
    }

    /// Takes `cost` from a bucket that allows `limit` a minute.
    pub async fn limit(&self, bucket: &str, limit: u32, cost: u32) -> Result<()> {
        self.limiter.take(bucket, limit, cost, self.now()).await?.map_err(Error::RateLimited)
    }

    /// Names the bucket for one address, without the address.
    pub async fn address_bucket(&self, purpose: &str, address: IpAddr) -> Result<String> {
        Ok(format!("{purpose}#{:x}", self.site().await?.visitor_key.network(address)))
    }

    /// Counts `cost` requests or items against the caller's key, or their account in the dashboard.
    pub async fn admit(&self, caller: &Caller, cost: u32) -> Result<()> {
        // A changed limit starts a new count, or a block drawn under a larger one would use up the whole minute.
        let limit = caller.rate_limit();
        let shared = caller.key.as_ref().and_then(|key| key.counts_against.as_ref());
        self.limit(&format!("{}#{limit}", shared.map_or(caller.credential_id(), KeyId::as_str)), limit, cost).await
    }

    /// Counts each item against the caller's rate limit.
    pub async fn admit_items(&self, caller: &Caller, count: usize) -> Result<()> {
        if count > caller.rate_limit() as usize {
            return Err(Error::TooManyItems(caller.rate_limit()));
        }
        // The request itself has paid for one.
        self.admit(caller, (count as u32).saturating_sub(1)).await
    }
}
