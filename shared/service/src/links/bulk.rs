//! Many creates, edits or deletes in one call. Each item succeeds or fails alone.

use std::collections::HashSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::stream::{self, StreamExt};
use jiff::SignedDuration;
use tokio::sync::{Semaphore, SemaphorePermit};
use waypost_domain::{Action, Caller, Resource};

use super::{Idempotency, LinkAddress, LinkPatch, LinkView, Links, NewLink};
use crate::{Error, Result};

/// An import's batches are cut to this size, and pass the same check.
pub const MAX_BULK_ITEMS: usize = waypost_link_files::batch::MAX_ITEMS;
/// Enough to hide the store's latency, and few enough to leave it free for others.
pub(crate) const ITEMS_AT_ONCE: usize = 16;

/// About the largest link in a reply, which has its destinations twice.
const LARGEST_VIEW_BYTES: usize = 750_000;

/// No item is started once a request has gone past `time` or `reply_bytes`.
#[derive(Clone, Copy)]
struct Limits {
    time: SignedDuration,
    reply_bytes: usize,
    /// How far the items in hand may then take the reply, in links of the largest size.
    overshoot: usize,
}

/// A function has 29 s and can send 6 MB. Hashing 1,000 passwords would take it minutes.
const ON_A_STACK: Limits = Limits { time: SignedDuration::from_secs(20), reply_bytes: 5 << 20, overshoot: 1 };
const LOCAL: Limits = Limits { time: SignedDuration::MAX, reply_bytes: 8 << 20, overshoot: ITEMS_AT_ONCE };
const NOT_STARTED: Error = Error::Unavailable(
    "this item was not started, since the request had reached its limit of time or of size: send it in another",
);

/// An item that could not be parsed keeps its place, as its error.
pub type Items<T> = Vec<Result<T>>;

impl Links {
    pub async fn create_links(
        &self,
        caller: &Caller,
        items: Items<NewLink>,
        key: Option<&Idempotency>,
    ) -> Result<Items<LinkView>> {
        self.admit_bulk(caller, Action::CreateLink, items.len(), key).await?;
        let names =
            |new: &NewLink| new.custom_alias.iter().chain(new.extra_aliases.iter().flatten()).cloned().collect();
        Ok(self
            .each(items, names, |index, new| async move {
                self.create_link(caller, new, key.map(|key| key.item(index)).as_ref()).await
            })
            .await)
    }

    pub async fn edit_links(
        &self,
        caller: &Caller,
        items: Items<(LinkAddress, LinkPatch)>,
        key: Option<&Idempotency>,
    ) -> Result<Items<LinkView>> {
        self.admit_bulk(caller, Action::EditLink, items.len(), key).await?;
        Ok(self
            .each(
                items,
                |(address, _)| vec![address.code.clone()],
                |index, (address, patch)| async move {
                    self.edit_link(caller, &address, &patch, key.map(|key| key.item(index)).as_ref()).await
                },
            )
            .await)
    }

    pub async fn delete_links(&self, caller: &Caller, items: Items<LinkAddress>) -> Result<Items<LinkView>> {
        self.admit_bulk(caller, Action::EditLink, items.len(), None).await?;
        let names = |address: &LinkAddress| vec![address.code.clone()];
        Ok(self.each(items, names, |_, address| async move { self.delete_link(caller, &address).await }).await)
    }

    async fn admit_bulk(&self, caller: &Caller, action: Action, count: usize, key: Option<&Idempotency>) -> Result<()> {
        caller.permit(action, Resource::Any)?;
        check_count(count)?;
        self.context.admit_items(caller, count).await?;
        match key {
            Some(key) => self.claim_key(key).await,
            None => Ok(()),
        }
    }

    /// Runs items side by side, except that one which shares a name with an earlier one waits for it.
    async fn each<T, Work: Future<Output = Result<LinkView>>>(
        &self,
        items: Items<T>,
        names: impl Fn(&T) -> Vec<String>,
        work: impl Fn(usize, T) -> Work,
    ) -> Items<LinkView> {
        let (clock, limits) =
            (&self.context.clock, if self.context.config.buffers_responses { ON_A_STACK } else { LOCAL });
        let (started, reply_bytes) = (clock.running_time(), &AtomicUsize::new(0));
        let room = &Semaphore::new(limits.reply_bytes + limits.overshoot * LARGEST_VIEW_BYTES);
        let within_limits = |index, item| {
            let work = &work;
            async move {
                let held = room.acquire_many(LARGEST_VIEW_BYTES as u32).await.ok();
                let Some(mut held) = held.filter(|_| clock.running_time() - started <= limits.time) else {
                    return (index, Err(NOT_STARTED));
                };
                let result = Box::pin(work(index, item)).await;
                let bytes = result.as_ref().map_or(0, |link| serde_json::to_vec(link).map_or(0, |json| json.len()));
                held.split(bytes.min(LARGEST_VIEW_BYTES)).into_iter().for_each(SemaphorePermit::forget);
                if reply_bytes.fetch_add(bytes, Relaxed) + bytes > limits.reply_bytes {
                    room.close();
                }
                (index, result)
            }
        };

        let mut seen = HashSet::new();
        let (mut results, mut independent, mut repeats) = (Vec::new(), Vec::new(), Vec::new());
        for (index, item) in items.into_iter().enumerate() {
            match item {
                Ok(item) => {
                    let repeated = names(&item).iter().filter(|name| !seen.insert(name.to_lowercase())).count();
                    if repeated == 0 { &mut independent } else { &mut repeats }.push(within_limits(index, item));
                }
                Err(error) => results.push((index, Err(error))),
            }
        }
        for (pending, at_once) in [(independent, ITEMS_AT_ONCE), (repeats, 1)] {
            results.extend(stream::iter(pending).buffer_unordered(at_once).collect::<Vec<_>>().await);
        }
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

pub fn check_count(count: usize) -> Result<()> {
    if count > MAX_BULK_ITEMS { Err(Error::invalid("items", "is over the limit of 1,000 a request")) } else { Ok(()) }
}
