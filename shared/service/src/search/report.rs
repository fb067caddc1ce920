//! A row of totals for each link.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use waypost_analytics::Figures;
use waypost_click_index::{Tally, Wanted};
use waypost_domain::{Caller, LinkId, Status, Way};

use super::listing::{Listing, Purpose};
use super::{LinkQuery, Search};
use crate::Result;
use crate::error::again_if_replaced;
use crate::links::LinkView;
use crate::stats::csv::{Csv, CsvPage};
use crate::stats::{Coverage, Question};
use crate::turns::Work;

/// Two busy years of one link's ledger take 2 MB while they are read.
const LEDGERS_AT_ONCE: usize = 25;
/// For a whole download. Each page asks the whole question again.
const DOWNLOAD_PAGE: usize = 5_000;
#[rustfmt::skip]
const COLUMNS: [&str; 16] = [
    "id", "code", "shortUrl", "longUrl", "title", "tags", "externalId", "status", "createdAt", "clicks", "people",
    "bots", "imported", "uniqueVisitors", "lastClickAt", "leadsTo",
];

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub items: Vec<ReportRow>,
    #[schema(required)]
    pub next_cursor: Option<String>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportRow {
    pub id: LinkId,
    pub code: String,
    pub short_url: String,
    pub long_url: String,
    /// Where its visitors really go.
    pub leads_to: Vec<Way>,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub external_id: Option<String>,
    pub status: Status,
    pub created_at: Timestamp,
    /// This and the rest are as in the team's stats with `link=`.
    pub clicks: u64,
    pub people: u64,
    pub bots: u64,
    pub imported: u64,
    pub unique_visitors: u64,
    pub last_click_at: Option<Timestamp>,
}

impl Search {
    /// In the order of the list of links. The filters of links are `query`'s, and not `question`'s.
    pub async fn report(&self, caller: &Caller, query: &LinkQuery, question: &Question) -> Result<Report> {
        self.report_page(caller, query, question, query.paging().limit()?).await
    }

    /// One page if `query` has a limit, and otherwise every row.
    pub async fn report_csv(&self, caller: &Caller, query: &LinkQuery, question: &Question) -> Result<Csv> {
        let limit = if query.limit.is_some() { query.paging().limit()? } else { DOWNLOAD_PAGE };
        let asked = (self.clone(), caller.clone(), query.clone(), question.clone());
        let page = move |cursor| {
            let (search, caller, query, question) = asked.clone();
            async move {
                let page = search.report_page(&caller, &LinkQuery { cursor, ..query }, &question, limit).await?;
                let in_words = |row: ReportRow| {
                    let mut cells = json!(row);
                    cells["leadsTo"] = Way::summary(&row.leads_to).into();
                    cells
                };
                let items = page.items.into_iter().map(in_words).collect();
                Ok(CsvPage { items, next_cursor: page.next_cursor, coverage: Some(page.coverage) })
            }
        };
        self.stats.csv(COLUMNS.to_vec(), query.paging(), page).await
    }

    async fn report_page(
        &self,
        caller: &Caller,
        query: &LinkQuery,
        question: &Question,
        limit: usize,
    ) -> Result<Report> {
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        again_if_replaced(|| async move {
            let mut listing = self.listing(caller, query, question, Purpose::Report).await?;
            let page = listing.page(caller, limit).await?;
            let (figures, coverage) = self.figures(&listing, &page.items).await?;
            let row = |(link, figures)| ReportRow::of(link, &figures, listing.inquiry.counts_imported());
            Ok(Report {
                items: page.items.into_iter().zip(figures).map(row).collect(),
                next_cursor: page.next_cursor,
                coverage,
            })
        })
        .await
    }

    /// Each link's, from the same moment as the order of the list.
    async fn figures(&self, listing: &Listing<'_>, links: &[LinkView]) -> Result<(Vec<Figures>, Coverage)> {
        let (inquiry, ledgers) = (&listing.inquiry, &self.stats.ledgers);
        let reading = listing.reading.as_ref().expect("a report always reads the clicks");
        let ids: Vec<LinkId> = links.iter().map(|link| link.id.clone()).collect();
        let digests: Vec<_> = ids.iter().map(|id| LinkId::digest(id.as_str())).collect();

        let (selection, mut scanned) = (inquiry.selection.clone().of_links(digests.clone()), Tally::default());
        let wanted = Wanted { link_details: true, ..Wanted::default() };
        if let Some(view) = &reading.view {
            for range in &reading.scanned {
                scanned.merge(view.scan(&selection.within(*range), &wanted).await?);
            }
        }
        let mut all = Vec::new();
        for some in ids.chunks(LEDGERS_AT_ONCE) {
            match reading.from_ledgers {
                Some(days) => all.extend(ledgers.link_figures(some, days).await?),
                None => all.extend(some.iter().map(|_| Figures::default())),
            }
        }
        for (figures, link) in all.iter_mut().zip(&digests) {
            figures.counts += reading.tally.links.get(link).copied().unwrap_or_default();
            if let Some(details) = scanned.link_details.remove(link) {
                figures.visitors.merge(details.visitors);
                figures.last_click_at =
                    figures.last_click_at.max(Timestamp::from_millisecond(details.last_click_ms).ok());
            }
        }
        // Unless it is filtered, the last click is the last of all, whatever the range.
        if !inquiry.is_filtered {
            for (figures, totals) in all.iter_mut().zip(ledgers.totals(&ids).await?) {
                figures.last_click_at = figures.last_click_at.max(totals.last_click_at);
            }
        }
        Ok((all, reading.coverage))
    }
}

impl ReportRow {
    fn of(link: LinkView, figures: &Figures, counts_imported: bool) -> Self {
        let imported = link.imported_clicks.filter(|_| counts_imported).unwrap_or(0);
        Self {
            id: link.id,
            code: link.code,
            short_url: link.short_url,
            long_url: link.settings.long_url,
            leads_to: link.leads_to,
            title: link.settings.title,
            tags: link.settings.tags,
            external_id: link.settings.external_id,
            status: link.status,
            created_at: link.created_at,
            clicks: figures.counts.clicks().saturating_add(imported),
            people: figures.counts.people,
            bots: figures.counts.bots,
            imported,
            unique_visitors: figures.unique_visitors(),
            last_click_at: figures.last_click_at,
        }
    }
}
