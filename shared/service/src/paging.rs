//! How every list is asked for and returned.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use waypost_store::{Cursor, Page};

use crate::{Error, Result};

const DEFAULT_LIMIT: usize = 50;
pub(crate) const MAX_LIMIT: usize = 1_000;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct List<T> {
    pub items: Vec<T>,
    /// Null only at the end of the list. A page can be short and still have one.
    #[schema(required)]
    pub next_cursor: Option<String>,
}

impl<T> List<T> {
    pub fn of<Stored>(page: Page<Stored>, present: impl FnMut(Stored) -> T) -> Self {
        Self { items: page.items.into_iter().map(present).collect(), next_cursor: page.next.map(|next| next.token()) }
    }
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// How many items, 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    pub fn parse(&self) -> Result<(Option<Cursor>, usize)> {
        let limit = self.limit()?;
        Ok((self.position()?, limit))
    }

    pub(crate) fn position(&self) -> Result<Option<Cursor>> {
        Ok(self.cursor.as_deref().filter(|token| !token.is_empty()).map(Cursor::parse).transpose()?)
    }

    pub(crate) fn limit(&self) -> Result<usize> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Error::invalid("limit", "must be from 1 to 1,000"));
        }
        Ok(limit)
    }
}

/// A place in a breakdown. Later pages count only what the first did, so that no row moves.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rank {
    pub passed: usize,
    pub until: Timestamp,
}

impl Rank {
    pub fn of(cursor: &Cursor) -> Result<Self> {
        let parse = || {
            let (passed, until) = cursor.0.split_once('@')?;
            let until = Timestamp::from_millisecond(until.parse::<u64>().ok()?.try_into().ok()?).ok()?;
            Some(Self { passed: passed.parse::<u32>().ok()? as usize, until })
        };
        parse().ok_or_else(foreign_cursor)
    }

    pub fn token(self) -> String {
        Cursor(format!("{}@{}", self.passed, self.until.as_millisecond())).token()
    }
}

pub(crate) fn foreign_cursor() -> Error {
    Error::invalid("cursor", "is not a nextCursor that this list gave")
}

/// Moves the least `count` of the items to the front, in order, without sorting the rest.
pub(crate) fn sort_least<T, Key: Ord>(items: &mut [T], count: usize, key: impl Fn(&T) -> Key) -> &[T] {
    let count = count.min(items.len());
    if count < items.len() {
        items.select_nth_unstable_by_key(count, &key);
    }
    items[..count].sort_unstable_by_key(&key);
    &items[..count]
}
