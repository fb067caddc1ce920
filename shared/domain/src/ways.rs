//! Where a link's visitors really go, and in what shares.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::destination::without_scheme;
use crate::route_numbers::Numbered;
use crate::{Destination, Settings};

/// One place that visitors are sent to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Way {
    /// As in the stats: `main`, `rule 1`, `variant 2` or `fallback`.
    pub route: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// With the link's campaign fields.
    pub url: String,
    /// From 0 to 1, of the visitors whom no rule matches. A rule and the fallback have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
}

impl Way {
    /// Such as `30%`.
    pub fn percent(&self) -> Option<String> {
        self.share.map(|share| format!("{}%", (share * 1_000.0).round() / 10.0))
    }

    /// One line for a list, such as `30% a.example, 70% b.example, and 1 rule`.
    pub fn summary(ways: &[Way]) -> String {
        let part = |way: &Way| match way.route.as_str() {
            "main" => Some(without_scheme(&way.url).to_owned()),
            _ => Some(format!("{} {}", way.percent()?, without_scheme(&way.url))),
        };
        let mut parts: Vec<String> = ways.iter().filter_map(part).collect();
        match ways.iter().filter(|way| way.route.starts_with("rule")).count() {
            0 => {}
            1 => parts.push("and 1 rule".to_owned()),
            rules => parts.push(format!("and {rules} rules")),
        }
        parts.join(", ")
    }
}

impl Settings {
    /// Those with a share come first, then the rules in their order, then the fallback.
    pub fn ways(&self) -> Vec<Way> {
        let way = |route: String, name: &Option<String>, url: &Destination, share| Way {
            route,
            name: name.clone(),
            url: self.tagged(url).into_owned(),
            share,
        };
        let total: f64 = self.variants.iter().map(|variant| f64::from(variant.weight)).sum();
        let main = self.variants.is_empty().then(|| way("main".to_owned(), &None, &self.long_url, Some(1.0)));
        let variants = self.variants.iter().enumerate().map(|(place, it)| {
            way(format!("variant {}", it.number(place)), &it.name, &it.long_url, Some(f64::from(it.weight) / total))
        });
        let rules = self.rules.iter().enumerate();
        let rules = rules.map(|(place, it)| way(format!("rule {}", it.number(place)), &it.name, &it.long_url, None));
        let fallback = self.fallback_url.iter().map(|url| way("fallback".to_owned(), &None, url, None));
        main.into_iter().chain(variants).chain(rules).chain(fallback).collect()
    }

    /// Every destination that a visitor can get. Variants take the place of `longUrl`.
    pub fn visited_destinations(&self) -> impl Iterator<Item = &Destination> {
        let main = self.variants.is_empty().then_some(&self.long_url);
        let variants = self.variants.iter().map(|variant| &variant.long_url);
        main.into_iter().chain(variants).chain(self.rules.iter().map(|rule| &rule.long_url)).chain(&self.fallback_url)
    }
}
