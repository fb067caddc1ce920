//! What must hold on `serve` and on a deployed stack alike.

mod accounts;
mod apps;
mod authorization;
mod campaigns;
mod creating;
mod dashboard_access;
mod domains;
mod editing;
mod forwarding;
mod importing;
mod moderation;
mod qr_codes;
mod questions;
mod searching;
mod signing_in;
mod stats;
mod teams;
mod visiting;
