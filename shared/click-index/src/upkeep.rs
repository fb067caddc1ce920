//! Moves clicks from the inbox into segments, carries out erasures, and keeps the archive compact and within its
//! retention. The work follows what is new. Only one upkeep may run at a time, and each step is safe to interrupt.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use waypost_analytics::{Day, Dimension, forget_visitors};
use waypost_archive::{Archive, Hour};
use waypost_columns::{Files, Result, team_folder};
use waypost_domain::{LinkId, Status, TeamId};
use waypost_store::Db;
use waypost_store::erasure::Erasure;
use waypost_store::links::Record;

use crate::erase::{Eraser, Traces};
use crate::inbox::Delivery;
use crate::recent::{ARCHIVE_SKEW, Recent};
use crate::rows::Rows;
use crate::segment::Segment;
use crate::team::TeamSegments;
use crate::{ClickIndex, FILES_AT_ONCE, ROOT};

/// Bounds the memory of one round.
const ROUND_ROWS: usize = 200_000;
const TEAMS_AT_ONCE: usize = 8;
/// The rest wait for the next run.
const ERASURES_A_RUN: usize = 2_000;
/// While a stack is upgraded, functions of the old version still write to the archive, and not to the inbox.
const UPGRADE_TIME: SignedDuration = SignedDuration::from_mins(30);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// From here on, the archive can have clicks that are in no segment and were never in the inbox.
    pub unindexed_from: Option<Hour>,
    /// When the archive was first indexed, until it has had a second look.
    upgraded_at: Option<Timestamp>,
    /// Hours that have had new files since they were compacted.
    untidy: BTreeSet<Hour>,
    /// The last day on which every team was gone through.
    swept_on: Option<Day>,
    /// The last team of a sweep that ran out of time.
    swept_up_to: Option<TeamId>,
}

impl Progress {
    fn key() -> String {
        format!("{ROOT}progress")
    }

    pub async fn read(files: &Files) -> Result<Self> {
        let unindexed_from = Some(Hour::containing(0));
        let start =
            Self { unindexed_from, upgraded_at: None, untidy: BTreeSet::new(), swept_on: None, swept_up_to: None };
        match files.value(&Self::key()).await {
            Err(error) if error.is_damage() => Ok(start),
            stored => Ok(stored?.unwrap_or(start)),
        }
    }

    fn index_again_from(&mut self, hour: Hour) {
        self.unindexed_from = Some(self.unindexed_from.map_or(hour, |from| from.min(hour)));
    }
}

/// One run.
pub struct Upkeep {
    db: Db,
    files: Files,
    is_on_a_stack: bool,
    now: Timestamp,
    /// No further round starts after this.
    deadline: Instant,
    progress: Progress,
    saved: Progress,
    erasures: Vec<Erasure>,
    eraser: Eraser,
    /// Links that are known not to have been purged before there were erasures.
    unpurged: HashSet<String>,
}

impl Upkeep {
    pub async fn start(index: &ClickIndex, now: Timestamp, deadline: Instant) -> Result<Self> {
        let (db, files) = (index.db.clone(), Files::uncached(index.files.archive.clone()));
        let (progress, erasures) = (Progress::read(&files).await?, db.all_documents().await?);
        Ok(Self {
            db,
            files,
            is_on_a_stack: matches!(index.recent, Recent::InTable),
            now,
            deadline,
            saved: progress.clone(),
            progress,
            eraser: Eraser::new(&erasures),
            erasures,
            unpurged: HashSet::default(),
        })
    }

    /// Has the whole archive indexed anew, as after a restore has added to it.
    pub async fn start_over(archive: &Archive) -> Result<()> {
        Ok(archive.objects().delete(&Progress::key()).await?)
    }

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

