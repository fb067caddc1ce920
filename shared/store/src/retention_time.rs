//! How far retention has come in `serve`, so that a restart under a wrong clock cannot take it further.

use jiff::Timestamp;

use crate::{Db, Item, Key, StoreError, Table, Write};

const KEY: &str = "retention-time";
const REACHED: &str = "reached";

impl Db {
    pub async fn retention_time(&self) -> Result<Option<Timestamp>, StoreError> {
        let item = self.get(Table::Scratch, &Key::new(KEY)).await?;
        Ok(item.and_then(|item| Timestamp::from_second(item.number(REACHED)?).ok()))
    }

    pub async fn set_retention_time(&self, time: Timestamp) -> Result<(), StoreError> {
        self.apply(vec![Write::put(Table::Scratch, Item::new(Key::new(KEY)).with(REACHED, time.as_second()))]).await
    }
}
