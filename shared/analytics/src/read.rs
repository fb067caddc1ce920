//! Reads ledgers. The work depends on the length of the range, and on the few seconds of clicks that are gathered.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use waypost_domain::{LinkId, TeamId};
use waypost_store::{Backoff, Db, StoreError};

use crate::calendar::TimeRange;
use crate::figures::Figures;
use crate::gathered::{Gathered, Gathering};
use crate::head::{Delivered, Detail, Head};
use crate::items::{Entry, Ledger, TEAM_LEDGERS};
use crate::table;
use crate::timeline::Timeline;

/// Bounds the memory of a read, since a head can be tens of KB.
const HEADS_AT_ONCE: usize = 250;

/// A link's measured clicks over its whole life.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub people: u64,
    pub bots: u64,
    pub last_click_at: Option<Timestamp>,
}

impl Totals {
    pub fn clicks(&self) -> u64 {
        self.people + self.bots
    }
}

/// Whose ledgers.
#[derive(Debug, Clone, Copy)]
pub enum Owner<'a> {
    Link(&'a LinkId),
    Team(&'a TeamId),
}

/// Every ledger, with whatever is gathered for it. Cheap to clone.
#[derive(Clone)]
pub struct Ledgers {
    pub(crate) db: Db,
    pub gathered: Gathered,
}

impl Ledgers {
    pub fn new(db: Db) -> Self {
        Self { db, gathered: Gathered::default() }
    }

    /// One small read for each link. They come in the order given.
    pub async fn totals(&self, links: &[LinkId]) -> Result<Vec<Totals>, StoreError> {
        let mut totals: HashMap<&LinkId, Totals> = links.iter().map(|link| (link, Totals::default())).collect();
        let distinct: Vec<&LinkId> = totals.keys().copied().collect();
        let gathered = self.gathered.snapshot();
        for chunk in distinct.chunks(HEADS_AT_ONCE) {
            let keys = chunk.iter().map(|link| Ledger::of_link(link.as_str()).head()).collect();
            for (link, entry) in chunk.iter().zip(table::get(&self.db, keys).await?) {
                let (_, mut head) = Entry::decode_or_default::<Head>(entry)?;
                head.add_to_total(&uncounted(&gathered, link, &head));
                let last_click_at = last_click(&head);
                totals.insert(link, Totals { people: head.total.people, bots: head.total.bots, last_click_at });
            }
        }
        Ok(links.iter().map(|link| totals[link]).collect())
    }

    /// The links must be distinct. Two busy years of one take 2 MB of memory, so ask for a few dozen at a time.
    pub async fn link_figures(&self, links: &[LinkId], range: TimeRange) -> Result<Vec<Figures>, StoreError> {
        self.read(&subjects_of(links), range, Detail::Breakdowns).await
    }

    /// Reads fewer items than [`Self::link_figures`]. The links must be distinct.
    pub async fn link_timelines(&self, links: &[LinkId], range: TimeRange) -> Result<Vec<Timeline>, StoreError> {
        let figures = self.read(&subjects_of(links), range, Detail::Timeline).await?;
        Ok(figures.into_iter().map(|figures| figures.timeline).collect())
    }

    pub async fn figures(&self, owner: Owner<'_>, range: TimeRange, detail: Detail) -> Result<Figures, StoreError> {
        let parts = match owner {
            Owner::Link(link) => subjects_of(std::slice::from_ref(link)),
            Owner::Team(team) => {
                (0..TEAM_LEDGERS).map(|source| (Ledger::of_team(team.as_str(), source), None)).collect()
            }
        };
        let mut parts = self.read(&parts, range, detail).await?;
        let mut figures = parts.pop().unwrap_or_default();
        parts.into_iter().for_each(|part| figures.merge(part));
        Ok(figures)
    }

    async fn read(
        &self,
        subjects: &[Subject<'_>],
        range: TimeRange,
        detail: Detail,
    ) -> Result<Vec<Figures>, StoreError> {
        let mut backoff = Backoff::default();
        loop {
            match self.try_read(subjects, range, detail).await? {
                Some(figures) => return Ok(figures),
                None => backoff.wait().await?,
            }
        }
    }

    /// Gives nothing if a ledger was folded or erased between the two reads, which would count some clicks twice.
    async fn try_read(
        &self,
        subjects: &[Subject<'_>],
        range: TimeRange,
        detail: Detail,
    ) -> Result<Option<Vec<Figures>>, StoreError> {
        let gathered = self.gathered.snapshot();
        let keys = subjects.iter().map(|(ledger, _)| ledger.head()).collect();
        let (mut heads, mut period_keys) = (Vec::new(), Vec::new());
        for ((ledger, link), entry) in subjects.iter().zip(table::get(&self.db, keys).await?) {
            let (version, mut head) = Entry::decode_or_default::<Head>(entry)?;
            if let Some(link) = link {
                head.add(&uncounted(&gathered, link, &head), false);
            }
            let periods = head.periods(range, detail);
            period_keys.extend(periods.iter().map(|period| ledger.period(*period)));
            heads.push((version, head, periods.len()));
        }

        let mut entries = table::get(&self.db, period_keys).await?.into_iter();
        let mut all = Vec::new();
        for (version, head, period_count) in heads {
            let mut figures = Figures::new(last_click(&head));
            for entry in entries.by_ref().take(period_count) {
                let Some(entry) = entry.filter(|entry| entry.version <= version) else { return Ok(None) };
                figures.include(entry.decode()?, range, detail);
            }
            head.recent.into_values().for_each(|summary| figures.include(summary, range, detail));
            all.push(figures);
        }
        Ok(Some(all))
    }
}

/// A ledger, with its link unless it is a team's.
type Subject<'a> = (Ledger, Option<&'a LinkId>);

fn subjects_of(links: &[LinkId]) -> Vec<Subject<'_>> {
    links.iter().map(|link| (Ledger::of_link(link.as_str()), Some(link))).collect()
}

/// The gathered clicks that a link's head lacks.
fn uncounted<'a>(gathered: &'a [Arc<Gathering>], link: &LinkId, head: &Head) -> Vec<Delivered<'a>> {
    let mut clicks: Vec<_> = gathered.iter().flat_map(|gathering| gathering.clicks_of(link.as_str())).collect();
    let uncounted = gathered.first().map_or(0, |first| head.uncounted(first.source, &clicks).len());
    clicks.drain(..clicks.len() - uncounted);
    clicks
}

fn last_click(head: &Head) -> Option<Timestamp> {
    head.last_click_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok())
}
