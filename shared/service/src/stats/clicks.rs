//! One link's raw clicks, newest first. Its stats say which hours of the archive to open.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use waypost_analytics::{Detail, TimeRange, Timeline};
use waypost_archive::{Found, Hour, Position, RawClick, Search};
use waypost_click_batch::{Batch, Row};
use waypost_click_index::Wanted;
use waypost_domain::Caller;

use super::csv::{Csv, CsvPage};
use super::{Inquiry, LedgerUse, Question, Stats, Subject};
use crate::error::again_if_replaced;
use crate::turns::Work;
use crate::{Error, List, Paging, Result};

/// A link with one click in each hour needs a file for each row. After this long the page is sent as it is.
const PAGE_TIME: Duration = Duration::from_secs(5);
/// For a whole download. A page smaller than a row group would read each group several times.
const DOWNLOAD_PAGE: usize = 8_000;

#[rustfmt::skip]
const COLUMNS: [&str; 15] = [
    "id", "at", "name", "externalId", "visitor", "country", "city", "referrer", "bot", "device", "browser", "system",
    "route", "qr", "userAgent",
];

impl Stats {
    /// Only a link has them.
    pub async fn clicks(
        &self,
        caller: &Caller,
        link: &Subject,
        question: &Question,
        paging: &Paging,
    ) -> Result<List<RawClick>> {
        self.clicks_page(caller, link, question, paging.cursor.as_deref(), paging.limit()?).await
    }

    async fn clicks_page(
        &self,
        caller: &Caller,
        link: &Subject,
        question: &Question,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<List<RawClick>> {
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        self.inquire(caller, link, question).await?.clicks(cursor, limit).await
    }

    /// One page if `paging` has a limit, and otherwise every click.
    pub async fn clicks_csv(
        &self,
        caller: &Caller,
        link: &Subject,
        question: &Question,
        paging: &Paging,
    ) -> Result<Csv> {
        let limit = if paging.limit.is_some() { paging.limit()? } else { DOWNLOAD_PAGE };
        let asked = (self.clone(), caller.clone(), link.clone(), question.clone());
        self.csv(COLUMNS.to_vec(), paging.clone(), move |cursor| {
            let (stats, caller, subject, question) = asked.clone();
            async move {
                let page = stats.clicks_page(&caller, &subject, &question, cursor.as_deref(), limit).await?;
                Ok(CsvPage { items: page.items, next_cursor: page.next_cursor, coverage: None })
            }
        })
        .await
    }
}

impl Inquiry<'_> {
    /// Leaves out what is past retention, though it may not have been deleted yet.
    async fn clicks(&self, cursor: Option<&str>, limit: usize) -> Result<List<RawClick>> {
        let link = self.link.as_ref().map_or("", |link| link.id.as_str());
        let range = self.window.range.since(self.stats.context.config.oldest_kept_click(self.now));
        let started = Instant::now();
        let from = Position::start_of(range.from.map_or(0, Timestamp::as_millisecond));
        let end = Position::start_of(range.to.map_or(i64::MAX, Timestamp::as_millisecond));
        let before =
            cursor.filter(|token| !token.is_empty()).map(parse_cursor).transpose()?.map_or(end, |at| at.min(end));

        let unread = Timestamp::from_millisecond(before.at_ms.saturating_add(1)).map_or(range, |end| range.before(end));
        let timeline = self.timeline(unread).await?;
        let mut hours: Vec<_> = timeline.active_times().map(|time| Hour::containing(time.as_millisecond())).collect();
        hours.dedup();

        let is_wanted = |batch: &Batch, row: &Row| {
            self.selection.names.iter().all(|(dimension, test)| test(dimension.name(batch, row, &mut String::new())))
        };
        // One more than the limit tells whether the list goes on.
        let (mut found, mut next) = (Vec::new(), None);
        while let Some(hour) = hours.pop() {
            let search = Search { link, from, before, limit: limit + 1 - found.len(), is_wanted: &is_wanted };
            found.extend(self.search(hour, search).await?.into_iter().rev());
            if found.len() > limit {
                found.truncate(limit);
                next = found.last().map(|(position, _)| *position);
            } else if started.elapsed() > PAGE_TIME && !hours.is_empty() {
                next = Some(Position::start_of(hour.start_ms()));
            }
            if next.is_some() {
                break;
            }
        }
        Ok(List { items: found.into_iter().map(|(_, click)| click).collect(), next_cursor: next.map(cursor_of) })
    }

    /// A damaged file matters only if the index has clicks from its time that the other files lack.
    async fn search(&self, hour: Hour, search: Search<'_>) -> Result<BTreeMap<Position, RawClick>> {
        let Found { clicks, damaged } = self.stats.context.clicks.files.archive.search(hour, search).await?;
        let oldest_wanted = clicks.keys().next().filter(|_| clicks.len() == search.limit).unwrap_or(&search.from);
        for (file, error) in damaged {
            let times = file.first_ms.max(oldest_wanted.at_ms)..search.before.at_ms.min(file.last_ms + 1);
            let [from, to] = [times.start, times.end].map(|ms| Timestamp::from_millisecond(ms).ok());
            let indexed = self.indexed(TimeRange { from, to }).await?.total().clicks();
            if indexed > clicks.keys().filter(|click| times.contains(&click.at_ms)).count() as u64 {
                return Err(error.into());
            }
        }
        Ok(clicks)
    }

    async fn timeline(&self, range: TimeRange) -> Result<Timeline> {
        if !self.is_filtered {
            return Ok(self.ledger_figures(range, Detail::Timeline).await?.timeline);
        }
        self.indexed(range).await
    }

    async fn indexed(&self, range: TimeRange) -> Result<Timeline> {
        let wanted = &Wanted { timeline: true, ..Wanted::default() };
        Ok(again_if_replaced(|| self.read(range, wanted, LedgerUse::Never, None)).await?.tally.figures.timeline)
    }
}

fn cursor_of(position: Position) -> String {
    format!("{:016x}{:016x}", position.at_ms, position.id)
}

fn parse_cursor(token: &str) -> Result<Position> {
    let parse = || {
        let (at_ms, id) = token.split_at_checked(16).filter(|(_, id)| id.len() == 16)?;
        Some(Position { at_ms: i64::from_str_radix(at_ms, 16).ok()?, id: u64::from_str_radix(id, 16).ok()? })
    };
    parse().ok_or_else(|| Error::invalid("cursor", "is not a nextCursor that this list gave"))
}
