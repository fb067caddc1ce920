//! Takes out of the ledgers what could point to a person.

use std::collections::BTreeMap;

use foldhash::HashMap;
use waypost_domain::{LinkId, TeamId};
use waypost_store::{Backoff, Db, StoreError};

use crate::calendar::Day;
use crate::dimension::{Dimension, UNKNOWN};
use crate::head::Head;
use crate::items::{Entry, Ledger, Period, TEAM_LEDGERS};
use crate::summary::Summary;
use crate::table;

/// Reached by no count of writes, so a writer that read the head before it was erased always fails.
const ERASED_VERSION: u64 = 1 << 62;
/// Keeps a change within a transaction's 4 MB.
const PERIODS_AT_ONCE: usize = 32;

/// Among this many other clicks, a city says nothing of who made one.
const CROWD: u64 = 10;

/// How many erased clicks came from each city, by the day.
pub type ErasedCities = HashMap<(Day, String), u64>;

/// Deletes a link's stats for good. Its clicks stay in its team's figures.
pub async fn erase(db: &Db, link: &LinkId) -> Result<(), StoreError> {
    let ledger = Ledger::of_link(link.as_str());
    table::commit(db, vec![Entry::encode(ERASED_VERSION, &Head::erased())?.put(ledger.head())]).await?;
    table::clear(db, &ledger).await
}

/// Drops a link's cities and its sketches of visitors. Its counts stay.
pub async fn forget_visitors(db: &Db, link: &LinkId) -> Result<(), StoreError> {
    let forget = |_, summary: &mut Summary| {
        let had_visitors = !std::mem::take(&mut summary.visitors).is_empty();
        summary.rankings[Dimension::City as usize].drop_names(|_, _| true) | had_visitors
    };
    amend(db, &Ledger::of_link(link.as_str()), |_| true, forget).await
}

/// Drops a city from each of a team's days and months in which it has few clicks but the erased ones.
pub async fn forget_cities(db: &Db, team: &TeamId, erased: &ErasedCities) -> Result<(), StoreError> {
    let mut periods = BTreeMap::<Period, HashMap<&str, u64>>::new();
    for ((day, city), clicks) in erased.iter().filter(|((_, city), _)| city != UNKNOWN) {
        for period in [Period::Day(*day), Period::Month(day.month())] {
            *periods.entry(period).or_default().entry(city).or_default() += clicks;
        }
    }
    let forget = |period, summary: &mut Summary| {
        let is_erased = |city: &str, clicks| periods[&period].get(city).is_some_and(|erased| clicks < erased + CROWD);
        summary.rankings[Dimension::City as usize].drop_names(is_erased)
    };
    for source in 0..if periods.is_empty() { 0 } else { TEAM_LEDGERS } {
        amend(db, &Ledger::of_team(team.as_str(), source), |period| periods.contains_key(&period), &forget).await?;
    }
    Ok(())
}

/// Lets `change` at each wanted day and month, and writes those that it says it has changed. It must change nothing
/// the second time.
async fn amend(
    db: &Db,
    ledger: &Ledger,
    is_wanted: impl Fn(Period) -> bool,
    change: impl Fn(Period, &mut Summary) -> bool,
) -> Result<(), StoreError> {
    let (mut backoff, mut done_up_to) = (Backoff::default(), None);
    loop {
        let stored = table::get(db, vec![ledger.head()]).await?.pop().flatten();
        let (version, mut head) = Entry::decode_or_default::<Head>(stored)?;
        let mut is_changed = false;
        for (day, summary) in head.recent.iter_mut().filter(|(day, _)| is_wanted(Period::Day(**day))) {
            is_changed |= change(Period::Day(*day), summary);
        }
        let mut periods: Vec<_> = head.stored_periods().filter(|it| is_wanted(*it) && Some(*it) > done_up_to).collect();
        periods.sort_unstable();
        periods.truncate(PERIODS_AT_ONCE);
        let mut writes = vec![Entry::encode(version + 1, &head)?.replace(ledger.head(), version)];
        let entries = table::get(db, periods.iter().map(|period| ledger.period(*period)).collect()).await?;
        for (period, entry) in periods.iter().zip(entries) {
            let (_, mut summary) = Entry::decode_or_default::<Summary>(entry)?;
            if change(*period, &mut summary) {
                writes.push(Entry::encode(version + 1, &summary)?.put(ledger.period(*period)));
            }
        }
        if (is_changed || writes.len() > 1) && !table::commit(db, writes).await? {
            backoff.wait().await?;
        } else if periods.len() < PERIODS_AT_ONCE {
            return Ok(());
        } else {
            done_up_to = periods.last().copied();
        }
    }
}
