//! Notes of which parts of which teams' lists have changed, from which the catalog learns what to read again.
//!
//! A note is written in its change's own transaction. A link that is made at the end of its team's list needs none,
//! because the catalog always reads that end from the index.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use waypost_domain::secret::random_base62;
use waypost_domain::{Link, TeamId};

use crate::backend::Range;
use crate::documents::{Document, delete, put};
use crate::format::decode;
use crate::listing::{Stretch, position_before};
use crate::{Db, StoreError, Table, Write};

/// A create that takes longer than this, before its write or in it, may no longer be at the end of the list.
pub const SLOW_CREATE: SignedDuration = SignedDuration::from_secs(1);
/// One create in this many leaves a note all the same, so that the catalog hears of a team that is growing.
const CREATES_FOR_A_NOTE: u32 = 200;
/// Keeps a note within DynamoDB's unit of a kilobyte.
const MAX_SPANS: usize = 12;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeNote {
    pub id: String,
    pub team: TeamId,
    pub at: Timestamp,
    /// The changed links were made within these, which are in order.
    spans: Vec<[Timestamp; 2]>,
}

impl Document for ChangeNote {
    const PARTITION: &str = "changed";

    fn id(&self) -> String {
        self.id.clone()
    }
}

impl ChangeNote {
    pub fn stretches(&self) -> impl Iterator<Item = Stretch> {
        // No position has a character as high as `~` after its time.
        self.spans.iter().map(|[first, last]| Stretch {
            above: Some(position_before(*first)),
            below: Some(position_before(*last) + "~"),
        })
    }

    pub fn are_links_older_than(&self, time: Timestamp) -> bool {
        self.spans.iter().all(|[_, last]| *last < time)
    }
}

/// Where a link stands: in which team's list, and when it was made.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub team: TeamId,
    pub created_at: Timestamp,
}

impl Place {
    pub fn of(link: &Link) -> Self {
        Self { team: link.team.clone(), created_at: link.created_at }
    }
}

/// One for each team.
pub(crate) fn notes<'a>(places: impl IntoIterator<Item = &'a Place>, at: Timestamp) -> Result<Vec<Write>, StoreError> {
    let mut teams = BTreeMap::<&TeamId, Vec<Timestamp>>::new();
    places.into_iter().for_each(|place| teams.entry(&place.team).or_default().push(place.created_at));
    let note = |(team, times): (&TeamId, _)| {
        put(&ChangeNote { id: format!("{team}#{}", random_base62(12)), team: team.clone(), at, spans: spans(times) })
    };
    teams.into_iter().map(note).collect()
}

/// Covers the times, and leaves out the widest gaps between them.
fn spans(mut times: Vec<Timestamp>) -> Vec<[Timestamp; 2]> {
    times.sort_unstable();
    let mut gaps: Vec<_> = times.windows(2).map(|pair| pair[0].duration_until(pair[1])).collect();
    gaps.sort_unstable();
    let bridged = gaps.iter().rev().nth(MAX_SPANS - 1).copied().unwrap_or_default();
    times.chunk_by(|one, next| one.duration_until(*next) <= bridged).map(|run| [run[0], run[run.len() - 1]]).collect()
}

#[derive(Debug, Default)]
pub(crate) struct CreateCounter(AtomicU32);

impl CreateCounter {
    pub fn is_due_a_note(&self) -> bool {
        self.0.fetch_add(1, Ordering::Relaxed) % CREATES_FOR_A_NOTE == CREATES_FOR_A_NOTE - 1
    }
}

impl Db {
    pub async fn change_notes(&self, team: &TeamId) -> Result<Vec<ChangeNote>, StoreError> {
        let (above, below) = (Some(format!("{team}#")), Some(format!("{team}$")));
        let notes =
            self.whole_range(Range { above, below, ..Range::of(Table::Control, ChangeNote::PARTITION) }).await?;
        notes.iter().map(decode).collect()
    }

    pub async fn forget_change_notes(&self, notes: &[ChangeNote]) -> Result<(), StoreError> {
        self.apply_each(notes.iter().map(|note| delete::<ChangeNote>(&note.id)).collect()).await
    }
}
