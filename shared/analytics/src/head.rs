//! The one item of a ledger that every batch rewrites.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use waypost_click_batch::{Batch, Row};

use crate::calendar::{Day, Month, TimeRange};
use crate::items::Period;
use crate::summary::Summary;
use crate::timeline::Counts;

/// Far longer than the stream keeps a record, so nothing below a forgotten watermark can be delivered again.
const WATERMARK_DAYS: u32 = 30;
/// This many are kept however old, because `serve` can replay its log after any time switched off.
const WATERMARKS_ALWAYS_KEPT: usize = 4;
/// The source of a watermark that holds a time: a repair has taken every click before it from the archive.
const FENCE: u64 = 0;
/// Each click can bring new names, so this bounds the rankings while many are added.
const CLICKS_BETWEEN_TRIMS: usize = 8_192;

/// Where records come from. Sequence numbers rise within one source, and mean nothing across two.
#[derive(Debug, Clone, Copy)]
pub struct Source<'a> {
    /// Must differ for a stream that was deleted and made again, since shard ids repeat.
    pub stream: &'a str,
    pub shard: &'a str,
}

impl Source<'_> {
    pub(crate) fn id(self) -> u64 {
        SipHasher13::new().hash(format!("{}\n{}", self.stream, self.shard).as_bytes())
    }
}

/// One click, with its place in its source.
#[derive(Clone, Copy)]
pub struct Delivered<'a> {
    pub batch: &'a Batch,
    pub row: &'a Row,
    pub sequence: &'a (dyn Display + Sync),
}

impl<'a> Delivered<'a> {
    pub fn rows(batch: &'a Batch, sequences: &'a [impl Display + Sync], rows: &'a [u32]) -> impl Iterator<Item = Self> {
        rows.iter().map(move |&row| Self { batch, row: &batch.rows[row as usize], sequence: &sequences[row as usize] })
    }

    pub fn day(&self) -> Day {
        Day::containing(self.row.at_ms)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Head {
    /// The link was purged, and clicks that were still on their way are dropped.
    pub erased: bool,
    pub total: Counts,
    pub last_click_ms: Option<i64>,
    /// Clicks that are in no day or month item yet.
    pub recent: BTreeMap<Day, Summary>,
    /// For each month with an item, a bit for each of its days with one.
    folded: BTreeMap<Month, u32>,
    /// The most lately advanced comes last.
    watermarks: Vec<Watermark>,
}

/// What a reader needs. A month's timeline can be cut to any range, and its breakdowns cannot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Timeline,
    Breakdowns,
}

/// The last record counted from one shard of one stream.
#[derive(Clone, Serialize, Deserialize)]
struct Watermark {
    source: u64,
    sequence: String,
    advanced_on: Day,
}

impl Head {
    pub fn erased() -> Self {
        Self { erased: true, ..Self::default() }
    }

    /// Those of one source's clicks, in order, that are past its watermark.
    pub fn uncounted<'a, 'b>(&self, source: u64, clicks: &'b [Delivered<'a>]) -> &'b [Delivered<'a>] {
        let counted = match self.watermarks.iter().find(|mark| mark.source == source) {
            _ if self.erased => clicks.len(),
            None => 0,
            Some(mark) => clicks.partition_point(|click| {
                // Sequence numbers have up to 129 digits and no leading zero.
                let sequence = click.sequence.to_string();
                (sequence.len(), &sequence) <= (mark.sequence.len(), &mark.sequence)
            }),
        };
        &clicks[counted..]
    }

    pub fn advance(&mut self, source: u64, sequence: String, today: Day) {
        self.watermarks.retain(|mark| mark.source != source);
        self.watermarks.push(Watermark { source, sequence, advanced_on: today });
        let spare = &self.watermarks[..self.watermarks.len().saturating_sub(WATERMARKS_ALWAYS_KEPT)];
        let stale = spare.iter().take_while(|mark| mark.advanced_on.0 + WATERMARK_DAYS < today.0).count();
        self.watermarks.drain(..stale);
    }

    /// Clicks from before this time are dropped, if a counter that was behind still brings any.
    pub fn fence(&self) -> Option<i64> {
        self.watermarks.iter().find(|mark| mark.source == FENCE)?.sequence.parse().ok()
    }

    pub fn raise_fence(&mut self, until_ms: i64, today: Day) {
        self.advance(FENCE, self.fence().unwrap_or(0).max(until_ms).to_string(), today);
    }

    pub fn add(&mut self, clicks: &[Delivered], ranks_links: bool) {
        self.add_to_total(clicks);
        let mut scratch = String::new();
        for clicks in
            clicks.chunk_by(|one, next| one.day() == next.day()).flat_map(|day| day.chunks(CLICKS_BETWEEN_TRIMS))
        {
            let day = self.recent.entry(clicks[0].day()).or_default();
            clicks.iter().for_each(|click| day.add(click.batch, click.row, ranks_links, &mut scratch));
            day.trim();
        }
    }

    pub fn add_to_total(&mut self, clicks: &[Delivered]) {
        for Delivered { row, .. } in clicks {
            self.total += Counts::one(row.is_bot());
            self.last_click_ms = self.last_click_ms.max(Some(row.at_ms));
        }
    }

    /// Takes out every day but `current`, and returns what must be added to each day's and month's item.
    pub fn fold(&mut self, current: Day) -> BTreeMap<Period, Summary> {
        let mut additions = BTreeMap::<Period, Summary>::new();
        for (day, summary) in Vec::from_iter(self.recent.extract_if(.., |day, _| *day != current)) {
            self.note_folded(day);
            additions.entry(Period::Month(day.month())).or_default().merge(summary.clone());
            additions.insert(Period::Day(day), summary);
        }
        additions
    }

    /// Replaces what it says of the days that have an item.
    pub fn set_folded(&mut self, days: impl Iterator<Item = Day>) {
        self.folded.clear();
        days.for_each(|day| self.note_folded(day));
    }

    fn note_folded(&mut self, day: Day) {
        *self.folded.entry(day.month()).or_default() |= 1 << (day.0 - day.month().0.0);
    }

    /// Every day and month that has an item.
    pub fn stored_periods(&self) -> impl Iterator<Item = Period> {
        let of_month = |(&month, &bits)| folded_days(month, bits).map(Period::Day).chain([Period::Month(month)]);
        self.folded.iter().flat_map(of_month)
    }

    /// The items that hold the folded clicks of `range`, in order of time.
    pub fn periods(&self, range: TimeRange, detail: Detail) -> Vec<Period> {
        let mut periods = Vec::new();
        for (&month, &bits) in &self.folded {
            let days = folded_days(month, bits);
            let month_serves = match detail {
                Detail::Timeline => days.clone().any(|day| range.touches(day)),
                Detail::Breakdowns => days.clone().all(|day| range.covers(day)),
            };
            if month_serves {
                periods.push(Period::Month(month));
            } else {
                periods.extend(days.filter(|day| range.touches(*day)).map(Period::Day));
            }
        }
        periods
    }
}

fn folded_days(month: Month, bits: u32) -> impl Iterator<Item = Day> + Clone {
    (0..31).filter(move |offset| bits & (1 << offset) != 0).map(move |offset| Day(month.0.0 + offset))
}
