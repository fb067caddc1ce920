//! Links that may belong on a page, in the page's order.

use std::cmp::Reverse;
use std::collections::VecDeque;

use futures::TryStreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use waypost_analytics::Counts;
use waypost_catalog::{Match, Matches, TeamCatalog};
use waypost_store::Cursor;

use crate::Result;
use crate::paging::{foreign_cursor, sort_least};

pub enum Candidates<'a> {
    /// The catalog is searched only as far as the page needs.
    Newest {
        found: BoxStream<'a, waypost_columns::Result<Matches>>,
        waiting: VecDeque<Match>,
    },
    ByClicks {
        links: Vec<Candidate>,
        passed: usize,
    },
}

#[derive(Clone, Copy)]
pub struct Candidate {
    pub link: Match,
    /// What it is sorted by, if anything.
    pub counts: Counts,
}

impl Candidate {
    fn order(&self) -> Reverse<(u64, u64, (u32, u16))> {
        Reverse((self.counts.people, self.counts.bots, self.link.age_order()))
    }
}

/// How far a list that is sorted by clicks has come. Links may come and go between its pages.
#[derive(Debug, Clone)]
pub struct SortedPlace {
    /// Later pages count only what the first did, so that no row moves.
    pub until: Timestamp,
    pub counts: Counts,
    pub position: String,
}

impl SortedPlace {
    pub fn of(cursor: &Cursor) -> Result<Self> {
        let parse = || {
            let mut parts = cursor.0.splitn(4, '@');
            let mut number = || parts.next()?.parse::<u64>().ok();
            let until = Timestamp::from_millisecond(number()?.try_into().ok()?).ok()?;
            let counts = Counts { people: number()?, bots: number()? };
            Some(Self { until, counts, position: parts.next()?.to_owned() })
        };
        parse().ok_or_else(foreign_cursor)
    }

    pub fn token(&self) -> String {
        let Self { until, counts: Counts { people, bots }, position } = self;
        Cursor(format!("{}@{people}@{bots}@{position}", until.as_millisecond())).token()
    }
}

impl Candidates<'_> {
    pub async fn by_clicks(mut links: Vec<Candidate>, after: &SortedPlace, catalog: &TeamCatalog) -> Result<Self> {
        let last = Reverse((after.counts.people, after.counts.bots, catalog.age_order_at(&after.position).await?));
        links.retain(|link| link.order() > last);
        Ok(Self::ByClicks { links, passed: 0 })
    }

    /// Up to `count` more. `is_possible` is asked only of those that are not ranked yet.
    pub async fn next(&mut self, count: usize, is_possible: impl Fn(&Match) -> bool) -> Result<Vec<Candidate>> {
        match self {
            Self::Newest { found, waiting } => {
                while waiting.len() < count
                    && let Some(matches) = found.try_next().await?
                {
                    waiting.extend(matches.links.into_iter().filter(&is_possible));
                }
                let next = waiting.drain(..count.min(waiting.len()));
                Ok(next.map(|link| Candidate { link, counts: Counts::default() }).collect())
            }
            Self::ByClicks { links, passed } => {
                let next = sort_least(&mut links[*passed..], count, Candidate::order);
                *passed += next.len();
                Ok(next.to_vec())
            }
        }
    }
}
