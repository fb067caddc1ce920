//! The rows of a breakdown, as callers see them.

use std::cmp::Reverse;

use serde::Serialize;
use utoipa::ToSchema;
use waypost_analytics::{Dimension, Ranking, SEPARATOR};
use waypost_domain::{LinkId, Name, Site};

use crate::paging::sort_least;

pub(super) const OTHER: &str = "other";
/// Above the number of countries. `…/stats/breakdown` has every row.
const MAX_ROWS: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Share {
    pub name: String,
    pub clicks: u64,
    /// With `compare`, its clicks in the period before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<u64>,
    /// A city's country.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub country: Option<String>,
    /// The id of the row's link. In a team's figures, each link's rules and variants have rows of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<LinkId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_url: Option<String>,
}

/// Turns the names that clicks are stored under into rows.
pub(super) struct Namer<'a>(pub &'a Site);

impl Namer<'_> {
    pub fn share(&self, dimension: Dimension, name: &str, clicks: u64) -> Share {
        let named = |name: &str| Share { name: name.to_owned(), clicks, ..Share::default() };
        match (dimension, name.split_once(SEPARATOR)) {
            (Dimension::City, Some((country, city))) => {
                Share { country: (!country.is_empty()).then(|| country.to_owned()), ..named(city) }
            }
            (Dimension::Route, Some((route, link))) => {
                Share { name: route.to_owned(), ..self.link(link.into(), clicks) }
            }
            (Dimension::Domain, _) => named(self.0.host_of(&name.into())),
            _ => named(name),
        }
    }

    /// Says no more than the id does, since the link may be another team's by now.
    pub fn link(&self, id: LinkId, clicks: u64) -> Share {
        let key = id.key();
        let short_url = key
            .as_ref()
            .and_then(|key| Some(self.0.short_url(&key.domain(), &Name::imported("code", key.spelling()).ok()?)));
        let name = key.as_ref().map_or(id.as_str(), |key| key.spelling()).to_owned();
        Share { name, clicks, link: Some(id), short_url, ..Share::default() }
    }

    /// Largest first. Whatever has no row of its own is in `other`.
    pub fn largest(&self, dimension: Dimension, ranking: &Ranking) -> Vec<Share> {
        let mut names: Vec<_> = ranking.names().collect();
        let total = ranking.other() + names.iter().map(|(_, clicks)| clicks).sum::<u64>();
        names.retain(|(name, _)| *name != OTHER);
        let largest = sort_least(&mut names, MAX_ROWS, |(name, clicks)| (Reverse(*clicks), *name));
        let mut shares: Vec<Share> =
            largest.iter().map(|(name, clicks)| self.share(dimension, name, *clicks)).collect();
        let other = total - shares.iter().map(|share| share.clicks).sum::<u64>();
        shares.extend((other > 0).then(|| self.share(dimension, OTHER, other)));
        shares.sort_by_key(|share| Reverse(share.clicks));
        shares
    }
}
