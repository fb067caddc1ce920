//! Finds the destinations that have stopped answering. Once a day a job for each team queues one for each destination.

mod probe;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::SignedDuration;
use tokio::sync::OnceCell;
use waypost_catalog::Filter;
use waypost_domain::click::clip;
use waypost_domain::link::DeadDestination;
use waypost_domain::secret::digest;
use waypost_domain::{Destination, Event, Link, LinkId, Permit, TeamId};
use waypost_store::documents::Stored;
use waypost_store::jobs::{Check, Job};
use waypost_store::link_writes::LinkWrites;
use waypost_store::links::Record;
use waypost_store::listing::id_at;

use self::probe::{Sign, probe};
use crate::context::Context;
use crate::outbound::GuardedClient;
use crate::stats::Stats;
use crate::{Error, Result};

/// A link is still visited if a person has followed it within this.
const VISITED_WITHIN: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Of one team, in one day. Those with the most people come first.
const MAX_LINKS: usize = 10_000;
const MAX_DESTINATIONS_A_HOST: i32 = 1_000;
const REQUESTS_A_MINUTE_TO_A_HOST: u32 = 6;
/// Leaves half of those for second looks, and for other teams.
const HOST_SPACING: SignedDuration = SignedDuration::from_secs(20);
const FAILURES_FOR_A_VERDICT: u32 = 3;
const SECOND_LOOK_AFTER: SignedDuration = SignedDuration::from_hours(2);
/// Bounds the memory of a fetch, since a link can be 360 KB.
const LINKS_AT_ONCE: usize = 32;
/// At the longest ids, this many fit one job.
const LINKS_A_JOB: usize = 500;
const MAX_CAUSE_BYTES: usize = 200;

pub(crate) struct LinkChecks {
    context: Arc<Context>,
    stats: Stats,
    client: OnceCell<GuardedClient>,
}

impl LinkChecks {
    pub fn new(context: Arc<Context>, stats: Stats) -> Self {
        Self { context, stats, client: OnceCell::new() }
    }

    pub async fn start(&self) -> Result<()> {
        // Strangers' links would let anyone have this server call a URL.
        let teams = self.context.every_team().await?.into_iter().filter(|team| *team != TeamId::anonymous());
        Ok(self
            .context
            .db
            .queue_jobs(Vec::from_iter(teams.map(|it| (Job::PlanChecks(it), self.context.now()))))
            .await?)
    }

    /// A broken link is looked at even when nobody visits it any more, so that it can recover.
    pub async fn plan(&self, team: &TeamId) -> Result<()> {
        let now = self.context.now();
        let (catalog, mut filter) = (self.context.catalog.open(team, now).await?, Filter::default());
        filter.broken(true);
        let broken = catalog.all(filter).await?;
        let broken = catalog.positions(&broken[..broken.len().min(MAX_LINKS)]).await?;
        let mut ids = self.stats.visited_links(team, now - VISITED_WITHIN, MAX_LINKS).await?;
        ids.extend(broken.iter().map(|position| id_at(position).into()));

        let (mut per_host, mut checks) = (HashMap::<String, i32>::new(), BTreeMap::<String, (i32, Vec<LinkId>)>::new());
        for some in ids.chunks(LINKS_AT_ONCE) {
            for link in self.context.db.links(some).await?.iter().filter(|link| link.team == *team) {
                for destination in link.checked_destinations() {
                    let (_, links) = checks.entry(digest(destination.as_str())).or_insert_with(|| {
                        let place = per_host.entry(destination.host().to_owned()).or_insert(-1);
                        *place += 1;
                        (*place, Vec::new())
                    });
                    links.push(link.id.clone());
                }
            }
        }
        let mut jobs = Vec::new();
        for (digest, (place, mut links)) in
            checks.into_iter().filter(|(_, (place, _))| *place < MAX_DESTINATIONS_A_HOST)
        {
            links.sort();
            links.dedup();
            let check = |links: &[LinkId]| Check { digest: digest.clone(), links: links.to_vec(), failures: 0 };
            jobs.extend(links.chunks(LINKS_A_JOB).map(|links| (Job::Check(check(links)), now + HOST_SPACING * place)));
        }
        Ok(self.context.db.queue_jobs(jobs).await?)
    }

    /// Says whether it was done. If not, the host has had enough requests for this minute.
    pub async fn check(&self, permit: &Permit, check: Check) -> Result<bool> {
        let (context, now) = (&self.context, self.context.now());
        // The links may have been edited since, or have opted out.
        let (mut destination, mut marked, mut unmarked) = (None, Vec::new(), Vec::new());
        for some in check.links.chunks(LINKS_AT_ONCE) {
            for link in context.db.links(some).await? {
                if let Some(url) = link.checked_destinations().find(|url| digest(url.as_str()) == check.digest) {
                    let is_marked = link.broken.iter().any(|dead| dead.url == DeadDestination::url_of(url));
                    if is_marked { &mut marked } else { &mut unmarked }.push(link.id.clone());
                    destination = Some(url.clone());
                }
            }
        }
        let site = context.site().await?;
        let Some(destination) = destination.filter(|url| !site.is_blocked(url)) else { return Ok(true) };
        let bucket = format!("check#{}", destination.host());
        if context.limiter.take(&bucket, REQUESTS_A_MINUTE_TO_A_HOST, 1, now).await?.is_err() {
            return Ok(false);
        }

        let (links, cause) = match probe(self.client().await?, &site, &destination).await {
            Sign::NotDead => (marked, None),
            Sign::Dead(_) if check.failures + 1 < FAILURES_FOR_A_VERDICT && !unmarked.is_empty() => {
                let again = Job::Check(Check { links: unmarked, failures: check.failures + 1, ..check });
                return Ok(context.db.queue_jobs([(again, now + SECOND_LOOK_AFTER)]).await.map(|()| true)?);
            }
            Sign::Dead(cause) => (unmarked, Some(clip(&cause, MAX_CAUSE_BYTES).to_owned())),
        };
        for link in links {
            self.note_verdict(permit, link, &destination, &cause).await?;
        }
        Ok(true)
    }

    /// It makes no new version, so that it spoils nobody's edit.
    async fn note_verdict(&self, permit: &Permit, id: LinkId, url: &Destination, cause: &Option<String>) -> Result<()> {
        let Some(key) = id.key() else { return Ok(()) };
        let Some(Stored { value: Record::Link(before), revision }) = self.context.db.record(&key).await? else {
            return Ok(());
        };
        let (mut link, url, since) = (Link::clone(&before), DeadDestination::url_of(url), self.context.now());
        link.broken.retain(|dead| dead.url != url);
        link.broken.extend(cause.clone().map(|cause| DeadDestination { url: url.to_owned(), cause, since }));
        link.forget_old_verdicts();
        if link.broken.len() == before.broken.len() {
            return Ok(());
        }
        let writes = LinkWrites::replace(&Stored { value: before, revision }, &Record::Link(Arc::new(link)))?;
        let change = self.context.change(permit, Event::LinkChecked { link: id, cause: cause.clone() })?;
        self.context.commit_change(change.with_link(writes)).await
    }

    async fn client(&self) -> Result<&GuardedClient> {
        let user_agent =
            format!("WaypostLinkChecker/{} (a robot that looks for dead links)", env!("CARGO_PKG_VERSION"));
        let new = || std::future::ready(GuardedClient::new(&self.context.config.private_targets, &user_agent));
        self.client.get_or_try_init(new).await.map_err(|_| Error::Unavailable("no HTTP client can be made"))
    }
}
