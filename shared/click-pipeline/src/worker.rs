//! A named thread that can be asked to stop.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How often each thread looks for work, and so about how much `kill -9` can lose.
pub const TICK: Duration = Duration::from_millis(100);
/// Redirects come first, yet a saturated machine still gives such a thread about a quarter of a core.
const NICENESS: i32 = 5;

/// Dropping it asks the thread to stop too.
pub struct Worker {
    running: Sender<()>,
    thread: JoinHandle<()>,
}

pub struct Ticks(Receiver<()>);

impl Worker {
    pub fn spawn(name: &str, work: impl FnOnce(Ticks) + Send + 'static) -> io::Result<Self> {
        let (running, stop) = mpsc::channel();
        Ok(Self { running, thread: thread::Builder::new().name(name.into()).spawn(|| work(Ticks(stop)))? })
    }

    /// For work that gives way to redirects. The store's reads run on its runtime's threads, which inherit that.
    pub fn spawn_in_background(name: &str, work: impl AsyncFnOnce(Ticks) + Send + 'static) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(2).build()?;
        Self::spawn(name, move |ticks| {
            // Only Linux gives each thread a priority of its own.
            if cfg!(target_os = "linux") {
                _ = rustix::process::nice(NICENESS);
            }
            runtime.block_on(work(ticks));
        })
    }

    /// Waits only as long as an idle thread takes to notice.
    pub fn stop_unless_busy(self) {
        drop(self.running);
        let asked = Instant::now();
        while !self.thread.is_finished() && asked.elapsed() < 3 * TICK {
            thread::sleep(TICK / 20);
        }
    }

    /// Blocks until all have finished.
    pub fn stop_all(workers: Vec<Worker>) {
        let ask = |Worker { running, thread }| {
            drop(running);
            thread
        };
        for thread in workers.into_iter().map(ask).collect::<Vec<_>>() {
            // A panic has already been reported.
            _ = thread.join();
        }
    }
}

impl Ticks {
    /// For work that can be dropped wherever it stands.
    pub async fn stopped(&self) {
        while self.0.try_recv() == Err(TryRecvError::Empty) {
            tokio::time::sleep(TICK).await;
        }
    }

    /// Waits for one tick. Once the thread has been asked to stop, it returns `false` at once.
    pub fn wait(&self) -> bool {
        self.0.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout)
    }
}
