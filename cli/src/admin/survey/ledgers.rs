//! Finds the ledgers that disagree with themselves, and those whose links are gone.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use waypost_analytics::{LedgerScan, StoredLedger};
use waypost_domain::{LinkId, NameKey};
use waypost_store::links::Record;
use waypost_store::repair::Loss;

use super::{COUNTS, Survey, hold_names};
use crate::client::terminal::count;

/// A link can be 360 KB.
pub const LINKS_AT_ONCE: usize = 250;

impl Survey<'_> {
    pub(super) async fn go_through_ledgers(&mut self) -> Result<()> {
        let (db, mut scan, mut unsound) = (&self.store.db, LedgerScan::default(), 0);
        let mut lost_names = HashSet::new();
        while let Some(page) = scan.next(db).await? {
            let mut links = Vec::new();
            for items in page {
                let Some(ledger) = StoredLedger::of(items)? else { continue };
                links.extend(ledger.link());
                self.archived.extend(ledger.team().map(|team| (team, Default::default())));
                if !ledger.is_sound()
                    && let Some(ledger) = ledger.read_again(db).await?.filter(|ledger| !ledger.is_sound())
                {
                    unsound += 1;
                    self.hurt_links.extend(ledger.link());
                    if self.repairs() {
                        self.note_loss(Loss::Ledgers).await?;
                        ledger.mend(db).await?;
                    }
                }
            }
            if self.repairs() {
                lost_names.extend(self.erase_if_purged(&links).await?);
            }
        }
        if unsound > 0 {
            self.found(COUNTS, format!("{} links' or teams' counts did not add up", count(unsound)));
        }
        if self.holds_lost_names {
            hold_names(db, lost_names, Timestamp::now(), &mut self.findings).await?;
        }
        Ok(())
    }

    /// A purge may have met damaged counts, or be among the writes that they lost. Gives the names that have no item.
    async fn erase_if_purged(&self, links: &[LinkId]) -> Result<Vec<NameKey>> {
        let (db, mut missing) = (&self.store.db, Vec::new());
        for some in links.chunks(LINKS_AT_ONCE) {
            let keys: HashSet<NameKey> = some.iter().filter_map(LinkId::key).collect();
            let records = db.records(&keys).await?;
            missing.extend(keys.into_iter().filter(|key| !records.contains_key(key)));
            for record in records.into_values() {
                if let Record::Tombstone(gone) = record.value {
                    waypost_analytics::erase(db, &gone.id).await?;
                }
            }
        }
        Ok(missing)
    }
}
