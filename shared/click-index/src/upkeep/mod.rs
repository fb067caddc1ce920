//! Moves clicks from the inbox into segments, carries out erasures, and keeps the archive compact and within its
//! retention. The work follows what is new. Only one upkeep may run at a time, and each step is safe to interrupt.

mod erasing;
mod indexing;
mod progress;

use std::time::Instant;

use foldhash::HashSet;
use jiff::Timestamp;
use waypost_analytics::Day;
use waypost_archive::{Archive, Hour};
use waypost_columns::{Files, Result, team_folder};
use waypost_domain::TeamId;
use waypost_store::Db;
use waypost_store::erasure::Erasure;

pub use self::progress::Progress;
use crate::erase::Eraser;
use crate::recent::Recent;
use crate::team::TeamSegments;
use crate::{ClickIndex, ROOT};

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

    /// Has the whole archive indexed anew, and every team swept, as after a restore or a repair.
    pub async fn start_over(archive: &Archive) -> Result<()> {
        let files = Files::uncached(archive.clone());
        let kept_from = Progress::read(&files).await?.kept_from;
        files.put_value(&Progress::key(), &Progress { kept_from, ..Progress::default() }).await
    }

    /// If the outcome is that a team's segments are damaged, the next run makes them again from the archive.
    async fn mending<T>(&mut self, team: &TeamId, outcome: Result<T>) -> Result<T> {
        if outcome.as_ref().is_err_and(|error| error.is_damage() || error.is_missing_file()) {
            self.progress.index_again_from(Hour::containing(0));
            self.save_progress().await?;
            self.files.empty(&team_folder(ROOT, team)).await?;
        }
        outcome
    }

    /// Compacts the hours that have new files, and deletes those that ended by `oldest_kept`.
    /// An hour that fails stops no other.
    pub async fn tidy_archive(&mut self, oldest_kept: Timestamp) -> Result<()> {
        let before = match self.progress.kept_from {
            Some(hour) => hour,
            None => self.files.archive.first_hour().await?.unwrap_or(Hour::containing(self.now.as_millisecond())),
        };
        self.progress.kept_from = Some(before.max(Hour::containing(oldest_kept.as_millisecond())));
        self.save_progress().await?;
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

    /// Drops the same hours of a team's clicks as [`Self::tidy_archive`] does, and merges what a finished month has left.
    pub async fn sweep(&mut self, team: &TeamId, oldest_kept: Timestamp) -> Result<()> {
        self.progress.swept_up_to = Some(team.clone());
        let sweep = async {
            let mut segments = TeamSegments::read(&self.files, team).await?;
            segments.drop_before(Hour::containing(oldest_kept.as_millisecond())).await?;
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
