//! The names that a link answers to, and their shapes.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::alias_shape::{GENERATED_LENGTH, MAX_ALIAS_LENGTH, has_upper_case, is_alias_byte};
use crate::secret::random_base62;
use crate::spelling::{FORWARDING_MARK, Spelling, reached_from};
use crate::{DomainKey, Invalid, LinkId, NameKey};

/// An import finds the links of an earlier run by their codes, so the order must never change.
const BASE62: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// Shlink allows 255 characters, the most of any service that we import from.
pub const MAX_NAME_BYTES: usize = 255;

/// First path segments that belong to the product. No link can have one, not even by import.
const ROUTE_PREFIXES: [&str; 3] = ["api", "v1", "dashboard"];
/// Whole paths that belong to the product, or that name something else under `/v1/urls`.
const ROUTE_NAMES: [&str; 4] = ["health", "bulk", "robots.txt", "favicon.ico"];
/// Words that could pass for our own pages, and API Gateway's `ping` and `sping`.
const RESERVED_WORDS: &str = "about abuse account accounts admin administrator analytics app assets auth billing \
    contact docs export favicon help import invite legal log-in log-out login logout metrics null oauth openapi \
    password ping privacy register report reports reset reset-password robots root security settings sign-in \
    sign-out sign-up signin signout signup sitemap sping static stats status support terms undefined v2 verify waypost \
    well-known www";

const ESCAPED_IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AliasType {
    Generated,
    Custom,
    Premium,
    Imported,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Name {
    text: String,
    kind: AliasType,
}

impl Name {
    pub fn generate() -> Self {
        loop {
            if let Some(code) = Self::generated_from(rand::random()) {
                return code;
            }
        }
    }

    /// The generated code that a number stands for, unless that spells a reserved word.
    pub fn generated_from(number: u64) -> Option<Self> {
        let digit = |place| char::from(BASE62[(number / 62_u64.pow(place) % 62) as usize]);
        let text: String = (0..GENERATED_LENGTH as u32).map(digit).collect();
        (!is_reserved_word(&text)).then_some(Self { text, kind: AliasType::Generated })
    }

    /// 89 random bits, for a personal link. No alias can have the `_`.
    pub fn generate_unguessable() -> Self {
        Self { text: format!("{}_{}", random_base62(8), random_base62(7)), kind: AliasType::Generated }
    }

    /// A name that a user chose. Its length decides the tier.
    pub fn alias(field: &str, text: &str) -> Result<Self, Invalid> {
        if !text.bytes().all(is_alias_byte) {
            return Err(Invalid::new(field, "may contain only the letters A-Z and a-z, digits and hyphens"));
        }
        let kind = match text.len() {
            1..GENERATED_LENGTH => AliasType::Premium,
            GENERATED_LENGTH => {
                return Err(Invalid::new(field, "must not be 7 characters long, which is kept for generated codes"));
            }
            8..=MAX_ALIAS_LENGTH => AliasType::Custom,
            _ => return Err(Invalid::new(field, format!("must be 8 to {MAX_ALIAS_LENGTH} characters long"))),
        };
        Ok(Self { text: text.to_owned(), kind })
    }

    /// A name that another service issued, percent-decoded.
    pub fn imported(field: &str, text: &str) -> Result<Self, Invalid> {
        let cause = if text.is_empty() || text.len() > MAX_NAME_BYTES {
            format!("must be 1 to {MAX_NAME_BYTES} bytes long")
        } else if text.chars().any(|c| c.is_control() || "?#%\\".contains(c)) {
            "has a character that a URL path cannot carry: ?, #, %, \\ or a control character".to_owned()
        } else if text.starts_with('/') || text.contains("//") || text.split('/').any(|s| s == "." || s == "..") {
            "has an empty, . or .. segment, which a URL path cannot carry".to_owned()
        } else if is_route(text) || LinkId::from(text).key().is_some() {
            "is one of Waypost's own routes".to_owned()
        } else {
            return Ok(Self { text: text.to_owned(), kind: AliasType::Imported });
        };
        Err(Invalid::new(field, cause))
    }

    /// A name from our own export, which keeps its kind if it has that kind's shape.
    pub fn of_kind(field: &str, text: &str, kind: AliasType) -> Result<Self, Invalid> {
        match kind {
            AliasType::Custom | AliasType::Premium => {
                Self::imported(field, text).and_then(|_| Self::alias(field, text))
            }
            // A generated code is trusted to shadow nothing, so it must really have that shape.
            AliasType::Generated if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
                Ok(Self { kind, ..Self::imported(field, text)? })
            }
            AliasType::Generated | AliasType::Imported => Self::imported(field, text),
        }
    }

    /// Puts a stored name together again. It is not checked, so that a stricter rule never stops an old link.
    pub fn as_issued(text: &str, kind: AliasType) -> Self {
        Self { text: text.to_owned(), kind }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn kind(&self) -> AliasType {
        self.kind
    }

    pub fn matches_any_case(&self) -> bool {
        matches!(self.kind, AliasType::Custom | AliasType::Premium)
    }

    pub fn is_unguessable(&self) -> bool {
        self.kind == AliasType::Generated && self.text.contains('_')
    }

    /// Whether `forwardPath` works under this name. A visit finds such a link by its path's first segment.
    pub fn can_forward(&self) -> bool {
        !self.text.contains(['/', '&'])
    }

    /// The keys by which a longer path finds this name. No name can have them, and they are never given up.
    pub fn forwarding_keys(&self, domain: &DomainKey) -> Vec<NameKey> {
        let keys = self.keys(domain).into_iter().filter(|_| self.can_forward());
        keys.map(|key| NameKey::new(domain, &format!("{}{FORWARDING_MARK}", key.spelling()))).collect()
    }

    /// Whether a visit to one of these names is a visit to the other.
    pub fn same_as(&self, other: &Name) -> bool {
        self.text == other.text
            || (self.matches_any_case() && other.matches_any_case() && self.text.eq_ignore_ascii_case(&other.text))
    }

    /// As it stands in a short URL.
    pub fn in_path(&self) -> Cow<'_, str> {
        utf8_percent_encode(&self.text, ESCAPED_IN_PATH).into()
    }

    /// The keys that this name occupies: as issued and, for an alias, in lower case.
    pub fn keys(&self, domain: &DomainKey) -> Vec<NameKey> {
        let mut keys = vec![NameKey::new(domain, &self.text)];
        if self.matches_any_case() && has_upper_case(&self.text) {
            keys.push(NameKey::new(domain, &self.text.to_ascii_lowercase()));
        }
        keys
    }

    /// The spellings that a visit to this name falls back to today. While one of them reaches
    /// another link, issuing this name would change where a working URL leads.
    pub fn would_shadow(&self) -> Vec<Spelling> {
        let has_generated_shape = self.kind == AliasType::Generated && self.text.len() == GENERATED_LENGTH;
        if self.matches_any_case() || has_generated_shape { Vec::new() } else { reached_from(&self.text) }
    }
}

