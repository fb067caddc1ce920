//! Some neighbouring links of one team, as a file in which each column has one page.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use waypost_columns::{FileRef, PAGE_VALUES, Writer};
use waypost_domain::{Link, LinkId};
use waypost_store::listing::{position, position_after};

use crate::words::searched_text;

/// Stands between the values of an attribute that has several. No tag or host can contain it.
const BETWEEN_VALUES: &str = "\u{1f}";

/// What links are filtered and grouped by. A link's label in one is empty if it has no such value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    Tags,
    Domain,
    ExternalId,
    UtmSource,
    UtmMedium,
    UtmCampaign,
    CreatedBy,
    AliasType,
    /// Of its destinations.
    Hosts,
}

impl Attribute {
    #[rustfmt::skip]
    const ALL: [Self; 9] = [
        Self::Tags, Self::Domain, Self::ExternalId, Self::UtmSource, Self::UtmMedium, Self::UtmCampaign,
        Self::CreatedBy, Self::AliasType, Self::Hosts,
    ];

    fn label(self, link: &Link) -> Cow<'_, str> {
        let settings = &link.settings;
        match self {
            Self::Tags => settings.tags.join(BETWEEN_VALUES).into(),
            Self::Domain => link.domain.as_str().into(),
            Self::ExternalId => settings.external_id.as_deref().unwrap_or_default().into(),
            Self::UtmSource => utm(link, "utm_source"),
            Self::UtmMedium => utm(link, "utm_medium"),
            Self::UtmCampaign => utm(link, "utm_campaign"),
            Self::CreatedBy => link.created_by.as_str().into(),
            Self::AliasType => link.code.kind().to_string().into(),
            Self::Hosts => {
                settings.destinations().map(|(_, url)| url.host()).collect::<Vec<_>>().join(BETWEEN_VALUES).into()
            }
        }
    }
}

/// The values in a label of `Tags` or `Hosts`.
pub fn tags_in(label: &str) -> impl Iterator<Item = &str> {
    label.split(BETWEEN_VALUES).filter(|tag| !tag.is_empty())
}

/// What visitors get: the destination's own parameter, or else the link's. Variants may each have their own.
fn utm<'a>(link: &'a Link, parameter: &str) -> Cow<'a, str> {
    let (settings, url) = (&link.settings, link.settings.long_url.as_str());
    let query = url.split('#').next().and_then(|url| url.split_once('?')).map_or("", |(_, query)| query);
    let in_url = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == parameter).map(|(_, value)| value);
    let own = settings.utm.iter().flat_map(|utm| utm.parameters()).find(|(name, _)| *name == parameter);
    let own = own.map(|(_, value)| value.into());
    if settings.variants.is_empty() { in_url.or(own) } else { own.or(in_url) }.unwrap_or_default()
}

/// The same for links with the same [`Link::likeness`], and seldom for others.
pub fn likeness_digest(link: &Link) -> u64 {
    LinkId::digest(&serde_json::to_string(&link.likeness()).expect("a link is plain data"))
}

pub mod column {
    use super::Attribute;

    pub const POSITION: usize = 0;
    pub const DIGEST: usize = 1;
    pub const SEARCHED_TEXT: usize = 2;
    pub const IMPORTED: usize = 3;
    pub const FLAGS: usize = 4;
    /// In milliseconds, or 0 for none.
    pub const STARTS_AT: usize = 5;
    pub const EXPIRES_AT: usize = 6;
    pub const LIKENESS: usize = 7;

    pub fn labels(attribute: Attribute) -> usize {
        8 + 2 * attribute as usize
    }

    pub fn codes(attribute: Attribute) -> usize {
        labels(attribute) + 1
    }
}

pub mod flag {
    pub const DELETED: u64 = 1;
    pub const TAKEN_DOWN: u64 = 2;
    pub const HAS_MAX_CLICKS: u64 = 4;
    pub const HAS_HISTORY: u64 = 8;
    pub const BROKEN: u64 = 16;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Chunk {
    /// Its links stand between the last chunk's `end` and this position.
    pub end: String,
    pub links: usize,
    pub file: FileRef,
}

impl Chunk {
    /// `links` must be in the order of their positions. The chunks are in memory until they are saved.
    pub fn of(links: &[Arc<Link>], folder: &str) -> Vec<Self> {
        links.chunks(PAGE_VALUES).map(|links| encode(links, folder)).collect()
    }
}

fn encode(links: &[Arc<Link>], folder: &str) -> Chunk {
    let mut file = Writer::default();
    let positions: Vec<String> = links.iter().map(|link| position(link)).collect();
    file.texts(column::POSITION, positions.iter().map(String::as_str));
    let texts: Vec<String> = links.iter().map(|link| searched_text(link)).collect();
    file.texts(column::SEARCHED_TEXT, texts.iter().map(String::as_str));

    let mut write_numbers =
        |column, number: fn(&Link) -> u64| file.numbers(column, links.iter().map(|link| number(link)));
    write_numbers(column::DIGEST, |link| LinkId::digest(link.id.as_str()));
    write_numbers(column::IMPORTED, |link| link.imported_clicks.unwrap_or(0));
    write_numbers(column::FLAGS, flags);
    write_numbers(column::LIKENESS, likeness_digest);
    write_numbers(column::STARTS_AT, |link| link.settings.starts_at.map_or(0, milliseconds));
    write_numbers(column::EXPIRES_AT, |link| link.settings.expires_at.map_or(0, milliseconds));

    for attribute in Attribute::ALL {
        let all: Vec<Cow<str>> = links.iter().map(|link| attribute.label(link)).collect();
        let (mut labels, mut known) = (Vec::new(), HashMap::new());
        let code = |label| {
            *known.entry(label).or_insert_with(|| {
                labels.push(label);
                labels.len() as u64 - 1
            })
        };
        file.numbers(column::codes(attribute), all.iter().map(|label| &**label).map(code));
        file.texts(column::labels(attribute), labels);
    }
    Chunk { end: position_after(&positions[links.len() - 1]), links: links.len(), file: file.finish(folder) }
}

fn flags(link: &Link) -> u64 {
    let flags = [
        (flag::DELETED, link.deleted_at.is_some()),
        (flag::TAKEN_DOWN, link.takedown.is_some()),
        (flag::HAS_MAX_CLICKS, link.settings.max_clicks.is_some()),
        (flag::HAS_HISTORY, link.version > 1),
        (flag::BROKEN, !link.broken.is_empty()),
    ];
    flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum()
}

/// Never 0.
pub fn milliseconds(time: Timestamp) -> u64 {
    time.as_millisecond().max(1).cast_unsigned()
}
