//! Conditional writes, alone or as one transaction, that succeed once even when a reply is lost.

use serde::{Deserialize, Serialize};
use waypost_domain::secret::random_base62;

use crate::backend::{Action, Range};
use crate::{Condition, Db, Item, Key, StoreError, Table, Write};

/// Stamped on every item that a commit puts. The SDK retries a write whose reply was lost, and the
/// retry fails its own condition: finding our stamp on the item in the way shows that we succeeded.
const WRITE_ID: &str = "writeId";

/// Items can be large, and a transaction holds 4 MB.
const DELETES_AT_ONCE: usize = 8;

/// Names the state of an item as it was read, so that a write can require that it is unchanged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision(String);

impl Revision {
    pub(crate) fn of(item: &Item) -> Self {
        Self(item.text(WRITE_ID).unwrap_or_default().to_owned())
    }

    pub(crate) fn condition(&self) -> Condition {
        Condition::Equals(WRITE_ID, self.0.as_str().into())
    }
}

/// Nothing was written. Holds the position of each write whose condition failed, in order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Refused(pub Vec<usize>);

impl Write {
    pub fn put(table: Table, item: Item) -> Self {
        Self { table, action: Action::Put(item), condition: None }
    }

    pub fn delete(table: Table, key: Key) -> Self {
        Self { table, action: Action::Delete(key), condition: None }
    }

    pub fn check(table: Table, key: Key, condition: Condition) -> Self {
        Self { table, action: Action::Check(key), condition: Some(condition) }
    }

    pub fn bytes(&self) -> usize {
        if let Action::Put(item) = &self.action { item.bytes() } else { 0 }
    }

    pub fn when(self, condition: Condition) -> Self {
        Self { condition: Some(condition), ..self }
    }

    pub fn if_absent(self) -> Self {
        self.when(Condition::Absent)
    }

    pub(crate) fn needs_absence(&self) -> bool {
        matches!(self.condition, Some(Condition::Absent))
    }

    pub fn if_unchanged(self, revision: &Revision) -> Self {
        self.when(revision.condition())
    }
}

impl Db {
    /// Makes all of the writes or none.
    pub(crate) async fn write(&self, mut writes: Vec<Write>) -> Result<Result<(), Refused>, StoreError> {
        let write_id = random_base62(12);
        for write in &mut writes {
            if let Action::Put(item) = &mut write.action {
                item.set(WRITE_ID, write_id.as_str());
            }
        }
        let Some(Err(obstacles)) = self.backend.transact(vec![writes]).await?.pop() else { return Ok(Ok(())) };
        if obstacles.iter().flat_map(|obstacle| &obstacle.item).any(|item| item.text(WRITE_ID) == Some(&write_id)) {
            return Ok(Ok(()));
        }
        Ok(Err(Refused(obstacles.into_iter().map(|obstacle| obstacle.position).collect())))
    }

    /// Makes writes that have no conditions.
    pub(crate) async fn apply(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        self.write(writes).await?.map_err(|_| StoreError::Item("an unconditional write was refused".to_owned()))
    }

    /// The same for any number of small ones that need not land together.
    pub(crate) async fn apply_each(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        for some in writes.chunks(self.max_transaction_writes()) {
            self.apply(some.to_vec()).await?;
        }
        Ok(())
    }

    pub(crate) async fn delete_range(&self, range: Range) -> Result<(), StoreError> {
        let some = Range { limit: Some(DELETES_AT_ONCE), wants_only_keys: true, ..range };
        loop {
            let items = self.range(some.clone()).await?.items;
            if items.is_empty() {
                return Ok(());
            }
            self.apply(items.into_iter().map(|item| Write::delete(some.table, item.key)).collect()).await?;
        }
    }

    /// Says of each transaction whether it is known to have landed. One whose reply was lost can be refused by its
    /// own work, so this is for writers who read again, and can tell from what they find.
    pub async fn write_stats(&self, transactions: Vec<Vec<Write>>) -> Result<Vec<bool>, StoreError> {
        assert!(transactions.iter().flatten().all(|write| write.table == Table::Stats), "only counts need no permit");
        Ok(self.backend.transact(transactions).await?.iter().map(Result::is_ok).collect())
    }
}
