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
const LOSS: &str = "loss";
/// In the scratch table from a clean stop of `serve` until its next start.
const SAVED_CLICKS: &str = "saved-clicks";
const SINCE: &str = "since";
/// No such host can exist.
const LOST_DESTINATION: &str = "https://lost.invalid/";

/// What may be missing from the stats table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Ledgers,
    /// Also the counters behind `maxClicks`.
    LedgersAndCounters,
    /// Also writes that nothing names, so a counter that is there may be too low.
    Anything,
}

impl Db {
    pub async fn unrepaired_loss(&self) -> Result<Option<Loss>, StoreError> {
        let mark = self.get(Table::Scratch, &Key::new(MARK)).await?;
        Ok(mark.map(|mark| match mark.number(LOSS) {
            Some(0) => Loss::Ledgers,
            Some(1) => Loss::LedgersAndCounters,
            _ => Loss::Anything,
        }))
    }

    /// A greater loss that is noted already stands.
    pub async fn note_loss(&self, loss: Loss) -> Result<(), StoreError> {
        let loss = self.unrepaired_loss().await?.map_or(loss, |noted| noted.max(loss));
        self.apply(vec![Write::put(Table::Scratch, Item::new(Key::new(MARK)).with(LOSS, loss as i64))]).await
    }

    /// From when on no click was lost on its way to the archive. `None` after a crash, while `serve` runs, and on AWS.
    pub async fn every_click_saved_since(&self) -> Result<Option<Timestamp>, StoreError> {
        let mark = self.get(Table::Scratch, &Key::new(SAVED_CLICKS)).await?;
        Ok(mark.and_then(|mark| Timestamp::from_millisecond(mark.number(SINCE)?).ok()))
    }

    /// Before clicks are taken into memory, and whenever some are found to be lost.
    pub async fn note_unsaved_clicks(&self) -> Result<(), StoreError> {
        self.apply(vec![Write::delete(Table::Scratch, Key::new(SAVED_CLICKS))]).await
    }

    pub async fn note_every_click_saved(&self, since: Timestamp) -> Result<(), StoreError> {
        let mark = Item::new(Key::new(SAVED_CLICKS)).with(SINCE, since.as_millisecond());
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
                let keys = [name.keys(&link.domain), name.forwarding_keys(&link.domain)].concat();
                for key in keys.iter().filter(|key| lost.remove(key)) {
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
