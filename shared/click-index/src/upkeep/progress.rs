//! What one run of the upkeep leaves for the next.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use waypost_analytics::Day;
use waypost_archive::Hour;
use waypost_columns::{Files, Result};
use waypost_domain::TeamId;

use crate::ROOT;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// From here on, the archive can have clicks that are in no segment and were never in the inbox.
    pub unindexed_from: Option<Hour>,
    /// From here on, the archive should have every click.
    pub kept_from: Option<Hour>,
    /// When the archive was first indexed, until it has had a second look.
    pub(super) upgraded_at: Option<Timestamp>,
    /// Hours that have had new files since they were compacted.
    pub(super) untidy: BTreeSet<Hour>,
    /// The last day on which every team was gone through.
    pub(super) swept_on: Option<Day>,
    /// The last team of a sweep that ran out of time.
    pub(super) swept_up_to: Option<TeamId>,
}

impl Default for Progress {
    fn default() -> Self {
        let (unindexed_from, untidy) = (Some(Hour::containing(0)), BTreeSet::new());
        Self { unindexed_from, kept_from: None, upgraded_at: None, untidy, swept_on: None, swept_up_to: None }
    }
}

impl Progress {
    pub(super) fn key() -> String {
        format!("{ROOT}progress")
    }

    pub async fn read(files: &Files) -> Result<Self> {
        match files.value(&Self::key()).await {
            Err(error) if error.is_damage() => Ok(Self::default()),
            stored => Ok(stored?.unwrap_or_default()),
        }
    }

    pub(super) fn index_again_from(&mut self, hour: Hour) {
        self.unindexed_from = Some(self.unindexed_from.map_or(hour, |from| from.min(hour)));
    }
}