/// Whether the product itself answers this path, given without its leading slash.
pub fn is_route(path: &str) -> bool {
    let first_segment = path.split('/').next().unwrap_or(path);
    ROUTE_PREFIXES.contains(&first_segment) || ROUTE_NAMES.contains(&path)
}

pub fn is_reserved_word(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    is_route(&lower) || RESERVED_WORDS.split_ascii_whitespace().any(|word| word == lower)
}

/// Custom-tier aliases close to what was asked for, best first. The last few are random, so some are always free.
pub fn alias_candidates(wanted: &str, year: i16) -> Vec<Name> {
    let words: Vec<&str> = wanted.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut stem = if words.is_empty() { "link".to_owned() } else { words.join("-") };
    stem.truncate(MAX_ALIAS_LENGTH - "-online".len());
    let stem = stem.trim_end_matches('-');
    let tidy = [stem.to_owned(), format!("{stem}-{year}"), format!("get-{stem}"), format!("{stem}-online")];
    let random = (0..4).map(|_| format!("{stem}-{}", random_base62(6).to_ascii_lowercase()));
    tidy.into_iter()
        .chain(random)
        .filter(|text| !text.eq_ignore_ascii_case(wanted) && !is_reserved_word(text))
        .filter_map(|text| Name::alias("suggestion", &text).ok())
        .filter(|name| name.kind == AliasType::Custom)
        .collect()
}
