//! Files of columns, derived from the archive and the tables, that are read a page at a time.
//!
//! A file is its pages, and then a head that says where each one is. Numbers are stored as wide as their page needs
//! and are not compressed, so a scan reads them where they lie. A file never changes, and none is in a backup.

mod cache;
mod error;
mod files;
mod numbers;
mod read;
mod sealed;
mod text_list;
mod write;

pub use cache::Cacheable;
pub use error::{Error, Result, blocking};
pub use files::{Files, team_folder};
pub use numbers::Numbers;
pub use read::{Column, FileRef, OpenFile, Page};
pub use sealed::{seal, unseal};
pub use text_list::TextList;
pub use write::Writer;

/// In every page but a column's last. A place within a page fits in 16 bits.
pub const PAGE_VALUES: usize = 8_192;
