//! Runs the jobs that changes have queued. `serve` calls this on a timer, and on AWS a schedule does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::stream::{self, StreamExt};
use jiff::SignedDuration;
use waypost_domain::link::{ChangeKind, Takedown};
use waypost_domain::{Action, Link, LinkId, Permit, Principal, Resource, Screened, Status, authorize};
use waypost_store::documents::Stored;
use waypost_store::jobs::{Job, Queued};
use waypost_store::links::Record;

use crate::Result;
use crate::context::Context;
use crate::link_checks::LinkChecks;
use crate::links::{Links, Revised, StoredLink};

/// The wait after a first attempt. It doubles with each further one, and no job is ever given up.
const FIRST_RETRY: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_mins(10);
/// A run starts no job after this, so that it has ended before the schedule's next one.
const RUN_TIME: Duration = Duration::from_secs(45);
const JOBS_AT_ONCE: usize = 32;

pub struct Jobs {
    pub(crate) context: Arc<Context>,
    pub(crate) links: Links,
    pub(crate) checks: LinkChecks,
}

enum Progress {
    Done,
    /// What it needs is not there yet, which is nobody's fault here.
    Waiting,
}

impl Jobs {
    /// Runs every job that is due. One that fails holds up no other, and the last failure is returned.
    pub async fn run_due(&self) -> Result<()> {
        let (started, mut outcome) = (Instant::now(), Ok(()));
        if self.context.config.checks_links {
            let queued = self.context.db.queue_daily("checks", Job::StartChecks, self.context.now()).await;
            outcome = queued.map_err(Into::into);
        }
        while started.elapsed() < RUN_TIME {
            let due = self.context.db.due_jobs(self.context.now(), JOBS_AT_ONCE).await?;
            let attempts = stream::iter(due).map(|queued| self.attempt(queued)).buffer_unordered(JOBS_AT_ONCE);
            let attempts: Vec<Result<()>> = attempts.collect().await;
            // With none done, either nothing is due or the store is failing.
            let is_over = attempts.iter().all(Result::is_err);
            outcome = attempts.into_iter().rfind(Result::is_err).unwrap_or(outcome);
            if is_over {
                break;
            }
        }
        outcome
    }

    /// Queues the job of a timer that DynamoDB's TTL has removed.
    pub async fn queue_timer(&self, key: &str) -> Result<()> {
        Ok(self.context.db.queue_timer(key, self.context.now()).await?)
    }

    /// Does for `serve` what TTL and the timers' stream do on AWS.
    pub async fn remove_lapsed(&self) -> Result<()> {
        Ok(self.context.db.remove_lapsed(self.context.retention_time().await?).await?)
    }

    async fn attempt(&self, queued: Queued) -> Result<()> {
        let wait = (FIRST_RETRY * (1 << queued.attempts().clamp(0, 10))).min(LONGEST_RETRY);
        let Some(started) = self.context.db.start_job(queued, self.context.now() + wait).await? else { return Ok(()) };
        match self.run(&started).await {
            Ok(Progress::Done) => Ok(self.context.db.finish_job(started).await?),
            Ok(Progress::Waiting) => Ok(()),
            Err(error) => {
                tracing::warn!(?error, attempts = started.attempts(), "a job failed, and will be tried again");
                Err(error)
            }
        }
    }

    async fn run(&self, started: &Queued) -> Result<Progress> {
        let permit = authorize(Principal::System, Action::Operate, Resource::Any)?;
        match started.job()? {
            Job::Retire(id) => match self.record(&id).await? {
                Some(Stored { value: Record::Link(link), revision }) => {
                    self.retire(&permit, Stored { value: link, revision }).await?;
                }
                _ => self.finish_erasing(&id).await?,
            },
            Job::Screen(id) => {
                if let Some(Stored { value: Record::Link(link), revision }) = self.record(&id).await? {
                    return self.screen_again(&permit, Stored { value: link, revision }).await;
                }
            }
            Job::EraseTraces(id) => self.finish_erasing(&id).await?,
            Job::ForgetEmails(account) => self.context.db.forget_emails(&account).await?,
            Job::Retag(retag) => self.links.go_on_retagging(&permit, retag).await?,
            Job::StartChecks | Job::PlanChecks(_) | Job::Check(_) if !self.context.config.checks_links => {}
            Job::StartChecks => self.checks.start().await?,
            Job::PlanChecks(team) => self.checks.plan(&team).await?,
            Job::Check(check) => {
                return Ok(if self.checks.check(&permit, check).await? { Progress::Done } else { Progress::Waiting });
            }
        }
        Ok(Progress::Done)
    }

    async fn record(&self, link: &LinkId) -> Result<Option<Stored<Record>>> {
        let Some(key) = link.key() else { return Ok(None) };
        Ok(self.context.db.record(&key).await?)
    }

    async fn finish_erasing(&self, link: &LinkId) -> Result<()> {
        match self.record(link).await? {
            Some(Stored { value: Record::Tombstone(_), .. }) => self.links.erase_traces(link).await,
            _ => Ok(()),
        }
    }

    async fn retire(&self, permit: &Permit, stored: StoredLink) -> Result<()> {
        let (link, now) = (&stored.value, self.context.retention_time().await?);
        match self.context.config.retention_ends(link) {
            Some(due) if due <= now => {
                let status = if link.deleted_at.is_some() { Status::Deleted } else { Status::Expired };
                self.links.erase(permit, &stored, status, None).await?;
                tracing::info!(link = link.id.as_str(), %status, %due, "erased a link that is past retention");
                Ok(())
            }
            Some(due) => Ok(self.context.db.set_retention_timer(&link.id, due).await?),
            None => Ok(()),
        }
    }

    /// Takes down a link that went through while Web Risk was down, if it turns out to be listed.
    async fn screen_again(&self, permit: &Permit, stored: StoredLink) -> Result<Progress> {
        let link = &stored.value;
        let listed = match self.links.ask_web_risk(&link.settings.destinations().collect::<Vec<_>>()).await {
            Ok(Screened::Deferred) => return Ok(Progress::Waiting),
            Err(listed) if link.takedown.is_none() => listed.to_string(),
            _ => return Ok(Progress::Done),
        };
        let takedown = Some(Takedown { reason: listed.clone(), at: self.context.now() });
        let revised = Revised::new(ChangeKind::TakenDown, Link { takedown, ..Link::clone(link) });
        let (_, change) = self.links.revision(permit, &stored, Revised { reason: Some(listed), ..revised })?;
        self.context.commit_change(change).await.map(|()| Progress::Done)
    }
}
