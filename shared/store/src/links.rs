//! The items of the links table, and a link's history.

use std::pin::pin;
use std::sync::Arc;

use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use waypost_domain::link::{ChangeKind, HistoryRecord, Tombstone};
use waypost_domain::{Link, LinkId, Name, NameKey};

use crate::backend::Range;
use crate::documents::Stored;
use crate::format::decode;
use crate::{Cursor, Db, Item, Key, Page, StoreError, Table};

/// What one spelling of one name holds. No item is ever removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Record {
    /// Under the link's first name, as issued.
    Link(Arc<Link>),
    /// Under a further name, or an alias's lower-case spelling. It is retired once the link lacks the name.
    Pointer {
        link: LinkId,
        name: Name,
    },
    Tombstone(Tombstone),
}

impl Record {
    pub fn link_id(&self) -> &LinkId {
        match self {
            Record::Link(link) => &link.id,
            Record::Pointer { link, .. } => link,
            Record::Tombstone(tombstone) => &tombstone.id,
        }
    }

    pub fn name(&self) -> &Name {
        match self {
            Record::Link(link) => &link.code,
            Record::Pointer { name, .. } => name,
            Record::Tombstone(tombstone) => &tombstone.code,
        }
    }
}

pub(crate) fn history_partition(link: &LinkId) -> String {
    format!("history#{link}")
}

impl Db {
    pub async fn record(&self, key: &NameKey) -> Result<Option<Stored<Record>>, StoreError> {
        self.get(Table::Links, &Key::new(key.as_str())).await?.map(Stored::decode).transpose()
    }

    /// Newest first.
    pub async fn history(
        &self,
        link: &LinkId,
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<Page<HistoryRecord>, StoreError> {
        self.partition_page(&history_partition(link), true, cursor, limit, |_| true).await
    }

    /// Gives `visit` a link's whole history, or the changes of one kind.
    pub async fn each_change(
        &self,
        link: &LinkId,
        kind: Option<ChangeKind>,
        mut visit: impl FnMut(HistoryRecord),
    ) -> Result<(), StoreError> {
        let mut pages = pin!(self.pages(Range::of(Table::Control, history_partition(link))));
        while let Some(items) = pages.try_next().await? {
            let changes = items.iter().map(decode).collect::<Result<Vec<HistoryRecord>, _>>()?;
            changes.into_iter().filter(|change| kind.is_none_or(|kind| change.kind == kind)).for_each(&mut visit);
        }
        Ok(())
    }

    pub async fn erase_history(&self, link: &LinkId) -> Result<(), StoreError> {
        self.delete_range(Range::of(Table::Control, history_partition(link))).await
    }
}

pub(crate) fn link_of(item: Item) -> Result<Option<Arc<Link>>, StoreError> {
    Ok(match decode(&item)? {
        Record::Link(link) => Some(link),
        Record::Pointer { .. } | Record::Tombstone(_) => None,
    })
}
