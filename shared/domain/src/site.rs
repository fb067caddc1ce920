//! What holds for the whole installation: its host names, its domains and its blocklist.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::secret::VisitorKey;
use crate::{Destination, DomainKey, Invalid, Name};

/// Names the default domain wherever a host name is asked for.
pub const DEFAULT_DOMAIN: &str = "default";
/// The longest name that DNS allows.
const MAX_HOST_BYTES: usize = 253;

/// What short URLs on the default domain start with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BaseUrl {
    scheme: String,
    authority: String,
}

impl BaseUrl {
    pub fn authority(&self) -> &str {
        &self.authority
    }

    pub fn is_https(&self) -> bool {
        self.scheme == "https"
    }
}

impl FromStr for BaseUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let refusal = "must be http:// or https:// and a host, with no path, such as https://go.example.com";
        let url = Url::parse(text).map_err(|_| refusal)?;
        let origin = url.origin().ascii_serialization();
        match origin.split_once("://") {
            Some((scheme @ ("http" | "https"), authority)) if url.as_str() == format!("{origin}/") => {
                Ok(Self { scheme: scheme.to_owned(), authority: authority.to_owned() })
            }
            _ => Err(refusal),
        }
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.authority)
    }
}

/// Where Apple's and Android's phones look for the app that opens a domain's links.
pub const ASSOCIATION_PATHS: [&str; 2] = [".well-known/apple-app-site-association", ".well-known/assetlinks.json"];

/// A set of names, with the pages that go with it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShortDomain {
    pub key: DomainKey,
    /// Where `/` leads.
    pub home_url: Option<Destination>,
    /// Where an unknown name leads, instead of our page.
    pub not_found_url: Option<Destination>,
    /// Takes no new links. Its links keep working: forgetting a domain would serve its host as the default one.
    pub retired: bool,
    /// Set before its first link is written. `None` if format 1 stored the domain, and no link has been made since.
    #[serde(default)]
    pub has_held_links: Option<bool>,
    /// The JSON files that let a phone open this domain's links in an app.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub apple_app_site_association: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asset_links: Option<Arc<str>>,
}

impl ShortDomain {
    pub fn unused(key: DomainKey) -> Self {
        Self { key, has_held_links: Some(false), ..Self::default() }
    }

    pub fn association_file(&self, path: &str) -> Option<&str> {
        let files = [&self.apple_app_site_association, &self.asset_links];
        ASSOCIATION_PATHS.iter().zip(files).find(|(own, _)| **own == path)?.1.as_deref()
    }
}

/// A host name that serves a domain's links.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostName {
    pub host: String,
    pub domain: DomainKey,
    /// It is or was the base URL's host.
    #[serde(default)]
    pub was_base: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockedHost {
    pub host: String,
    pub reason: String,
    pub at: Timestamp,
}

/// Hosts that no link may lead to, subdomains included.
#[derive(Debug, Clone, Default)]
pub struct Blocklist(HashSet<Arc<str>>);

impl Blocklist {
    /// Reads one host a line. `#` starts a comment, and a line of a hosts file or a whole URL gives its host.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let mut hosts = HashSet::new();
        for (index, line) in text.lines().enumerate() {
            let words: Vec<&str> = line.split('#').next().unwrap_or_default().split_whitespace().collect();
            let field = format!("line {}", index + 1);
            let names = match &words[..] {
                [] | [_] => &words[..],
                [address, names @ ..] if address.split('%').next().is_some_and(|it| it.parse::<IpAddr>().is_ok()) => {
                    names
                }
                _ => return Err(Invalid::new(field, "must be one host name, or a comment that starts with #")),
            };
            for name in names {
                hosts.insert(parse_blocked_host(&field, name)?.into());
            }
        }
        Ok(Self(hosts))
    }

    pub fn set(&mut self, host: &str, is_blocked: bool) {
        _ = if is_blocked { self.0.insert(host.into()) } else { self.0.remove(host) };
    }

    pub fn host_count(&self) -> usize {
        self.0.len()
    }

    pub fn covers(&self, host: &str) -> bool {
        let mut parents = std::iter::successors(Some(host), |host| host.split_once('.').map(|(_, parent)| parent));
        !self.0.is_empty() && parents.any(|host| self.0.contains(host))
    }
}

