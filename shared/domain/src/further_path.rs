//! The part of a visit's path after a link's name, which `forwardPath` adds to the destination's.

use percent_encoding::percent_decode_str;

/// With the longest destination, this still fits the 10,240 bytes of headers that an HTTP API takes.
const MAX_BYTES: usize = 2_000;
/// A proxy and then an application may each decode a path.
const MAX_DECODINGS: usize = 3;

/// As it was sent, without the slashes before it. No server can read it as leaving the path that it is added to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FurtherPath<'a>(&'a str);

impl<'a> FurtherPath<'a> {
    /// `path` is a request's, as it was sent. `None` if what follows its first segment cannot be forwarded.
    pub fn of(path: &'a str) -> Option<Self> {
        let (name, rest) = path.strip_prefix('/')?.split_once('/')?;
        let rest = rest.trim_start_matches('/');
        if rest.len() > MAX_BYTES || rest.contains(['?', '#']) || percent_decode_str(name).any(|byte| byte == b'/') {
            return None;
        }
        let mut text = rest.to_owned();
        for _ in 0..=MAX_DECODINGS {
            if leads_out(&text) {
                return None;
            }
            let decoded = percent_decode_str(&text).decode_utf8().ok()?.into_owned();
            if decoded == text {
                return Some(Self(rest));
            }
            text = decoded;
        }
        None
    }

    pub fn as_str(self) -> &'a str {
        self.0
    }
}

/// Some servers take a backslash for a slash, drop what follows a `;`, or trim a segment's spaces.
fn leads_out(path: &str) -> bool {
    let is_dots = |segment: &str| {
        let name = segment.split([';', '?', '#']).next().unwrap_or_default();
        name.contains("..") && name.chars().all(|c| c == '.' || c.is_whitespace())
    };
    path.starts_with(['/', '\\']) || path.contains(char::is_control) || path.split(['/', '\\']).any(is_dots)
}
