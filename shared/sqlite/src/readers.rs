//! Connections for reading, and the choice of the thread that a read runs on.
//!
//! A read from memory takes less time than handing it to another thread. A read from disk would stall every other
//! request on its thread. So brief reads run in place until one of them has had to wait for the disk, and are then
//! handed over until a long run of them has not.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use crate::error::Failure;
use crate::outside::{self, READ_ONLY};

/// A read that is quicker than this did not wait for a disk, or not for long enough to matter.
const SLOW_READ: Duration = Duration::from_micros(150);
/// After a read from disk, this many are handed over. So at most one read in this many stalls its thread.
const READS_TO_PROVE_WARM: u32 = 500;
/// Reads that are handed over wait for one of these, as tasks, so that a burst does not start a thread for each.
const THREADS: usize = 4;
/// The system's own cache holds the rest. SQLite empties this one whenever the file is written to.
const CACHE_KB: u32 = 4_096;

#[derive(Debug)]
pub struct Readers {
    path: PathBuf,
    has_writer: bool,
    idle: Mutex<Vec<Connection>>,
    /// Apart from those for long reads, so that no search delays a visit.
    brief_turns: Arc<Semaphore>,
    long_turns: Arc<Semaphore>,
    reads_to_hand_over: AtomicU32,
}

impl Readers {
    pub fn new(path: PathBuf, has_writer: bool) -> Arc<Self> {
        let [brief_turns, long_turns] = [(); 2].map(|()| Arc::new(Semaphore::new(THREADS)));
        let reads_to_hand_over = AtomicU32::new(0);
        Arc::new(Self { path, has_writer, idle: Mutex::default(), brief_turns, long_turns, reads_to_hand_over })
    }

    pub async fn brief<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        if self.reads_to_hand_over.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err() {
            return self.watched(read);
        }
        Box::pin(self.hand_over(&self.brief_turns, |this| this.watched(read))).await
    }

    pub async fn long<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.hand_over(&self.long_turns, |this| this.with_connection(read)).await
    }

    async fn hand_over<T: Send + 'static>(
        self: &Arc<Self>,
        turns: &Arc<Semaphore>,
        work: impl FnOnce(&Self) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let (this, turn) = (self.clone(), turns.clone().acquire_owned().await);
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&this)
        });
        task.await.map_err(std::io::Error::from)?
    }

    fn watched<T>(&self, read: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T, Failure> {
        let started = Instant::now();
        let outcome = self.with_connection(read);
        // On a busy machine, most slow reads only lost their processor.
        if started.elapsed() > SLOW_READ && thread_has_read_from_disk() {
            self.reads_to_hand_over.store(READS_TO_PROVE_WARM, Relaxed);
        }
        outcome
    }

    fn with_connection<T>(&self, read: impl FnOnce(&Connection) -> Result<T, Failure>) -> Result<T, Failure> {
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| self.connect(), Ok)?;
        let outcome = read(&connection);
        self.idle.lock().push(connection);
        outcome
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = match self.has_writer {
            true => Connection::open_with_flags(&self.path, READ_ONLY)?,
            false => outside::connect(&self.path)?,
        };
        connection.execute_batch(&format!("PRAGMA cache_size = -{CACHE_KB}"))?;
        Ok(connection)
    }
}

/// Since this was last asked. Where the system does not say, it is taken to have.
fn thread_has_read_from_disk() -> bool {
    thread_local!(static BYTES_BEFORE: Cell<u64> = const { Cell::new(0) });
    let report = std::fs::read_to_string("/proc/thread-self/io").unwrap_or_default();
    let bytes = report.lines().find_map(|line| line.strip_prefix("read_bytes: ")?.parse().ok());
    bytes.is_none_or(|bytes| BYTES_BEFORE.replace(bytes) != bytes)
}
