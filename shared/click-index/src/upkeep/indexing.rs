//! Moves clicks into their teams' segments: from the inbox, or from an archive that has no index yet.

use std::collections::BTreeMap;
use std::time::Instant;

use foldhash::HashSet;
use futures::{StreamExt, stream};
use jiff::SignedDuration;
use waypost_analytics::{Day, Dimension};
use waypost_archive::Hour;
use waypost_columns::Result;
use waypost_domain::{LinkId, Status, TeamId};
use waypost_store::erasure::Erasure;
use waypost_store::links::Record;

use super::{Progress, Upkeep};
use crate::FILES_AT_ONCE;
use crate::erase::Traces;
use crate::inbox::Delivery;
use crate::rows::Rows;
use crate::team::TeamSegments;

/// Bounds the memory of one round.
const ROUND_ROWS: usize = 200_000;
const TEAMS_AT_ONCE: usize = 8;
/// While a stack is upgraded, functions of the old version still write to the archive, and not to the inbox.
const UPGRADE_TIME: SignedDuration = SignedDuration::from_mins(30);

impl Upkeep {
    pub async fn index_new_clicks(&mut self) -> Result<()> {
        let mut inbox = &Delivery::list(&self.files).await?[..];
        while !inbox.is_empty() && Instant::now() < self.deadline {
            let round = take_round(&mut inbox, Delivery::rows);
            self.index(round).await?;
            self.files.objects().delete_all(&round.iter().map(|it| it.key().to_owned()).collect::<Vec<_>>()).await?;
        }
        if let Some(from) = self.progress.unindexed_from {
            let note = |progress: &mut Progress, hour| progress.unindexed_from = Some(hour);
            if self.index_archive(from, note).await? {
                self.progress.unindexed_from = None;
                self.progress.upgraded_at = self.is_on_a_stack.then_some(self.now);
            }
        } else if let Some(at) = self.progress.upgraded_at.filter(|at| *at + UPGRADE_TIME <= self.now) {
            let from = Hour::containing((at - UPGRADE_TIME).as_millisecond());
            if self.index_archive(from, |_, _| {}).await? {
                self.progress.upgraded_at = None;
            }
        }
        self.save_progress().await
    }

    /// Says whether it reached the end. `note` is told each hour before which everything is indexed.
    async fn index_archive(&mut self, from: Hour, note: impl Fn(&mut Progress, Hour)) -> Result<bool> {
        let archive = self.files.archive.clone();
        let mut days = archive.days().await?;
        days.retain(|day| Day::containing(day.start_ms()) >= Day::containing(from.start_ms()));
        let mut waiting = Vec::new();
        for (place, day) in days.iter().enumerate() {
            let hours = archive.hours(*day).await?.into_iter().filter(|hour| *hour >= from);
            let listings: Vec<_> = hours.map(|hour| archive.files(hour)).collect();
            for files in futures::future::try_join_all(listings).await? {
                self.progress.untidy.extend(files.get(1).map(|second| Hour::containing(second.first_ms)));
                waiting.extend(files);
            }
            while waiting.iter().map(|file| file.rows).sum::<usize>() >= ROUND_ROWS || place + 1 == days.len() {
                let Some(first) = waiting.first() else { break };
                note(&mut self.progress, Hour::containing(first.first_ms));
                if Instant::now() >= self.deadline {
                    return Ok(false);
                }
                let count = take_round(&mut &waiting[..], |file| file.rows).len();
                self.index(&waiting.drain(..count).map(Delivery::Archived).collect::<Vec<_>>()).await?;
            }
        }
        Ok(true)
    }

    async fn index(&mut self, round: &[Delivery]) -> Result<()> {
        let mut teams = BTreeMap::<TeamId, Rows>::new();
        let files = &self.files;
        let reads: Vec<_> = round.iter().map(|it| async move { (it, it.read(files, |_| true).await) }).collect();
        let mut reads = stream::iter(reads).buffered(FILES_AT_ONCE);
        while let Some((delivery, delivered)) = reads.next().await {
            match (delivered, delivery) {
                (Err(error), Delivery::Inbox { first_ms, .. }) if error.is_damage() => {
                    tracing::error!(%error, "reading its clicks from the archive instead");
                    self.progress.index_again_from(Hour::containing(*first_ms));
                }
                (Err(error), Delivery::Archived(_)) if error.is_damage() => {
                    tracing::error!(%error, file = delivery.key(), "questions will lack this file's clicks");
                }
                (delivered, _) => {
                    for (team, rows) in delivered? {
                        teams.entry(team.as_str().into()).or_default().append(&rows, |_| true);
                    }
                }
            }
        }
        drop(reads);
        if let [Delivery::Archived(_), ..] = round {
            self.find_purged(&teams).await?;
        } else {
            let times = teams.values().flat_map(|rows| &rows.rows).map(|row| Hour::containing(row.at_ms));
            self.progress.untidy.extend(itertools::Itertools::dedup(times));
        }
        self.save_progress().await?;

        // One at a time, since two teams' clicks can be in one file of the archive.
        for (team, rows) in &mut teams {
            let mut traces = Traces::default();
            self.eraser.erase_rows(team, rows, &mut traces);
            self.eraser.erase_traces(&self.db, &self.files, team, traces).await?;
        }
        let (files, now) = (&self.files, self.now);
        let additions = teams.into_iter().map(|(team, rows)| async move {
            let add = async {
                let mut segments = TeamSegments::read(files, &team).await?;
                segments.add(rows).await?;
                segments.merge(now).await?;
                segments.save().await
            };
            (add.await, team)
        });
        let outcomes: Vec<_> =
            stream::iter(additions.collect::<Vec<_>>()).buffer_unordered(TEAMS_AT_ONCE).collect().await;
        let mut all = Ok(());
        for (outcome, team) in outcomes {
            all = all.and(self.mending(&team, outcome).await);
        }
        all
    }

    /// Format 1 left a purged link's clicks as they were, and a tombstone is all that tells of it.
    async fn find_purged(&mut self, teams: &BTreeMap<TeamId, Rows>) -> Result<()> {
        let links = teams.values().flat_map(|all| all.rows.iter().map(|row| all.name(row, Dimension::Link)));
        let links: HashSet<&str> = links.filter(|link| !self.unpurged.contains(*link)).collect();
        let keys: Vec<_> = links.iter().filter_map(|link| LinkId::from(*link).key()).collect();
        for some in keys.chunks(2_000) {
            let records = self.db.records(&some.iter().cloned().collect()).await?.into_values();
            let purged = records.filter_map(|record| match record.value {
                Record::Tombstone(gone) if gone.status != Status::Expired => Some(gone.id),
                _ => None,
            });
            self.eraser.add(&Erasure::of_links(purged.collect(), None, self.now));
        }
        if self.unpurged.len() < ROUND_ROWS {
            self.unpurged.extend(links.into_iter().map(str::to_owned));
        }
        Ok(())
    }
}

/// Takes from the start of the list until it has a round's rows.
fn take_round<'a, T>(list: &mut &'a [T], rows: impl Fn(&T) -> usize) -> &'a [T] {
    let (mut count, mut taken) = (0, 0);
    while count < list.len() && taken < ROUND_ROWS {
        taken += rows(&list[count]);
        count += 1;
    }
    list.split_off(..count).unwrap_or_default()
}
