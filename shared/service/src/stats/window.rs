//! The range and the time zone that every stats question takes.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Deserialize;
use utoipa::IntoParams;
use waypost_analytics::{Interval, TimeRange};

use crate::fields::filled;
use crate::{Error, Result};

/// Nothing was clicked outside these, and within them no calendar sum overflows.
const YEARS: std::ops::RangeInclusive<i16> = 1..=9_000;

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct When {
    /// A date in `tz`, or an RFC 3339 time.
    pub from: Option<String>,
    /// A date in `tz`, which is included, or an RFC 3339 time, which is not.
    pub to: Option<String>,
    /// An IANA time zone, `UTC` by default.
    pub tz: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct Window {
    pub range: TimeRange,
    pub zone: TimeZone,
}

impl When {
    pub const NAMES: &[&str] = &["from", "to", "tz"];

    pub(super) fn parse(&self) -> Result<Window> {
        let zone = filled(&self.tz).map_or(Some(TimeZone::UTC), |name| TimeZone::get(name).ok());
        let zone = zone.ok_or_else(|| Error::invalid("tz", "must be an IANA time zone, such as Europe/Berlin"))?;
        let moment = |field, text, days_later| {
            let cause = "must be a date such as 2031-03-01, or a time with its offset such as 2031-03-01T09:00:00Z";
            filled(text).map(|text| parse_moment(text, &zone, days_later).ok_or_else(|| Error::invalid(field, cause)))
        };
        let range =
            TimeRange { from: moment("from", &self.from, 0).transpose()?, to: moment("to", &self.to, 1).transpose()? };
        if range.from.zip(range.to).is_some_and(|(from, to)| from >= to) {
            return Err(Error::invalid("to", "must be after from"));
        }
        Ok(Window { range, zone })
    }
}

impl Window {
    pub fn is_open(&self) -> bool {
        self.range == TimeRange::ALL
    }

    /// The same length of time, just before. A range with no end is taken to end `now`.
    pub fn previous(&self, now: Timestamp) -> Result<TimeRange> {
        let from = self
            .range
            .from
            .ok_or_else(|| Error::invalid("compare", "needs a from, for there to be a period before"))?;
        let length = from.duration_until(self.range.to.unwrap_or(now).max(from));
        Ok(TimeRange { from: Some(from.checked_sub(length).unwrap_or(Timestamp::MIN)), to: Some(from) })
    }

    pub fn day_of(&self, time: Timestamp) -> TimeRange {
        let mut starts = Interval::Day.starts(time, &self.zone);
        TimeRange { from: starts.next(), to: starts.next() }
    }
}

/// A date stands for the start of the day that is `days_later`.
fn parse_moment(text: &str, zone: &TimeZone, days_later: i32) -> Option<Timestamp> {
    let moment = match Date::strptime("%Y-%m-%d", text) {
        Ok(date) => zone.to_timestamp(date.checked_add(days_later.days()).ok()?.at(0, 0, 0, 0)).ok()?,
        // An offset's `+` that was not escaped arrives as a space.
        Err(_) => text.parse().or_else(|_| text.replace(' ', "+").parse()).ok()?,
    };
    YEARS.contains(&zone.to_datetime(moment).year()).then_some(moment)
}
