//! Links, and everything that their team can do to them.

mod address;
pub mod aliases;
pub mod bulk;
mod create;
mod edit;
pub mod erasure;
mod filters;
mod find;
mod idempotency;
mod input;
mod past;
pub mod presets;
mod reuse;
mod save;
mod screening;
pub mod tags;
mod view;

use std::sync::Arc;

use waypost_domain::Link;
use waypost_store::documents::Stored;

pub use self::address::LinkAddress;
pub(crate) use self::filters::Choice;
pub use self::filters::LinkFilters;
pub use self::idempotency::Idempotency;
pub use self::input::{LinkPatch, NewLink};
pub(crate) use self::save::{Revised, check_edit};
pub use self::view::{HistoryEntry, LinkView, NO_PLACES, SettingsView};
use crate::context::Context;
use crate::domains::Domains;

pub type StoredLink = Stored<Arc<Link>>;

#[derive(Clone)]
pub struct Links {
    pub(crate) context: Arc<Context>,
    pub(crate) domains: Domains,
}