impl FromIterator<String> for Blocklist {
    fn from_iter<I: IntoIterator<Item = String>>(hosts: I) -> Self {
        Self(hosts.into_iter().map(Into::into).collect())
    }
}

/// A host in the one spelling that is compared: lower case, punycode, no final dot.
pub fn parse_host(field: &str, text: &str) -> Result<String, Invalid> {
    let refusal = || Invalid::new(field, "must be a host name, such as go.example.com");
    let text = text.trim().trim_end_matches('.');
    if text.len() > MAX_HOST_BYTES {
        return Err(refusal());
    }
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
    };
    match Host::parse(text).map_err(|_| refusal())? {
        Host::Domain(name) if name.len() > MAX_HOST_BYTES || !name.split('.').all(is_label) => Err(refusal()),
        host => Ok(host.to_string()),
    }
}

/// As [`parse_host`], and also takes the `*.host` or whole URL that people paste into a blocklist.
pub fn parse_blocked_host(field: &str, text: &str) -> Result<String, Invalid> {
    if text.contains('/') {
        return parse_host(field, Destination::parse(field, text)?.host());
    }
    parse_host(field, text.trim().trim_start_matches("*."))
}

/// The host and the name in a short URL, as someone would paste it.
pub fn split_short_url(text: &str) -> Option<(String, String)> {
    let destination = Destination::parse("shortUrl", text).ok()?;
    let url = Url::parse(destination.as_str()).ok()?;
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
    Some((destination.authority(), path.strip_prefix('/')?.to_owned()))
}

/// A snapshot, shared between requests and replaced whole.
#[derive(Debug, Clone)]
pub struct Site {
    pub base_url: BaseUrl,
    pub visitor_key: VisitorKey,
    pub hosts: HashMap<String, DomainKey>,
    pub domains: HashMap<DomainKey, ShortDomain>,
    pub managed_blocklist: Blocklist,
    pub file_blocklist: Arc<Blocklist>,
}

impl Site {
    /// The domain that a `host` or `host:port` serves, if it is one of ours.
    pub fn domain_of(&self, authority: &str) -> Option<DomainKey> {
        let authority = authority.to_ascii_lowercase();
        let host = authority.rsplit_once(':').map_or(&*authority, |(host, _)| host).trim_end_matches('.');
        let is_base = |name: &str| (name == self.base_url.authority).then(DomainKey::default);
        [&*authority, host].into_iter().find_map(|name| self.hosts.get(name).cloned().or_else(|| is_base(name)))
    }

    /// The host name in a domain's short URLs.
    pub fn host_of<'a>(&'a self, domain: &'a DomainKey) -> &'a str {
        if domain.is_default() { &self.base_url.authority } else { domain.as_str() }
    }

    pub fn short_url(&self, domain: &DomainKey, name: &Name) -> String {
        format!("{}://{}/{}", self.base_url.scheme, self.host_of(domain), name.in_path())
    }

    /// The domain and the name in one of our own short URLs, as someone would paste it.
    pub fn split_short_url(&self, text: &str) -> Option<(DomainKey, String)> {
        let (host, name) = split_short_url(text)?;
        Some((self.domain_of(&host)?, name))
    }

    pub fn is_blocked(&self, destination: &Destination) -> bool {
        self.blocks_host(destination.host())
    }

    pub fn blocks_host(&self, host: &str) -> bool {
        self.managed_blocklist.covers(host) || self.file_blocklist.covers(host)
    }

    /// Refuses a destination that is blocked, or that would loop back here.
    pub fn screen(&self, field: &str, destination: &Destination) -> Result<(), Invalid> {
        if destination.is_web() && self.domain_of(&destination.authority()).is_some() {
            return Err(Invalid::new(field, "is on one of this service's own short domains, which could loop"));
        }
        if self.is_blocked(destination) {
            return Err(Invalid::new(field, format!("leads to {}, which is on the blocklist", destination.host())));
        }
        Ok(())
    }
}
