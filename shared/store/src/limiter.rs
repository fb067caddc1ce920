//! Rate limits that hold across processes: one stored counter a minute, drawn on in blocks.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use quick_cache::sync::Cache;
use tokio::sync::Mutex;

use crate::backend::{AttributeChange, Update};
use crate::tables::TTL;
use crate::{Condition, Db, Item, Key, StoreError, Table, Write};

const WINDOW_MS: i64 = 60_000;
/// A window that ends further off than this was begun before the clock was set back, and counts as over. The rest
/// allows for the difference between two machines' clocks.
const LONGEST_WINDOW_MS: i64 = WINDOW_MS + 5_000;
/// A process draws this share of a limit at a time. A key at 500 a second then writes its counter 17 times a
/// second, and each process that stops early strands a thousandth of the minute's allowance.
const BLOCKS_PER_WINDOW: u32 = 1_000;
/// After a refusal, a flood is turned away from memory for this long.
const REFUSAL_MEMORY_MS: i64 = 1_000;
/// A further one is needed only when another process starts the same window first.
const MAX_ATTEMPTS: u32 = 8;
const REMEMBERED_BUCKETS: usize = 10_000;

const USED: &str = "used";
const ENDS: &str = "endsAt";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OverLimit {
    pub limit: u32,
    pub retry_after_seconds: u32,
}

/// What this process has drawn and not yet used.
#[derive(Default)]
struct Block {
    limit: u32,
    left: u32,
    window_ends_ms: i64,
    exhausted_until_ms: i64,
}

enum Draw {
    Granted { ends_ms: i64 },
    Short { left: u32, ends_ms: i64 },
}

/// Made on first use, which few instances of the redirect function ever reach.
type ByBucket<T> = LazyLock<Cache<String, Arc<Mutex<T>>>>;

pub struct Limiter {
    db: Db,
    blocks: ByBucket<Block>,
    /// One source's guesses go one at a time, or a room full of people with the right password would be refused.
    guessing: ByBucket<()>,
}

impl Limiter {
    pub fn new(db: Db) -> Self {
        Self {
            db,
            blocks: LazyLock::new(|| Cache::new(REMEMBERED_BUCKETS)),
            guessing: LazyLock::new(|| Cache::new(REMEMBERED_BUCKETS)),
        }
    }

    /// Takes `cost` from a bucket that allows `limit` in the minute from its first use. A refusal takes nothing.
    pub async fn take(
        &self,
        bucket: &str,
        limit: u32,
        cost: u32,
        now: Timestamp,
    ) -> Result<Result<(), OverLimit>, StoreError> {
        let now_ms = now.as_millisecond();
        let over = |ends_ms: i64| {
            let seconds = ((ends_ms - now_ms).clamp(1, WINDOW_MS) as u32).div_ceil(1_000);
            Ok(Err(OverLimit { limit, retry_after_seconds: seconds }))
        };
        if cost > limit {
            return over(now_ms + WINDOW_MS);
        }
        let block = self.blocks.get_or_insert_with(bucket, || Ok::<_, StoreError>(Arc::default()))?;
        let mut block = block.lock().await;
        if block.limit != limit || !is_running(block.window_ends_ms, now_ms) {
            *block = Block { limit, ..Block::default() };
        }
        let Some(needed) = cost.checked_sub(block.left).filter(|needed| *needed > 0) else {
            block.left -= cost;
            return Ok(Ok(()));
        };
        if block.exhausted_until_ms > now_ms {
            return over(block.window_ends_ms);
        }

        let mut wanted = needed.max(limit / BLOCKS_PER_WINDOW);
        loop {
            match self.draw(bucket, limit, wanted, now_ms).await? {
                Draw::Granted { ends_ms } => {
                    (block.left, block.window_ends_ms) = (wanted - needed, ends_ms);
                    return Ok(Ok(()));
                }
                Draw::Short { left, .. } if (needed..wanted).contains(&left) => wanted = left,
                Draw::Short { left, ends_ms } => {
                    block.window_ends_ms = ends_ms;
                    block.exhausted_until_ms = if left == 0 { now_ms + REFUSAL_MEMORY_MS } else { 0 };
                    return over(ends_ms);
                }
            }
        }
    }

    /// Runs `is_right` only within every one of `limits`, each a bucket and its wrong guesses a minute.
    /// The guess is paid for first, so that parallel ones cannot slip past, and a right one is paid back.
    pub async fn guard_guess(
        &self,
        limits: &[(String, u32)],
        now: Timestamp,
        is_right: impl Future<Output = bool>,
    ) -> Result<Result<bool, OverLimit>, StoreError> {
        let source = limits.first().map_or("", |(bucket, _)| bucket);
        let queue = self.guessing.get_or_insert_with(source, || Ok::<_, StoreError>(Arc::default()))?;
        let _turn = queue.lock().await;
        for (bucket, limit) in limits {
            if let Err(over) = self.take(bucket, *limit, 1, now).await? {
                return Ok(Err(over));
            }
        }
        if !is_right.await {
            return Ok(Ok(false));
        }
        for (bucket, _) in limits {
            // A failed refund only costs one guess until the minute ends.
            _ = self.add(bucket, -1, Condition::Above(USED, 0)).await;
            self.blocks.remove(bucket);
        }
        Ok(Ok(true))
    }

    async fn add(
        &self,
        bucket: &str,
        count: i64,
        condition: Condition,
    ) -> Result<Result<Item, Option<Item>>, StoreError> {
        let (key, changes) = (counter_key(bucket), vec![AttributeChange::Add(USED, count)]);
        self.db.backend.update(Update { table: Table::Scratch, key, changes, condition: Some(condition) }).await
    }

    async fn draw(&self, bucket: &str, limit: u32, count: u32, now_ms: i64) -> Result<Draw, StoreError> {
        for _ in 0..MAX_ATTEMPTS {
            let runs = Condition::Above(ENDS, now_ms).and(Condition::AtMost(ENDS, now_ms + LONGEST_WINDOW_MS));
            let has_room = runs.clone().and(Condition::AtMost(USED, (limit - count).into()));
            let counter = match self.add(bucket, count.into(), has_room).await? {
                Ok(counter) => return Ok(Draw::Granted { ends_ms: read_counter(Some(counter)).1 }),
                Err(counter) => read_counter(counter),
            };
            if is_running(counter.1, now_ms) {
                return Ok(Draw::Short { left: limit.saturating_sub(counter.0), ends_ms: counter.1 });
            }

            let ends_ms = now_ms + WINDOW_MS;
            let window = Item::new(counter_key(bucket)).with(USED, i64::from(count)).with(ENDS, ends_ms);
            let start = Write::put(Table::Scratch, window.with(TTL, ends_ms / 1_000 + 1)).when(!runs);
            if self.db.write(vec![start]).await?.is_ok() {
                return Ok(Draw::Granted { ends_ms });
            }
        }
        Err(StoreError::Unavailable("a rate counter kept changing".to_owned()))
    }
}

fn is_running(ends_ms: i64, now_ms: i64) -> bool {
    now_ms < ends_ms && ends_ms <= now_ms + LONGEST_WINDOW_MS
}

fn counter_key(bucket: &str) -> Key {
    Key::new(format!("rate#{bucket}"))
}

/// How much is used, and when the window ends.
fn read_counter(item: Option<Item>) -> (u32, i64) {
    item.and_then(|item| u32::try_from(item.number(USED)?).ok().zip(item.number(ENDS))).unwrap_or_default()
}
