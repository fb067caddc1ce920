//! The counter behind `maxClicks`, which a visit must write before it is let through.

use std::borrow::Borrow;

use jiff::Timestamp;
use waypost_domain::secret::random_base62;
use waypost_domain::{Link, LinkId};

use crate::backend::{AttributeChange, Update};
use crate::{Condition, Db, Item, Key, StoreError, Table, Write, unless_damaged};

const SPENT: &str = "spent";
/// The latest visits' ids. A retry whose first reply was lost finds its own here, and spends nothing more.
const RECENT: &str = "recent";
/// The set is cut back to half of this, which outlasts a retry at the rate that one item can be written.
const MAX_RECENT: usize = 256;

pub fn is_counter(key: &Key) -> bool {
    key.sort == SPENT
}

fn key(link: &LinkId) -> Key {
    Key::sorted(format!("spent#{link}"), SPENT)
}

impl Db {
    /// Spends one of a link's `limit` clicks, and says whether there was one to spend.
    pub async fn spend_click(&self, link: &LinkId, limit: u64, now: Timestamp) -> Result<bool, StoreError> {
        let visit = format!("{:011x}{}", now.as_millisecond(), random_base62(6));
        let update = |changes, condition| {
            self.backend.update(Update { table: Table::Stats, key: key(link), changes, condition })
        };
        let has_room =
            Condition::AtMost(SPENT, limit.cast_signed() - 1).and(!Condition::Contains(RECENT, visit.clone()));
        let changes = vec![AttributeChange::Add(SPENT, 1), AttributeChange::Insert(RECENT, vec![visit.clone()])];
        let counter = match update(changes, Some((!Condition::Has(SPENT)).or(has_room))).await? {
            Ok(counter) => counter,
            Err(counter) => return Ok(counter.is_some_and(|counter| counter.texts(RECENT).contains(&visit))),
        };

        let recent = counter.texts(RECENT);
        if recent.len() > MAX_RECENT {
            let oldest = recent[..recent.len() - MAX_RECENT / 2].to_vec();
            // The click is spent either way, and the next visit trims if this fails.
            _ = update(vec![AttributeChange::Remove(RECENT, oldest)], None).await;
        }
        Ok(true)
    }

    /// How many clicks each link has spent, in order. The links must differ, and only limited ones cost a read.
    pub async fn spent_clicks(&self, links: &[impl Borrow<Link>]) -> Result<Vec<u64>, StoreError> {
        Ok(self.counters(links).await?.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// The same, with `None` for a link that has no counter.
    pub async fn counters(&self, links: &[impl Borrow<Link>]) -> Result<Vec<Option<u64>>, StoreError> {
        let is_limited = |link: &Link| link.settings.max_clicks.is_some();
        let keys = links.iter().map(Borrow::borrow).filter(|link| is_limited(link)).map(|link| key(&link.id)).collect();
        let mut counters = self.get_many(Table::Stats, keys).await?.into_iter();
        let mut spent_of = |link: &Link| if is_limited(link) { counters.next()??.number(SPENT) } else { None };
        Ok(links.iter().map(|link| spent_of(link.borrow()).map(i64::cast_unsigned)).collect())
    }

    /// For showing links. While the counters are damaged a limited link lets nobody through, and shows as used up.
    pub async fn shown_spent_clicks(&self, links: &[impl Borrow<Link>]) -> Result<Vec<u64>, StoreError> {
        let limits = || links.iter().map(|link| link.borrow().settings.max_clicks.unwrap_or(0)).collect();
        Ok(unless_damaged(self.spent_clicks(links).await)?.unwrap_or_else(limits))
    }

    /// Never lowers a counter.
    pub async fn raise_spent_clicks(&self, link: &LinkId, spent: u64) -> Result<(), StoreError> {
        let counter = Write::put(Table::Stats, Item::new(key(link)).with(SPENT, spent.cast_signed()));
        self.write(vec![counter.when(!Condition::Above(SPENT, spent.cast_signed()))]).await.map(|_| ())
    }

    /// Starts a link's counter at what it had spent elsewhere.
    pub async fn set_spent_clicks(&self, link: &LinkId, spent: u64) -> Result<(), StoreError> {
        let counter = Item::new(key(link)).with(SPENT, spent.cast_signed());
        self.write(vec![Write::put(Table::Stats, counter).if_absent()]).await.map(|_| ())
    }

    pub async fn erase_spent_clicks(&self, link: &LinkId) -> Result<(), StoreError> {
        self.apply(vec![Write::delete(Table::Stats, key(link))]).await
    }
}
