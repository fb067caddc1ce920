//! What can be asked about clicks: a range, and filters of links and of clicks.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use waypost_analytics::{Dimension, SEPARATOR, UNKNOWN};
use waypost_click_index::NameTest;
use waypost_domain::Device;
use waypost_domain::channel::channel_of;

use super::window::When;
use crate::fields::filter_values;
use crate::links::LinkFilters;
use crate::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Question {
    pub when: When,
    pub links: LinkFilters,
    pub clicks: ClickFilters,
    pub compare: Option<Compare>,
}

#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Compare {
    Previous,
}

/// Each takes the names that its breakdown gives, in any case, and can be given several times, for any of its values.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct ClickFilters {
    /// An ISO code, or `unknown`.
    pub country: Vec<String>,
    pub city: Vec<String>,
    /// A host, or `direct`.
    pub referrer: Vec<String>,
    /// A group of referrers, such as `Instagram`.
    pub channel: Vec<String>,
    /// `mobile`, `desktop`, `tablet` or `unknown`.
    pub device: Vec<String>,
    pub browser: Vec<String>,
    pub system: Vec<String>,
    /// `qr` or `link`.
    pub source: Vec<String>,
    /// `main`, `fallback`, `rule 1`, `variant 1` and so on.
    pub route: Vec<String>,
}

/// One filter that was given, with its values in lower case.
#[derive(Debug, Clone)]
pub(crate) struct ClickFilter {
    pub dimension: Dimension,
    pub is_of_channels: bool,
    pub values: Vec<String>,
}

impl ClickFilters {
    pub const NAMES: &[&str] =
        &["country", "city", "referrer", "channel", "device", "browser", "system", "source", "route"];

    pub(super) fn parse(&self) -> Result<Vec<ClickFilter>> {
        let given = [
            ("country", Dimension::Country, &self.country),
            ("city", Dimension::City, &self.city),
            ("referrer", Dimension::Referrer, &self.referrer),
            ("channel", Dimension::Referrer, &self.channel),
            ("device", Dimension::Device, &self.device),
            ("browser", Dimension::Browser, &self.browser),
            ("system", Dimension::System, &self.system),
            ("source", Dimension::Source, &self.source),
            ("route", Dimension::Route, &self.route),
        ];
        let mut filters = Vec::new();
        for (field, dimension, given) in given {
            // Only a city's name can have a comma.
            let values = given.iter().flat_map(|value| value.split(move |c| c == ',' && dimension != Dimension::City));
            let values =
                filter_values(field, values)?.into_iter().map(|value| checked(field, dimension, value.to_lowercase()));
            filters.push(ClickFilter {
                dimension,
                is_of_channels: field == "channel",
                values: values.collect::<Result<_>>()?,
            });
        }
        filters.retain(|filter| !filter.values.is_empty());
        Ok(filters)
    }
}

/// Refuses a value that no click could have, since a figure of 0 would hide the slip.
fn checked(field: &str, dimension: Dimension, value: String) -> Result<String> {
    let is_numbered = |kind| value.strip_prefix(kind).is_some_and(|number: &str| number.parse::<u32>().is_ok());
    let cause = match dimension {
        Dimension::Country if value == "uk" => "the United Kingdom's code is GB",
        Dimension::Country
            if value != UNKNOWN && (value.len() != 2 || !value.bytes().all(|c| c.is_ascii_lowercase())) =>
        {
            "must be a two-letter ISO code, such as DE, or unknown"
        }
        Dimension::Device if value.parse::<Device>().is_err() => "must be mobile, desktop, tablet or unknown",
        Dimension::Source if !matches!(&*value, "qr" | "link") => "must be qr or link",
        Dimension::Route
            if !(matches!(&*value, "main" | "fallback") || is_numbered("rule ") || is_numbered("variant ")) =>
        {
            "must be main, fallback, or a rule or a variant with its number, such as variant 2"
        }
        Dimension::Referrer if value.contains('/') => "must be a host alone, such as news.example, or direct",
        Dimension::Referrer => return Ok(value.strip_prefix("www.").unwrap_or(&value).to_owned()),
        _ => return Ok(value),
    };
    Err(Error::invalid(field, cause))
}

impl ClickFilter {
    pub fn test(&self) -> NameTest {
        let Self { dimension, is_of_channels, values } = self.clone();
        Arc::new(move |name| {
            let name = match (dimension, name.split_once(SEPARATOR)) {
                (Dimension::City, Some((_, city))) => city,
                (Dimension::Route, Some((route, _))) => route,
                _ if is_of_channels => channel_of(name),
                _ => name,
            };
            match name.is_ascii() {
                true => values.iter().any(|value| value.eq_ignore_ascii_case(name)),
                false => values.contains(&name.to_lowercase()),
            }
        })
    }
}
