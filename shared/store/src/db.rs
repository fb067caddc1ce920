//! One installation's tables, on whichever database holds them.

use std::sync::Arc;

use futures::{Stream, TryStreamExt, stream};

use crate::backend::{Backend, Items, Range, Reply, Scan};
use crate::change_notes::CreateCounter;
use crate::{Item, Key, StoreError, Table};

/// Anyone may read. The database's own writes are private to this crate, so that links, accounts and domains change
/// only by [`Db::commit`], or by a restore. Cheap to clone.
///
/// ```compile_fail,E0616
/// fn write_without_a_permit(db: waypost_store::Db) {
///     db.backend.transact(Vec::new());
/// }
/// ```
#[derive(Debug, Clone)]
pub struct Db {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) creates: Arc<CreateCounter>,
}

impl Db {
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self { backend: Arc::new(backend), creates: Arc::default() }
    }

    pub fn get<'a>(&'a self, table: Table, key: &'a Key) -> Reply<'a, Option<Item>> {
        self.backend.get(table, key)
    }

    pub fn get_many(&self, table: Table, keys: Vec<Key>) -> Reply<'_, Vec<Option<Item>>> {
        self.backend.get_many(table, keys)
    }

    pub fn range(&self, range: Range) -> Reply<'_, Items<String>> {
        self.backend.range(range)
    }

    pub fn scan(&self, scan: Scan) -> Reply<'_, Items<Key>> {
        self.backend.scan(scan)
    }

    pub fn max_transaction_writes(&self) -> usize {
        self.backend.max_transaction_writes()
    }

    pub fn damage(&self) -> Option<StoreError> {
        self.backend.damage()
    }

    /// Reads to the end, a page at a time.
    pub fn pages(&self, range: Range) -> impl Stream<Item = Result<Vec<Item>, StoreError>> + Send + '_ {
        stream::try_unfold(Some(range), move |unread| async move {
            let Some(range) = unread else { return Ok(None) };
            let page = self.range(range.clone()).await?;
            Ok(Some((page.items, page.last.map(|last| range.after(Some(last))))))
        })
    }

    pub async fn whole_range(&self, range: Range) -> Result<Vec<Item>, StoreError> {
        self.pages(range).try_concat().await
    }
}
