//! The figures as callers see them.

use jiff::SignedDuration;
use serde::Serialize;
use utoipa::ToSchema;
use waypost_analytics::{Dimension, Interval, Point};

use super::shares::Namer;
use super::{Coverage, Share, Snapshot};
use crate::{Error, Result};

/// Two years of hours.
const MAX_POINTS: usize = 20_000;
/// How far back a series with no `from` reaches when nothing was clicked before.
const QUIET_SPAN: SignedDuration = SignedDuration::from_hours(29 * 24);

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Series {
    pub points: Vec<Point>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Geo {
    pub countries: Vec<Share>,
    pub cities: Vec<Share>,
    /// What each list adds up to.
    pub people: u64,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Referrers {
    /// By host. `direct` is for visits that named none.
    pub referrers: Vec<Share>,
    /// What the list adds up to.
    pub people: u64,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Devices {
    pub devices: Vec<Share>,
    pub browsers: Vec<Share>,
    pub systems: Vec<Share>,
    pub bots: Vec<Share>,
    /// What each list but `bots` adds up to.
    pub people: u64,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Routes {
    /// `main`, `fallback`, `rule 1`, `variant 1` and so on.
    pub routes: Vec<Share>,
    /// `qr` for scans of the link's QR code, and `link` for the rest.
    pub sources: Vec<Share>,
    /// What each list adds up to.
    pub people: u64,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Heatmap {
    /// People in `tz`: 7 rows, Monday first, of 24 hours.
    #[schema(value_type = Vec<Vec<u64>>)]
    pub cells: [[u64; 24]; 7],
    #[serde(flatten)]
    pub coverage: Coverage,
}

impl Snapshot {
    /// With no `from` it starts early enough for every click, and with no `to` it ends now.
    pub fn series(&self, interval: Interval) -> Result<Series> {
        let (range, clicked) = (self.window.range, || self.figures.timeline.active_times());
        let present = clicked().next_back().map_or(self.read_at, |last| last.max(self.read_at));
        let last = range.to.map_or(present, |to| to - SignedDuration::from_nanos(1));
        let first = range.from.unwrap_or_else(|| {
            let quiet_start = self.totals.created_at.into_iter().fold(last - QUIET_SPAN, Ord::max);
            clicked().next().map_or(quiet_start, |first| first.min(quiet_start))
        });
        let starts = interval.starts(first, &self.window.zone).take_while(|start| *start <= last);
        let starts: Vec<_> = starts.take(MAX_POINTS + 1).collect();
        if starts.len() > MAX_POINTS {
            return Err(Error::invalid(
                "interval",
                "gives more than the limit of 20,000 points: choose a longer one, or a shorter range",
            ));
        }
        Ok(Series { points: self.figures.series(&starts), coverage: self.coverage })
    }

    pub fn geo(&self) -> Geo {
        let [countries, cities] = self.breakdowns([Dimension::Country, Dimension::City]);
        Geo { countries, cities, people: self.figures.broken_down.people, coverage: self.coverage }
    }

    pub fn referrers(&self) -> Referrers {
        let [referrers] = self.breakdowns([Dimension::Referrer]);
        Referrers { referrers, people: self.figures.broken_down.people, coverage: self.coverage }
    }

    pub fn devices(&self) -> Devices {
        let [devices, browsers, systems, bots] =
            self.breakdowns([Dimension::Device, Dimension::Browser, Dimension::System, Dimension::Bot]);
        Devices { devices, browsers, systems, bots, people: self.figures.broken_down.people, coverage: self.coverage }
    }

    pub fn routes(&self) -> Routes {
        let [routes, sources] = self.breakdowns([Dimension::Route, Dimension::Source]);
        Routes { routes, sources, people: self.figures.broken_down.people, coverage: self.coverage }
    }

    pub fn heatmap(&self) -> Heatmap {
        Heatmap { cells: self.figures.heatmap(&self.window.zone), coverage: self.coverage }
    }

    fn breakdowns<const N: usize>(&self, dimensions: [Dimension; N]) -> [Vec<Share>; N] {
        dimensions.map(|dimension| Namer(&self.site).largest(dimension, self.figures.ranking(dimension)))
    }
}
