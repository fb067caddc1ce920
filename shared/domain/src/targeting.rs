//! Rules and weighted variants: the ways in which one link leads different visitors to different places.

use std::hash::Hasher;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use utoipa::ToSchema;

use crate::invalid::one_line_if_filled;
use crate::iso_codes::{is_country, is_language};
use crate::{Destination, Invalid, LinkId};

const MAX_NAME_CHARACTERS: usize = 100;
const MAX_WEIGHT: u32 = 1_000_000;
/// There are 249 country codes, and fewer languages than that in common use.
const MAX_CONDITION_VALUES: usize = 250;
/// The longest tag that BCP 47 asks implementations to hold.
const MAX_LANGUAGE_BYTES: usize = 35;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Device {
    Mobile,
    Desktop,
    Tablet,
    #[default]
    Unknown,
}

/// An operating system. Rules spell it as stats do, or in lower case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(ascii_case_insensitive)]
pub enum System {
    #[serde(rename = "iOS", alias = "ios")]
    #[strum(serialize = "iOS")]
    Ios,
    #[serde(alias = "android")]
    Android,
    #[serde(alias = "windows")]
    Windows,
    #[serde(rename = "macOS", alias = "macos")]
    #[strum(serialize = "macOS")]
    MacOs,
    #[serde(alias = "linux")]
    Linux,
    #[serde(rename = "ChromeOS", alias = "chromeos")]
    #[strum(serialize = "ChromeOS")]
    ChromeOs,
    #[default]
    #[serde(alias = "other")]
    Other,
}

/// Which of a link's destinations a click went to. A rule or a variant is given by its number, less one.
/// Clicks store this by position, so a new kind goes last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Route {
    #[default]
    Main,
    Fallback,
    Rule(u32),
    Variant(u32),
}

/// What a rule can ask about a visitor.
#[derive(Debug, Clone, Copy, Default)]
pub struct VisitorTraits<'a> {
    /// An upper-case ISO code, or empty.
    pub country: &'a str,
    pub device: Device,
    pub system: System,
    /// The most preferred language tag, or empty.
    pub language: &'a str,
}

/// An upper-case ISO code. It is held inline, since one visit can be compared with hundreds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Country([u8; 2]);

impl TryFrom<String> for Country {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        let letters = <[u8; 2]>::try_from(code.as_bytes()).ok().filter(|code| code.iter().all(u8::is_ascii_uppercase));
        letters.map(Self).ok_or("must be two-letter ISO codes, such as DE")
    }
}

impl From<Country> for String {
    fn from(country: Country) -> Self {
        country.0.into_iter().map(char::from).collect()
    }
}

/// Matches a visitor who meets every condition that is not empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub long_url: Destination,
    pub countries: Vec<Country>,
    pub devices: Vec<Device>,
    pub systems: Vec<System>,
    pub languages: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// `None` while its number is its place in the list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<NonZeroU32>,
}

/// A rule as users write and read it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Rule)]
pub struct RuleText {
    pub long_url: String,
    /// Two-letter ISO 3166 codes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub countries: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<Device>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub systems: Vec<System>,
    /// Tags for the visitor's preferred language. `pt` also matches `pt-BR`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub languages: Vec<String>,
    /// A label of your own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The number under which its clicks are counted, where that is not its place in the list. An edit ignores it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub number: Option<NonZeroU32>,
}

impl Rule {
    pub fn parse(field: &str, text: &RuleText) -> Result<Self, Invalid> {
        let counts = [text.countries.len(), text.devices.len(), text.systems.len(), text.languages.len()];
        if counts == [0; 4] {
            return Err(Invalid::new(field, "needs one of countries, devices, systems or languages"));
        }
        if counts.iter().any(|&count| count > MAX_CONDITION_VALUES) {
            return Err(Invalid::new(
                field,
                format!("has a condition over the limit of {MAX_CONDITION_VALUES} values"),
            ));
        }
        let countries = text.countries.iter().map(|code| parse_country(&format!("{field}.countries"), code));
        let languages = text.languages.iter().map(|tag| parse_language(&format!("{field}.languages"), tag));
        Ok(Self {
            long_url: Destination::parse_any(&format!("{field}.longUrl"), &text.long_url)?,
            countries: countries.collect::<Result<_, _>>()?,
            devices: text.devices.clone(),
            systems: text.systems.clone(),
            languages: languages.collect::<Result<_, _>>()?,
            name: parse_name(field, &text.name)?,
            number: text.number,
        })
    }

