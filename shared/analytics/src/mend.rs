//! Makes a ledger that has lost some of its items agree with itself again.
//!
//! A day is also in its month, and a head says which of both there are, so what is left often tells what is gone.

use std::collections::{BTreeMap, BTreeSet};

use waypost_domain::{LinkId, TeamId};
use waypost_store::backend::{Range, Scan};
use waypost_store::{Backoff, Db, Item, Key, StoreError, Table, Write};

use crate::calendar::{Day, Month};
use crate::head::Head;
use crate::imported::Imported;
use crate::items::{Entry, Ledger, Period, is_head};
use crate::summary::Summary;
use crate::timeline::{Counts, Timeline};

/// Reads every ledger in the stats table.
#[derive(Default)]
pub struct LedgerScan {
    after: Option<Key>,
    /// The start of a ledger that the next page may go on with.
    held: Vec<Item>,
    is_over: bool,
}

/// What could be read of one ledger.
pub struct StoredLedger {
    ledger: Ledger,
    head: Option<(u64, Head)>,
    periods: BTreeMap<Period, Summary>,
    newest_period_version: u64,
    unreadable: Vec<Key>,
}

impl LedgerScan {
    /// Each ledger's items. They are decoded one ledger at a time, which takes many times their size.
    pub async fn next(&mut self, db: &Db) -> Result<Option<Vec<Vec<Item>>>, StoreError> {
        if self.is_over {
            return Ok(None);
        }
        let page = db.scan(Scan::of(Table::Stats, self.after.take())).await?;
        (self.is_over, self.after) = (page.last.is_none(), page.last);
        self.held.extend(page.items);
        let same_ledger = |one: &Item, next: &Item| one.key.partition == next.key.partition;
        let mut ledgers: Vec<Vec<Item>> = self.held.chunk_by(same_ledger).map(<[Item]>::to_vec).collect();
        self.held = ledgers.pop_if(|_| !self.is_over).unwrap_or_default();
        Ok(Some(ledgers))
    }
}

impl StoredLedger {
    /// `None` if the items are no ledger's.
    pub fn of(items: Vec<Item>) -> Result<Option<Self>, StoreError> {
        let Some(ledger) = items.first().and_then(|item| Ledger::of_partition(&item.key.partition)) else {
            return Ok(None);
        };
        let (periods, unreadable) = Default::default();
        let mut stored = Self { ledger, head: None, periods, newest_period_version: 0, unreadable };
        for item in items {
            let key = item.key.clone();
            match stored.add(item) {
                Err(StoreError::Item(_)) => stored.unreadable.push(key),
                outcome => outcome?,
            }
        }
        Ok(Some(stored))
    }

    fn add(&mut self, item: Item) -> Result<(), StoreError> {
        let (is_head, period, entry) = (is_head(&item), Period::of(&item.key), Entry::of(item)?);
        match period {
            Some(period) => {
                self.periods.insert(period, entry.decode()?);
                self.newest_period_version = self.newest_period_version.max(entry.version);
            }
            None if is_head => self.head = Some((entry.version, entry.decode()?)),
            None if self.ledger.link().is_some() => _ = entry.decode::<u64>()?,
            None => _ = entry.decode::<Imported>()?,
        }
        Ok(())
    }

    /// Unless it has been erased.
    pub fn link(&self) -> Option<LinkId> {
        self.ledger.link().filter(|_| !self.is_erased()).map(LinkId::from)
    }

    pub fn team(&self) -> Option<TeamId> {
        self.ledger.team().map(TeamId::from)
    }

    fn is_erased(&self) -> bool {
        self.head.as_ref().is_some_and(|(_, head)| head.erased)
    }

    fn days(&self) -> impl Iterator<Item = (Day, &Summary)> {
        self.periods
            .iter()
            .filter_map(|(period, it)| if let Period::Day(day) = period { Some((*day, it)) } else { None })
    }

