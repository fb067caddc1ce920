//! Every operation, shared by the API and the dashboard.
//!
//! An operation reads top to bottom: get a permit from `waypost_domain::access`, check the input, and commit one
//! change. [`App`] holds a service for each part of the product.

pub mod accounts;
mod app;
pub mod auth;
mod callers;
mod config;
mod context;
mod directory;
pub mod domains;
mod error;
mod fields;
pub mod jobs;
pub mod keys;
mod link_checks;
pub mod links;
pub mod moderation;
mod outbound;
mod paging;
pub mod qr;
mod retention;
pub mod search;
pub mod stats;
pub mod transfer;
pub mod turns;
pub mod upkeep;
mod web_risk;

pub use app::App;
pub use config::{Config, LOCAL_QUESTION_LIMIT};
pub use error::{AliasRefusal, Error, Result};
pub use outbound::http_client;
pub use paging::{List, Paging};
pub use waypost_oidc::Provider;
pub use web_risk::{GOOGLE_ENDPOINT, WebRisk};
