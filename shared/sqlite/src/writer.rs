//! The one thread that writes to a file. All the work that is waiting shares one commit, and so one sync to disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use crate::commits::CommitCount;
use crate::error::Failure;

/// Bounds how long the first of a group waits for the last.
const MAX_JOBS_A_COMMIT: usize = 1_000;
/// The log is copied into the file once it is this long. A page that changes several times meanwhile is copied once.
const MAX_LOG_BYTES: u64 = 32 << 20;
/// The log holds earlier versions of what has since been erased, so it is emptied this often.
const MAX_LOG_AGE: Duration = Duration::from_secs(10 * 60);
/// The library's own default.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// Does its work, and gives back the reply to send once that is on disk.
type Job = Box<dyn FnOnce(&Connection) -> Result<Reply, Failure> + Send>;
type Reply = Box<dyn FnOnce()>;
/// Each job has a second channel, which gets the cause if its commit fails.
type Request = (Job, oneshot::Sender<Arc<Failure>>);

#[derive(Debug)]
pub struct Writer(Option<(Sender<Request>, JoinHandle<()>)>);

impl Writer {
    pub fn start(connection: Connection, path: &Path) -> Result<Self, Failure> {
        // SQLite's own checkpoint would run inside a commit, and keep its callers waiting.
        connection
            .execute_batch(&format!("PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {MAX_LOG_BYTES};"))?;
        let log = PathBuf::from(format!("{}-wal", path.display()));
        let commits = CommitCount::open(&connection, path)?;
        let (requests, received) = mpsc::channel();
        let thread = std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || serve(connection, commits, &log, &received))?;
        Ok(Self(Some((requests, thread))))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Arc<Failure>> {
        let ((done, outcome), (failed, cause)) = (oneshot::channel(), oneshot::channel());
        let job: Job = Box::new(move |connection| {
            let value = work(connection)?;
            Ok(Box::new(move || _ = done.send(value)))
        });
        if let Some((requests, _)) = &self.0 {
            _ = requests.send((job, failed));
        }
        match outcome.await {
            Ok(value) => Ok(value),
            Err(_) => {
                Err(cause.await.unwrap_or_else(|_| Arc::new(std::io::Error::other("its writer has stopped").into())))
            }
        }
    }
}

/// Waits for the file to be closed, so that whoever opens it next finds it at rest.
impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.0.take() {
            drop(requests);
            _ = thread.join();
        }
    }
}

fn serve(mut connection: Connection, mut commits: CommitCount, log: &Path, requests: &Receiver<Request>) {
    let mut emptied_at = Instant::now();
    loop {
        if emptied_at.elapsed() >= MAX_LOG_AGE {
            // This fails while a backup reads the file, and the next time makes up for it.
            _ = connection.execute_batch("PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(TRUNCATE);");
            _ = connection.busy_timeout(BUSY_TIMEOUT);
            emptied_at = Instant::now();
        }
        let first = match requests.recv_timeout(MAX_LOG_AGE) {
            Ok(first) => first,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let waiting = std::iter::once(first).chain(requests.try_iter()).take(MAX_JOBS_A_COMMIT);
        // A write whose caller has gone must not land at some later time.
        let (jobs, callers): (Vec<Job>, Vec<_>) = waiting.filter(|(_, caller)| !caller.is_closed()).unzip();
        match commit(&mut connection, &mut commits, jobs).map_err(Arc::new) {
            Ok(replies) => replies.into_iter().for_each(|reply| reply()),
            Err(failure) => callers.into_iter().for_each(|caller| _ = caller.send(failure.clone())),
        }
        if log.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            // The log keeps everything if this fails, and the next commit tries again.
            _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    }
}

fn commit(connection: &mut Connection, commits: &mut CommitCount, jobs: Vec<Job>) -> Result<Vec<Reply>, Failure> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let changes_before = transaction.total_changes();
    let replies = jobs.into_iter().map(|job| job(&transaction)).collect::<Result<_, _>>()?;
    // Writes that were all refused need no sync.
    if transaction.total_changes() > changes_before {
        commits.add(&transaction)?;
        transaction.commit()?;
        _ = commits.note_committed();
    }
    Ok(replies)
}
