//! Finds one link's clicks, newest first, opening only the files and row groups that can hold them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use futures::future::join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_click_batch::{Batch, Field, Row};
use waypost_domain::Click;

use crate::layout::{ClickFile, Hour};
use crate::read::{OpenFile, may_hold};
use crate::{Archive, ArchiveError};

/// Hides S3's latency in an hour that has not been compacted yet.
const FILES_AT_ONCE: usize = 16;
/// Each failure means that a compaction finished meanwhile, which seldom happens twice running.
const MAX_LISTINGS: usize = 5;

/// A click's place in the order of time. No two clicks share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub at_ms: i64,
    pub id: u64,
}

#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub link: &'a str,
    /// The earliest that is wanted.
    pub from: Position,
    /// Only earlier clicks are wanted.
    pub before: Position,
    pub limit: usize,
    pub is_wanted: &'a (dyn Fn(&Batch, &Row) -> bool + Sync),
}

/// One redirect served. Unknown text is null.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RawClick {
    pub id: String,
    pub at: Timestamp,
    /// Which of the link's names was visited.
    pub name: String,
    /// The link's, at the time.
    pub external_id: Option<String>,
    /// A keyed hash that is the same for the same visitor.
    pub visitor: String,
    pub country: Option<String>,
    pub city: Option<String>,
    pub referrer: Option<String>,
    /// The bot's name, or null for a person.
    pub bot: Option<String>,
    pub device: String,
    pub browser: String,
    pub system: String,
    /// `main`, `fallback`, `rule 1`, `variant 1` and so on.
    pub route: String,
    pub qr: bool,
    pub user_agent: Option<String>,
}

impl Position {
    /// Before every click of that millisecond.
    pub fn start_of(at_ms: i64) -> Self {
        Self { at_ms, id: 0 }
    }
}

/// The newest clicks of one hour that a search wants.
#[derive(Default)]
pub struct Found {
    /// Keyed by position, which drops the repeats.
    pub clicks: BTreeMap<Position, RawClick>,
    /// Files that could have had more, each with its error.
    pub damaged: Vec<(ClickFile, ArchiveError)>,
}

impl Archive {
    pub async fn search(&self, hour: Hour, search: Search<'_>) -> Result<Found, ArchiveError> {
        for _ in 1..MAX_LISTINGS {
            match self.search_listed(hour, search).await {
                Err(ArchiveError::Gone(_)) => {}
                outcome => return outcome,
            }
        }
        self.search_listed(hour, search).await
    }

    /// Whether a click that may have reached the stream did so. Ask only once the archive has caught up with it.
    pub async fn contains(&self, click: &Click<'_>) -> Result<bool, ArchiveError> {
        let from = Position { at_ms: click.at_ms, id: click.id };
        let before = click.id.checked_add(1).map_or(Position::start_of(click.at_ms + 1), |id| Position { id, ..from });
        let search = Search { link: click.link, from, before, limit: 1, is_wanted: &|_, _| true };
        let Found { clicks, mut damaged } = self.search(Hour::containing(click.at_ms), search).await?;
        match damaged.pop() {
            Some((_, error)) if clicks.is_empty() => Err(error),
            _ => Ok(!clicks.is_empty()),
        }
    }

    async fn search_listed(&self, hour: Hour, search: Search<'_>) -> Result<Found, ArchiveError> {
        let times = search.times_ms();
        let mut files = self.files(hour).await?;
        files.retain(|file| file.first_ms <= *times.end() && *times.start() <= file.last_ms);
        files.sort_by_key(|file| Reverse(file.last_ms));

        let mut found = Found::default();
        let mut unread = &files[..];
        // The newest file often fills the page, so it is read alone.
        let mut at_once = 1;
        while let Some(next) = unread.first() {
            let oldest_kept = found.clicks.first_key_value().filter(|_| found.clicks.len() == search.limit);
            if oldest_kept.is_some_and(|(oldest, _)| oldest.at_ms > next.last_ms) {
                break;
            }
            let (now, later) = unread.split_at(at_once.min(unread.len()));
            let reads: Vec<_> = now.iter().map(|file| self.search_file(file, search)).collect();
            for (file, clicks) in now.iter().zip(join_all(reads).await) {
                match clicks {
                    Err(error @ ArchiveError::Damaged { .. }) => found.damaged.push((file.clone(), error)),
                    clicks => found.clicks.extend(clicks?),
                }
            }
            while found.clicks.len() > search.limit {
                found.clicks.pop_first();
            }
            (unread, at_once) = (later, (at_once * 2).min(FILES_AT_ONCE));
        }
        Ok(found)
    }

    async fn search_file(
        &self,
        file: &ClickFile,
        search: Search<'_>,
    ) -> Result<Vec<(Position, RawClick)>, ArchiveError> {
        let file = OpenFile::open(&self.0, &file.object).await?;
        let mut found = Vec::new();
        for (place, group) in file.groups.iter().enumerate().rev() {
            if found.len() < search.limit && may_hold(group, search.link, &search.times_ms()) {
                let mut batch = Batch::default();
                file.read(place, Some(search.link), &mut batch).await?;
                let rows = batch.rows.iter().rev().map(|row| (Position { at_ms: row.at_ms, id: row.id }, row));
                let wanted = rows.filter(|(position, row)| {
                    (search.from..search.before).contains(position) && (search.is_wanted)(&batch, row)
                });
                let room = search.limit - found.len();
                found.extend(wanted.take(room).map(|(position, row)| (position, RawClick::of(&batch, row))));
            }
        }
        Ok(found)
    }
}

impl Search<'_> {
    fn times_ms(&self) -> RangeInclusive<i64> {
        self.from.at_ms..=self.before.at_ms
    }
}

impl RawClick {
    fn of(batch: &Batch, row: &Row) -> Self {
        let text = |field| batch.text(row[field]).to_owned();
        let known = |field| Some(text(field)).filter(|text| !text.is_empty());
        Self {
            // The prefixes keep a spreadsheet from reading some of these as numbers.
            id: format!("clk_{:016x}", row.id),
            visitor: format!("vis_{:016x}", row.visitor),
            at: Timestamp::from_millisecond(row.at_ms).unwrap_or(Timestamp::MAX),
            name: text(Field::Name),
            external_id: known(Field::ExternalId),
            country: known(Field::Country),
            city: known(Field::City),
            referrer: known(Field::Referrer),
            bot: known(Field::Bot),
            device: text(Field::Device),
            browser: text(Field::Browser),
            system: text(Field::System),
            route: text(Field::Route),
            qr: row.qr,
            user_agent: known(Field::UserAgent),
        }
    }
}
