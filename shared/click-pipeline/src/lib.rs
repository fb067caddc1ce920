//! The click log and its consumers, which stand in for Kinesis on one machine.
//!
//! A redirect appends its click to a buffer. One thread moves the buffer to the log, and two more follow the log,
//! each at its own pace: one counts and one archives. A fourth writes what was counted to the links' ledgers.

mod archiver;
mod backlog;
mod consumer;
mod counter;
mod frames;
mod inspect;
mod intake;
mod log;
pub mod made_up;
mod progress;
mod worker;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use waypost_analytics::{Aggregator, Ledgers};
use waypost_click_index::ClickIndex;
use waypost_domain::{Click, Clock};

use crate::archiver::Archiver;
use crate::backlog::{Backlog, Throttle};
use crate::counter::Gatherer;
pub use crate::inspect::{Inspection, inspect};
use crate::intake::Intake;
use crate::log::Log;
use crate::progress::{Progress, Reader};
pub use crate::worker::Worker;

/// The log's folder within the data folder. A backup leaves it out.
pub const FOLDER: &str = "click-log";

/// Clones share one pipeline.
#[derive(Clone)]
pub struct Pipeline(Arc<Workers>);

struct Workers {
    intake: Arc<Intake>,
    progress: Arc<Progress>,
    throttle: Arc<Throttle>,
    log: Arc<Log>,
    /// In the order in which clicks pass through them, which is the order in which they must stop.
    stages: Mutex<Vec<Vec<Worker>>>,
}

impl Pipeline {
    /// Carries on from wherever the last run stopped.
    pub fn start(data: &Path, ledgers: Ledgers, index: ClickIndex, clock: Clock) -> io::Result<Self> {
        let folder = data.join(FOLDER);
        std::fs::create_dir_all(&folder)?;
        let progress = Arc::new(Progress::open(&folder)?);
        let log = Arc::new(Log::open(&folder, progress.clone())?);
        let (intake, throttle) = (Arc::new(Intake::default()), Arc::new(Throttle::default()));

        let (gathered, aggregator) = (ledgers.gathered.clone(), Aggregator::new(ledgers, clock.clone()));
        let unarchived = index.recent.in_memory().cloned().unwrap_or_default();
        unarchived.note_archived(progress.position(Reader::Archiver));
        let gatherer = Gatherer {
            aggregator: aggregator.clone(),
            gathered: gathered.clone(),
            unarchived: unarchived.clone(),
            clock: clock.clone(),
            intake: intake.clone(),
            log: log.clone(),
            progress: progress.clone(),
            last_look: (0, Instant::now()),
        };
        let archiver = Archiver { index, unarchived, clock };
        let stages = vec![
            vec![intake::spawn_writer(intake.clone(), log.clone(), Backlog::new(progress.clone(), throttle.clone()))?],
            vec![
                consumer::spawn(gatherer, Reader::Gatherer, log.clone(), progress.clone())?,
                consumer::spawn(archiver, Reader::Archiver, log.clone(), progress.clone())?,
            ],
            vec![counter::spawn_writer(aggregator, gathered, progress.clone())?],
        ];
        Ok(Self(Arc::new(Workers { intake, progress, throttle, log, stages: Mutex::new(stages) })))
    }

    /// Never waits for a disk or a store.
    pub fn record(&self, click: &Click) {
        self.0.intake.push(click);
    }

    /// How long a visit should wait before it is recorded. That is never, unless visits outrun the consumers.
    pub fn delay(&self) -> Option<Duration> {
        self.0.throttle.delay()
    }

    /// For a source that can outrun the disk, and would rather wait than lose a click.
    pub async fn record_patiently(&self, click: &Click<'_>) {
        while self.0.intake.is_half_full() {
            tokio::time::sleep(worker::TICK / 4).await;
        }
        self.record(click);
    }

    /// Waits until every click recorded so far is counted and archived, which is for ever if a store is failing.
    pub async fn settle(&self) {
        let position = loop {
            match self.0.intake.logged_up_to() {
                Some(position) => break position,
                None => tokio::time::sleep(worker::TICK / 4).await,
            }
        };
        while self.0.progress.slowest() < position {
            tokio::time::sleep(worker::TICK / 4).await;
        }
    }

    pub fn has_lost_clicks(&self) -> bool {
        self.0.log.has_lost_clicks.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Logs every click recorded so far, and gives the consumers a few seconds. The next start finishes the rest.
    pub async fn shutdown(&self) {
        let (stages, running) = (std::mem::take(&mut *self.0.stages.lock()), self.0.clone());
        let stopping = tokio::task::spawn_blocking(move || {
            stages.into_iter().for_each(Worker::stop_all);
            // The next start trims it, if this cannot.
            _ = running.log.trim(running.progress.slowest());
        });
        _ = stopping.await;
    }
}
