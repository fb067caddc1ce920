//! The units that clicks are stored by, all in UTC: quarter hours, days and months.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// Every time zone in use is a whole number of quarter hours from UTC, so these add up to anyone's day.
const SLOT_SECONDS: i64 = 15 * 60;
const SLOTS_PER_DAY: u32 = 96;

/// Quarter hours since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(pub u32);

/// Days since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Day(pub u32);

/// A month, known by its first day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Month(pub Day);

impl Slot {
    pub fn containing(ms: i64) -> Self {
        Self((ms.max(0) / 1_000 / SLOT_SECONDS) as u32)
    }

    pub fn start(self) -> Timestamp {
        Timestamp::from_second(i64::from(self.0) * SLOT_SECONDS).unwrap_or(Timestamp::MAX)
    }

    pub fn day(self) -> Day {
        Day(self.0 / SLOTS_PER_DAY)
    }
}

impl Day {
    pub fn containing(ms: i64) -> Self {
        Slot::containing(ms).day()
    }

    /// The first that starts at or after `time`.
    pub fn starting_from(time: Timestamp) -> Self {
        let day = Self::containing(time.as_millisecond());
        if day.start() < time { Self(day.0 + 1) } else { day }
    }

    pub fn start(self) -> Timestamp {
        self.slots().start.start()
    }

    pub fn slots(self) -> Range<Slot> {
        Slot(self.0 * SLOTS_PER_DAY)..Slot((self.0 + 1) * SLOTS_PER_DAY)
    }

    pub fn date(self) -> jiff::civil::Date {
        Offset::UTC.to_datetime(self.start()).date()
    }

    pub fn month(self) -> Month {
        Month(Day(self.0 + 1 - self.date().day() as u32))
    }
}

/// From `from` up to but not including `to`. A missing end is open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TimeRange {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
}

impl TimeRange {
    pub const ALL: Self = Self { from: None, to: None };

    /// The part of it from `time` on.
    pub fn since(self, time: Timestamp) -> Self {
        Self { from: self.from.max(Some(time)), ..self }
    }

    /// The part of it before `time`.
    pub fn before(self, time: Timestamp) -> Self {
        Self { to: Some(self.to.map_or(time, |to| to.min(time))), ..self }
    }

    pub fn is_empty(self) -> bool {
        self.milliseconds().is_empty()
    }

    pub fn includes(self, other: Self) -> bool {
        let (own, other) = (self.milliseconds(), other.milliseconds());
        own.start <= other.start && other.end <= own.end
    }

    /// The times that a click within it can have.
    pub fn milliseconds(self) -> Range<i64> {
        let next_whole = |time: Timestamp| (time.as_nanosecond() + 999_999).div_euclid(1_000_000) as i64;
        self.from.map_or(i64::MIN, next_whole)..self.to.map_or(i64::MAX, next_whole)
    }

    pub fn is_whole_quarter_hours(self) -> bool {
        self.from
            .into_iter()
            .chain(self.to)
            .all(|end| end.as_nanosecond() % (i128::from(SLOT_SECONDS) * 1_000_000_000) == 0)
    }

    /// Every quarter hour that the range touches.
    pub(crate) fn slots(self) -> Range<Slot> {
        let end = |to: Timestamp| Slot::containing(to.as_millisecond() + SLOT_SECONDS * 1_000 - 1);
        self.from.map_or(Slot(0), |from| Slot::containing(from.as_millisecond()))..self.to.map_or(Slot(u32::MAX), end)
    }

    pub(crate) fn touches(self, day: Day) -> bool {
        let (range, day) = (self.slots(), day.slots());
        range.start < day.end && day.start < range.end
    }

    pub(crate) fn covers(self, day: Day) -> bool {
        let (range, day) = (self.slots(), day.slots());
        range.start <= day.start && day.end <= range.end
    }
}
