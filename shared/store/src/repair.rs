//! What a repair writes outside the counts: its own mark, and something under each name that was lost.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use waypost_domain::link::Maker;
use waypost_domain::{AccountId, AliasType, Destination, Link, Name, NameKey, Permit, Settings, TeamId};

use crate::link_writes::put;
use crate::links::Record;
use crate::{Db, Item, Key, StoreError, Table, Write};

/// In the scratch table while lost counts are not rebuilt.
const MARK: &str = "repair";
const COUNTERS: &str = "counters";
/// No such host can exist.
const LOST_DESTINATION: &str = "https://lost.invalid/";

/// What may be missing from the stats table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Ledgers,
    /// Also the counters behind `maxClicks`.
    LedgersAndCounters,
}

impl Db {
    pub async fn unrepaired_loss(&self) -> Result<Option<Loss>, StoreError> {
        let mark = self.get(Table::Scratch, &Key::new(MARK)).await?;
        Ok(mark.map(|mark| if mark.number(COUNTERS) == Some(1) { Loss::LedgersAndCounters } else { Loss::Ledgers }))
    }

    /// A greater loss that is noted already stands.
    pub async fn note_loss(&self, loss: Loss) -> Result<(), StoreError> {
        let has_counters = self.unrepaired_loss().await?.max(Some(loss)) == Some(Loss::LedgersAndCounters);
        let mark = Item::new(Key::new(MARK)).with(COUNTERS, i64::from(has_counters));
        self.apply(vec![Write::put(Table::Scratch, mark)]).await
    }

    pub async fn finish_repair(&self) -> Result<(), StoreError> {
        self.apply(vec![Write::delete(Table::Scratch, Key::new(MARK))]).await
    }

    /// Keeps names whose items are lost from being issued again. A further name goes back to its link. Any other
    /// becomes a deleted link of the anonymous team, which an administrator can restore and edit, and is returned.
    pub async fn hold_lost_names(
        &self,
        _: &Permit,
        mut lost: HashSet<NameKey>,
        now: Timestamp,
    ) -> Result<Vec<NameKey>, StoreError> {
        let (mut writes, mut cursor) = (Vec::new(), None);
        while !lost.is_empty() {
            let page = self.scan_links(cursor).await?;
            for (link, name) in page.items.iter().flat_map(|link| link.names().map(move |name| (link, name))) {
                for key in name.keys(&link.domain).iter().filter(|key| lost.remove(key)) {
                    writes.push(put(key, &Record::Pointer { link: link.id.clone(), name: name.clone() })?);
                }
            }
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        for key in &lost {
            writes.push(put(key, &Record::Link(Arc::new(stand_in(key, now))))?);
        }
        self.apply_each(writes).await?;
        Ok(lost.into_iter().collect())
    }
}

fn stand_in(key: &NameKey, now: Timestamp) -> Link {
    let text = key.spelling();
    let code = Name::alias("code", text).unwrap_or_else(|_| Name::as_issued(text, AliasType::Imported));
    let settings = Settings::leading_to(Destination::parse("longUrl", LOST_DESTINATION).expect("it is a URL"));
    let maker = Maker { account: AccountId::anonymous(), team: TeamId::anonymous() };
    Link { deleted_at: Some(now), ..Link::new(key.domain(), code, settings, maker, now) }
}
