//! Each team's links in columns, for searching, filtering and grouping.
//!
//! A team's list is cut into chunks, each of them one read of the index. A request takes the stored chunks, and reads
//! again from the index those that a change has touched, and the end of the list. The upkeep does the same, and
//! stores what it has read. The table stays the truth: a chunk only says which links to fetch.

mod chunk;
mod filter;
mod refresh;
mod search;
mod words;

pub use crate::chunk::{Attribute, tags_in};
pub use crate::filter::{Filter, NONE};
pub use crate::refresh::{Catalog, ROOT};
pub use crate::search::{Match, Matches, TeamCatalog};
