//! Reads every file of the archive, and compares its clicks with the counts, both ways.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use jiff::Timestamp;
use waypost_analytics::{Detail, Lacking, Owner, Timeline, TopUp};
use waypost_archive::{ArchiveError, Hour};
use waypost_click_batch::{Batch, Field};
use waypost_domain::{Clock, LinkId};
use waypost_store::repair::Loss;

use super::ledgers::LINKS_AT_ONCE;
use super::{COUNTS, Survey, in_archive};
use crate::client::terminal::{self, count};
use crate::data_folder::PROGRESS_INTERVAL;

/// Whole hours are compared together until they take this much, so that many clicks share each ledger's write.
const BATCH_BYTES: usize = 64 << 20;

/// Clicks that the counts lacked.
#[derive(Default)]
struct Uncounted {
    of_links: usize,
    of_teams: usize,
}

impl Survey<'_> {
    pub(super) async fn go_through_archive(&mut self) -> Result<()> {
        let (archive, mut top_up) = (&self.store.archive, TopUp::new(self.ledgers.clone(), Clock::default()));
        let (mut batch, mut uncounted, mut reported_at) = (Batch::default(), Uncounted::default(), Instant::now());
        let first_ms = self.range.milliseconds().start;
        for day in archive.days().await?.into_iter().filter(|day| day.start_ms() >= first_ms) {
            for hour in archive.hours(day).await? {
                while !self.read_hour(hour, &mut batch).await? {}
                if batch.bytes() >= BATCH_BYTES {
                    self.compare(std::mem::take(&mut batch), &mut top_up, &mut uncounted).await?;
                }
                if reported_at.elapsed() >= PROGRESS_INTERVAL {
                    terminal::warn(&format!("Reading {}", in_archive(&hour.folder())));
                    reported_at = Instant::now();
                }
            }
        }
        self.compare(batch, &mut top_up, &mut uncounted).await?;
        if uncounted.of_links + uncounted.of_teams > 0 {
            let [links, teams] = [uncounted.of_links, uncounted.of_teams].map(|clicks| count(clicks as u64));
            self.found(COUNTS, format!("links lacked {links} of the archive's clicks, and teams {teams}"));
        }
        Ok(())
    }

    /// Says whether it is done. If a file was replaced meanwhile, the hour must be read again.
    async fn read_hour(&mut self, hour: Hour, batch: &mut Batch) -> Result<bool> {
        let (archive, mut is_done) = (&self.store.archive, true);
        for file in archive.files(hour).await? {
            match archive.read_into(&file, batch).await {
                Err(ArchiveError::Gone(_)) => return Ok(false),
                Err(ArchiveError::Damaged { key, mut cause }) => {
                    self.hours_with_losses.insert(hour);
                    if self.repairs() {
                        let kept = archive.set_aside_file(&file).await?;
                        let [lost, all] = [file.rows.saturating_sub(kept), file.rows].map(|rows| count(rows as u64));
                        cause = format!("{cause}. {lost} of its {all} raw clicks cannot be read, and it is set aside");
                        is_done = false;
                    }
                    self.found_loss(in_archive(&key), cause);
                }
                outcome => outcome?,
            }
        }
        Ok(is_done)
    }

    async fn compare(&mut self, mut batch: Batch, top_up: &mut TopUp, uncounted: &mut Uncounted) -> Result<()> {
        let times = self.range.milliseconds();
        batch.rows.retain(|row| times.contains(&row.at_ms));
        batch.rows.sort_unstable_by_key(|row| (row.at_ms, row.id));
        batch.rows.dedup_by_key(|row| (row.at_ms, row.id));
        let is_first = self.archived.values().all(|timeline| timeline.slots().is_empty());
        for (team, rows) in batch.group_by(Field::Team).iter(&batch) {
            let timeline = Timeline::of_rows(rows.iter().map(|row| &batch.rows[*row as usize]));
            self.archived.entry(team.into()).or_default().merge(timeline);
        }
        if !self.has_counts {
            return Ok(());
        }

        let (mut lacking, mut limited) = self.lacking(&batch, top_up).await?;
        if let Some(until) = self.range.to.filter(|_| self.is_on_a_stack && self.repairs())
            && (!lacking.links.is_empty() || !lacking.teams.is_empty())
        {
            // A counter that is only behind has the first click of all.
            let was_emptied = is_first && lacking.teams.values().any(|rows| rows[0] == 0);
            self.may_have_hurt_any_link |= was_emptied;
            self.note_loss(if was_emptied { Loss::Anything } else { Loss::Ledgers }).await?;
            let last_archived = Timestamp::from_millisecond(batch.rows[batch.rows.len() - 1].at_ms + 1)?;
            top_up.fence_off(&lacking, until.min(last_archived)).await?;
            (lacking, limited) = self.lacking(&batch, top_up).await?;
        }
        uncounted.of_links += lacking.links.values().map(Vec::len).sum::<usize>();
        uncounted.of_teams += lacking.teams.values().map(Vec::len).sum::<usize>();
        for link in limited {
            let people = lacking.links[&link].iter().filter(|row| !batch.rows[**row as usize].is_bot()).count();
            *self.uncounted_people.entry(link).or_default() += people as u64;
        }
        if self.repairs() {
            top_up.add(&batch, &lacking).await?;
        }
        Ok(())
    }

    /// Leaves out the links that were erased. Also gives those of the rest that have `maxClicks`.
    async fn lacking(&self, batch: &Batch, top_up: &TopUp) -> Result<(Lacking, Vec<LinkId>)> {
        let (mut lacking, mut limited) = (top_up.lacking(batch).await?, Vec::new());
        let mut candidates = std::mem::take(&mut lacking.links);
        for some in Vec::from_iter(candidates.keys().cloned()).chunks(LINKS_AT_ONCE) {
            for link in self.store.db.links(some).await? {
                lacking.links.extend(candidates.remove_entry(&link.id));
                limited.extend(link.settings.max_clicks.map(|_| link.id.clone()));
            }
        }
        Ok((lacking, limited))
    }

    /// A file that was deleted leaves no trace, but the counts and the index still have its clicks.
    pub(super) async fn find_unarchived_clicks(&mut self) -> Result<()> {
        let mut missing = BTreeMap::<Hour, u64>::new();
        for (team, archived) in &self.archived {
            let mut known = self.index.timeline(team, Timestamp::now()).await?.unwrap_or_default();
            if self.has_counts {
                let counted = self.ledgers.figures(Owner::Team(team), self.range, Detail::Timeline).await?.timeline;
                known.merge(counted.beyond(&known));
            }
            for (hour, clicks) in self.by_hour(known.beyond(archived)).await? {
                *missing.entry(hour).or_default() += clicks;
            }
        }
        for (hour, clicks) in missing {
            if self.hours_with_losses.insert(hour) {
                let detail = format!("{} raw clicks were counted, and are in no file", count(clicks));
                self.found_loss(in_archive(&hour.folder()), detail);
                if self.repairs() {
                    self.store.archive.note_missing_clicks(hour, clicks).await?;
                }
            }
        }
        Ok(())
    }

    /// Those of the clicks that are within the range, and within retention.
    pub(super) async fn by_hour(&self, clicks: Timeline) -> Result<Vec<(Hour, u64)>> {
        if clicks.slots().is_empty() {
            return Ok(Vec::new());
        }
        let (kept_from, times) = (self.index.kept_from().await?, self.range.milliseconds());
        let slots = clicks.slots().iter().map(|(slot, counts)| (slot.start().as_millisecond(), counts.clicks()));
        let compared = slots.filter(|(ms, _)| times.contains(ms) && kept_from.is_some_and(|it| it.start_ms() <= *ms));
        Ok(compared.map(|(ms, clicks)| (Hour::containing(ms), clicks)).collect())
    }
}
