//! The domains that links live on, and the further host names that serve them.

mod manage;
mod mistakes;
mod schemes;
mod ties;

use std::sync::Arc;

use waypost_domain::DomainKey;
use waypost_domain::site::{DEFAULT_DOMAIN, HostName, ShortDomain, parse_host};
use waypost_store::Write;
use waypost_store::documents::{Stored, put};
use waypost_store::site::SiteEntry;
use waypost_store::write::Revision;

pub use self::manage::{DomainPatch, DomainView, NewDomain};
pub use self::schemes::Scheme;
use crate::context::Context;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Domains {
    pub(crate) context: Arc<Context>,
}

/// A domain's settings as they were read. The default domain has no revision until it is first written.
struct StoredDomain {
    domain: ShortDomain,
    revision: Option<Revision>,
}

impl StoredDomain {
    fn replace(&self) -> Result<Write> {
        let write = put(&SiteEntry::Domain(self.domain.clone()))?;
        Ok(match &self.revision {
            Some(revision) => write.if_unchanged(revision),
            None => write.if_absent(),
        })
    }
}

impl Domains {
    /// The domain that a caller names by any of its hosts, or the default one.
    pub(crate) async fn domain_key(&self, host: Option<&str>) -> Result<DomainKey> {
        let Some(host) = host.map(str::trim).filter(|host| !host.is_empty() && *host != DEFAULT_DOMAIN) else {
            return Ok(DomainKey::default());
        };
        let host = parse_host("domain", host).unwrap_or_else(|_| host.to_owned());
        let site = self.context.resolver.site_knowing(&host, self.context.now()).await?;
        site.domain_of(&host).ok_or_else(|| Error::invalid("domain", "is not registered here"))
    }

    async fn stored_host(&self, host: &str) -> Result<Option<(HostName, Revision)>> {
        Ok(match self.context.db.document(&SiteEntry::host_id(host)).await? {
            Some(Stored { value: SiteEntry::Host(name), revision }) => Some((name, revision)),
            _ => None,
        })
    }

    /// Reads past the snapshot.
    async fn stored_domain(&self, key: &DomainKey) -> Result<StoredDomain> {
        match self.context.db.document(&SiteEntry::domain_id(key)).await? {
            Some(Stored { value: SiteEntry::Domain(domain), revision }) => {
                Ok(StoredDomain { domain, revision: Some(revision) })
            }
            _ if key.is_default() => Ok(StoredDomain { domain: ShortDomain::default(), revision: None }),
            _ => Err(Error::invalid("domain", "is not registered here")),
        }
    }
}
