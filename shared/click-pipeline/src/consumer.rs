//! Follows the log on a thread of low priority, and hands it on in batches that grow with the load.

use std::error::Error;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use waypost_click_batch::{Batch, Row};
use waypost_domain::Click;

use crate::frames::Piece;
use crate::log::Log;
use crate::progress::{Progress, Reader};
use crate::worker::{Ticks, Worker};

/// No real click takes less in the log, so this gives the most that a stretch of it can hold.
const MIN_CLICK_BYTES: u64 = 64;
/// Waiting for a bigger batch makes each click cheaper. The wait is 0.4 s longer at 1,000 clicks/s.
const PAUSE_PER_CLICK_A_SECOND: Duration = Duration::from_micros(400);
pub const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// How long a stop waits for a backlog.
const MAX_DRAIN: Duration = Duration::from_secs(5);

pub type Failure = Box<dyn Error + Send + Sync>;

/// A stretch of the log.
pub struct Delivery {
    pub batch: Batch,
    /// One for each row.
    pub sequences: Vec<u64>,
    pub unreadable: Vec<Vec<u8>>,
    /// Where the log goes on.
    pub end: u64,
}

pub trait Consumer: Send + 'static {
    /// The least time between two batches, while clicks keep coming.
    const MIN_PAUSE: Duration;
    const MAX_PAUSE: Duration;
    /// Bounds its memory. A click takes 80 bytes, and more if its texts are new.
    const MAX_BATCH_BYTES: usize;

    fn batch() -> Batch;

    /// Whether it can take another batch now.
    fn has_room(&self) -> bool;

    /// After a failure or a crash, the same clicks come again.
    async fn consume(&mut self, delivery: Delivery) -> Result<(), Failure>;

    /// Called at every tick, for housekeeping.
    async fn tend(&mut self) {}
}

struct Follower<C> {
    consumer: C,
    reader: Reader,
    log: Arc<Log>,
    progress: Arc<Progress>,
}

pub fn spawn(consumer: impl Consumer, reader: Reader, log: Arc<Log>, progress: Arc<Progress>) -> io::Result<Worker> {
    let name = format!("click-{reader:?}").to_lowercase();
    Worker::spawn_in_background(&name, async move |ticks| Follower { consumer, reader, log, progress }.run(ticks).await)
}

impl<C: Consumer> Follower<C> {
    async fn run(mut self, ticks: Ticks) {
        let (mut last_round, mut pause, mut has_failed) = (Instant::now(), Duration::ZERO, false);
        let mut end_at_last_tick = self.log.end();
        let mut quiet_ticks = 0;
        while ticks.wait() {
            let end = self.log.end();
            quiet_ticks = if end == std::mem::replace(&mut end_at_last_tick, end) { quiet_ticks + 1 } else { 0 };
            // Once a burst is over, no bigger batch is coming.
            let burst_is_over = quiet_ticks >= 3 && pause > C::MIN_PAUSE && !has_failed;
            let since_last_round = last_round.elapsed();
            if self.can_go_on() && (since_last_round >= pause || burst_is_over) {
                last_round = Instant::now();
                let outcome = self.round().await;
                has_failed = outcome.is_none();
                pause = match outcome {
                    None => RETRY_PAUSE,
                    Some((_, true)) => Duration::ZERO,
                    Some((clicks, false)) => {
                        let rate = clicks as f64 / since_last_round.as_secs_f64();
                        (C::MIN_PAUSE + PAUSE_PER_CLICK_A_SECOND.mul_f64(rate)).min(C::MAX_PAUSE)
                    }
                };
            }
            self.consumer.tend().await;
            self.trim();
        }
        let stopping = Instant::now();
        while self.can_go_on() && stopping.elapsed() < MAX_DRAIN && self.round().await.is_some() {}
    }

    fn can_go_on(&self) -> bool {
        self.progress.position(self.reader) < self.log.end() && self.consumer.has_room()
    }

    /// Unless it failed, returns how many clicks it handed on, and whether they filled the batch.
    async fn round(&mut self) -> Option<(usize, bool)> {
        let outcome = self.try_round().await;
        let reader = self.reader;
        self.progress.note_failing(reader, outcome.is_err());
        outcome.inspect_err(|error| tracing::error!(%error, ?reader, "clicks are waiting in the log")).ok()
    }

    async fn try_round(&mut self) -> Result<(usize, bool), Failure> {
        let from = self.progress.position(self.reader);
        let mut delivery = Delivery { batch: C::batch(), sequences: Vec::new(), unreadable: Vec::new(), end: from };
        // A vector that doubles its way up leaves as much again with the allocator. A frame can overshoot the bound.
        let most_rows = C::MAX_BATCH_BYTES / size_of::<Row>() * 5 / 4;
        delivery.batch.rows.reserve(most_rows.min(((self.log.end() - from) / MIN_CLICK_BYTES) as usize));
        let next = self.log.read(from, |position, piece| {
            match piece {
                Piece::Clicks(frame) => delivery.add(position, frame),
                Piece::Damaged([]) => {}
                Piece::Damaged(bytes) => delivery.unreadable.push(bytes.to_vec()),
            }
            if delivery.bytes() >= C::MAX_BATCH_BYTES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let handed_on = (delivery.sequences.len(), delivery.bytes() >= C::MAX_BATCH_BYTES);
        self.consumer.consume(Delivery { end: next, ..delivery }).await?;
        self.progress.advance(self.reader, next)?;
        Ok(handed_on)
    }

    fn trim(&self) {
        if let Err(error) = self.log.trim(self.progress.slowest()) {
            tracing::warn!(%error, "cannot trim the click log");
        }
    }
}

impl Delivery {
    fn add(&mut self, position: u64, frame: &[u8]) {
        let mut rest = frame;
        while !rest.is_empty() {
            // Nothing marks where the next click starts, so one that cannot be decoded takes the rest with it.
            let Ok((click, after)) = Click::decode(rest) else { return self.unreadable.push(rest.to_vec()) };
            match self.batch.push(&click) {
                Ok(()) => self.sequences.push(position + (frame.len() - rest.len()) as u64),
                Err(_) => self.unreadable.push(rest[..rest.len() - after.len()].to_vec()),
            }
            rest = after;
        }
    }

    fn bytes(&self) -> usize {
        self.batch.bytes() + self.unreadable.iter().map(Vec::len).sum::<usize>()
    }
}