    /// If the outcome is that a team's segments are damaged, the next run makes them again from the archive.
    async fn mending<T>(&mut self, team: &TeamId, outcome: Result<T>) -> Result<T> {
        if outcome.as_ref().is_err_and(|error| error.is_damage() || error.is_missing_file()) {
            self.progress.index_again_from(Hour::containing(0));
            self.save_progress().await?;
            self.files.put_manifest(&team_folder(ROOT, team), &Vec::<Segment>::new()).await?;
        }
        outcome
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

    /// The erasures that are due, once there is an index in which to find their clicks.
    pub fn due_erasures(&self) -> Vec<Erasure> {
        let is_due = |erasure: &&Erasure| erasure.due.is_some_and(|due| due <= self.now);
        let due = self.erasures.iter().filter(is_due).filter(|_| self.progress.unindexed_from.is_none());
        due.take(ERASURES_A_RUN).cloned().collect()
    }

    /// Says whether it finished in time. If not, what it has done is kept.
    pub async fn erase(&mut self, due: &[Erasure]) -> Result<bool> {
        let mut teams: BTreeSet<TeamId> = due.iter().flat_map(|erasure| erasure.teams.clone()).flatten().collect();
        if due.iter().any(|erasure| erasure.teams.is_none()) {
            teams.extend(self.files.teams(ROOT).await?);
        }
        for team in &teams {
            let outcome = self.erase_in(team, due).await;
            if !self.mending(team, outcome).await? {
                return Ok(false);
            }
        }
        // A link's ledger also has the clicks that are past retention.
        let links = due.iter().flat_map(|erasure| &erasure.links);
        let ledgers: Vec<_> = links.map(|link| forget_visitors(&self.db, link)).collect();
        stream::iter(ledgers).buffer_unordered(FILES_AT_ONCE).try_collect::<()>().await?;
        Ok(true)
    }

    async fn erase_in(&self, team: &TeamId, due: &[Erasure]) -> Result<bool> {
        let its_own: Vec<_> =
            due.iter().filter(|it| it.teams.as_ref().is_none_or(|teams| teams.contains(team))).collect();
        let (mut segments, mut is_finished) = (TeamSegments::read(&self.files, team).await?, true);
        for suspect in Eraser::suspects(&self.files, team, &segments.segments, &its_own).await? {
            let (mut rows, mut traces) = (suspect.load(&self.files, Rows::default()).await?, Traces::default());
            if self.eraser.erase_rows(team, &mut rows, &mut traces) {
                self.eraser.erase_traces(&self.db, &self.files, team, traces).await?;
                segments.replace(&[suspect], rows).await?;
                if Instant::now() >= self.deadline {
                    is_finished = false;
                    break;
                }
            }
        }
        segments.save_and_clear().await?;
        if self.is_on_a_stack {
            self.db.forget_recent_clicks(team, self.now - ARCHIVE_SKEW).await?;
        }
        Ok(is_finished)
    }

    /// Compacts the hours that have new files, and deletes those that ended by `oldest_kept`.
    /// An hour that fails stops no other.
    pub async fn tidy_archive(&mut self, oldest_kept: Timestamp) -> Result<()> {
        let mut outcome = self.files.archive.expire(oldest_kept).await;
        for hour in self.progress.untidy.clone().into_iter().rev().take_while(|_| Instant::now() < self.deadline) {
            match self.files.archive.compact(hour).await {
                Ok(()) => _ = self.progress.untidy.remove(&hour),
                failure => outcome = failure,
            }
        }
        self.save_progress().await?;
        Ok(outcome?)
    }

    pub fn is_due_a_sweep(&self) -> bool {
        self.progress.unindexed_from.is_none()
            && self.progress.swept_on != Some(Day::containing(self.now.as_millisecond()))
    }

    /// Whether the sweep that is under way has yet to reach the team.
    pub fn is_unswept(&self, team: &TeamId) -> bool {
        self.progress.swept_up_to.as_ref() < Some(team)
    }

    /// Drops a team's clicks from before `oldest_kept`, and merges what a finished month has left.
    pub async fn sweep(&mut self, team: &TeamId, oldest_kept: Timestamp) -> Result<()> {
        self.progress.swept_up_to = Some(team.clone());
        let sweep = async {
            let mut segments = TeamSegments::read(&self.files, team).await?;
            segments.drop_before(oldest_kept).await?;
            segments.merge(self.now).await?;
            segments.save_and_clear().await
        };
        let outcome = sweep.await;
        self.mending(team, outcome).await
    }

    pub async fn note_swept(&mut self, is_finished: bool) -> Result<()> {
        if is_finished {
            self.progress.swept_on = Some(Day::containing(self.now.as_millisecond()));
            self.progress.swept_up_to = None;
        }
        self.save_progress().await
    }

    async fn save_progress(&mut self) -> Result<()> {
        if self.progress != self.saved {
            self.files.put_value(&Progress::key(), &self.progress).await?;
            self.saved = self.progress.clone();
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
