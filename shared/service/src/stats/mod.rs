//! The figures of a link or a team, and a link's raw clicks.

mod athena;
mod breakdown;
mod clicks;
pub(crate) mod csv;
mod inquiry;
mod question;
mod reading;
mod shares;
mod snapshot;
mod top_links;
mod totals;
mod views;
mod window;

use std::sync::Arc;

use waypost_analytics::Ledgers;
pub use waypost_analytics::{Interval, Point};
pub use waypost_archive::RawClick;

pub use self::breakdown::{Breakdown, By};
pub use self::csv::Csv;
pub(crate) use self::inquiry::Inquiry;
pub use self::inquiry::Subject;
pub use self::question::{ClickFilters, Compare, Question};
pub use self::reading::{Coverage, OlderClicks, Treatment};
pub(crate) use self::reading::{LedgerUse, Reading};
pub use self::shares::Share;
pub use self::snapshot::{Part, Snapshot};
pub use self::top_links::TopLink;
pub use self::totals::Totals;
pub use self::views::{Devices, Geo, Heatmap, Referrers, Routes, Series};
pub use self::window::When;
use crate::context::Context;
use crate::links::Links;

#[derive(Clone)]
pub struct Stats {
    pub(crate) context: Arc<Context>,
    pub(crate) links: Links,
    pub(crate) ledgers: Ledgers,
}
