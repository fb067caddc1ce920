//! Counts clicks exactly once, and answers questions about them.
//!
//! Each link and each team has a ledger: a head item with the latest clicks and the stream positions that they
//! reach, and an item for each earlier day and month. Every write is conditional on the head's version.

mod aggregate;
mod calendar;
mod dimension;
mod erase;
mod figures;
mod gathered;
mod head;
mod imported;
mod items;
mod mend;
mod ranking;
mod read;
mod series;
mod summary;
mod table;
mod timeline;
mod top_up;
mod uniques;

pub use aggregate::Aggregator;
pub use calendar::{Day, Month, Slot, TimeRange};
pub use dimension::{DIRECT, Dimension, SEPARATOR, UNKNOWN};
pub use erase::{ErasedCities, erase, forget_cities, forget_visitors};
pub use figures::Figures;
pub use gathered::{Gathered, Gathering};
pub use head::{Detail, Source};
pub use imported::{Imported, add_imported, imported, restore_imported};
pub use items::{is_head, link_of};
pub use mend::{LedgerScan, StoredLedger};
pub use ranking::Ranking;
pub use read::{Ledgers, Owner, Totals};
pub use series::{Interval, Point};
pub use timeline::{Counts, Timeline};
pub use top_up::{Lacking, TopUp};
pub use uniques::Visitors;
