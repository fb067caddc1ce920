//! The counter, the archive and the click log, on the embedded store.

mod archive;
mod counting;
mod gathering;
mod log;
mod reading;
mod repair;
mod rig;
mod simulation;
mod uniques;
mod write_units;
