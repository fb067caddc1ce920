//! Counts in two stages: a consumer gathers clicks where reads can see them, and a thread writes the links' ledgers.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use waypost_analytics::{Aggregator, Gathered, Gathering, Source};
use waypost_click_batch::Batch;
use waypost_click_index::Unarchived;
use waypost_domain::Clock;
use waypost_store::unless_damaged;

use crate::consumer::{Consumer, Delivery, Failure, RETRY_PAUSE};
use crate::intake::Intake;
use crate::log::Log;
use crate::progress::{Progress, Reader};
use crate::worker::Worker;

/// About a million clicks. Half can be gathered while the other half is written.
const MAX_GATHERED_BYTES: usize = 128 << 20;
/// Between two writes, the ledgers rest this many times as long as the last one took, unless memory is short. So the
/// more there is to write, the more clicks share each ledger's write.
const REST_FACTOR: u32 = 8;
const MAX_REST: Duration = Duration::from_secs(15);

/// A click is on disk within twice this, in its ledger or else in the log.
const SYNC_INTERVAL: Duration = Duration::from_secs(2);

pub struct Gatherer {
    pub aggregator: Aggregator,
    pub gathered: Gathered,
    pub unarchived: Unarchived,
    pub clock: Clock,
    pub intake: Arc<Intake>,
    pub log: Arc<Log>,
    pub progress: Arc<Progress>,
    /// Where the log ended at the last look, and when that was.
    pub last_look: (u64, Instant),
}

impl Consumer for Gatherer {
    const MIN_PAUSE: Duration = Duration::from_millis(150);
    const MAX_PAUSE: Duration = Duration::from_millis(500);
    const MAX_BATCH_BYTES: usize = 8 << 20;

    fn batch() -> Batch {
        Batch::for_counting()
    }

    fn has_room(&self) -> bool {
        self.gathered.bytes() < MAX_GATHERED_BYTES
    }

    async fn consume(&mut self, delivery: Delivery) -> Result<(), Failure> {
        let source = Source { stream: &self.progress.stream(), shard: "0" };
        let gathering = Arc::new(Gathering::new(source, delivery.batch, delivery.sequences, delivery.end));
        // First, so that no scan lacks a click that a ledger has.
        self.unarchived.add(&gathering);
        // Damaged ledgers take no write until they are repaired, so the counter stays put and the log keeps the clicks.
        unless_damaged(self.aggregator.gather(gathering).await)?;
        Ok(())
    }

    async fn tend(&mut self) {
        let now = self.clock.now();
        if self.intake.logged_up_to().is_some_and(|end| end <= self.progress.position(Reader::Gatherer)) {
            self.unarchived.note_caught_up(now);
        }
        let (logged, at) = self.last_look;
        if at.elapsed() >= SYNC_INTERVAL {
            self.last_look = (self.log.end(), Instant::now());
            let written = self.progress.position(Reader::Counter);
            if written < logged
                && let Err(error) = self.log.sync(written)
            {
                tracing::warn!(%error, "cannot sync the click log");
            }
        }
    }
}

/// It must be stopped after the gatherer, since it then writes all that is left.
pub fn spawn_writer(aggregator: Aggregator, gathered: Gathered, progress: Arc<Progress>) -> io::Result<Worker> {
    Worker::spawn_in_background("click-ledgers", async move |ticks| {
        let write = async || -> Result<(), Failure> {
            let Some(position) = unless_damaged(aggregator.write_gathered().await)?.flatten() else { return Ok(()) };
            Ok(progress.advance(Reader::Counter, position)?)
        };
        let (mut due, mut has_failed) = (Instant::now(), false);
        loop {
            let is_running = ticks.wait();
            let is_short_of_memory = !has_failed && gathered.bytes() >= MAX_GATHERED_BYTES / 2;
            if !gathered.is_empty() && (Instant::now() >= due || is_short_of_memory || !is_running) {
                let started = Instant::now();
                let outcome = write().await;
                has_failed =
                    outcome.inspect_err(|error| tracing::error!(%error, "clicks are waiting in the log")).is_err();
                progress.note_failing(Reader::Counter, has_failed);
                due = Instant::now()
                    + if has_failed { RETRY_PAUSE } else { (started.elapsed() * REST_FACTOR).min(MAX_REST) };
            }
            if !is_running {
                break;
            }
        }
    })
}
