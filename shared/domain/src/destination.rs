//! Where a link leads: kept as it was sent, but for what a `Location` header cannot carry.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Invalid;
use crate::further_path::FurtherPath;
use crate::pasted::is_invisible;
use crate::scheme::{has_shape, is_built_in, parse_scheme};

/// HTTP APIs cap the request line and headers at 10,240 bytes, and forwarded queries add to a destination.
pub const MAX_DESTINATION_BYTES: usize = 8_000;

/// Non-ASCII characters are always escaped as well.
const ESCAPED_IN_HEADER: &AsciiSet = &CONTROLS.add(b' ');

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Destination {
    text: String,
    /// As a browser reads it, which is what the blocklist and the loop check must see.
    host: String,
    port: Option<u16>,
}

impl Destination {
    /// A web address.
    pub fn parse(field: &str, input: &str) -> Result<Self, Invalid> {
        Self::read(field, input, false)
    }

    /// A web address or an app's. Whether that app is allowed here is for the caller to ask.
    pub fn parse_any(field: &str, input: &str) -> Result<Self, Invalid> {
        Self::read(field, input, true)
    }

    fn read(field: &str, input: &str, takes_apps: bool) -> Result<Self, Invalid> {
        let refuse = |cause: &str| Invalid::new(field, cause);
        let too_long = || refuse("is over the limit of 8,000 bytes");
        let input = input.trim_matches(is_invisible);
        if input.len() > MAX_DESTINATION_BYTES {
            return Err(too_long());
        }
        if input.is_empty() {
            return Err(refuse("must not be empty"));
        }
        if input.chars().any(|c| c.is_control() || c == '\u{2028}' || c == '\u{2029}') {
            return Err(refuse("must not contain line breaks or other control characters"));
        }

        let absolute = with_scheme(input);
        let is_apps = |(scheme, _): &(&str, &str)| has_shape(scheme) && !starts_with_any(input, &["http:", "https:"]);
        if let Some((scheme, rest)) = input.split_once(':').filter(|it| takes_apps && absolute.is_err() && is_apps(it))
        {
            let text = format!("{}:{}", parse_scheme(field, scheme)?, escape(rest));
            return match text.len() {
                _ if rest.is_empty() => Err(refuse("has nothing after its scheme")),
                ..=MAX_DESTINATION_BYTES => Ok(text.into()),
                _ => Err(too_long()),
            };
        }
        if input.split(is_invisible).skip(1).any(starts_as_url) {
            return Err(refuse("is two URLs with a space between them: give one, or write that space as %20"));
        }

        let absolute = absolute.map_err(refuse)?;
        let (scheme, rest) = absolute.split_once("://").unwrap_or_default();
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let url = Url::parse(&absolute).map_err(|error| refuse(&format!("is not a valid URL: {error}")))?;
        if repeats_scheme(url.host_str().unwrap_or_default(), authority) {
            return Err(refuse("has its scheme twice: it must start with one http:// or https://"));
        }
        // Browsers and other clients disagree on which host such a URL has.
        if authority.is_empty() || authority.contains('\\') {
            return Err(refuse("must have a host name, without backslashes, straight after ://"));
        }

        let (user, host_and_port) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let host_and_port = if host_and_port.is_ascii() {
            Cow::Borrowed(host_and_port)
        } else {
            let port = host_and_port.rfind(':').map_or("", |colon| &host_and_port[colon..]);
            Cow::Owned(format!("{}{port}", url.host_str().unwrap_or_default()))
        };
        let text = format!("{scheme}://{}{host_and_port}{}", escape(user), escape(tail));
        if text.len() > MAX_DESTINATION_BYTES {
            return Err(too_long());
        }
        Ok(Self::assemble(text, Some(&url)))
    }

    fn assemble(text: String, url: Option<&Url>) -> Self {
        let host = url.and_then(Url::host_str).unwrap_or_default().trim_end_matches('.').to_ascii_lowercase();
        Self { text, host, port: url.and_then(Url::port) }
    }

