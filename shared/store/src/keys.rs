//! Each account's list of its keys. A key itself is stored under its id, which is all that a request brings.

use waypost_domain::{AccountId, ApiKey};

use crate::backend::Range;
use crate::documents::{Document, MAX_ID_BYTES, put};
use crate::format::{decode, versioned};
use crate::{Cursor, Db, Key, Page, StoreError, Table, Write};

/// Format 1 kept no lists. They are made when one is first read, and this is written last.
const LISTS_ARE_WHOLE: (&str, &str) = ("keys#", "listed");

pub fn new_key(key: &ApiKey) -> Result<[Write; 2], StoreError> {
    Ok([put(key)?.if_absent(), entry(key)])
}

fn partition(account: &AccountId) -> String {
    format!("keys#{account}")
}

fn entry(key: &ApiKey) -> Write {
    Write::put(Table::Control, versioned(Key::sorted(partition(&key.account), key.id())))
}

impl Db {
    /// Up to `limit` of those that `keep` accepts.
    pub async fn keys_of(
        &self,
        account: &AccountId,
        cursor: Option<Cursor>,
        limit: usize,
        keep: impl Fn(&ApiKey) -> bool,
    ) -> Result<Page<ApiKey>, StoreError> {
        if account.as_str().len() > MAX_ID_BYTES {
            return Ok(Page { items: Vec::new(), next: None });
        }
        self.complete_key_lists().await?;
        let (mut keys, mut after) = (Vec::new(), cursor.map(|cursor| cursor.0));
        while keys.len() <= limit {
            let range = Range { limit: Some(limit + 1), ..Range::of(Table::Control, partition(account)) };
            let entries = self.range(range.after(after)).await?;
            let ids = entries.items.into_iter().map(|entry| Key::sorted(ApiKey::PARTITION, entry.key.sort));
            for item in self.get_many(Table::Control, ids.collect()).await?.iter().flatten() {
                keys.extend(Some(decode(item)?).filter(&keep));
            }
            after = entries.last;
            if after.is_none() {
                break;
            }
        }
        Ok(Page::of_sorted(keys, |key| key.id.as_str(), None, limit))
    }

    async fn complete_key_lists(&self) -> Result<(), StoreError> {
        let mark = Key::sorted(LISTS_ARE_WHOLE.0, LISTS_ARE_WHOLE.1);
        if self.get(Table::Control, &mark).await?.is_some() {
            return Ok(());
        }
        let keys = self.all_documents::<ApiKey>().await?;
        self.apply_each(keys.iter().map(entry).chain([Write::put(Table::Control, versioned(mark))]).collect()).await
    }
}
