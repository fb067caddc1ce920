//! Clicks that are counted and may not be archived yet. With them, a scan is as fresh as the ledgers.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use waypost_analytics::Gathering;
use waypost_click_batch::{Batch, Field};
use waypost_columns::{Result, seal, unseal};
use waypost_domain::TeamId;
use waypost_store::Db;

use crate::FILES_AT_ONCE;
use crate::rows::Rows;

/// Several seconds of the heaviest load. Only an archive that is failing falls further behind.
const MAX_BYTES_IN_MEMORY: usize = 64 << 20;
/// One shard can archive this much later than another: a batching window, a call that times out, and its retry.
pub const ARCHIVE_SKEW: SignedDuration = SignedDuration::from_mins(5);
/// Every shard has archived a click within this, unless it is failing.
pub const ARCHIVING_TIME: SignedDuration = SignedDuration::from_secs(90);
/// A team with more in one batch has them left out, so that the busiest never throttle their own counting.
const MAX_CLICKS_IN_AN_ITEM: usize = 250;
const MAX_BYTES_READ: usize = 4 << 20;

#[derive(Clone)]
pub enum Recent {
    /// The counter runs in this process.
    InMemory(Unarchived),
    InTable,
}

/// Clones share one list.
#[derive(Clone, Default)]
pub struct Unarchived(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    gatherings: Vec<Arc<Gathering>>,
    /// Positions in the log.
    archived_up_to: u64,
    left_out_up_to: u64,
    /// `None` until the counter has had its first look at the log.
    as_of: Option<Timestamp>,
}

impl Unarchived {
    pub fn add(&self, gathering: &Arc<Gathering>) {
        let mut state = self.0.lock();
        let is_full = state.gatherings.iter().map(|held| held.bytes()).sum::<usize>() > MAX_BYTES_IN_MEMORY;
        if is_full || state.left_out_up_to > state.archived_up_to {
            state.left_out_up_to = gathering.end;
            return;
        }
        let newest = gathering.batch.rows.last().and_then(|click| Timestamp::from_millisecond(click.at_ms).ok());
        state.as_of = newest.or(state.as_of);
        if gathering.end > state.archived_up_to {
            state.gatherings.push(gathering.clone());
        }
    }

    pub fn note_archived(&self, position: u64) {
        let mut state = self.0.lock();
        state.archived_up_to = position;
        state.gatherings.retain(|gathering| gathering.end > position);
    }

    /// Every click before `time` has been added.
    pub fn note_caught_up(&self, time: Timestamp) {
        let mut state = self.0.lock();
        if state.left_out_up_to <= state.archived_up_to {
            state.as_of = Some(time);
        }
    }

    pub(crate) fn snapshot(&self) -> Vec<Arc<Gathering>> {
        self.0.lock().gatherings.clone()
    }
}

impl Recent {
    pub fn in_memory(&self) -> Option<&Unarchived> {
        if let Self::InMemory(unarchived) = self { Some(unarchived) } else { None }
    }

    /// The moment up to which clicks are counted. Across processes that is not known, and is within seconds of `now`.
    pub fn as_of(&self, now: Timestamp) -> Timestamp {
        match self {
            Self::InMemory(unarchived) => unarchived.0.lock().as_of.map_or(now, |time| time.min(now)),
            Self::InTable => now,
        }
    }

    /// For the counter on AWS, before it counts the batch.
    pub async fn add_to_table(db: &Db, batch: &Batch, now: Timestamp) -> Result<()> {
        let teams = Rows::by_team(batch);
        let item = |rows: &Rows| seal(&Item::of(rows, now));
        let writes: Vec<_> = teams.iter().map(|(team, rows)| db.add_recent_clicks(team, item(rows), now)).collect();
        Ok(stream::iter(writes).buffer_unordered(FILES_AT_ONCE).try_collect().await?)
    }
}

/// One team's part of a batch.
#[derive(Serialize, Deserialize)]
pub struct Item {
    /// If there were too many, only the last. A shard is archived in order, so that one tells when they all are.
    pub rows: Rows,
    pub left_out_from_ms: Option<i64>,
}

impl Item {
    fn of(all: &Rows, now: Timestamp) -> Self {
        let (mut rows, is_whole) = (Rows::default(), all.rows.len() <= MAX_CLICKS_IN_AN_ITEM);
        rows.append(all, |row| is_whole || all.rows.last().is_some_and(|last| last.identity() == row.identity()));
        // A click that comes very late must not hold the team's figures back to its own time.
        let first_ms = all.rows.iter().map(|row| row.at_ms).min().max(Some((now - ARCHIVING_TIME).as_millisecond()));
        Self { rows, left_out_from_ms: first_ms.filter(|_| !is_whole) }
    }
}

/// A team's items, from `since` on. `None` if there are too many to read.
pub async fn read_table(db: &Db, team: &TeamId, since: Timestamp) -> Result<Option<Vec<Item>>> {
    let Some(items) = db.recent_clicks(team, since, MAX_BYTES_READ).await? else { return Ok(None) };
    items.iter().map(|item| unseal("an item of recent clicks", item)).collect::<Result<_>>().map(Some)
}

impl Rows {
    pub fn add_gathered(&mut self, gathering: &Gathering, is_wanted: impl Fn(&str, &str) -> bool) {
        let batch = &gathering.batch;
        let wanted =
            batch.rows.iter().filter(|row| is_wanted(batch.text(row[Field::Team]), batch.text(row[Field::Link])));
        self.add_clicks(batch, wanted);
    }
}
