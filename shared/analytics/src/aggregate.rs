//! Adds a shard's records to the ledgers of their links and teams, exactly once however often they are delivered.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use futures::future::try_join_all;
use itertools::Itertools;
use waypost_click_batch::{Batch, Field};
use waypost_domain::Clock;
use waypost_store::{Backoff, Db, Key, StoreError, Write};

use crate::Ledgers;
use crate::calendar::Day;
use crate::gathered::Gathering;
use crate::head::{Delivered, Head, Source};
use crate::items::{Entry, Ledger};
use crate::summary::Summary;
use crate::table;

/// A write costs by the KB, so a head that has outgrown one moves its earlier days out. The rest is for its key.
const FOLD_ABOVE_BYTES: usize = 900;
/// Keeps a fold within a transaction's 100 items and 4 MB, even if a batch spans years.
const MAX_DAYS_PER_WRITE: usize = 8;
/// Ledgers are written as many at once as make about this much, which bounds memory and other writers' wait.
const BYTES_AT_ONCE: usize = 2 << 20;
const FEWEST_LEDGERS_AT_ONCE: usize = 100;

#[derive(Clone)]
pub struct Aggregator {
    pub(crate) ledgers: Ledgers,
    pub(crate) clock: Clock,
}

/// The clicks of one source that one ledger may still lack, in order.
pub(crate) struct Task<'a> {
    pub ledger: Ledger,
    pub clicks: Vec<Delivered<'a>>,
    pub is_repair: bool,
}

/// One atomic change to a ledger.
struct Step {
    head: Write,
    version: u64,
    additions: Vec<(Key, Summary)>,
    finishes_task: bool,
}

impl Aggregator {
    pub fn new(ledgers: Ledgers, clock: Clock) -> Self {
        Self { ledgers, clock }
    }

    /// `sequences` has each row's sequence number, in rising order. After an error, deliver the rows again,
    /// cut in any way.
    pub async fn count<Sequence: Display + Sync>(
        &self,
        source: Source<'_>,
        batch: &Batch,
        sequences: &[Sequence],
    ) -> Result<(), StoreError> {
        assert_eq!(batch.rows.len(), sequences.len(), "each row needs its sequence number");
        let links = batch.group_by(Field::Link);
        let task = |(link, rows)| Task::of_link(link, Delivered::rows(batch, sequences, rows));
        self.write(source.id(), links.iter(batch).map(task).collect::<Vec<_>>().into_iter()).await?;
        self.count_teams(source.id(), batch, sequences).await
    }

    /// As [`Self::count`], except that the links' ledgers wait for [`Self::write_gathered`]. The teams' do not: they
    /// are few, and each has too many clicks for a read to add up.
    pub async fn gather(&self, gathering: Arc<Gathering>) -> Result<(), StoreError> {
        self.count_teams(gathering.source, &gathering.batch, gathering.sequences()).await?;
        self.ledgers.gathered.push(gathering);
        Ok(())
    }

    /// Writes each link's gathered clicks at once. Gives the position up to which the stream is then in the ledgers.
    pub async fn write_gathered(&self) -> Result<Option<u64>, StoreError> {
        let gatherings = self.ledgers.gathered.snapshot();
        let Some(last) = gatherings.last() else { return Ok(None) };
        let runs =
            gatherings.iter().enumerate().map(|(age, part)| part.links().map(move |(link, rows)| (link, age, rows)));
        let mut merged = runs.kmerge_by(|one, other| (one.0, one.1) < (other.0, other.1)).peekable();
        let tasks = std::iter::from_fn(|| {
            let link = merged.peek()?.0;
            let parts = std::iter::from_fn(|| merged.next_if(|(next, ..)| *next == link));
            Some(Task::of_link(link, parts.flat_map(|(_, age, rows)| gatherings[age].clicks(rows))))
        });
        self.write(last.source, tasks).await?;
        self.ledgers.gathered.forget_up_to(last.end);
        Ok(Some(last.end))
    }

    async fn count_teams<Sequence: Display + Sync>(
        &self,
        source: u64,
        batch: &Batch,
        sequences: &[Sequence],
    ) -> Result<(), StoreError> {
        let teams = batch.group_by(Field::Team);
        let task = |(team, rows)| {
            let clicks = Delivered::rows(batch, sequences, rows).collect();
            Task { ledger: Ledger::of_team(team, source), clicks, is_repair: false }
        };
        self.write(source, teams.iter(batch).map(task).collect::<Vec<_>>().into_iter()).await
    }

