//! Links that may belong on a page, in the page's order.

use std::cmp::Reverse;
use std::collections::VecDeque;

use futures::TryStreamExt;
use futures::stream::BoxStream;
use waypost_analytics::Counts;
use waypost_catalog::{Match, Matches};

use crate::Result;
use crate::paging::sort_least;

pub enum Candidates<'a> {
    /// The catalog is searched only as far as the page needs.
    Newest {
        found: BoxStream<'a, waypost_columns::Result<Matches>>,
        waiting: VecDeque<Match>,
    },
    ByClicks {
        links: Vec<Ranked>,
        passed: usize,
    },
}

pub struct Ranked {
    link: Match,
    people: u64,
    bots: u64,
}

impl Ranked {
    pub fn new(link: Match, counts: Counts) -> Self {
        Self { link, people: counts.people, bots: counts.bots }
    }

    fn order(&self) -> impl Ord + use<> {
        Reverse((self.people, self.bots, self.link.age_order()))
    }
}

impl Candidates<'_> {
    /// Leaves out the first `passed`.
    pub fn by_clicks(mut links: Vec<Ranked>, passed: usize) -> Self {
        if (1..links.len()).contains(&passed) {
            links.select_nth_unstable_by_key(passed, Ranked::order);
        }
        Self::ByClicks { passed: passed.min(links.len()), links }
    }

    /// Up to `count` more. `is_possible` is asked only of those that are not ranked yet.
    pub async fn next(&mut self, count: usize, is_possible: impl Fn(&Match) -> bool) -> Result<Vec<Match>> {
        match self {
            Self::Newest { found, waiting } => {
                while waiting.len() < count
                    && let Some(matches) = found.try_next().await?
                {
                    waiting.extend(matches.links.into_iter().filter(&is_possible));
                }
                Ok(waiting.drain(..count.min(waiting.len())).collect())
            }
            Self::ByClicks { links, passed } => {
                let next = sort_least(&mut links[*passed..], count, Ranked::order);
                *passed += next.len();
                Ok(next.iter().map(|ranked| ranked.link).collect())
            }
        }
    }
}
