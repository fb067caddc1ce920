//! One redirect served, as it travels through the stream. It never holds the visitor's address.

use serde::{Deserialize, Serialize};

use crate::Route;

/// The first byte of every encoded click. Postcard has no field names, so any change to [`Click`] needs a new one.
const FORMAT_VERSION: u8 = 1;

/// Visitors choose these texts, so each is cut to a length that no real one reaches.
pub const MAX_USER_AGENT_BYTES: usize = 512;
pub const MAX_CITY_BYTES: usize = 100;
const MAX_REFERRER_BYTES: usize = 253;

/// Borrows its text, so that neither the redirect nor a consumer allocates for a click. Unknown text is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Click<'a> {
    /// Random. Together with `at_ms` it identifies the click.
    #[serde(with = "postcard::fixint::le")]
    pub id: u64,
    pub at_ms: i64,
    pub link: &'a str,
    /// The team that had the link at the time.
    pub team: &'a str,
    /// Which of the link's names was visited.
    pub name: &'a str,
    pub external_id: &'a str,
    /// See [`crate::secret::VisitorKey`].
    #[serde(with = "postcard::fixint::le")]
    pub visitor: u64,
    /// An upper-case ISO code.
    pub country: &'a str,
    pub city: &'a str,
    /// The referring host alone, since the rest of a URL can be private.
    pub referrer: &'a str,
    pub user_agent: &'a str,
    pub route: Route,
    /// It came from a scan of the link's QR code.
    pub qr: bool,
    /// A browser fetched it ahead of time. It counts as a bot.
    pub prefetch: bool,
    /// It came from the form on a password or continue page. It counts as a person.
    pub confirmed: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum UnreadableClick {
    #[error("the click has format version {0}, and this build reads version {FORMAT_VERSION}")]
    Version(u8),
    #[error("the click is malformed")]
    Malformed,
}

impl<'a> Click<'a> {
    pub fn encode_into(&self, buffer: &mut Vec<u8>) {
        buffer.push(FORMAT_VERSION);
        postcard::to_extend(self, buffer).expect("writing to a Vec cannot fail");
    }

    /// Reads the first click of `bytes`, and returns what follows it.
    pub fn decode(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), UnreadableClick> {
        match bytes.split_first() {
            Some((&FORMAT_VERSION, rest)) => postcard::take_from_bytes(rest).map_err(|_| UnreadableClick::Malformed),
            Some((&version, _)) => Err(UnreadableClick::Version(version)),
            None => Err(UnreadableClick::Malformed),
        }
    }
}

/// Cuts text to at most `max_bytes`, between characters.
pub fn clip(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// The host in a `Referer` header, without `www.`, or empty if there is none.
pub fn referrer_host(header: &str) -> &str {
    let Some((_, rest)) = header.split_once("://") else { return "" };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default().split(':').next().unwrap_or_default();
    let is_host = host.len() <= MAX_REFERRER_BYTES
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'));
    if is_host { host.strip_prefix("www.").unwrap_or(host) } else { "" }
}
