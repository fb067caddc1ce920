//! Lists, adds and edits domains.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use waypost_domain::site::{HostName, ShortDomain, parse_host};
use waypost_domain::{Action, Caller, Destination, DomainKey, Event, Resource, Site};
use waypost_store::documents::{absent, put};
use waypost_store::site::SiteEntry;
use waypost_store::{Conflict, Page};

use super::Domains;
use crate::fields::given;
use crate::{Error, List, Paging, Result};

/// Every process holds them all.
const MAX_HOST_NAMES: usize = 1_000;
/// Apple reads no more than this.
const MAX_ASSOCIATION_BYTES: usize = 128_000;

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Domain)]
pub struct DomainView {
    pub domain: String,
    pub is_default: bool,
    /// Further host names that serve the same links.
    pub other_hosts: Vec<String>,
    pub home_url: Option<String>,
    pub not_found_url: Option<String>,
    /// Takes no new links. Its links keep working.
    pub retired: bool,
    #[schema(value_type = Option<Object>)]
    pub apple_app_site_association: Option<Value>,
    #[schema(value_type = Option<Vec<Object>>)]
    pub asset_links: Option<Value>,
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"domain": "go.example.com"}))]
pub struct NewDomain {
    pub domain: String,
    /// An existing domain, or `default`. The new host name then serves that domain's links, and has none of its own.
    pub points_to: Option<String>,
    /// Where `/` leads.
    pub home_url: Option<String>,
    /// Where an unknown name leads.
    pub not_found_url: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"homeUrl": "https://example.com/"}))]
pub struct DomainPatch {
    #[serde(default, deserialize_with = "given")]
    pub home_url: Option<Option<String>>,
    #[serde(default, deserialize_with = "given")]
    pub not_found_url: Option<Option<String>>,
    pub retired: Option<bool>,
    /// Served at `/.well-known/apple-app-site-association`.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Object>)]
    pub apple_app_site_association: Option<Option<Map<String, Value>>>,
    /// Served at `/.well-known/assetlinks.json`.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Vec<Object>>)]
    pub asset_links: Option<Option<Vec<Map<String, Value>>>>,
    /// Corrects a mistake: the domain whose links this host name serves, or null for links of its own.
    /// Only while no printed URL could change, and not with other fields.
    #[serde(default, deserialize_with = "given")]
    pub points_to: Option<Option<String>>,
}

impl Domains {
    /// The default one first.
    pub async fn domains(&self, caller: &Caller, paging: &Paging) -> Result<List<DomainView>> {
        caller.permit(Action::Read, Resource::Any)?;
        let site = self.context.latest_site().await?;
        let mut keys: Vec<DomainKey> = site.hosts.values().cloned().chain([DomainKey::default()]).collect();
        keys.sort();
        keys.dedup();
        let (cursor, limit) = paging.parse()?;
        Ok(List::of(Page::of_sorted(keys, DomainKey::as_str, cursor, limit), |key| view(&site, &key)))
    }

    pub async fn add_domain(&self, caller: &Caller, new: NewDomain) -> Result<DomainView> {
        let permit = caller.permit(Action::ManageDomains, Resource::Any)?;
        let host = parse_host("domain", &new.domain)?;
        if !host.contains('.') {
            return Err(Error::invalid("domain", "must be a full host name, such as go.example.com"));
        }
        self.remember_base_host().await?;
        let site = self.context.site().await?;
        let taken = || Error::Conflict(format!("domain: {host} already serves links here"));
        if site.domain_of(&host).is_some() {
            return Err(taken());
        }
        if site.hosts.len() >= MAX_HOST_NAMES {
            return Err(Error::invalid("domain", "is over the limit of 1,000 host names"));
        }

        let mut writes = Vec::new();
        let key = match &new.points_to {
            Some(_) if new.home_url.is_some() || new.not_found_url.is_some() => {
                return Err(Error::invalid(
                    "pointsTo",
                    "shares that domain's pages, so takes no homeUrl or notFoundUrl",
                ));
            }
            Some(target) => {
                let key = self.target_domain(target).await?;
                // Written again, so that it cannot be removed at the same moment.
                writes.push(self.stored_domain(&key).await?.replace()?);
                key
            }
            None => {
                let key = DomainKey::from(host.as_str());
                let mut site = Site::clone(&site);
                site.hosts.insert(host.clone(), key.clone());
                let (home_url, not_found_url) = (Some(new.home_url), Some(new.not_found_url));
                let mut domain = ShortDomain::unused(key.clone());
                patch_domain(&site, &mut domain, DomainPatch { home_url, not_found_url, ..DomainPatch::default() })?;
                writes.push(put(&SiteEntry::Domain(domain))?.if_absent());
                key
            }
        };
        let former = self.context.db.document::<HostName>(&host).await?;
        writes.extend(former.is_none().then(|| absent::<HostName>(&host)));
        if let Some(former) = former.filter(|former| former.value.domain != key) {
            let target = site.host_of(&former.value.domain);
            return Err(Error::Conflict(format!(
                "domain: {host} had its links imported into {target}, so it must serve that domain's links \
                 (pointsTo), or their printed URLs would stop working"
            )));
        }
        let name = HostName { host: host.clone(), domain: key.clone(), was_base: false };
        writes.push(put(&SiteEntry::Host(name))?.if_absent());
        let event = Event::DomainAdded { host: host.clone(), points_to: new.points_to };
        let outcome = self.context.try_commit(self.context.change(&permit, event)?.with(writes)).await?;
        outcome.map_err(|conflict| if conflict == Conflict::Exists { taken() } else { Error::contended() })?;
        Ok(view(&*self.context.site().await?, &key))
    }

