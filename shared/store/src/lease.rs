//! The sole right to keep up the archive and what is derived from it, where runs on a schedule could overlap.

use jiff::Timestamp;

use crate::tables::TTL;
use crate::{Condition, Db, Item, Key, StoreError, Table, Write};

const LEASE: &str = "upkeep-lease";

impl Db {
    /// Says whether it was free.
    pub async fn take_upkeep_lease(&self, now: Timestamp, until: Timestamp) -> Result<bool, StoreError> {
        let is_free = Condition::Absent.or(Condition::AtMost(TTL, now.as_second()));
        Ok(self.write(vec![lease(until).when(is_free)]).await?.is_ok())
    }

    pub async fn end_upkeep_lease(&self) -> Result<(), StoreError> {
        self.apply(vec![lease(Timestamp::UNIX_EPOCH)]).await
    }
}

fn lease(until: Timestamp) -> Write {
    Write::put(Table::Scratch, Item::new(Key::new(LEASE)).with(TTL, until.as_second()))
}
