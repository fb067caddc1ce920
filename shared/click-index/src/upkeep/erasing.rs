//! Carries out erasures on the clicks that are already indexed.

use std::collections::BTreeSet;
use std::time::Instant;

use futures::{StreamExt, TryStreamExt, stream};
use waypost_analytics::forget_visitors;
use waypost_columns::Result;
use waypost_domain::TeamId;
use waypost_store::erasure::Erasure;

use super::Upkeep;
use crate::erase::{Eraser, Traces};
use crate::recent::ARCHIVE_SKEW;
use crate::rows::Rows;
use crate::team::TeamSegments;
use crate::{FILES_AT_ONCE, ROOT};

/// The rest wait for the next run.
const ERASURES_A_RUN: usize = 2_000;

impl Upkeep {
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
}
