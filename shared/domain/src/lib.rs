//! The rules of links, names and visits, with no I/O.

pub mod access;
pub mod account;
mod alias_shape;
mod caller;
pub mod channel;
pub mod click;
pub mod clock;
pub mod decide;
pub mod destination;
pub mod event;
pub mod ids;
pub mod invalid;
pub mod link;
pub mod name;
pub mod pasted;
pub mod route_numbers;
pub mod secret;
pub mod settings;
pub mod site;
pub mod spelling;
pub mod targeting;

pub use access::{Action, Permit, Principal, Resource, authorize};
pub use account::{Account, Role, Scope, Team, TeamRole};
pub use caller::{ApiKey, Caller};
pub use click::Click;
pub use clock::Clock;
pub use destination::Destination;
pub use event::{Event, Screened};
pub use ids::{AccountId, DomainKey, KeyId, LinkDigest, LinkId, NameKey, TeamId};
pub use invalid::Invalid;
pub use link::{Link, Status};
pub use name::{AliasType, Name};
pub use settings::{RedirectType, Settings};
pub use site::{BaseUrl, Site};
pub use targeting::{Device, Route, Rule, System, Variant};
