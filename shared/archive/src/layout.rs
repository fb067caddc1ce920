//! Where files go, and what their names say: `clicks/day=2031-03-01/hour=09/{first}-{last}-{rows}-{checksum}.parquet`.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use waypost_click_batch::Row;

use crate::listing::Object;
use crate::{Archive, ArchiveError};

pub const CLICKS: &str = "clicks/";
/// Records that could not be parsed, under the hour in which they were met.
pub const UNREADABLE: &str = "unreadable/";

const HOUR_MS: i64 = 3_600_000;
const PARTITION: &str = "day=%Y-%m-%d/hour=%H/";
const FIRST_HOUR: &str = "hour=00/";
/// A listing this short comes from one call, and so from one moment.
const ATOMIC_LISTING: usize = 100;

/// Hours since 1970, in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hour(i64);

/// A Parquet file, with what its name says about it.
#[derive(Debug, Clone)]
pub struct ClickFile {
    pub object: Object,
    pub first_ms: i64,
    pub last_ms: i64,
    pub rows: usize,
}

impl Hour {
    pub fn containing(ms: i64) -> Self {
        Self(ms.div_euclid(HOUR_MS))
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn start_ms(self) -> i64 {
        self.0 * HOUR_MS
    }

    /// Of its clicks.
    pub fn folder(self) -> String {
        self.prefix(CLICKS)
    }

    pub(crate) fn prefix(self, root: &str) -> String {
        let start = Timestamp::from_millisecond(self.start_ms()).unwrap_or(Timestamp::MAX);
        format!("{root}{}", start.strftime(PARTITION))
    }

    fn of_prefix(root: &str, prefix: &str) -> Option<Self> {
        let start = DateTime::strptime(PARTITION, prefix.strip_prefix(root)?).ok()?;
        Some(Self::containing(Offset::UTC.to_timestamp(start).ok()?.as_millisecond()))
    }
}

impl ClickFile {
    /// With the checksum in it, writing the same clicks again makes no second file, and no write replaces others.
    pub(crate) fn key(hour: Hour, rows: &[&Row], checksum: &str) -> String {
        let times = || rows.iter().map(|row| row.at_ms);
        let (first, last) = (times().min().unwrap_or_default(), times().max().unwrap_or_default());
        format!("{}{first}-{last}-{}-{checksum}.parquet", hour.prefix(CLICKS), rows.len())
    }

    fn parse(object: Object) -> Option<Self> {
        let mut parts = object.key.rsplit('/').next()?.strip_suffix(".parquet")?.split('-');
        let (first_ms, last_ms) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { first_ms, last_ms, rows: parts.next()?.parse().ok()?, object })
    }
}

fn sorted_hours(root: &str, prefixes: impl Iterator<Item = String>) -> Vec<Hour> {
    let mut hours: Vec<Hour> = prefixes.filter_map(|prefix| Hour::of_prefix(root, &prefix)).collect();
    hours.sort_unstable();
    hours
}

impl Archive {
    /// The first hour of each day that has clicks, in order.
    pub async fn days(&self) -> Result<Vec<Hour>, ArchiveError> {
        self.days_under(CLICKS).await
    }

    /// Those with clicks, of the day that starts with `day`, in order.
    pub async fn hours(&self, day: Hour) -> Result<Vec<Hour>, ArchiveError> {
        self.hours_under(CLICKS, day).await
    }

    pub async fn first_hour(&self) -> Result<Option<Hour>, ArchiveError> {
        let Some(day) = self.days().await?.into_iter().next() else { return Ok(None) };
        Ok(self.hours(day).await?.into_iter().next())
    }

    pub(crate) async fn days_under(&self, root: &str) -> Result<Vec<Hour>, ArchiveError> {
        let days = self.0.list(root).await?.prefixes;
        Ok(sorted_hours(root, days.into_iter().map(|day| day + FIRST_HOUR)))
    }

    pub(crate) async fn hours_under(&self, root: &str, day: Hour) -> Result<Vec<Hour>, ArchiveError> {
        let hours = self.0.list(day.prefix(root).trim_end_matches(FIRST_HOUR)).await?.prefixes;
        Ok(sorted_hours(root, hours.into_iter()))
    }

    /// Earliest first.
    pub async fn files(&self, hour: Hour) -> Result<Vec<ClickFile>, ArchiveError> {
        let prefix = hour.prefix(CLICKS);
        let mut objects = self.0.list(&prefix).await?.objects;
        if objects.len() > ATOMIC_LISTING {
            // A long listing can miss both a compacted file and those that it replaces. The next one has it.
            objects.extend(self.0.list(&prefix).await?.objects);
        }
        objects.sort_unstable();
        objects.dedup();
        Ok(objects.into_iter().filter_map(ClickFile::parse).collect())
    }
}