    pub fn matches(&self, audience: &VisitorTraits) -> bool {
        fn allows<T>(values: &[T], test: impl Fn(&T) -> bool) -> bool {
            values.is_empty() || values.iter().any(test)
        }
        allows(&self.countries, |code| code.0 == audience.country.as_bytes())
            && allows(&self.devices, |device| *device == audience.device)
            && allows(&self.systems, |system| *system == audience.system)
            && allows(&self.languages, |tag| language_covers(tag, audience.language))
    }
}

impl From<&Rule> for RuleText {
    fn from(rule: &Rule) -> Self {
        let Rule { long_url, countries, devices, systems, languages, name, number } = rule.clone();
        let countries = countries.into_iter().map(String::from).collect();
        Self { long_url: long_url.into(), countries, devices, systems, languages, name, number }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variant {
    pub long_url: Destination,
    pub weight: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// `None` while its number is its place in the list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<NonZeroU32>,
}

/// A variant as users write and read it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Variant)]
pub struct VariantText {
    pub long_url: String,
    /// Its share of visitors is this weight over the sum of all.
    #[schema(minimum = 1, maximum = 1_000_000)]
    pub weight: u32,
    /// A label of your own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The number under which its clicks are counted, where that is not its place in the list. An edit ignores it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub number: Option<NonZeroU32>,
}

impl Variant {
    pub fn parse(field: &str, text: &VariantText) -> Result<Self, Invalid> {
        if !(1..=MAX_WEIGHT).contains(&text.weight) {
            return Err(Invalid::new(format!("{field}.weight"), "must be from 1 to 1,000,000"));
        }
        let long_url = Destination::parse_any(&format!("{field}.longUrl"), &text.long_url)?;
        Ok(Self { long_url, weight: text.weight, name: parse_name(field, &text.name)?, number: text.number })
    }
}

impl From<&Variant> for VariantText {
    fn from(variant: &Variant) -> Self {
        let Variant { long_url, weight, name, number } = variant.clone();
        Self { long_url: long_url.into(), weight, name, number }
    }
}

/// The same visitor always gets the same variant of a link, independently of any other link.
pub fn pick_variant(variants: &[Variant], link: &LinkId, visitor: u64) -> Option<usize> {
    let total: u64 = variants.iter().map(|variant| u64::from(variant.weight)).sum();
    if total == 0 {
        return None;
    }
    let mut hasher = SipHasher13::new_with_keys(visitor, 0);
    hasher.write(link.as_str().as_bytes());
    let point = hasher.finish() % total;
    let mut reached = 0;
    variants.iter().position(|variant| {
        reached += u64::from(variant.weight);
        point < reached
    })
}

/// The tag with the highest quality in an `Accept-Language` header, the first among equals.
pub fn preferred_language(header: &str) -> &str {
    let mut best = ("", 0.0);
    for entry in header.split(',') {
        let (tag, parameter) = entry.split_once(';').unwrap_or((entry, ""));
        let quality = parameter.split_once('=').map_or(1.0, |(_, q)| q.trim().parse::<f32>().unwrap_or(0.0));
        if quality > best.1 && !matches!(tag.trim(), "" | "*") {
            best = (tag.trim(), quality);
        }
    }
    best.0
}

fn language_covers(tag: &str, language: &str) -> bool {
    language
        .split_at_checked(tag.len())
        .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(tag) && (rest.is_empty() || rest.starts_with('-')))
}

fn parse_name(field: &str, name: &Option<String>) -> Result<Option<String>, Invalid> {
    one_line_if_filled(&format!("{field}.name"), name, MAX_NAME_CHARACTERS)
}

fn parse_country(field: &str, code: &str) -> Result<Country, Invalid> {
    match code.trim().to_ascii_uppercase() {
        code if code == "UK" => Err(Invalid::new(field, "the United Kingdom's code is GB, so UK would never match")),
        code if code.len() == 2 && !is_country(&code) => {
            Err(Invalid::new(field, format!("must be two-letter ISO codes, such as DE, and {code} would never match")))
        }
        code => code.try_into().map_err(|cause| Invalid::new(field, cause)),
    }
}

fn parse_language(field: &str, tag: &str) -> Result<String, Invalid> {
    let tag = tag.trim();
    let primary = tag.split('-').next().unwrap_or_default();
    let well_formed = (2..=3).contains(&primary.len())
        && tag.len() <= MAX_LANGUAGE_BYTES
        && tag.split('-').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    match well_formed {
        true if is_language(tag) => Ok(tag.to_owned()),
        true => Err(Invalid::new(field, format!("must be tags that browsers send, such as de, and {tag} is not one"))),
        false => Err(Invalid::new(field, "must be language tags, such as fr or pt-BR")),
    }
}
