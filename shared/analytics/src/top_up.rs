//! Adds to the ledgers the archived clicks that they lack. It takes nothing away, so it is safe to run again.
//!
//! A ledger knows how many clicks it has in each quarter hour, and not which. Where it has only some, it is given the
//! earliest of the archive's: the counts are then exact, and that quarter hour's breakdowns may not be.

use std::collections::BTreeMap;

use jiff::Timestamp;
use waypost_click_batch::{Batch, Field, Row};
use waypost_domain::secret::random_base62;
use waypost_domain::{Clock, LinkId, TeamId};
use waypost_store::{Backoff, StoreError};

use crate::aggregate::{Aggregator, Task};
use crate::calendar::{Day, Slot, TimeRange};
use crate::head::{Delivered, Detail, Head, Source};
use crate::items::{Entry, Ledger, TEAM_LEDGERS};
use crate::timeline::{Counts, Timeline};
use crate::{Ledgers, Owner, table};

/// Bounds the memory of a read, and hides the store's latency.
const LEDGERS_AT_ONCE: usize = 100;

pub struct TopUp {
    aggregator: Aggregator,
    /// Its own, so that a write whose reply is lost is made once.
    source: u64,
    next_sequence: usize,
}

/// For each link and team that lacks any, its rows of a batch, in order.
#[derive(Debug, Default)]
pub struct Lacking {
    pub links: BTreeMap<LinkId, Vec<u32>>,
    pub teams: BTreeMap<TeamId, Vec<u32>>,
}

impl Timeline {
    pub fn of_rows<'a>(rows: impl Iterator<Item = &'a Row>) -> Self {
        let mut timeline = Self::default();
        rows.for_each(|row| timeline.add(Slot::containing(row.at_ms), Counts::one(row.is_bot())));
        timeline
    }
}

impl TopUp {
    pub fn new(ledgers: Ledgers, clock: Clock) -> Self {
        let source = Source { stream: &random_base62(16), shard: "repair" }.id();
        Self { aggregator: Aggregator::new(ledgers, clock), source, next_sequence: 1 }
    }

    /// The batch must have every archived click of its quarter hours, each once, in order of time.
    pub async fn lacking(&self, batch: &Batch) -> Result<Lacking, StoreError> {
        let time = |row: Option<&Row>, more| row.and_then(|row| Timestamp::from_millisecond(row.at_ms + more).ok());
        let range = TimeRange { from: time(batch.rows.first(), 0), to: time(batch.rows.last(), 1) };
        let (ledgers, mut lacking) = (&self.aggregator.ledgers, Lacking::default());
        let by_link = batch.group_by(Field::Link);
        for some in by_link.iter(batch).collect::<Vec<_>>().chunks(LEDGERS_AT_ONCE) {
            let links: Vec<LinkId> = some.iter().map(|(link, _)| LinkId::from(*link)).collect();
            let counted = ledgers.link_timelines(&links, range).await?;
            let rows = some.iter().zip(&counted).map(|((_, rows), counted)| uncounted(batch, rows, counted));
            lacking.links.extend(links.into_iter().zip(rows).filter(|(_, rows)| !rows.is_empty()));
        }
        for (team, rows) in batch.group_by(Field::Team).iter(batch) {
            let counted = ledgers.figures(Owner::Team(&team.into()), range, Detail::Timeline).await?.timeline;
            let rows = uncounted(batch, rows, &counted);
            lacking.teams.extend((!rows.is_empty()).then(|| (team.into(), rows)));
        }
        Ok(lacking)
    }

    /// Beside a counter, which may only be behind. From now on it leaves these ledgers' clicks from before `until`
    /// to the repair. It may have added some just before, so what they lack must be found again.
    pub async fn fence_off(&self, lacking: &Lacking, until: Timestamp) -> Result<(), StoreError> {
        let (db, today) = (&self.aggregator.ledgers.db, Day::containing(self.aggregator.clock.now().as_millisecond()));
        let of_team =
            |team: &TeamId| Vec::from_iter((0..TEAM_LEDGERS).map(|part| Ledger::of_team(team.as_str(), part)));
        let ledgers = lacking.links.keys().map(|link| Ledger::of_link(link.as_str()));
        let heads: Vec<_> = ledgers.chain(lacking.teams.keys().flat_map(of_team)).map(|it| it.head()).collect();
        for some in heads.chunks(LEDGERS_AT_ONCE) {
            let (mut open, mut backoff) = (some.to_vec(), Backoff::default());
            loop {
                let mut writes = Vec::new();
                for (key, stored) in open.iter().zip(table::get(db, open.clone()).await?) {
                    let (version, mut head) = Entry::decode_or_default::<Head>(stored)?;
                    head.raise_fence(until.as_millisecond(), today);
                    writes.push(vec![Entry::encode(version + 1, &head)?.replace(key.clone(), version)]);
                }
                let mut landed = db.write_stats(writes).await?.into_iter();
                open.retain(|_| landed.next() != Some(true));
                if open.is_empty() {
                    break;
                }
                backoff.wait().await?;
            }
        }
        Ok(())
    }

    pub async fn add(&mut self, batch: &Batch, lacking: &Lacking) -> Result<(), StoreError> {
        let sequences: Vec<usize> = (self.next_sequence..).take(batch.rows.len()).collect();
        self.next_sequence += sequences.len();
        let links = lacking.links.iter().map(|(link, rows)| (Ledger::of_link(link.as_str()), rows));
        let teams = lacking.teams.iter().map(|(team, rows)| (Ledger::of_team(team.as_str(), self.source), rows));
        let tasks = links.chain(teams).map(|(ledger, rows)| Task {
            ledger,
            clicks: Delivered::rows(batch, &sequences, rows).collect(),
            is_repair: true,
        });
        self.aggregator.write(self.source, tasks).await
    }
}

fn uncounted(batch: &Batch, rows: &[u32], counted: &Timeline) -> Vec<u32> {
    let row = |place: &u32| &batch.rows[*place as usize];
    let mut wanted: BTreeMap<Slot, Counts> =
        Timeline::of_rows(rows.iter().map(row)).beyond(counted).slots().iter().copied().collect();
    let takes_one = |place: &u32| {
        let Some(counts) = wanted.get_mut(&Slot::containing(row(place).at_ms)) else { return false };
        let left = if row(place).is_bot() { &mut counts.bots } else { &mut counts.people };
        left.checked_sub(1).map(|fewer| *left = fewer).is_some()
    };
    rows.iter().copied().filter(takes_one).collect()
}
