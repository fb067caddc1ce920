//! The queue of work that follows from a change. A job is written in the change's own transaction.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use waypost_domain::secret::random_base62;
use waypost_domain::{AccountId, LinkId, TeamId};

use crate::backend::Range;
use crate::format::{decode, encode};
use crate::tables::TTL;
use crate::{Condition, Db, Item, Key, StoreError, Table, Write};

/// One partition takes 500 transactional writes a second, and an import can queue a job for each link.
const PARTITIONS: u8 = 8;
const ATTEMPTS: &str = "attempts";

/// Each is safe to run late or twice, and looks at how things stand first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Job {
    /// Erases the link if it is past retention.
    Retire(LinkId),
    /// Asks Web Risk about a link that was saved while it did not answer.
    Screen(LinkId),
    /// Removes an erased link's history and counts.
    EraseTraces(LinkId),
    /// Takes a removed account's emails out of the audit log.
    ForgetEmails(AccountId),
    /// Finishes renaming or removing a tag.
    Retag(Retag),
    /// Queues a `PlanChecks` for each team.
    StartChecks,
    /// Queues a `Check` for each destination of a team's links that are still visited.
    PlanChecks(TeamId),
    Check(Check),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    /// Of the destination, which only the links hold, so that a purge leaves no copy here.
    pub digest: String,
    pub links: Vec<LinkId>,
    /// How many looks in a row have found it dead.
    pub failures: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retag {
    pub team: TeamId,
    pub from: String,
    /// `None` removes it.
    pub to: Option<String>,
    /// The links from this position on, which are the newer ones, have been changed.
    pub below: Option<String>,
}

/// A job in the queue. It is decoded only when it is run, so that one which cannot be read holds up no other.
#[derive(Debug)]
pub struct Queued(Item);

impl Queued {
    pub fn job(&self) -> Result<Job, StoreError> {
        decode(&self.0)
    }

    /// How often it has been started.
    pub fn attempts(&self) -> i64 {
        self.0.number(ATTEMPTS).unwrap_or(0)
    }
}

impl Job {
    pub fn queue(self, due: Timestamp) -> Result<Write, StoreError> {
        Ok(Write::put(Table::Control, encode(new_key(due), &self)?))
    }
}

fn partition(number: u8) -> String {
    format!("job#{number}")
}

/// Sorts by when the job is due.
fn new_key(due: Timestamp) -> Key {
    let id = random_base62(10);
    Key::sorted(partition(id.as_bytes()[0] % PARTITIONS), format!("{:012}#{id}", due.as_second()))
}

impl Db {
    /// Queues a job unless that was done under this name within the last day.
    pub async fn queue_daily(&self, name: &str, job: Job, now: Timestamp) -> Result<(), StoreError> {
        const DAY_SECONDS: i64 = 24 * 60 * 60;
        let (key, tomorrow) = (Key::new(format!("daily#{name}")), now.as_second() + DAY_SECONDS);
        // A time further off was set under a clock that was fast.
        let is_due = Condition::AtMost(TTL, now.as_second()).or(Condition::Above(TTL, tomorrow + DAY_SECONDS));
        let mark = Write::put(Table::Scratch, Item::new(key).with(TTL, tomorrow)).when(Condition::Absent.or(is_due));
        self.write(vec![mark, job.queue(now)?]).await.map(drop)
    }

    /// For jobs that follow from no change.
    pub async fn queue_jobs(&self, jobs: impl IntoIterator<Item = (Job, Timestamp)>) -> Result<(), StoreError> {
        self.apply_each(jobs.into_iter().map(|(job, due)| job.queue(due)).collect::<Result<_, _>>()?).await
    }

    /// Up to `each` from every partition, the longest overdue first.
    pub async fn due_jobs(&self, now: Timestamp, each: usize) -> Result<Vec<Queued>, StoreError> {
        let below = Some(format!("{:012}", now.as_second() + 1));
        let reads = (0..PARTITIONS).map(|number| {
            self.range(Range {
                below: below.clone(),
                limit: Some(each),
                ..Range::of(Table::Control, partition(number))
            })
        });
        Ok(futures::future::try_join_all(reads).await?.into_iter().flat_map(|page| page.items).map(Queued).collect())
    }

    /// Moves the job to its next attempt before it is run, so that a failure or a crash needs no write.
    /// `None` if another runner was first.
    pub async fn start_job(&self, queued: Queued, retry_at: Timestamp) -> Result<Option<Queued>, StoreError> {
        let attempts = queued.attempts() + 1;
        let mut item = queued.0.with(ATTEMPTS, attempts);
        let old_key = std::mem::replace(&mut item.key, new_key(retry_at));
        let removal = Write::delete(Table::Control, old_key).when(!Condition::Absent);
        let moved = self.write(vec![removal, Write::put(Table::Control, item.clone()).if_absent()]).await?;
        Ok(moved.is_ok().then_some(Queued(item)))
    }

    pub async fn finish_job(&self, started: Queued) -> Result<(), StoreError> {
        self.apply(vec![Write::delete(Table::Control, started.0.key)]).await
    }
}
