//! Reads a team's links from the indexes, which order them by when they were made.

use std::sync::Arc;

use jiff::Timestamp;
use waypost_domain::{Link, TeamId};

use crate::backend::Range;
use crate::links::link_of;
use crate::tables::{BY_EXTERNAL_ID, BY_TEAM};
use crate::{Db, Item, StoreError, Table};

pub(crate) fn add_attributes(item: &mut Item, link: &Link) {
    item.set(BY_TEAM.partition_key, link.team.as_str());
    item.set(BY_TEAM.sort_key, position(link));
    if let Some(external_id) = &link.settings.external_id {
        item.set(BY_EXTERNAL_ID.partition_key, external_key(&link.team, external_id));
    }
}

/// A link's place in its team's list.
pub fn position(link: &Link) -> String {
    format!("{}#{}", position_before(link.created_at), link.id)
}

/// After every link that was made earlier, and before every other.
pub fn position_before(time: Timestamp) -> String {
    format!("{:015}", time.as_millisecond().max(0))
}

/// Between this position and any next one, since no id has a character as low as this.
pub fn position_after(position: &str) -> String {
    format!("{position}!")
}

/// The id of the link at a position.
pub fn id_at(position: &str) -> &str {
    position.split_once('#').map_or("", |(_, id)| id)
}

fn external_key(team: &TeamId, external_id: &str) -> String {
    format!("{team}#{external_id}")
}

/// The positions between two others, which are themselves left out. A missing end is open.
#[derive(Debug, Clone, Default)]
pub struct Stretch {
    pub above: Option<String>,
    pub below: Option<String>,
}

impl Stretch {
    pub fn contains(&self, position: &str) -> bool {
        self.above.as_deref().is_none_or(|above| above < position)
            && self.below.as_deref().is_none_or(|below| position < below)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let starts_before_end = |one: &Self, other: &Self| one.above < other.below || other.below.is_none();
        starts_before_end(self, other) && starts_before_end(other, self)
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.above <= other.above && (self.below.is_none() || (other.below.is_some() && other.below <= self.below))
    }

    /// Leaves out everything from `position` on.
    pub fn ending_at(self, position: Option<String>) -> Self {
        Self { below: self.below.into_iter().chain(position).min(), ..self }
    }
}

/// One read of an index, which gives up to a megabyte.
#[derive(Debug, Clone)]
pub struct IndexRead<'a> {
    pub team: &'a TeamId,
    pub external_id: Option<&'a str>,
    pub within: Stretch,
    pub is_newest_first: bool,
    pub limit: Option<usize>,
}

impl<'a> IndexRead<'a> {
    pub fn of(team: &'a TeamId, within: Stretch) -> Self {
        Self { team, external_id: None, within, is_newest_first: false, limit: None }
    }
}

/// Links that are not parsed yet, so that another thread can do that.
pub struct IndexPage {
    items: Vec<Item>,
    /// The position at which the read stopped, unless it is known to have reached the end.
    pub last: Option<String>,
}

impl IndexPage {
    pub fn links(self) -> Result<Vec<Arc<Link>>, StoreError> {
        self.items.into_iter().filter_map(|item| link_of(item).transpose()).collect()
    }
}

impl Db {
    /// On DynamoDB an index follows the table by about a second.
    pub async fn read_index(&self, read: IndexRead<'_>) -> Result<IndexPage, StoreError> {
        let IndexRead { team, external_id, within: Stretch { above, below }, is_newest_first, limit } = read;
        let (index, partition) = match external_id {
            Some(external_id) => (BY_EXTERNAL_ID, external_key(team, external_id)),
            None => (BY_TEAM, team.to_string()),
        };
        let whole = Range::of(Table::Links, partition);
        let page =
            self.range(Range { index: Some(index), above, below, is_descending: is_newest_first, limit, ..whole });
        page.await.map(|page| IndexPage { items: page.items, last: page.last })
    }

    /// A team's oldest links, or its oldest with one external id: up to `limit`, and one more if there is one.
    pub async fn oldest_links(
        &self,
        team: &TeamId,
        external_id: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Arc<Link>>, StoreError> {
        let (mut links, mut within) = (Vec::new(), Stretch::default());
        while links.len() <= limit {
            let limit = Some(limit + 1 - links.len());
            let page = self.read_index(IndexRead { external_id, limit, ..IndexRead::of(team, within.clone()) }).await?;
            within.above.clone_from(&page.last);
            links.extend(page.links()?);
            if within.above.is_none() {
                break;
            }
        }
        Ok(links)
    }
}
