//! Reminders of jobs that are years away. They carry the TTL that a link's own item must never have.

use jiff::Timestamp;
use waypost_domain::LinkId;

use crate::backend::Scan;
use crate::format::versioned;
use crate::jobs::Job;
use crate::tables::TTL;
use crate::{Condition, Db, Item, Key, StoreError, Table, Write};

/// Replaces any earlier one for the link.
pub fn retention_timer(link: &LinkId, due: Timestamp) -> Write {
    Write::put(Table::Timers, versioned(Key::new(format!("retention#{link}"))).with(TTL, due.as_second()))
}

fn job_of(timer: &str) -> Option<Job> {
    match timer.split_once('#')? {
        ("retention", link) => Some(Job::Retire(link.into())),
        // Format 1 had no queue.
        ("screening", link) => Some(Job::Screen(link.into())),
        _ => None,
    }
}

impl Db {
    pub async fn set_retention_timer(&self, link: &LinkId, due: Timestamp) -> Result<(), StoreError> {
        self.apply(vec![retention_timer(link, due)]).await
    }

    /// Queues the job of a timer that DynamoDB has removed, given its key.
    pub async fn queue_timer(&self, timer: &str, now: Timestamp) -> Result<(), StoreError> {
        let Some(job) = job_of(timer) else { return Ok(()) };
        self.apply(vec![job.queue(now)?]).await
    }

    /// Does what DynamoDB's TTL and the timers' stream do, for a store that has neither.
    pub async fn remove_lapsed(&self, now: Timestamp) -> Result<(), StoreError> {
        let has_lapsed = Condition::AtMost(TTL, now.as_second());
        for table in Table::ALL.into_iter().filter(|table| table.has_ttl()) {
            let mut after = None;
            loop {
                let page = self.scan(Scan { lapsed_by: Some(now.as_second()), ..Scan::of(table, after) }).await?;
                let removal = |item: Item| {
                    let job = job_of(&item.key.partition).filter(|_| table == Table::Timers);
                    let mut writes = vec![Write::delete(table, item.key).when(has_lapsed.clone())];
                    writes.extend(job.map(|job| job.queue(now)).transpose()?);
                    Ok(writes)
                };
                let removals = page.items.into_iter().map(removal).collect::<Result<Vec<_>, StoreError>>()?;
                for some in removals.chunks(self.max_transaction_writes()) {
                    // One is refused if its item has just been given a new TTL.
                    self.backend.transact(some.to_vec()).await?;
                }
                after = page.last;
                if after.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }
}
