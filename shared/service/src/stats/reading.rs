//! Reads the figures of one range, from the clicks themselves or from the ledgers.
//!
//! A scan is always exact. The ledgers answer instead where they give the same for less, for clicks that are past
//! retention, and for the whole days of an unfiltered question that is too large to scan.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use utoipa::ToSchema;
use waypost_analytics::{Day, Detail, Dimension, Figures, Owner, SEPARATOR, TimeRange};
use waypost_click_index::{Tally, View, Wanted};
use waypost_domain::TeamId;

use super::inquiry::Inquiry;
use crate::{Error, Result};

/// Looking for one link in a file takes about as long as scanning this many clicks.
const CLICKS_FOR_A_FILE: u64 = 50_000;
/// In `serve`, indexing a whole archive takes seconds, so a question waits for it.
const INDEXING_WAIT: Duration = Duration::from_secs(25);
const INDEXING_POLL: Duration = Duration::from_millis(250);

/// What an answer covers.
#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// The one moment that all of its figures are from.
    pub as_of: Timestamp,
    /// Only when the range has clicks that are past retention.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub older_clicks: Option<OlderClicks>,
    /// Only when there were too many clicks to go through. Counts are exact, and the top links, cities, referrers and
    /// routes come from daily summaries, which can lack some.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub summarized: bool,
}

#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct OlderClicks {
    pub before: Timestamp,
    pub are: Treatment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Treatment {
    /// Counts follow the range to the quarter hour. Breakdowns and unique visitors take in whole UTC days.
    InWholeDays,
    /// They are no longer kept in enough detail for this question.
    LeftOut,
}

/// When ledgers may answer although they may be less exact than a scan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LedgerUse {
    Never,
    PastRetention,
    AlsoWhenLarge,
}

pub(crate) struct Reading {
    /// Its counts by link are of the scanned clicks alone.
    pub tally: Tally,
    /// `None` if nothing was scanned.
    pub view: Option<View>,
    pub scanned: Vec<TimeRange>,
    pub from_ledgers: Option<TimeRange>,
    pub coverage: Coverage,
}

impl Reading {
    /// Just after the last click that it could have counted.
    pub fn end(&self) -> Timestamp {
        let counted = self.coverage.as_of.max(self.tally.figures.last_click_at.unwrap_or_default());
        self.view.as_ref().map_or(counted + SignedDuration::from_millis(1), View::end)
    }
}

/// How a range is shared out.
#[derive(Clone)]
struct Plan {
    from_ledgers: Option<TimeRange>,
    scanned: Vec<TimeRange>,
}

impl Plan {
    fn new(from_ledgers: Option<TimeRange>, scanned: impl IntoIterator<Item = TimeRange>) -> Self {
        Self { from_ledgers, scanned: scanned.into_iter().filter(|range| !range.is_empty()).collect() }
    }

    /// The same, with only the two ragged ends left to scan. `None` if there is no whole day between them.
    fn with_whole_days_from_ledgers(&self) -> Option<Self> {
        let &[range] = &self.scanned[..] else { return None };
        let from = range.from.map(|from| Day::starting_from(from).start());
        let days = TimeRange { from, to: range.to.map(|to| Day::containing(to.as_millisecond()).start()) };
        let ends = days.from.map(|from| range.before(from)).into_iter().chain(days.to.map(|to| range.since(to)));
        let from_ledgers = TimeRange { from: self.from_ledgers.map_or(days.from, |older| older.from), ..days };
        (!days.is_empty()).then(|| Self::new(Some(from_ledgers), ends))
    }
}

