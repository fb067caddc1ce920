//! Each team's clicks in columns, and the scan that answers any question about them.
//!
//! ```text
//! counter ─ recent clicks ───────────────────────────┐
//! archiver ─┬─ clicks/   Parquet, the truth          ├─ a view, with each click once ─ scan
//!           └─ inbox/ ─ upkeep ─ columns/{team}/ ────┘
//! ```
//!
//! A click is in each of these before it leaves the one before, and a view reads them in that order.

mod erase;
mod inbox;
mod lookup;
mod recent;
mod rows;
mod scan;
mod segment;
mod selection;
mod tally;
mod team;
mod upkeep;
mod verify;
mod view;

use waypost_archive::Archive;
use waypost_columns::Files;
use waypost_store::Db;

pub use crate::recent::{Recent, Unarchived};
pub use crate::selection::{NameTest, Selection};
pub use crate::tally::{LinkDetails, Tally, Wanted};
pub use crate::upkeep::Upkeep;
pub use crate::view::{Size, View};

const ROOT: &str = "columns/";
/// Hides S3's latency.
const FILES_AT_ONCE: usize = 24;

/// The pages of one question about 10 million clicks. The system keeps the rest of a folder in memory, if it can.
const LOCAL_CACHE_BYTES: usize = 128 << 20;
/// A quarter of a function's memory.
const FUNCTION_CACHE_BYTES: usize = 256 << 20;

/// Cheap to clone.
#[derive(Clone)]
pub struct ClickIndex {
    pub files: Files,
    pub recent: Recent,
    db: Db,
}

impl ClickIndex {
    /// For a process that counts the clicks itself.
    pub fn local(db: Db, archive: Archive) -> Self {
        Self { files: Files::new(archive, LOCAL_CACHE_BYTES), recent: Recent::InMemory(Unarchived::default()), db }
    }

    pub fn on_a_stack(db: Db, archive: Archive) -> Self {
        Self { files: Files::new(archive, FUNCTION_CACHE_BYTES), recent: Recent::InTable, db }
    }
}
