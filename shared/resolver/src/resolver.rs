//! Finds the link that a host and a path lead to.

use std::sync::Arc;

use futures::future::{join, join_all};
use jiff::{SignedDuration, Timestamp};
use waypost_domain::link::Tombstone;
use waypost_domain::name::MAX_NAME_BYTES;
use waypost_domain::site::Blocklist;
use waypost_domain::spelling::{PREVIEW_MARK, Spelling, forwarders_of, reached_from};
use waypost_domain::{BaseUrl, DomainKey, Link, LinkId, Name, NameKey, Site};
use waypost_store::links::Record;
use waypost_store::{Db, StoreError};

use crate::cache::{Entry, Freshness, RecordCache};
use crate::site_cache::SiteCache;

/// A link here may lack the fields that no visitor sees, such as its title.
#[derive(Debug, Clone)]
pub enum Found {
    /// `name` is the further name that was visited, or `None` for the first.
    Link {
        link: Arc<Link>,
        name: Option<Name>,
    },
    /// A link that forwards paths, by the path's first segment.
    Forwarder {
        link: Arc<Link>,
        name: Option<Name>,
    },
    /// A name that its link no longer has.
    Retired(Arc<Link>),
    Erased(Tombstone),
    Nothing,
}

impl Found {
    /// Whether `path`, which found this, asks for the preview page. A name can end in the same mark.
    pub fn is_previewed_by(&self, path: &str) -> bool {
        let Found::Link { link, name } = self else { return false };
        path.ends_with(PREVIEW_MARK) && name.as_ref().unwrap_or(&link.code).as_str() != path
    }

    pub fn link_id(&self) -> Option<&LinkId> {
        match self {
            Found::Link { link, .. } | Found::Forwarder { link, .. } => Some(&link.id),
            Found::Erased(tombstone) => Some(&tombstone.id),
            Found::Retired(_) | Found::Nothing => None,
        }
    }
}

pub struct Resolver {
    freshness: Freshness,
    records: RecordCache,
    sites: SiteCache,
}

impl Resolver {
    pub fn new(db: Db, freshness: Freshness, base_url: BaseUrl, file_blocklist: Arc<Blocklist>) -> Self {
        let sites = SiteCache::new(db.clone(), base_url, file_blocklist);
        Self { freshness, records: RecordCache::new(db, freshness), sites }
    }

    pub async fn site(&self, now: Timestamp) -> Result<Arc<Site>, StoreError> {
        let max_age = match self.freshness {
            Freshness::SoleWriter => SignedDuration::from_hours(1),
            Freshness::SharedTable => SignedDuration::from_secs(1),
        };
        self.sites.get(now, max_age).await
    }

    /// A snapshot with every change so far, whichever process made it.
    pub async fn latest_site(&self, now: Timestamp) -> Result<Arc<Site>, StoreError> {
        match self.freshness {
            Freshness::SoleWriter => self.site(now).await,
            Freshness::SharedTable => self.sites.get(now, SignedDuration::ZERO).await,
        }
    }

    /// A snapshot that knows `host` if it has been registered, however recently.
    pub async fn site_knowing(&self, host: &str, now: Timestamp) -> Result<Arc<Site>, StoreError> {
        let is_unknown = self.sites.last().is_some_and(|site| site.domain_of(host).is_none());
        if is_unknown { self.latest_site(now).await } else { self.site(now).await }
    }

    pub async fn reload_site(&self, now: Timestamp) -> Result<Arc<Site>, StoreError> {
        self.sites.reload(now).await
    }

    pub fn evict(&self, keys: &[NameKey]) {
        keys.iter().for_each(|key| self.records.evict(key));
    }

    /// `path` is decoded, and has no leading slash. An unregistered host is served as the default domain.
    pub async fn resolve(&self, host: &str, path: &str, now: Timestamp) -> Result<(Arc<Site>, Found), StoreError> {
        let known = self.sites.last();
        let likely = known.as_ref().and_then(|site| site.domain_of(host)).unwrap_or_default();
        // The snapshot was checked when this entry was read, so a cached redirect makes no call at all.
        if let Some(site) = known
            && let Some(entry) = self.records.fresh(&NameKey::new(&likely, path), now)
            && let Ok(Some(record)) = entry.record()
        {
            return Ok((site, self.follow(record, &entry, now).await?));
        }

        // Boxed, so that the cached path's future stays small.
        Box::pin(async {
            let (site, found) = join(self.site_knowing(host, now), self.find(&likely, path, now)).await;
            let site = site?;
            let domain = site.domain_of(host).unwrap_or_default();
            Ok((site, if domain == likely { found? } else { self.find(&domain, path, now).await? }))
        })
        .await
    }

