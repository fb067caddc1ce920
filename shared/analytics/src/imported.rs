//! A team's sum of the totals that its links brought from other services, so that no overview reads every link.

use serde::{Deserialize, Serialize};
use waypost_domain::{LinkId, TeamId};
use waypost_store::{Backoff, Db, Key, StoreError};

use crate::items::{Entry, Ledger};
use crate::ranking::Ranking;
use crate::table;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Imported {
    pub clicks: u64,
    links: Ranking,
}

impl Imported {
    /// A file can claim any total, and the sum must not wrap.
    fn add(&mut self, link: &LinkId, clicks: u64) {
        self.clicks = self.clicks.saturating_add(clicks);
        self.links.add(link.as_str(), clicks.min(u32::MAX.into()));
    }

    /// The links that brought the most, in no order.
    pub fn top_links(&self) -> impl Iterator<Item = (&str, u64)> {
        self.links.names()
    }
}

pub async fn imported(db: &Db, team: &TeamId) -> Result<Imported, StoreError> {
    let item = table::get(db, vec![team_key(team)]).await?.pop().flatten();
    Ok(Entry::decode_or_default(item)?.1)
}

/// Adds each link's total once, however often it is given. A different total replaces the link's earlier one.
pub async fn add_imported(db: &Db, team: &TeamId, links: &[(LinkId, u64)]) -> Result<(), StoreError> {
    let mut links: Vec<_> = links.iter().collect();
    links.sort_unstable();
    links.dedup_by(|one, other| one.0 == other.0);
    for chunk in links.chunks(db.max_transaction_writes() - 1) {
        let mut backoff = Backoff::default();
        while !try_add(db, team, chunk).await? {
            backoff.wait().await?;
        }
    }
    Ok(())
}

async fn try_add(db: &Db, team: &TeamId, links: &[&(LinkId, u64)]) -> Result<bool, StoreError> {
    let mut keys: Vec<_> = links.iter().map(|(link, _)| Ledger::of_link(link.as_str()).imported()).collect();
    keys.push(team_key(team));
    let mut marks = table::get(db, keys.clone()).await?;
    let (version, mut imported) = Entry::decode_or_default::<Imported>(marks.pop().flatten())?;

    let mut writes = Vec::new();
    for (((link, clicks), key), mark) in links.iter().zip(keys).zip(marks) {
        let (mark_version, earlier) = Entry::decode_or_default::<u64>(mark)?;
        if earlier != *clicks {
            imported.clicks = imported.clicks.saturating_sub(earlier);
            imported.links.remove(link.as_str());
            imported.add(link, *clicks);
            writes.push(Entry::encode(mark_version + 1, clicks)?.replace(key, mark_version));
        }
    }
    if writes.is_empty() {
        return Ok(true);
    }
    imported.links.trim();
    writes.push(Entry::encode(version + 1, &imported)?.replace(team_key(team), version));
    table::commit(db, writes).await
}

fn team_key(team: &TeamId) -> Key {
    Ledger::of_team(team.as_str(), 0).imported()
}

/// After a loss, given every link that was imported into the team. A sum that is no less than theirs is kept, since
/// it also has those of links that have been erased.
pub async fn restore_imported(db: &Db, team: &TeamId, links: &[(LinkId, u64)]) -> Result<(), StoreError> {
    let mark = |(link, clicks): &(LinkId, u64)| {
        Ok(vec![Entry::encode(1, clicks)?.replace(Ledger::of_link(link.as_str()).imported(), 0)])
    };
    for some in links.chunks(db.max_transaction_writes()) {
        db.write_stats(some.iter().map(mark).collect::<Result<_, StoreError>>()?).await?;
    }
    let mut sum = Imported::default();
    for (link, clicks) in links {
        sum.add(link, *clicks);
    }
    sum.links.trim();
    let (version, stored) =
        Entry::decode_or_default::<Imported>(table::get(db, vec![team_key(team)]).await?.remove(0))?;
    if stored.clicks < sum.clicks {
        table::commit(db, vec![Entry::encode(version + 1, &sum)?.put(team_key(team))]).await?;
    }
    Ok(())
}
