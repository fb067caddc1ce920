//! What is known of some clicks: from ledgers, from a scan of the clicks themselves, or from both.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::calendar::TimeRange;
use crate::dimension::Dimension;
use crate::head::Detail;
use crate::ranking::Ranking;
use crate::series::{self, Point};
use crate::summary::Summary;
use crate::timeline::{Counts, Timeline};
use crate::uniques::{NEARLY_EXACT_VISITORS, Visitors};

/// From a ledger, counts and the timeline follow the range to the quarter hour. Its rankings and visitors are kept by
/// UTC day, and take in the whole of each day that has a click within the range.
#[derive(Clone, Default)]
pub struct Figures {
    pub counts: Counts,
    /// What the rankings add up to.
    pub broken_down: Counts,
    pub timeline: Timeline,
    pub visitors: Visitors,
    rankings: [Ranking; Dimension::ALL.len()],
    /// From a ledger, the latest click of all, whatever the range.
    pub last_click_at: Option<Timestamp>,
}

impl Figures {
    pub(crate) fn new(last_click_at: Option<Timestamp>) -> Self {
        Self { last_click_at, ..Self::default() }
    }

    pub(crate) fn include(&mut self, mut period: Summary, range: TimeRange, detail: Detail) {
        let whole = period.timeline.total();
        period.timeline.keep(range.slots());
        let has_clicks = !period.timeline.slots().is_empty();
        self.counts += period.timeline.total();
        self.timeline.merge(period.timeline);
        if has_clicks && detail == Detail::Breakdowns {
            self.broken_down += whole;
            self.visitors.include(&period.visitors);
            self.rankings.iter_mut().zip(period.rankings).for_each(|(own, other)| own.merge(other));
        }
    }

    pub fn merge(&mut self, other: Figures) {
        self.counts += other.counts;
        self.broken_down += other.broken_down;
        self.timeline.merge(other.timeline);
        self.visitors.merge(other.visitors);
        self.rankings.iter_mut().zip(other.rankings).for_each(|(own, other)| own.merge(other));
        self.last_click_at = self.last_click_at.max(other.last_click_at);
    }

    pub fn ranking(&self, dimension: Dimension) -> &Ranking {
        &self.rankings[dimension as usize]
    }

    pub fn ranking_mut(&mut self, dimension: Dimension) -> &mut Ranking {
        &mut self.rankings[dimension as usize]
    }

    pub fn unique_visitors(&self) -> u64 {
        self.visitors.estimate(self.counts.people)
    }

    /// Whether a ledger gave the same as the clicks themselves would, for a range of whole quarter hours.
    pub fn is_exact(&self) -> bool {
        self.counts == self.broken_down
            && self.rankings.iter().all(|ranking| ranking.other() == 0)
            && self.unique_visitors() < NEARLY_EXACT_VISITORS
    }

    /// A point for each interval that begins at one of `starts`, which come from [`crate::Interval::starts`].
    pub fn series(&self, starts: &[Timestamp]) -> Vec<Point> {
        series::points(&self.timeline, starts)
    }

    /// People by local weekday, Monday first, and hour.
    pub fn heatmap(&self, zone: &TimeZone) -> [[u64; 24]; 7] {
        let mut cells = [[0; 24]; 7];
        for (slot, counts) in self.timeline.slots() {
            let local = zone.to_datetime(slot.start());
            cells[local.weekday().to_monday_zero_offset() as usize][local.hour() as usize] += counts.people;
        }
        cells
    }
}