    /// Tries the exact name, then the other spellings together, and then the path's first segment.
    pub async fn find(&self, domain: &DomainKey, path: &str, now: Timestamp) -> Result<Found, StoreError> {
        let could_be_name = |spelling: &str| (1..=MAX_NAME_BYTES).contains(&spelling.len());
        if could_be_name(path) {
            let exact = self.records.get(&NameKey::new(domain, path), now, Timestamp::MIN).await;
            if let Some(record) = exact.record()? {
                return self.follow(record, &exact, now).await;
            }
        }
        let mut spellings = reached_from(path);
        spellings.retain(|spelling| could_be_name(&spelling.text));
        if let Some(found) = self.first_of(domain, &spellings, now).await? {
            return Ok(found);
        }
        match path.split_once('/').filter(|(first, _)| could_be_name(first)) {
            Some((first, _)) => self.forwarder(domain, first, path, now).await,
            None => Ok(Found::Nothing),
        }
    }

    /// The link that forwards `path`, whose first segment is `first`.
    async fn forwarder(
        &self,
        domain: &DomainKey,
        first: &str,
        path: &str,
        now: Timestamp,
    ) -> Result<Found, StoreError> {
        let (link, name) = match self.first_of(domain, &forwarders_of(path), now).await? {
            Some(Found::Link { link, name }) if link.settings.forward_path => (link, name),
            Some(Found::Link { .. }) | None => return Ok(Found::Nothing),
            Some(gone) => return Ok(gone),
        };
        // An imported `Manual` can stand beside the alias `manual`, and the paths under it are its own.
        if name.as_ref().unwrap_or(&link.code).as_str() != first {
            let exact = self.records.get(&NameKey::new(domain, first), now, Timestamp::MIN).await;
            if exact.record()?.is_some_and(|record| *record.link_id() != link.id) {
                return Ok(Found::Nothing);
            }
        }
        Ok(Found::Forwarder { link, name })
    }

    async fn first_of(
        &self,
        domain: &DomainKey,
        spellings: &[Spelling],
        now: Timestamp,
    ) -> Result<Option<Found>, StoreError> {
        let keys: Vec<NameKey> = spellings.iter().map(|spelling| NameKey::new(domain, &spelling.text)).collect();
        let entries = join_all(keys.iter().map(|key| self.records.get(key, now, Timestamp::MIN))).await;
        for (spelling, entry) in spellings.iter().zip(&entries) {
            if let Some(record) =
                entry.record()?.filter(|found| !spelling.aliases_only || found.name().matches_any_case())
            {
                return self.follow(record, entry, now).await.map(Some);
            }
        }
        Ok(None)
    }

    async fn follow(&self, record: Record, entry: &Entry, now: Timestamp) -> Result<Found, StoreError> {
        let (id, name) = match record {
            Record::Link(link) => return Ok(Found::Link { link, name: None }),
            Record::Tombstone(tombstone) => return Ok(Found::Erased(tombstone)),
            Record::Pointer { link, name } => (link, name),
        };
        let broken = || StoreError::Item("a name points to no link".to_owned());
        let key = id.key().ok_or_else(broken)?;
        let mut target = self.records.get(&key, now, Timestamp::MIN).await;
        let mut record = target.record()?;
        // A copy of the link from before the name was added would make a new name look retired.
        if matches!(&record, Some(Record::Link(link)) if !link.has_name(&name)) {
            target = self.records.get(&key, now, entry.read_at).await;
            record = target.record()?;
        }
        match record {
            Some(Record::Link(link)) if link.has_name(&name) => Ok(Found::Link { link, name: Some(name) }),
            Some(Record::Link(_)) if target.read_at < entry.read_at => Err(StoreError::Unavailable(
                "a link cannot be read again for a name that it may have gained".to_owned(),
            )),
            Some(Record::Link(link)) => Ok(Found::Retired(link)),
            Some(Record::Tombstone(tombstone)) => Ok(Found::Erased(tombstone)),
            Some(Record::Pointer { .. }) | None => Err(broken()),
        }
    }
}