impl Inquiry<'_> {
    /// `also` is a range that the caller may go on to scan in the same view.
    pub async fn read(
        &self,
        range: TimeRange,
        wanted: &Wanted,
        ledgers: LedgerUse,
        also: Option<TimeRange>,
    ) -> Result<Reading> {
        let context = &self.stats.context;
        let mut coverage =
            Coverage { as_of: context.clicks.recent.as_of(self.now), older_clicks: None, summarized: false };
        let ledgers = if self.is_filtered { LedgerUse::Never } else { ledgers };
        if ledgers != LedgerUse::Never
            && let Some(figures) = self.exactly_from_ledgers(range, wanted).await?
        {
            return Ok(Reading {
                tally: figures.into(),
                view: None,
                scanned: Vec::new(),
                from_ledgers: Some(range),
                coverage,
            });
        }

        let (oldest_kept, mut plan) = (context.config.oldest_kept_click(self.now), Plan::new(None, [range]));
        let older = range.before(oldest_kept);
        if !older.is_empty() && self.ledger_figures(older, Detail::Timeline).await?.counts.clicks() > 0 {
            let (before, are) = match ledgers {
                LedgerUse::Never => (oldest_kept, Treatment::LeftOut),
                _ => (Day::starting_from(oldest_kept).start(), Treatment::InWholeDays),
            };
            plan = Plan::new((are == Treatment::InWholeDays).then(|| range.before(before)), [range.since(before)]);
            coverage.older_clicks = Some(OlderClicks { before, are });
        }

        let smaller = plan.with_whole_days_from_ledgers().filter(|_| ledgers == LedgerUse::AlsoWhenLarge);
        let view = match (self.view(&plan, also).await, smaller) {
            (Err(Error::TooLarge { .. } | Error::NotIndexed), Some(smaller)) => {
                (plan, coverage.summarized) = (smaller, true);
                self.view(&plan, None).await
            }
            (view, _) => view,
        };
        let view = match view {
            Err(Error::TooLarge { cause, .. }) => {
                return Err(Error::TooLarge { cause, athena_query: Some(self.athena_query(range, wanted).await?) });
            }
            view => view?,
        };

        // With the timeline, today's count comes from this same moment.
        let wanted = &Wanted { timeline: wanted.timeline || plan.from_ledgers.is_some(), ..wanted.clone() };
        let mut tally = match plan.from_ledgers {
            Some(days) => self.ledger_figures(days, Detail::Breakdowns).await?.into(),
            None => Tally::default(),
        };
        if let Some(view) = &view {
            coverage.as_of = view.as_of;
            for range in &plan.scanned {
                tally.merge(view.scan(&self.selection.within(*range), wanted).await?);
            }
        }
        if self.link.is_some() {
            drop_links_from_routes(&mut tally.figures);
        }
        Ok(Reading { tally, view, scanned: plan.scanned, from_ledgers: plan.from_ledgers, coverage })
    }

    pub(super) async fn ledger_figures(&self, range: TimeRange, detail: Detail) -> Result<Figures> {
        let owner = self.link.as_ref().map_or(Owner::Team(&self.team), |link| Owner::Link(&link.id));
        let mut figures = self.stats.ledgers.figures(owner, range, detail).await?;
        if self.link.is_none() {
            // A team's ledger does not know whose rule or variant it was.
            figures.ranking_mut(Dimension::Route).drop_names(|route, _| route.contains(' '));
        }
        Ok(figures)
    }

    async fn exactly_from_ledgers(&self, range: TimeRange, wanted: &Wanted) -> Result<Option<Figures>> {
        let needs_only_times = !wanted.visitors && !wanted.links && wanted.dimensions.is_empty();
        if !range.is_whole_quarter_hours() || !(needs_only_times || self.link.is_some()) {
            return Ok(None);
        }
        let figures =
            self.ledger_figures(range, if needs_only_times { Detail::Timeline } else { Detail::Breakdowns }).await?;
        Ok((needs_only_times || figures.is_exact()).then_some(figures))
    }

    /// `None` if the plan scans nothing.
    async fn view(&self, plan: &Plan, also: Option<TimeRange>) -> Result<Option<View>> {
        if plan.scanned.is_empty() && plan.from_ledgers.is_some() {
            return Ok(None);
        }
        let view = self.open_view(&[&plan.scanned[..], also.as_slice()].concat()).await?;
        let size = view.size(&plan.scanned);
        let (mut clicks, limit) = (size.clicks, self.stats.context.config.question_limit);
        if let Some(link) = self.link.as_ref().filter(|_| clicks > limit) {
            let own =
                self.stats.ledgers.link_timelines(std::slice::from_ref(&link.id), TimeRange::ALL).await?.remove(0);
            let own: u64 = plan.scanned.iter().map(|range| own.within(*range).clicks()).sum();
            clicks = clicks.min(own + size.files * CLICKS_FOR_A_FILE);
        }
        if clicks > limit {
            let cause = format!(
                "this question would go through about {clicks} clicks, which is over the limit of {limit}: ask \
                 /v1/stats about a shorter time, or run athenaQuery on the archive"
            );
            return Err(Error::TooLarge { cause, athena_query: None });
        }
        Ok(Some(view))
    }

    /// The teams among whose clicks the subject's are.
    pub(super) async fn teams(&self) -> Result<Option<Vec<TeamId>>> {
        match &self.link {
            Some(link) => self.stats.links.teams_of(link).await,
            None => Ok(Some(vec![self.team.clone()])),
        }
    }

    async fn open_view(&self, ranges: &[TimeRange]) -> Result<View> {
        let (context, started) = (&self.stats.context, Instant::now());
        loop {
            let mut teams = match self.teams().await? {
                Some(teams) => teams,
                None => context.clicks.teams().await?,
            };
            teams.extend(Some(self.team.clone()).filter(|own| !teams.contains(own)));
            let link = self.link.as_ref().map(|link| &link.id);
            match context.clicks.view(&teams, link, ranges, context.now()).await.map_err(Error::from) {
                Err(Error::NotIndexed) if context.config.is_sole_writer() && started.elapsed() < INDEXING_WAIT => {
                    tokio::time::sleep(INDEXING_POLL).await;
                }
                outcome => return outcome,
            }
        }
    }
}

/// For one link's figures, whose ledger names a rule or a variant by itself.
fn drop_links_from_routes(figures: &mut Figures) {
    let qualified = std::mem::take(figures.ranking_mut(Dimension::Route));
    for (name, clicks) in qualified.names() {
        figures.ranking_mut(Dimension::Route).add(name.split_once(SEPARATOR).map_or(name, |(route, _)| route), clicks);
    }
}
