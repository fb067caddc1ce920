//! Checks the index of clicks and the catalog of links. A repair drops what is damaged, and the upkeep makes it again.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use waypost_catalog::Catalog;
use waypost_click_index::{ClickIndex, Upkeep};
use waypost_columns::Error;

use super::{Survey, in_archive};
use crate::client::terminal::{self, count};

const LEASE_TIME: SignedDuration = SignedDuration::from_mins(5);
const LEASE_POLL: Duration = Duration::from_secs(5);
const UNREADABLE: &str = "it is missing or fails its checksum";

impl Survey<'_> {
    pub(super) async fn go_through_derived_files(&mut self) -> Result<()> {
        let (index, findings_before) = (self.index.clone(), self.findings.findings.len());
        let catalog = Catalog::new(self.store.db.clone(), index.files.clone(), false);
        let (inbox, mut folders) = (index.damaged_inbox_files().await?, catalog.damaged_folders().await?);
        let teams: BTreeSet<_> = index.teams().await?.into_iter().chain(self.archived.keys().cloned()).collect();
        for team in &teams {
            match index.verify(team).await {
                Err(error) if error.is_damage() => folders.push((ClickIndex::folder(team), error)),
                outcome => outcome?,
            }
            if let Some((archived, indexed)) =
                self.archived.get(team).zip(index.timeline(team, Timestamp::now()).await?)
            {
                let lacking: u64 = self.by_hour(archived.beyond(&indexed)).await?.iter().map(|(_, it)| it).sum();
                if lacking > 0 {
                    let detail = format!("it lacked {} of the archive's clicks", count(lacking));
                    self.found(in_archive(&ClickIndex::folder(team)), detail);
                }
            }
        }
        inbox.iter().for_each(|key| self.found(in_archive(key), UNREADABLE));
        for (folder, error) in &folders {
            self.found(in_archive(if let Error::Damaged(key) = error { key } else { folder }), UNREADABLE);
        }
        if !self.repairs() || self.findings.findings.len() == findings_before {
            return Ok(());
        }

        let db = &self.store.db;
        while self.is_on_a_stack && !db.take_upkeep_lease(Timestamp::now(), Timestamp::now() + LEASE_TIME).await? {
            terminal::warn("Waiting for the upkeep to finish its run.");
            tokio::time::sleep(LEASE_POLL).await;
        }
        Upkeep::start_over(&self.store.archive).await?;
        index.files.objects().delete_all(&inbox).await?;
        for (folder, _) in &folders {
            index.files.empty(folder).await?;
        }
        if self.is_on_a_stack {
            db.end_upkeep_lease().await?;
        }
        Ok(())
    }
}