    pub async fn edit_domain(&self, caller: &Caller, host: &str, patch: DomainPatch) -> Result<DomainView> {
        let permit = caller.permit(Action::ManageDomains, Resource::Any)?;
        let key = self.domain_key(Some(host)).await.map_err(|error| error.or_missing("there is no such domain"))?;
        if let Some(target) = &patch.points_to {
            if patch != (DomainPatch { points_to: patch.points_to.clone(), ..DomainPatch::default() }) {
                return Err(Error::invalid("pointsTo", "cannot go with other fields"));
            }
            let key = self.repoint(&permit, host, target.as_deref()).await?;
            return Ok(view(&*self.context.site().await?, &key));
        }
        if key.is_default() && patch.retired == Some(true) {
            return Err(Error::Conflict("the default domain cannot be retired".to_owned()));
        }
        let site = self.context.latest_site().await?;
        if patch.retired == Some(true) && parse_host("domain", host)? != key.as_str() {
            return Err(Error::Conflict(format!(
                "domain: is only a further host name of {key}, so retire that instead"
            )));
        }
        let mut stored = self.stored_domain(&key).await?;
        patch_domain(&site, &mut stored.domain, patch)?;
        let event = Event::DomainEdited(site.host_of(&key).to_owned());
        self.context.commit(&permit, event, [stored.replace()?]).await?;
        Ok(view(&*self.context.site().await?, &key))
    }

    pub(super) async fn target_domain(&self, host: &str) -> Result<DomainKey> {
        self.domain_key(Some(host)).await.map_err(|error| match error {
            Error::Invalid(invalid) => Error::invalid("pointsTo", invalid.cause),
            other => other,
        })
    }
}

fn patch_domain(site: &Site, domain: &mut ShortDomain, patch: DomainPatch) -> Result<()> {
    let pages = [
        ("homeUrl", patch.home_url, &mut domain.home_url),
        ("notFoundUrl", patch.not_found_url, &mut domain.not_found_url),
    ];
    for (field, given, page) in pages {
        if let Some(url) = given {
            *page = url.map(|url| Destination::parse(field, &url)).transpose()?;
            page.iter().try_for_each(|destination| site.screen(field, destination))?;
        }
    }
    set_file("appleAppSiteAssociation", patch.apple_app_site_association, &mut domain.apple_app_site_association)?;
    set_file("assetLinks", patch.asset_links, &mut domain.asset_links)?;
    domain.retired = patch.retired.unwrap_or(domain.retired);
    Ok(())
}

fn set_file(field: &str, given: Option<Option<impl Serialize>>, file: &mut Option<Arc<str>>) -> Result<()> {
    if let Some(json) = given {
        *file = json.map(|json| serde_json::to_string(&json).expect("it was read as JSON").into());
    }
    if file.as_ref().is_some_and(|text| text.len() > MAX_ASSOCIATION_BYTES) {
        return Err(Error::invalid(field, "is over the limit of 128 KB"));
    }
    Ok(())
}

fn view(site: &Site, key: &DomainKey) -> DomainView {
    let domain = site.host_of(key).to_owned();
    let hosts = site.hosts.iter().filter(|(host, target)| *target == key && **host != domain);
    let mut other_hosts: Vec<String> = hosts.map(|(host, _)| host.clone()).collect();
    other_hosts.sort();
    let json = |file: Option<Arc<str>>| serde_json::from_str(&file?).ok();
    let ShortDomain { home_url, not_found_url, retired, apple_app_site_association, asset_links, .. } =
        site.domains.get(key).cloned().unwrap_or_default();
    DomainView {
        domain,
        is_default: key.is_default(),
        other_hosts,
        home_url: home_url.map(String::from),
        not_found_url: not_found_url.map(String::from),
        retired,
        apple_app_site_association: json(apple_app_site_association),
        asset_links: json(asset_links),
    }
}
