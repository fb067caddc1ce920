//! One page of a list, and the opaque token for the next.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use waypost_domain::Invalid;

/// DynamoDB's limit for a sort key.
const MAX_POSITION_BYTES: usize = 1024;

#[derive(Debug, Clone)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Set while any of the list is unread, even if this page is short or empty.
    pub next: Option<Cursor>,
}

impl<T> Page<T> {
    /// Pages a list that is in memory, in the order of `position`.
    pub fn of_sorted(mut items: Vec<T>, position: fn(&T) -> &str, after: Option<Cursor>, limit: usize) -> Self {
        items.retain(|item| after.as_ref().is_none_or(|after| position(item) > after.0.as_str()));
        let next = (items.len() > limit).then(|| Cursor(position(&items[limit - 1]).to_owned()));
        items.truncate(limit);
        Self { items, next }
    }
}

/// The sort key after which a list goes on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cursor(pub String);

impl Cursor {
    pub fn parse(token: &str) -> Result<Self, Invalid> {
        let position = URL_SAFE_NO_PAD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        position
            .filter(|position| (1..=MAX_POSITION_BYTES).contains(&position.len()))
            .map(Self)
            .ok_or_else(|| Invalid::new("cursor", "is not a nextCursor that this list gave"))
    }

    pub fn token(&self) -> String {
        URL_SAFE_NO_PAD.encode(&self.0)
    }
}
