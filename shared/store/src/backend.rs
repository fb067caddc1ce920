//! What a database must do to hold the tables. It knows nothing of links, so every rule is written once, above it.

use std::fmt::Debug;

use futures::future::BoxFuture;

use crate::tables::Index;
use crate::{Condition, Item, Key, StoreError, Table};

pub type Reply<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// A read stops after about this much, whether or not its filter kept it.
pub const PAGE_BYTES: usize = 1 << 20;

/// Every read sees every write that has been answered, except a read of an index, which may lag.
pub trait Backend: Debug + Send + Sync {
    fn get<'a>(&'a self, table: Table, key: &'a Key) -> Reply<'a, Option<Item>>;

    /// The items come in the order of the keys, which must differ.
    fn get_many(&self, table: Table, keys: Vec<Key>) -> Reply<'_, Vec<Option<Item>>>;

    /// Makes all of a transaction's writes or none. Each write is to another item, and the stats table shares no
    /// transaction with the others. The transactions are independent, and after an error any of them may have landed.
    fn transact(&self, transactions: Vec<Vec<Write>>) -> Reply<'_, Vec<Result<(), Vec<Obstacle>>>>;

    /// Gives the item as it now is, or else the one that failed the condition. A missing item starts empty.
    fn update(&self, update: Update) -> Reply<'_, Result<Item, Option<Item>>>;

    /// Reads part of one partition, in order.
    fn range(&self, range: Range) -> Reply<'_, Items<String>>;

    /// Reads part of a table, in any order that keeps a partition's items together.
    fn scan(&self, scan: Scan) -> Reply<'_, Items<Key>>;

    /// Puts and deletes in bulk, with no conditions and in any order.
    fn load(&self, table: Table, actions: Vec<Action>) -> Reply<'_, ()>;

    /// How many writes one transaction can have. It is at least 100.
    fn max_transaction_writes(&self) -> usize;

    /// Damage that has been met so far, in a database that can have any.
    fn damage(&self) -> Option<StoreError> {
        None
    }
}

/// One change to one item. The modules that know the items' shapes make these.
#[derive(Debug, Clone)]
pub struct Write {
    pub table: Table,
    pub action: Action,
    pub condition: Option<Condition>,
}

#[derive(Debug, Clone)]
pub enum Action {
    Put(Item),
    Delete(Key),
    /// Changes nothing, and is there for its condition.
    Check(Key),
}

impl Action {
    pub fn key(&self) -> &Key {
        match self {
            Self::Put(item) => &item.key,
            Self::Delete(key) | Self::Check(key) => key,
        }
    }
}

/// A write whose condition failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Obstacle {
    /// Within its transaction.
    pub position: usize,
    pub item: Option<Item>,
}

#[derive(Debug, Clone)]
pub struct Update {
    pub table: Table,
    pub key: Key,
    /// Each is to another attribute.
    pub changes: Vec<AttributeChange>,
    pub condition: Option<Condition>,
}

#[derive(Debug, Clone)]
pub enum AttributeChange {
    /// To a number, which starts at 0.
    Add(&'static str, i64),
    /// Into a set.
    Insert(&'static str, Vec<String>),
    /// From a set.
    Remove(&'static str, Vec<String>),
}

#[derive(Debug, Clone)]
pub struct Range {
    pub table: Table,
    pub index: Option<Index>,
    pub partition: String,
    /// Bounds on the sort key, which are themselves left out.
    pub above: Option<String>,
    pub below: Option<String>,
    pub is_descending: bool,
    /// About how many items to read, before the filter.
    pub limit: Option<usize>,
    pub filter: Option<Condition>,
    /// The items may come without their attributes.
    pub wants_only_keys: bool,
}

impl Range {
    pub fn of(table: Table, partition: impl Into<String>) -> Self {
        Self {
            table,
            index: None,
            partition: partition.into(),
            above: None,
            below: None,
            is_descending: false,
            limit: None,
            filter: None,
            wants_only_keys: false,
        }
    }

    /// Leaves out everything up to `position`, in the direction of reading.
    pub fn after(mut self, position: Option<String>) -> Self {
        match position {
            Some(position) if self.is_descending => self.below = self.below.into_iter().chain([position]).min(),
            position => self.above = self.above.max(position),
        }
        self
    }

    /// An item's sort key, in the table or the index.
    pub fn position<'a>(&self, item: &'a Item) -> &'a str {
        self.index.map_or(&item.key.sort, |index| item.text(index.sort_key).unwrap_or_default())
    }
}

#[derive(Debug, Clone)]
pub struct Scan {
    pub table: Table,
    pub after: Option<Key>,
    /// About how many items to read.
    pub limit: Option<usize>,
    /// Only the items with a TTL at or before this second.
    pub lapsed_by: Option<i64>,
}

impl Scan {
    pub fn of(table: Table, after: Option<Key>) -> Self {
        Self { table, after, limit: None, lapsed_by: None }
    }
}

#[derive(Debug, Clone)]
pub struct Items<Position> {
    pub items: Vec<Item>,
    /// Where the read stopped, unless it is known to have reached the end.
    pub last: Option<Position>,
}
