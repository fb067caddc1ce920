//! The snapshot of domains and the blocklist, read again only when its stamp has changed.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLock;
use waypost_domain::secret::VisitorKey;
use waypost_domain::site::Blocklist;
use waypost_domain::{BaseUrl, Site};
use waypost_store::site::{BlocklistChange, SiteEntry};
use waypost_store::write::Revision;
use waypost_store::{Db, StoreError};

use crate::cache::STALE_LIMIT;

#[derive(Clone)]
struct Snapshot {
    site: Arc<Site>,
    stamp: Option<Revision>,
    checked_at: Timestamp,
    /// A write may have changed it, and reading it again failed.
    is_in_doubt: bool,
}

pub struct SiteCache {
    db: Db,
    base_url: BaseUrl,
    file_blocklist: Arc<Blocklist>,
    snapshot: RwLock<Option<Snapshot>>,
    /// Keeps an older read from replacing a newer one.
    refreshing: tokio::sync::Mutex<()>,
}

impl SiteCache {
    pub fn new(db: Db, base_url: BaseUrl, file_blocklist: Arc<Blocklist>) -> Self {
        Self { db, base_url, file_blocklist, snapshot: RwLock::default(), refreshing: tokio::sync::Mutex::default() }
    }

    /// Whatever was last read, however old.
    pub fn last(&self) -> Option<Arc<Site>> {
        self.snapshot.read().as_ref().map(|snapshot| snapshot.site.clone())
    }

    /// A snapshot checked within `max_age`, or a recent one while the table fails.
    pub async fn get(&self, now: Timestamp, max_age: SignedDuration) -> Result<Arc<Site>, StoreError> {
        let within = |age: SignedDuration, even_in_doubt: bool| {
            let is_usable = |known: &&Snapshot| now < known.checked_at + age && (even_in_doubt || !known.is_in_doubt);
            self.snapshot.read().as_ref().filter(is_usable).map(|known| known.site.clone())
        };
        if let Some(site) = within(max_age, false) {
            return Ok(site);
        }
        let _turn = self.refreshing.lock().await;
        if let Some(site) = within(max_age, false) {
            return Ok(site);
        }
        Box::pin(self.refresh(now)).await.or_else(|error| match error {
            StoreError::Unavailable(_) => within(max_age + STALE_LIMIT, true).ok_or(error),
            _ => Err(error),
        })
    }

    /// Reads what a write has just changed. If that fails, the next `get` tries again.
    pub async fn reload(&self, now: Timestamp) -> Result<Arc<Site>, StoreError> {
        let _turn = self.refreshing.lock().await;
        self.refresh(now)
            .await
            .inspect_err(|_| self.snapshot.write().iter_mut().for_each(|known| known.is_in_doubt = true))
    }

    async fn refresh(&self, now: Timestamp) -> Result<Arc<Site>, StoreError> {
        let known = self.snapshot.read().clone();
        let patched = match known {
            Some(known) => {
                let stamp = self.db.site_stamp().await?;
                stamp.changes_since(&known.stamp).map(|changes| (patch(known.site, changes), stamp.revision.clone()))
            }
            None => None,
        };
        let (site, stamp) = match patched {
            Some(patched) => patched,
            None => {
                self.db.site_entries().await.map(|stored| (Arc::new(self.assemble(stored.entries)), stored.stamp))?
            }
        };
        let snapshot = Snapshot { site, stamp, checked_at: now, is_in_doubt: false };
        Ok(self.snapshot.write().insert(snapshot).site.clone())
    }

    fn assemble(&self, entries: Vec<SiteEntry>) -> Site {
        // Before the installation is set up there is no stored key, and no link to visit either.
        let mut visitor_key = VisitorKey::generate();
        let (mut hosts, mut domains, mut blocked) = (HashMap::new(), HashMap::new(), Vec::new());
        for entry in entries {
            match entry {
                SiteEntry::VisitorKey(key) => visitor_key = key,
                SiteEntry::Host(name) => _ = hosts.insert(name.host, name.domain),
                SiteEntry::Domain(domain) => _ = domains.insert(domain.key.clone(), domain),
                SiteEntry::Blocked(entry) => blocked.push(entry.host),
                SiteEntry::Stamp => {}
            }
        }
        Site {
            base_url: self.base_url.clone(),
            visitor_key,
            hosts,
            domains,
            managed_blocklist: blocked.into_iter().collect(),
            file_blocklist: self.file_blocklist.clone(),
        }
    }
}

fn patch(mut site: Arc<Site>, changes: &[BlocklistChange]) -> Arc<Site> {
    for change in changes {
        Arc::make_mut(&mut site).managed_blocklist.set(&change.host, change.is_blocked);
    }
    site
}
