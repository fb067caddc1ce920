//! A subject's totals, measured and imported.

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;
use waypost_analytics::Detail;
use waypost_click_index::Wanted;
use waypost_domain::LinkId;
use waypost_store::unless_damaged;

use super::{Compare, Coverage, Inquiry, LedgerUse, OlderClicks, Reading, Stats};
use crate::Result;
use crate::links::LinkView;

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Snapshot)]
pub struct Totals {
    /// `people` + `bots` + `imported`.
    pub clicks: u64,
    /// A link's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    pub people: u64,
    pub bots: u64,
    /// The total brought from another service. It is 0 when there is a range, or a filter of clicks.
    pub imported: u64,
    /// An estimate, within 2%.
    pub unique_visitors: u64,
    /// Clicks since midnight in `tz`, whatever the range.
    pub today: u64,
    /// Whatever the range.
    #[schema(required)]
    pub last_click_at: Option<Timestamp>,
    /// With `compare=previous`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// The same totals for the same length of time before `from`.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Previous {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub clicks: u64,
    pub people: u64,
    pub bots: u64,
    /// Always 0, as for any range.
    pub imported: u64,
    pub unique_visitors: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub older_clicks: Option<OlderClicks>,
}

impl Inquiry<'_> {
    /// Those totals that need no further reading.
    pub(super) fn counts(&self, reading: &Reading, imported: u64) -> Totals {
        let figures = &reading.tally.figures;
        Totals {
            clicks: figures.counts.clicks().saturating_add(imported),
            created_at: self.link.as_ref().map(|link| link.created_at),
            people: figures.counts.people,
            bots: figures.counts.bots,
            imported,
            unique_visitors: figures.unique_visitors(),
            today: 0,
            last_click_at: None,
            previous: None,
            coverage: reading.coverage,
        }
    }

    pub(super) async fn totals(&self, reading: &Reading, imported: u64, compare: Option<Compare>) -> Result<Totals> {
        let previous = async { if compare.is_some() { self.previous().await.map(Some) } else { Ok(None) } };
        let (today, last_click_at, previous) =
            tokio::try_join!(self.today(reading), self.last_click(reading), previous)?;
        Ok(Totals { today, last_click_at, previous, ..self.counts(reading, imported) })
    }

    async fn today(&self, reading: &Reading) -> Result<u64> {
        let today = self.window.day_of(self.now);
        let is_kept = today.from >= Some(self.stats.context.config.oldest_kept_click(self.now));
        let counts = match (&reading.view, reading.from_ledgers) {
            (_, Some(_)) if self.window.range.includes(today) => reading.tally.figures.timeline.within(today),
            (Some(view), None) if is_kept || self.is_filtered => {
                view.scan(&self.selection.within(today), &Wanted::default()).await?.figures.counts
            }
            _ => self.ledger_figures(today, Detail::Timeline).await?.counts,
        };
        Ok(counts.clicks())
    }

    async fn last_click(&self, reading: &Reading) -> Result<Option<Timestamp>> {
        let Some(view) = &reading.view else { return Ok(reading.tally.figures.last_click_at) };
        match view.last_click(&self.selection, self.stats.context.config.question_limit).await? {
            // It may be past retention.
            None if !self.is_filtered => {
                let last = self.ledger_figures(self.window.day_of(self.now), Detail::Timeline).await?.last_click_at;
                Ok(last.filter(|last| *last < view.as_of))
            }
            last => Ok(last),
        }
    }

    async fn previous(&self) -> Result<Previous> {
        let (range, wanted) = (self.window.previous(self.now)?, Wanted { visitors: true, ..Wanted::default() });
        let reading = self.read(range, &wanted, LedgerUse::AlsoWhenLarge, None).await?;
        let Totals { clicks, people, bots, imported, unique_visitors, coverage, .. } = self.counts(&reading, 0);
        let older_clicks = coverage.older_clicks;
        Ok(Previous { from: range.from, to: range.to, clicks, people, bots, imported, unique_visitors, older_clicks })
    }
}

impl Stats {
    /// Each link's `clicks`, as its stats give them with no range. `None` while the counts are damaged.
    pub async fn click_totals(&self, links: &[LinkView]) -> Result<Vec<Option<u64>>> {
        let ids: Vec<LinkId> = links.iter().map(|link| link.id.clone()).collect();
        let mut measured = unless_damaged(self.ledgers.totals(&ids).await)?.into_iter().flatten();
        let total = |link: &LinkView| Some(measured.next()?.clicks().saturating_add(link.imported_clicks.unwrap_or(0)));
        Ok(links.iter().map(total).collect())
    }
}
