//! The tables in SQLite files, for one machine.

mod codec;
mod commits;
mod draft;
mod error;
mod file;
mod layouts;
mod outside;
mod readers;
mod reading;
mod salvage;
mod schema;
mod upgrade;
mod writer;
mod writing;

use std::path::Path;
use std::sync::Arc;

use futures::FutureExt;
use waypost_store::backend::{Action, Backend, Items, Obstacle, Range, Reply, Scan, Update};
use waypost_store::{Item, Key, StoreError, Table, Write, unless_damaged};

use crate::file::File;
pub use crate::outside::{examine, is_present_format, is_there, snapshot};
pub use crate::salvage::{Salvaged, finish_replacing, replace, salvage};
pub use crate::schema::{FILES, FOLDER_VERSION, STATS, TABLES};
pub use crate::upgrade::Upgrade;

/// Each commit waits for the disk, so large ones are cheap. This many still leave other writers waiting for little.
const MAX_TRANSACTION_WRITES: usize = 2_000;
/// Up to this many keys are read sooner than they could be handed to another thread.
const MAX_KEYS_READ_IN_PLACE: usize = 8;

/// The tables of one data folder, which must exist and be of this build's version. Clones share the files.
#[derive(Debug, Clone)]
pub struct Sqlite(Arc<[File; 2]>);

impl Sqlite {
    /// It opens without its stats if those are missing or damaged, and then fails every call that needs them.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let [mut tables, mut stats] = [TABLES, STATS].map(|file| File::for_reading(folder, file));
        tables.start_writer(true)?;
        // No name is ever removed, so without one there were no counts to lose.
        let path = folder.join(FILES[TABLES]);
        let has_links = outside::connect(&path).and_then(|it| it.prepare("SELECT 1 FROM links")?.exists([]));
        unless_damaged(stats.start_writer(has_links == Ok(false)))?;
        Ok(Self(Arc::new([tables, stats])))
    }

    /// For a repair, which must not touch the stats yet.
    pub fn without_stats(folder: &Path) -> Result<Self, StoreError> {
        let mut files = [TABLES, STATS].map(|file| File::for_reading(folder, file));
        files[TABLES].start_writer(false).map(|()| Self(Arc::new(files)))
    }

    /// Beside a server, or in a folder that is read-only.
    pub fn for_reading(folder: &Path) -> Self {
        Self(Arc::new([TABLES, STATS].map(|file| File::for_reading(folder, file))))
    }

    /// Reads the whole of each file of up to this size, for damage that no request would meet. It blocks.
    pub fn examine(&self, max_bytes: u64) {
        self.0.iter().filter(|file| file.bytes() <= max_bytes).for_each(File::examine);
    }

    /// For any use of the links but finding one. A name that is only out of reach must not pass for a free one.
    fn vouch_for(&self, table: Table) -> Result<(), StoreError> {
        if table == Table::Links { self.file(table).refuse_if_rows_may_be_hidden() } else { Ok(()) }
    }

    fn file(&self, table: Table) -> &File {
        &self.0[schema::file_of(table)]
    }

    async fn commit(&self, transactions: Vec<Vec<Write>>) -> Result<Vec<Result<(), Vec<Obstacle>>>, StoreError> {
        transactions.iter().flatten().try_for_each(|write| self.vouch_for(write.table))?;
        let mut tables = transactions.iter().flatten().map(|write| write.table);
        let Some(table) = tables.next() else { return Ok(vec![Ok(()); transactions.len()]) };
        if tables.any(|other| schema::file_of(other) != schema::file_of(table)) {
            return Err(StoreError::Item("the stats cannot be written together with another table".to_owned()));
        }
        self.file(table).write(move |connection| writing::transact(connection, transactions)).await
    }
}

impl Backend for Sqlite {
    fn get<'a>(&'a self, table: Table, key: &'a Key) -> Reply<'a, Option<Item>> {
        let key = key.clone();
        Box::pin(async move {
            let item = self.file(table).read_briefly(move |connection| reading::get(connection, table, key)).await?;
            if item.is_some() { Ok(item) } else { self.vouch_for(table).map(|()| None) }
        })
    }

    fn get_many(&self, table: Table, keys: Vec<Key>) -> Reply<'_, Vec<Option<Item>>> {
        let count = keys.len();
        let read = move |connection: &rusqlite::Connection| reading::get_many(connection, table, keys);
        Box::pin(async move {
            let items = match count {
                0 => Vec::new(),
                1..=MAX_KEYS_READ_IN_PLACE => self.file(table).read_briefly(read).await?,
                _ => self.file(table).read(read).await?,
            };
            if items.contains(&None) { self.vouch_for(table).map(|()| items) } else { Ok(items) }
        })
    }

    fn transact(&self, transactions: Vec<Vec<Write>>) -> Reply<'_, Vec<Result<(), Vec<Obstacle>>>> {
        self.commit(transactions).boxed()
    }

    fn update(&self, update: Update) -> Reply<'_, Result<Item, Option<Item>>> {
        self.file(update.table).write(move |connection| writing::update(connection, update)).boxed()
    }

    fn range(&self, range: Range) -> Reply<'_, Items<String>> {
        Box::pin(async move {
            self.vouch_for(range.table)?;
            self.file(range.table).read(move |connection| reading::range(connection, &range)).await
        })
    }

    fn scan(&self, scan: Scan) -> Reply<'_, Items<Key>> {
        Box::pin(async move {
            self.vouch_for(scan.table)?;
            self.file(scan.table).read(move |connection| reading::scan(connection, &scan)).await
        })
    }

    fn load(&self, table: Table, actions: Vec<Action>) -> Reply<'_, ()> {
        self.file(table).write(move |connection| writing::load(connection, table, &actions)).boxed()
    }

    fn max_transaction_writes(&self) -> usize {
        MAX_TRANSACTION_WRITES
    }

    fn damage(&self) -> Option<StoreError> {
        self.0.iter().find_map(File::damage)
    }
}
