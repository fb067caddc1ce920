//! The part of a link that its team can edit, and the rules that hold across those fields.

use std::borrow::Cow;
use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::destination::{MAX_DESTINATION_BYTES, with_parameters};
use crate::invalid::one_line;
use crate::route_numbers::{Numbered, keep_if_distinct};
use crate::secret::PasswordHash;
use crate::targeting::{RuleText, VariantText};
use crate::{Card, Destination, Invalid, Name, Rule, Utm, Variant};

pub const MAX_TITLE_CHARACTERS: usize = 500;
pub const MAX_TAGS: usize = 20;
pub const MAX_TAG_CHARACTERS: usize = 200;
/// At four bytes a character, this and the team's id fit an index key.
const MAX_EXTERNAL_ID_CHARACTERS: usize = 255;
/// Including the first.
const MAX_NAMES: usize = 10;
/// Each.
pub const MAX_RULES_OR_VARIANTS: usize = 20;
/// Room for every destination at its longest, under DynamoDB's 400 KB an item.
const MAX_TOTAL_BYTES: usize = 360_000;
/// Each visit to a limited link writes one item, and JSON numbers must stay exact.
const MAX_CLICK_LIMIT: u64 = 1_000_000_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u16", into = "u16")]
pub enum RedirectType {
    #[default]
    Temporary,
    Permanent,
}

impl TryFrom<u16> for RedirectType {
    type Error = &'static str;

    fn try_from(status: u16) -> Result<Self, Self::Error> {
        match status {
            302 => Ok(Self::Temporary),
            301 => Ok(Self::Permanent),
            _ => Err("must be 302 or 301"),
        }
    }
}

impl From<RedirectType> for u16 {
    fn from(redirect: RedirectType) -> Self {
        match redirect {
            RedirectType::Temporary => 302,
            RedirectType::Permanent => 301,
        }
    }
}

impl utoipa::PartialSchema for RedirectType {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        let integer = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::Integer);
        integer.enum_values(Some([302, 301])).into()
    }
}

impl utoipa::ToSchema for RedirectType {}

