//! How far retention has come in `serve`, so that a restart under a wrong clock cannot take it further.

use jiff::Timestamp;

use crate::{Db, Item, Key, StoreError, Table, Write};

const KEY: &str = "retention-time";
const REACHED: &str = "reached";
const PAUSED_UNTIL: &str = "pausedUntil";

#[derive(Debug, Clone, Copy)]
pub struct RetentionTime {
    pub reached: Timestamp,
    /// Nothing is removed until `reached` has come to this.
    pub paused_until: Timestamp,
}

impl Db {
    pub async fn retention_time(&self) -> Result<Option<RetentionTime>, StoreError> {
        let item = self.get(Table::Scratch, &Key::new(KEY)).await?;
        let time = |name| Timestamp::from_second(item.as_ref()?.number(name)?).ok();
        Ok(time(REACHED).map(|reached| RetentionTime { reached, paused_until: time(PAUSED_UNTIL).unwrap_or_default() }))
    }

    pub async fn set_retention_time(&self, time: RetentionTime) -> Result<(), StoreError> {
        let item = Item::new(Key::new(KEY)).with(REACHED, time.reached.as_second());
        self.apply(vec![Write::put(Table::Scratch, item.with(PAUSED_UNTIL, time.paused_until.as_second()))]).await
    }
}
