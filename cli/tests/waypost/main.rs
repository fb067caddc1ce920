//! Tests through what users touch. `blackbox` also runs against a deployed stack; the rest need `serve`.

mod backing_up;
mod blackbox;
mod both_stores;
mod campaign_commands;
mod catalog;
mod clock;
mod command_line;
mod contract;
mod cors;
mod crashes;
mod damage;
mod erasing;
mod geoip;
mod greed;
mod harness;
mod limits;
mod link_checks;
mod managing;
mod moving_in;
mod pressure;
mod running;
mod single_sign_on;
mod stats;
mod store_faults;
mod upgrading;
mod web_risk;
