//! The filters that choose links as they are now, for a list or for figures.

use std::sync::Arc;

use futures::stream::{self, StreamExt, TryStreamExt};
use serde::Deserialize;
use utoipa::IntoParams;
use waypost_catalog::{Attribute, Filter, NONE, TeamCatalog};
use waypost_domain::settings::parse_external_id;
use waypost_domain::{DomainKey, Link, LinkId, TeamId};
use waypost_store::links::Record;
use waypost_store::listing::Stretch;

use super::bulk::ITEMS_AT_ONCE;
use super::{LinkAddress, Links};
use crate::fields::filter_values;
use crate::{Error, Result};

/// An external id with more links than this is looked for in the catalog, and not in its own index.
const MAX_LINKS_BY_EXTERNAL_ID: usize = 100;
/// A link takes about this many times as long to go through as a click.
const CLICKS_FOR_A_LINK: u64 = 20;
const LEAST_LINK_LIMIT: u64 = 1_000_000;

/// Each can be given several times, for any of its values.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct LinkFilters {
    /// In any case.
    pub tag: Vec<String>,
    /// On a link's own routes, the domain that its name is on.
    pub domain: Vec<String>,
    /// An id, a name or a short URL.
    pub link: Vec<String>,
    pub external_id: Vec<String>,
    /// As in the link's `longUrl`.
    pub utm_source: Vec<String>,
    pub utm_medium: Vec<String>,
    pub utm_campaign: Vec<String>,
}

impl LinkFilters {
    pub const NAMES: &[&str] = &["tag", "domain", "link", "externalId", "utmSource", "utmMedium", "utmCampaign"];
}

/// Link filters, checked and looked up.
#[derive(Clone, Default)]
pub(crate) struct Choice {
    pub filter: Filter,
    pub domains: Vec<DomainKey>,
    /// They need not be the team's any more, or exist.
    pub named: Option<Vec<LinkId>>,
    external_ids: Vec<String>,
    /// It tests something that only the link itself can tell, and not its id.
    pub tests_fields: bool,
}

impl Choice {
    pub fn is_every_link(&self) -> bool {
        self.domains.is_empty() && self.named.is_none() && !self.tests_fields
    }
}

impl Links {
    pub(crate) async fn choose(&self, team: &TeamId, filters: &LinkFilters) -> Result<Choice> {
        let values = |field, given: &[String]| filter_values(field, given.iter().map(String::as_str));
        let mut choice = Choice::default();
        for host in filter_values("domain", filters.domain.iter().flat_map(|hosts| hosts.split(',')))? {
            choice.domains.push(self.domains.domain_key(Some(&host)).await?);
        }
        choice.filter.any_of(Attribute::Domain, &choice.domains);
        let external_ids = values("externalId", &filters.external_id)?;
        choice.external_ids = external_ids.iter().map(|id| parse_external_id(id)).collect::<Result<_, _>>()?;
        for (attribute, values) in [
            (Attribute::Tags, values("tag", &filters.tag)?),
            (Attribute::ExternalId, external_ids),
            (Attribute::UtmSource, values("utmSource", &filters.utm_source)?),
            (Attribute::UtmMedium, values("utmMedium", &filters.utm_medium)?),
            (Attribute::UtmCampaign, values("utmCampaign", &filters.utm_campaign)?),
        ] {
            choice.tests_fields |= !values.is_empty();
            choice.filter.any_of(attribute, values);
        }

        let (names, domains) = (values("link", &filters.link)?, &choice.domains);
        if !names.is_empty() {
            let lookups: Vec<_> = names.iter().map(|name| self.ids_named(team, name, domains)).collect();
            let ids: Vec<LinkId> = stream::iter(lookups).buffered(ITEMS_AT_ONCE).try_concat().await?;
            choice.filter.one_of(ids.iter().map(|id| LinkId::digest(id.as_str())).collect());
            choice.named = Some(ids);
        }
        Ok(choice)
    }

    /// A catalog with at least the links that are chosen.
    pub(crate) async fn catalog_for(&self, team: &TeamId, choice: &Choice) -> Result<TeamCatalog> {
        let Some(mut links) = self.few_links(team, choice).await? else {
            return Ok(self.context.catalog.open(team, self.context.now()).await?);
        };
        links.retain(|link| link.team == *team);
        Ok(self.catalog_of(links))
    }

    pub(crate) fn catalog_of(&self, links: Vec<Arc<Link>>) -> TeamCatalog {
        TeamCatalog::of(self.context.catalog.files(), links)
    }

    /// For a request that must go through all of them.
    pub(crate) fn check_size(&self, catalog: &TeamCatalog, within: &Stretch) -> Result<()> {
        let (links, limit) =
            (catalog.size(within), (self.context.config.question_limit / CLICKS_FOR_A_LINK).max(LEAST_LINK_LIMIT));
        if links <= limit {
            return Ok(());
        }
        let cause = format!(
            "this would go through {links} links, which is over the limit of {limit}: name the links or their \
             external ids, or in a list narrow createdFrom and createdTo"
        );
        Err(Error::TooLarge { cause, athena_query: None })
    }

    /// The only links that can be chosen, if their keys say which those are.
    async fn few_links(&self, team: &TeamId, choice: &Choice) -> Result<Option<Vec<Arc<Link>>>> {
        if let Some(ids) = &choice.named {
            return Ok(Some(self.context.db.links(ids).await?));
        }
        if choice.external_ids.is_empty() || choice.external_ids.iter().any(|id| id == NONE) {
            return Ok(None);
        }
        let db = &self.context.db;
        let reads = choice.external_ids.iter().map(|id| db.oldest_links(team, Some(id), MAX_LINKS_BY_EXTERNAL_ID));
        let found: Vec<Vec<_>> = stream::iter(reads.collect::<Vec<_>>()).buffered(ITEMS_AT_ONCE).try_collect().await?;
        Ok(found.iter().all(|links| links.len() <= MAX_LINKS_BY_EXTERNAL_ID).then(|| found.concat()))
    }

    /// A bare name is looked for on the chosen domains, or else on the default one.
    async fn ids_named(&self, team: &TeamId, text: &str, domains: &[DomainKey]) -> Result<Vec<LinkId>> {
        if LinkId::from(text).key().is_some() {
            return Ok(vec![text.into()]);
        }
        let site = self.context.site().await?;
        let (domains, code) = match site.split_short_url(text) {
            Some((domain, code)) => (vec![domain], code),
            None if domains.is_empty() => (vec![DomainKey::default()], text.to_owned()),
            None => (domains.to_vec(), text.to_owned()),
        };
        let mut ids = Vec::new();
        for domain in domains {
            let address =
                LinkAddress { code: code.clone(), domain: (!domain.is_default()).then(|| domain.to_string()) };
            match self.named_record(&address).await?.map(|stored| stored.value) {
                Some(Record::Link(link)) => ids.push(link.id.clone()),
                Some(Record::Tombstone(tombstone)) => ids.push(tombstone.id),
                // A further name is one of the link's present fields, which only its own team may learn.
                Some(Record::Pointer { link, .. }) => {
                    let is_first_name = link.key().is_some_and(|key| key.spelling().eq_ignore_ascii_case(&code));
                    let links = std::slice::from_ref(&link);
                    if is_first_name || self.context.db.links(links).await?.iter().any(|link| link.team == *team) {
                        ids.push(link);
                    }
                }
                None => {}
            }
        }
        Ok(ids)
    }
}