/// Stored as it is serialised here. Unset fields are left out, since a write costs by the KB.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub long_url: Destination,
    #[serde(default, skip_serializing_if = "is_default")]
    pub redirect_type: RedirectType,
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub external_id: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub extra_aliases: Vec<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub starts_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fallback_url: Option<Destination>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_clicks: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub password: Option<PasswordHash>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub forward_query: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub variants: Vec<Variant>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub utm: Option<Box<Utm>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub forward_path: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub preview: Option<Box<Card>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip_checks: bool,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Settings {
    pub fn leading_to(long_url: Destination) -> Self {
        Self {
            long_url,
            redirect_type: RedirectType::Temporary,
            title: None,
            tags: Vec::new(),
            external_id: None,
            extra_aliases: Vec::new(),
            starts_at: None,
            expires_at: None,
            fallback_url: None,
            max_clicks: None,
            password: None,
            forward_query: false,
            rules: Vec::new(),
            variants: Vec::new(),
            utm: None,
            forward_path: false,
            preview: None,
            skip_checks: false,
        }
    }

    /// One of its destinations, with the campaign fields.
    pub fn tagged<'a>(&self, destination: &'a Destination) -> Cow<'a, str> {
        self.add_utm(destination, destination.as_str().into())
    }

    /// `url` is `destination`, with whatever the visitor has added.
    pub(crate) fn add_utm<'a>(&self, destination: &Destination, url: Cow<'a, str>) -> Cow<'a, str> {
        match &self.utm {
            Some(utm) if destination.is_web() => with_parameters(&url, utm.parameters()).into(),
            _ => url,
        }
    }

    /// Whether a build that knows only format 1 would send a visitor astray, or drop a field in an edit.
    pub fn needs_format_2(&self) -> bool {
        let has_names = self.route_names().next().is_some();
        self.utm.is_some() || self.preview.is_some() || self.forward_path || self.skip_checks || has_names
    }

    fn route_names(&self) -> impl Iterator<Item = &String> {
        self.rules.iter().flat_map(|rule| &rule.name).chain(self.variants.iter().flat_map(|variant| &variant.name))
    }

    /// Every place that the link can lead, each with the field that holds it.
    pub fn destinations(&self) -> impl Iterator<Item = (&'static str, &Destination)> {
        std::iter::once(("longUrl", &self.long_url))
            .chain(self.fallback_url.iter().map(|url| ("fallbackUrl", url)))
            .chain(self.rules.iter().map(|rule| ("rules", &rule.long_url)))
            .chain(self.variants.iter().map(|variant| ("variants", &variant.long_url)))
    }

    /// The API's names for the fields that differ.
    pub fn fields_changed_in(&self, other: &Settings) -> impl Iterator<Item = &'static str> {
        [
            ("longUrl", self.long_url != other.long_url),
            ("redirectType", self.redirect_type != other.redirect_type),
            ("title", self.title != other.title),
            ("tags", self.tags != other.tags),
            ("externalId", self.external_id != other.external_id),
            ("extraAliases", self.extra_aliases != other.extra_aliases),
            ("startsAt", self.starts_at != other.starts_at),
            ("expiresAt", self.expires_at != other.expires_at),
            ("fallbackUrl", self.fallback_url != other.fallback_url),
            ("maxClicks", self.max_clicks != other.max_clicks),
            ("password", self.password != other.password),
            ("forwardQuery", self.forward_query != other.forward_query),
            ("rules", self.rules != other.rules),
            ("variants", self.variants != other.variants),
            ("utm", self.utm != other.utm),
            ("forwardPath", self.forward_path != other.forward_path),
            ("preview", self.preview != other.preview),
            ("skipChecks", self.skip_checks != other.skip_checks),
        ]
        .into_iter()
        .filter_map(|(field, differs)| differs.then_some(field))
    }

    /// Roughly how much memory the text takes, for whatever is bounded by bytes.
    pub fn heap_bytes(&self) -> usize {
        const ALLOCATION_BYTES: usize = 48;
        const STORED_CODE_BYTES: usize = 12;
        let conditions = self.rules.iter().flat_map(|rule| &rule.languages);
        let utm = self.utm.iter().flat_map(|utm| utm.values()).flatten();
        let labels = self.preview.iter().flat_map(|card| card.texts()).chain(self.route_names()).chain(utm);
        let texts = self.title.iter().chain(&self.external_id).chain(&self.tags).chain(conditions).chain(labels);
        let texts = texts.map(String::as_str);
        let urls = self.destinations().flat_map(|(_, url)| [url.as_str(), url.host()]);
        let names = self.extra_aliases.iter().map(Name::as_str);
        let codes: usize = self.rules.iter().map(|rule| rule.countries.len()).sum();
        texts.chain(urls).chain(names).map(|text| text.len() + ALLOCATION_BYTES).sum::<usize>()
            + codes * STORED_CODE_BYTES
    }

    /// The first field that a browser's cached 301 would defeat.
    pub fn uncacheable_field(&self) -> Option<&'static str> {
        [
            ("startsAt", self.starts_at.is_some()),
            ("fallbackUrl", self.fallback_url.is_some()),
            ("maxClicks", self.max_clicks.is_some()),
            ("password", self.password.is_some()),
            ("rules", !self.rules.is_empty()),
            ("variants", !self.variants.is_empty()),
        ]
        .into_iter()
        .find_map(|(field, is_set)| is_set.then_some(field))
    }

    /// Checks what no single field can.
    pub fn check(&self) -> Result<(), Invalid> {
        if let (RedirectType::Permanent, Some(field)) = (self.redirect_type, self.uncacheable_field()) {
            return Err(Invalid::new(field, "cannot be set on a 301 link, because browsers cache its answer"));
        }
        if self.starts_at.zip(self.expires_at).is_some_and(|(start, end)| start >= end) {
            return Err(Invalid::new("startsAt", "must be before expiresAt"));
        }
        if self.max_clicks.is_some_and(|limit| !(1..=MAX_CLICK_LIMIT).contains(&limit)) {
            return Err(Invalid::new("maxClicks", "must be from 1 to 1,000,000,000"));
        }
        if self.utm.is_some() && self.destinations().any(|(_, url)| self.tagged(url).len() > MAX_DESTINATION_BYTES) {
            return Err(Invalid::new("utm", "takes a destination over the limit of 8,000 bytes"));
        }
        if self.heap_bytes() > MAX_TOTAL_BYTES {
            return Err(Invalid::new("rules", "takes the link over the limit of 360 KB in all"));
        }
        check_extra_name_count(self.extra_aliases.len())
    }

    /// The field by which `edited` would repoint a 301 link, which browsers that cached it would never see.
    pub fn permanent_change(&self, edited: &Settings) -> Option<&'static str> {
        match self.redirect_type {
            RedirectType::Temporary => None,
            RedirectType::Permanent if edited.redirect_type != self.redirect_type => Some("redirectType"),
            RedirectType::Permanent if edited.long_url != self.long_url => Some("longUrl"),
            RedirectType::Permanent if edited.forward_query != self.forward_query => Some("forwardQuery"),
            RedirectType::Permanent if edited.forward_path != self.forward_path => Some("forwardPath"),
            RedirectType::Permanent if edited.utm != self.utm => Some("utm"),
            RedirectType::Permanent => edited.uncacheable_field(),
        }
    }
}

