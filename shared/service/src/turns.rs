//! Makes a caller's heavy requests wait for each other, so that they hold up nobody else's.

use std::sync::Arc;

use quick_cache::sync::Cache;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use waypost_domain::Caller;

const REMEMBERED_QUEUES: usize = 10_000;

/// Each kind has its own queues.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Work {
    /// A question, a search, or a page of a list or an export.
    Reading,
    /// A request with a large body, or with many items.
    Bulk,
    /// Of a link's password.
    Hashing,
}

/// It ends when it is dropped.
pub struct Turn(#[expect(dead_code, reason = "it is only held")] Vec<OwnedSemaphorePermit>);

pub struct Turns {
    queues: Cache<(Work, String), Arc<Semaphore>>,
    readings_at_once: usize,
}

impl Default for Turns {
    fn default() -> Self {
        let half_of_the_cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        Self { queues: Cache::new(REMEMBERED_QUEUES), readings_at_once: half_of_the_cores }
    }
}

impl Turns {
    /// A key waits in its own queue and then in its account's. More keys so gain nothing, and one key's long queue
    /// does not hold up its owner's dashboard.
    pub async fn take(&self, caller: &Caller, work: Work) -> Turn {
        let at_once = match work {
            Work::Reading => self.readings_at_once,
            // One is prepared while another waits for the disk.
            Work::Bulk => 2,
            Work::Hashing => 1,
        };
        let mut permits = Vec::new();
        for name in [format!("own {}", caller.credential_id()), caller.account.id.to_string()] {
            let new = || Ok::<_, std::convert::Infallible>(Arc::new(Semaphore::new(at_once)));
            let Ok(queue) = self.queues.get_or_insert_with(&(work, name), new);
            permits.extend(queue.acquire_owned().await);
        }
        Turn(permits)
    }
}