    pub(crate) async fn write(&self, source: u64, mut tasks: impl Iterator<Item = Task<'_>>) -> Result<(), StoreError> {
        let mut at_once = FEWEST_LEDGERS_AT_ONCE;
        loop {
            let some: Vec<Task> = tasks.by_ref().take(at_once).collect();
            if some.is_empty() {
                return Ok(());
            }
            let bytes = self.finish(source, some).await?;
            let most = self.ledgers.db.max_transaction_writes();
            at_once = (at_once * BYTES_AT_ONCE / bytes.max(1)).clamp(FEWEST_LEDGERS_AT_ONCE, most);
        }
    }

    /// Gives how many bytes it wrote.
    async fn finish(&self, source: u64, mut tasks: Vec<Task<'_>>) -> Result<usize, StoreError> {
        let db = &self.ledgers.db;
        let today = Day::containing(self.clock.now().as_millisecond());
        let (mut backoff, mut bytes) = (Backoff::default(), 0);
        while !tasks.is_empty() {
            let heads = table::get(db, tasks.iter().map(|task| task.ledger.head()).collect()).await?;
            let (mut started, mut changes) = (Vec::new(), Vec::new());
            for (task, head) in tasks.into_iter().zip(heads) {
                if let Some(step) = task.next_step(source, today, head)? {
                    started.push((task, step.finishes_task));
                    changes.push(step.writes(db));
                }
            }
            let changes = try_join_all(changes).await?;
            bytes += changes.iter().flatten().map(Write::bytes).sum::<usize>();
            let landed = db.write_stats(changes).await?;
            if landed.contains(&true) {
                backoff = Backoff::default();
            }
            if landed.contains(&false) {
                backoff.wait().await?;
            }
            let unfinished = started.into_iter().zip(landed).filter(|((_, finishes), landed)| !(*finishes && *landed));
            tasks = unfinished.map(|((task, _), _)| task).collect();
        }
        Ok(bytes)
    }
}

impl<'a> Task<'a> {
    fn of_link(link: &str, clicks: impl Iterator<Item = Delivered<'a>>) -> Self {
        Self { ledger: Ledger::of_link(link), clicks: clicks.collect(), is_repair: false }
    }

    /// Drops the clicks at or below the head's watermark, and adds the next of the rest.
    fn next_step(&self, source: u64, today: Day, stored: Option<Entry>) -> Result<Option<Step>, StoreError> {
        let (read_version, mut head) = Entry::decode_or_default::<Head>(stored)?;
        let fresh = head.uncounted(source, &self.clicks);
        let mut days = BTreeSet::new();
        let excess = fresh.iter().position(|click| days.insert(click.day()) && days.len() > MAX_DAYS_PER_WRITE);
        let taken = &fresh[..excess.unwrap_or(fresh.len())];
        let Some(last) = taken.last() else { return Ok(None) };

        let ranks_links = self.ledger.link().is_none();
        match head.fence().filter(|_| !self.is_repair) {
            Some(fence) => {
                let later = taken.iter().filter(|click| click.row.at_ms >= fence);
                head.add(&later.copied().collect::<Vec<_>>(), ranks_links);
            }
            None => head.add(taken, ranks_links),
        }
        head.advance(source, last.sequence.to_string(), today);
        let version = read_version + 1;
        let mut entry = Entry::encode(version, &head)?;
        let mut additions = Vec::new();
        if entry.bytes() > FOLD_ABOVE_BYTES && head.recent.len() > 1 {
            additions
                .extend(head.fold(last.day()).into_iter().map(|(period, more)| (self.ledger.period(period), more)));
            entry = Entry::encode(version, &head)?;
        }
        let head = entry.replace(self.ledger.head(), read_version);
        Ok(Some(Step { head, version, additions, finishes_task: excess.is_none() }))
    }
}

impl Step {
    /// Days and months need no condition of their own: they only ever change together with their head.
    async fn writes(self, db: &Db) -> Result<Vec<Write>, StoreError> {
        let mut writes = vec![self.head];
        let stored = table::get(db, self.additions.iter().map(|(key, _)| key.clone()).collect()).await?;
        for ((key, addition), stored) in self.additions.into_iter().zip(stored) {
            let (_, mut summary) = Entry::decode_or_default::<Summary>(stored)?;
            summary.merge(addition);
            summary.trim();
            writes.push(Entry::encode(self.version, &summary)?.put(key));
        }
        Ok(writes)
    }
}