/// For the names beyond a link's first. Callers ask before they look each one up.
pub fn check_extra_name_count(count: usize) -> Result<(), Invalid> {
    if count >= MAX_NAMES {
        return Err(Invalid::new("extraAliases", format!("is over the limit of {MAX_NAMES} names a link")));
    }
    Ok(())
}

/// A title is kept exactly, line breaks included. A blank one is no title.
pub fn parse_title(text: &str) -> Result<Option<String>, Invalid> {
    if text.chars().count() > MAX_TITLE_CHARACTERS {
        return Err(Invalid::new("title", format!("is over the limit of {MAX_TITLE_CHARACTERS} characters")));
    }
    if !text.chars().all(is_allowed_in_title) {
        return Err(Invalid::new("title", "must not contain control characters"));
    }
    Ok((!text.trim().is_empty()).then(|| text.to_owned()))
}

pub fn is_allowed_in_title(c: char) -> bool {
    !c.is_control() || matches!(c, '\n' | '\r' | '\t')
}

/// Tags match in any case, so a repeat in another case is dropped.
pub fn parse_tags(texts: &[impl AsRef<str>]) -> Result<Vec<String>, Invalid> {
    let (mut tags, mut seen) = (Vec::new(), HashSet::new());
    for text in texts {
        let tag = one_line("tags", text.as_ref(), MAX_TAG_CHARACTERS)?;
        if seen.insert(tag.to_lowercase()) {
            tags.push(tag);
        }
        if tags.len() > MAX_TAGS {
            return Err(Invalid::new("tags", format!("is over the limit of {MAX_TAGS} tags")));
        }
    }
    Ok(tags)
}

pub fn parse_external_id(text: &str) -> Result<String, Invalid> {
    one_line("externalId", text, MAX_EXTERNAL_ID_CHARACTERS)
}

pub fn parse_rules(texts: &[RuleText]) -> Result<Vec<Rule>, Invalid> {
    parse_each("rules", texts, Rule::parse)
}

pub fn parse_variants(texts: &[VariantText]) -> Result<Vec<Variant>, Invalid> {
    parse_each("variants", texts, Variant::parse)
}

fn parse_each<Text, Parsed: Numbered>(
    field: &str,
    texts: &[Text],
    parse: fn(&str, &Text) -> Result<Parsed, Invalid>,
) -> Result<Vec<Parsed>, Invalid> {
    if texts.len() > MAX_RULES_OR_VARIANTS {
        return Err(Invalid::new(field, format!("is over the limit of {MAX_RULES_OR_VARIANTS} {field} a link")));
    }
    let parsed = texts.iter().enumerate().map(|(index, text)| parse(&format!("{field}[{index}]"), text));
    let mut list = parsed.collect::<Result<Vec<_>, _>>()?;
    keep_if_distinct(&mut list);
    Ok(list)
}