    /// Puts a destination together again from what its own methods gave, without parsing it.
    pub fn from_parts(text: &str, host: &str, port: Option<u16>) -> Self {
        Self { text: text.to_owned(), host: host.to_owned(), port }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Unless it is the scheme's own.
    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// The host, with the port unless it is the scheme's own.
    pub fn authority(&self) -> String {
        self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }

    /// `None` for a web address.
    pub fn app_scheme(&self) -> Option<&str> {
        self.text.split_once(':').map(|(scheme, _)| scheme).filter(|_| !self.is_web())
    }

    pub fn is_web(&self) -> bool {
        starts_with_any(&self.text, &["https://", "http://"])
    }

    /// Adds a visitor's path after the destination's own, and their query after its own, altering neither.
    /// Only a web address takes a path. A mail or a call takes neither, or a stranger could add a recipient.
    pub fn with_visitors(&self, path: FurtherPath, query: &str) -> Cow<'_, str> {
        let mut url = Cow::Borrowed(self.text.as_str());
        if !path.as_str().is_empty() && self.is_web() {
            let (base, tail) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
            let path = escape(path.as_str()).replace('\\', "%5C");
            url = format!("{}/{path}{tail}", base.strip_suffix('/').unwrap_or(base)).into();
        }
        if query.is_empty() || self.app_scheme().is_some_and(is_built_in) {
            return url;
        }
        let (base, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
        let separator = match base.split_once('?') {
            None => "?",
            Some((_, own)) if own.is_empty() || own.ends_with('&') => "",
            Some(_) => "&",
        };
        Cow::Owned(format!("{base}{separator}{}{fragment}", escape(query).replace('#', "%23")))
    }
}

/// Reads a stored destination. It is not checked again, so that a stricter rule never stops an old link opening.
impl From<String> for Destination {
    fn from(text: String) -> Self {
        let url = Url::parse(&text).ok();
        Self::assemble(text, url.as_ref())
    }
}

impl From<Destination> for String {
    fn from(destination: Destination) -> Self {
        destination.text
    }
}

fn escape(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, ESCAPED_IN_HEADER).into()
}

/// In any letter case.
pub fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)))
}

pub fn starts_as_url(text: &str) -> bool {
    starts_with_any(text, &["http://", "https://", "www."])
}

/// A URL that was pasted after `https://`, or after a host, leaves its scheme where the host belongs.
fn repeats_scheme(host: &str, authority: &str) -> bool {
    ["http", "https"].iter().any(|scheme| host == *scheme || (host.ends_with(scheme) && authority.ends_with(':')))
}

/// Adds the parameters that a URL's query lacks, before its fragment. The rest of the URL stays as it is.
pub fn with_parameters<'a, 'b>(url: &str, parameters: impl IntoIterator<Item = (&'a str, &'b str)>) -> String {
    let url = url.trim_matches(is_invisible);
    let (rest, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
    let is_there = |name: &str| url::form_urlencoded::parse(query.as_bytes()).any(|(own, _)| own == name);
    let mut added = parameters.into_iter().filter(|(name, _)| !is_there(name)).peekable();
    if added.peek().is_none() {
        return url.to_owned();
    }
    let own = query.trim_end_matches('&').to_owned();
    format!("{base}?{}{fragment}", url::form_urlencoded::Serializer::new(own).extend_pairs(added).finish())
}

/// Gives `example.com/page` the scheme that it lacks, so that no redirect is ever relative.
fn with_scheme(input: &str) -> Result<Cow<'_, str>, &'static str> {
    if starts_with_any(input, &["http://", "https://"]) {
        return Ok(Cow::Borrowed(input));
    }
    let bare = input.strip_prefix("//").unwrap_or(input);
    let authority = bare.split(['/', '?', '#']).next().unwrap_or_default();
    let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
    let looks_like_host = host == "localhost" || (host.trim_matches('.').contains('.') && !host.contains('@'));
    if looks_like_host && port.parse::<u16>().is_ok() {
        return Ok(Cow::Owned(format!("https://{bare}")));
    }
    Err("must be an http:// or https:// URL")
}

/// A URL as people say it. Text that is no web address comes back whole.
pub fn without_scheme(url: &str) -> &str {
    url.split_once("://").filter(|_| starts_with_any(url, &["http://", "https://"])).map_or(url, |(_, rest)| rest)
}
