//! Reads links by the hundred.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use waypost_domain::{DomainKey, Link, LinkId, NameKey, TeamId};

use crate::backend::Scan;
use crate::documents::Stored;
use crate::links::{Record, link_of};
use crate::listing::{IndexRead, Stretch};
use crate::{Cursor, Db, Key, Page, StoreError, Table};

impl Db {
    /// What each key holds. Keys that hold nothing are left out.
    pub async fn records(&self, keys: &HashSet<NameKey>) -> Result<HashMap<NameKey, Stored<Record>>, StoreError> {
        let items = self.get_many(Table::Links, keys.iter().map(|key| Key::new(key.as_str())).collect()).await?;
        let found = keys.iter().zip(items).filter_map(|(key, item)| Some((key, item?)));
        found.map(|(key, item)| Ok((key.clone(), Stored::decode(item)?))).collect()
    }

    /// In the order given. Ids that are no link's, or an erased one's, are left out.
    pub async fn links(&self, ids: &[LinkId]) -> Result<Vec<Arc<Link>>, StoreError> {
        let keys: Vec<NameKey> = ids.iter().filter_map(LinkId::key).collect();
        let mut records = self.records(&keys.iter().cloned().collect()).await?;
        let link_at = |key| if let Record::Link(link) = records.remove(key)?.value { Some(link) } else { None };
        Ok(keys.iter().filter_map(link_at).collect())
    }

    /// Whether any name was ever issued on the domain. `None` if the table could not be read to its end in time.
    pub async fn has_names_on(&self, domain: &DomainKey, deadline: Instant) -> Result<Option<bool>, StoreError> {
        let (prefix, mut after) = (NameKey::new(domain, ""), None);
        while Instant::now() < deadline {
            let page = self.scan(Scan::of(Table::Links, after)).await?;
            let found = page.items.iter().any(|item| item.key.partition.starts_with(prefix.as_str()));
            if found || page.last.is_none() {
                return Ok(Some(found));
            }
            after = page.last;
        }
        Ok(None)
    }

    /// One team's links, oldest first, a megabyte of the index at a time.
    pub async fn scan_team_links(&self, team: &TeamId, cursor: Option<Cursor>) -> Result<Page<Arc<Link>>, StoreError> {
        let within = Stretch { above: cursor.map(|cursor| cursor.0), below: None };
        let page = self.read_index(IndexRead::of(team, within)).await?;
        Ok(Page { next: page.last.clone().map(Cursor), items: page.links()? })
    }

    /// Every team's links, in no useful order, a megabyte of the table at a time.
    pub async fn scan_links(&self, cursor: Option<Cursor>) -> Result<Page<Arc<Link>>, StoreError> {
        let read = self.scan(Scan::of(Table::Links, cursor.map(|cursor| Key::new(cursor.0)))).await?;
        let items = read.items.into_iter().filter_map(|item| link_of(item).transpose()).collect::<Result<_, _>>()?;
        Ok(Page { items, next: read.last.map(|key| Cursor(key.partition)) })
    }
}