    pub fn is_sound(&self) -> bool {
        let Some((version, head)) = &self.head else { return self.periods.is_empty() && self.unreadable.is_empty() };
        let total = |summary: &Summary| summary.timeline.total();
        let in_days: Counts = self.days().map(|(_, day)| total(day)).sum();
        let in_periods: Counts = self.periods.values().map(total).sum();
        let agrees = head.stored_periods().collect::<BTreeSet<_>>().iter().eq(self.periods.keys())
            && self.newest_period_version <= *version
            && in_periods.clicks() == 2 * in_days.clicks()
            && head.total == head.recent.values().map(total).chain([in_days]).sum();
        self.unreadable.is_empty() && (head.erased || agrees)
    }

    /// Reads it again until two readings agree, since beside a counter one reading can be of two moments.
    pub async fn read_again(self, db: &Db) -> Result<Option<Self>, StoreError> {
        let (whole, mut backoff) = (Range::of(Table::Stats, self.ledger.head().partition), Backoff::default());
        let folded = |items: &[Item]| items.iter().filter(|item| !is_head(item)).cloned().collect::<Vec<_>>();
        loop {
            let (first, second) = (db.whole_range(whole.clone()).await?, db.whole_range(whole.clone()).await?);
            if folded(&first) == folded(&second) {
                return Self::of(first);
            }
            backoff.wait().await?;
        }
    }

    /// Keeps every click that any of its items tells of.
    pub async fn mend(mut self, db: &Db) -> Result<(), StoreError> {
        let changed = self.fill_in_periods();
        let read_version = self.head.as_ref().map(|(version, _)| *version);
        let version = self.newest_period_version.max(read_version.unwrap_or(0)) + 1;
        let mut head = self.head.take().map(|(_, head)| head).unwrap_or_default();
        head.set_folded(self.days().map(|(day, _)| day));
        let timelines = || self.days().map(|(_, day)| day).chain(head.recent.values()).map(|day| &day.timeline);
        let last_ms = timelines().flat_map(Timeline::active_times).max().map(|time| time.as_millisecond());
        (head.total, head.last_click_ms) = (timelines().map(Timeline::total).sum(), head.last_click_ms.max(last_ms));

        db.write_stats(self.unreadable.iter().map(|key| vec![Write::delete(Table::Stats, key.clone())]).collect())
            .await?;
        for period in changed {
            let write = Entry::encode(version, &self.periods[&period])?.put(self.ledger.period(period));
            db.write_stats(vec![vec![write]]).await?;
        }
        let write = Entry::encode(version, &head)?.replace(self.ledger.head(), read_version.unwrap_or(0));
        if db.write_stats(vec![vec![write]]).await? != [true] {
            return Err(StoreError::Unavailable("a ledger changed while it was being mended: try again".to_owned()));
        }
        Ok(())
    }

    /// A lost day keeps its counts, from its month. A lost month is made from its days.
    fn fill_in_periods(&mut self) -> BTreeSet<Period> {
        let mut of_days = BTreeMap::<Month, Summary>::new();
        self.days().for_each(|(day, summary)| of_days.entry(day.month()).or_default().merge(summary.clone()));
        for period in self.periods.keys() {
            if let Period::Month(month) = period {
                of_days.entry(*month).or_default();
            }
        }
        let mut changed = BTreeSet::new();
        for (month, mut merged) in of_days {
            let stored = self.periods.get(&Period::Month(month)).map(|it| it.timeline.clone()).unwrap_or_default();
            for slots in stored.beyond(&merged.timeline).slots().chunk_by(|one, next| one.0.day() == next.0.day()) {
                let (day, counts) =
                    (Period::Day(slots[0].0.day()), Summary::of_counts(slots.iter().copied().collect()));
                merged.merge(counts.clone());
                self.periods.entry(day).or_default().merge(counts);
                changed.insert(day);
            }
            if merged.timeline.total() != stored.total() {
                merged.trim();
                self.periods.insert(Period::Month(month), merged);
                changed.insert(Period::Month(month));
            }
        }
        changed
    }
}
