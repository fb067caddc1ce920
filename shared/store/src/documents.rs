//! Typed values in the control table, each kind in its own partition.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::backend::Range;
use crate::format::{FIRST_FORMAT, FORMAT, decode, encode};
use crate::tables::TTL;
use crate::write::Revision;
use crate::{Condition, Cursor, Db, Item, Key, Page, StoreError, Table, Write};

/// Each reads up to 1 MB, so this bounds both the work of one request and the size of its reply.
const MAX_QUERIES_PER_PAGE: usize = 4;
const FILTERED_QUERY_ITEMS: usize = 1_000;
/// No id is this long. DynamoDB would refuse the request, where "not found" is the right answer.
pub(crate) const MAX_ID_BYTES: usize = 1_000;

pub trait Document: Serialize + DeserializeOwned {
    const PARTITION: &str;
    /// Lists run from the last id to the first.
    const NEWEST_FIRST: bool = false;
    const FORMAT: u32 = FIRST_FORMAT;

    fn id(&self) -> String;

    /// When it may be removed. Removal runs late, so readers check for themselves.
    fn expires_at(&self) -> Option<Timestamp> {
        None
    }
}

/// A value with the revision that it was read at.
#[derive(Debug, Clone)]
pub struct Stored<T> {
    pub value: T,
    pub revision: Revision,
}

impl<T: DeserializeOwned> Stored<T> {
    pub(crate) fn decode(item: Item) -> Result<Self, StoreError> {
        Ok(Self { revision: Revision::of(&item), value: decode(&item)? })
    }
}

impl<D: Document> Stored<D> {
    /// Puts the value as it now is, unless the document has changed since it was read.
    pub fn replace(&self) -> Result<Write, StoreError> {
        Ok(put(&self.value)?.if_unchanged(&self.revision))
    }
}

pub fn put<D: Document>(document: &D) -> Result<Write, StoreError> {
    let mut item = encode(Key::sorted(D::PARTITION, document.id()), document)?;
    item.set(FORMAT, i64::from(D::FORMAT));
    if let Some(time) = document.expires_at() {
        item.set(TTL, time.as_second());
    }
    Ok(Write::put(Table::Control, item))
}

/// Puts a document in place of what was read under its id, which may be nothing.
pub fn put_over<D: Document>(before: Option<&Stored<D>>, document: &D) -> Result<Write, StoreError> {
    Ok(match before {
        Some(stored) => put(document)?.if_unchanged(&stored.revision),
        None => put(document)?.if_absent(),
    })
}

/// Changes nothing, and is refused if the document has changed since it was read.
pub fn unchanged<D: Document>(stored: &Stored<D>) -> Write {
    Write::check(Table::Control, Key::sorted(D::PARTITION, stored.value.id()), stored.revision.condition())
}

/// Changes nothing, and is refused if there is such a document.
pub fn absent<D: Document>(id: &str) -> Write {
    Write::check(Table::Control, Key::sorted(D::PARTITION, id), Condition::Absent)
}

pub fn delete<D: Document>(id: &str) -> Write {
    Write::delete(Table::Control, Key::sorted(D::PARTITION, id))
}

impl Db {
    pub async fn document<D: Document>(&self, id: &str) -> Result<Option<Stored<D>>, StoreError> {
        if id.is_empty() || id.len() > MAX_ID_BYTES {
            return Ok(None);
        }
        self.get(Table::Control, &Key::sorted(D::PARTITION, id)).await?.map(Stored::decode).transpose()
    }

    /// Up to `limit` of the documents that `keep` accepts.
    pub async fn documents<D: Document>(
        &self,
        cursor: Option<Cursor>,
        limit: usize,
        keep: impl Fn(&D) -> bool,
    ) -> Result<Page<D>, StoreError> {
        self.partition_page(D::PARTITION, D::NEWEST_FIRST, cursor, limit, keep).await
    }

    pub async fn all_documents<D: Document>(&self) -> Result<Vec<D>, StoreError> {
        self.whole_range(Range::of(Table::Control, D::PARTITION)).await?.iter().map(decode).collect()
    }

    pub(crate) async fn partition_page<T: DeserializeOwned>(
        &self,
        partition: &str,
        newest_first: bool,
        mut cursor: Option<Cursor>,
        limit: usize,
        keep: impl Fn(&T) -> bool,
    ) -> Result<Page<T>, StoreError> {
        let mut items = Vec::new();
        for round in 0..MAX_QUERIES_PER_PAGE {
            let limit_now = Some(if round == 0 { limit + 1 } else { FILTERED_QUERY_ITEMS });
            let range = Range { is_descending: newest_first, limit: limit_now, ..Range::of(Table::Control, partition) };
            let read = self.range(range.after(cursor.clone().map(|cursor| cursor.0))).await?;
            for item in read.items {
                let value = decode(&item)?;
                if keep(&value) {
                    if items.len() == limit {
                        return Ok(Page { items, next: cursor });
                    }
                    items.push(value);
                }
                cursor = Some(Cursor(item.key.sort));
            }
            if read.last.is_none() {
                return Ok(Page { items, next: None });
            }
        }
        Ok(Page { items, next: cursor })
    }
}
