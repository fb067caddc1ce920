//! The counter behind `maxClicks`, which a visit must write before it is let through.

use std::borrow::Borrow;

use jiff::Timestamp;
use waypost_domain::secret::{digest, random_base62};
use waypost_domain::{Link, LinkId};

use crate::backend::{AttributeChange, Update};
use crate::{Condition, Db, Item, Key, StoreError, Table, Write, unless_damaged};

const SPENT: &str = "spent";
/// The latest visits' ids. A retry whose first reply was lost finds its own here, and spends nothing more.
const RECENT: &str = "recent";
/// The set is cut back to half of this, which outlasts a retry at the rate that one item can be written.
const MAX_RECENT: usize = 256;

/// For this long, a form that is sent again is the same visit.
const REPEAT_MS: i64 = 30_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spending {
    Spent,
    /// The same form has just spent one.
    Repeated,
    UsedUp,
}

/// Stands for the random token in a visitor's form, in a few bytes.
pub struct FormToken(String);

impl FormToken {
    pub fn of(token: &str) -> Option<Self> {
        (!token.is_empty()).then(|| Self(format!("-{}", &digest(token)[..12])))
    }

    /// The rate limit that recognises a repeat on a link with no counter.
    pub fn bucket(&self, link: &LinkId) -> String {
        format!("form#{link}{}", self.0)
    }

    /// A condition can only look for a whole entry, so the token is also kept under the start of its half minute.
    /// Gives that entry for the present one, and for the one before.
    fn guards(&self, now: Timestamp) -> [String; 2] {
        [0, 1].map(|back| format!("{}{}", time_mark((now.as_millisecond() / REPEAT_MS - back) * REPEAT_MS), self.0))
    }

    fn is_repeated(&self, counter: &Item, now: Timestamp) -> bool {
        let earliest = time_mark(now.as_millisecond() - REPEAT_MS);
        counter.texts(RECENT).iter().any(|entry| entry.ends_with(&self.0) && *entry >= earliest)
    }
}

/// Sorts by time.
fn time_mark(ms: i64) -> String {
    format!("{ms:011x}")
}

fn is_reached(counter: &Item, limit: u64) -> bool {
    counter.number(SPENT) >= Some(limit.cast_signed())
}

pub fn is_counter(key: &Key) -> bool {
    key.sort == SPENT
}

fn key(link: &LinkId) -> Key {
    Key::sorted(format!("spent#{link}"), SPENT)
}

impl Db {
    /// Spends one of a link's `limit` clicks. `token` is from the form that the visitor sent, if they sent one.
    pub async fn spend_click(
        &self,
        link: &LinkId,
        limit: u64,
        token: Option<&FormToken>,
        now: Timestamp,
    ) -> Result<Spending, StoreError> {
        let visit = format!("{}{}{}", time_mark(now.as_millisecond()), random_base62(6), token.map_or("", |it| &it.0));
        let update = |changes, condition| {
            self.backend.update(Update { table: Table::Stats, key: key(link), changes, condition })
        };
        let mut guards = token.map(|token| token.guards(now));
        let counter = loop {
            let new = std::iter::once(&visit).chain(guards.iter().map(|[present, _]| present)).cloned().collect();
            let must_be_new = std::iter::once(&visit).chain(guards.iter().flatten());
            let has_room = must_be_new.fold(Condition::AtMost(SPENT, limit.cast_signed() - 1), |all, entry| {
                all.and(!Condition::Contains(RECENT, entry.clone()))
            });
            let changes = vec![AttributeChange::Add(SPENT, 1), AttributeChange::Insert(RECENT, new)];
            match update(changes, Some((!Condition::Has(SPENT)).or(has_room))).await? {
                Ok(counter) => break counter,
                Err(Some(counter)) if counter.texts(RECENT).contains(&visit) => return Ok(Spending::Spent),
                Err(Some(counter)) if token.is_some_and(|token| token.is_repeated(&counter, now)) => {
                    return Ok(Spending::Repeated);
                }
                // A guard lasts longer than a repeat is recognised.
                Err(Some(counter)) if guards.is_some() && !is_reached(&counter, limit) => guards = None,
                Err(_) => return Ok(Spending::UsedUp),
            }
        };

        let recent = counter.texts(RECENT);
        if recent.len() > MAX_RECENT {
            let oldest = recent[..recent.len() - MAX_RECENT / 2].to_vec();
            // The click is spent either way, and the next visit trims if this fails.
            _ = update(vec![AttributeChange::Remove(RECENT, oldest)], None).await;
        }
        Ok(Spending::Spent)
    }

    /// What [`Self::spend_click`] would say, without spending.
    pub async fn is_used_up(
        &self,
        link: &LinkId,
        limit: u64,
        token: Option<&FormToken>,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        let counter = self.get_many(Table::Stats, vec![key(link)]).await?.pop().flatten();
        Ok(counter.is_some_and(|it| is_reached(&it, limit) && !token.is_some_and(|token| token.is_repeated(&it, now))))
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
