//! `waypost admin check`.

use std::path::Path;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use waypost_sqlite::FILES;
use waypost_store::StoreError;

use super::findings::{Findings, State};
use super::survey::{Mode, Survey};
use super::target::{Store, Target};
use crate::data_folder;

/// A running server has counted, archived and indexed a click well within this.
const SETTLING_TIME: SignedDuration = SignedDuration::from_mins(1);

/// Name whatever is damaged, and exit with 1 if anything is. It changes nothing, and can run beside a live server
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost admin check --data ./waypost-data
  waypost admin check --stack waypost")]
pub struct Check {
    #[command(flatten)]
    target: Target,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

impl Check {
    pub async fn run(self) -> Result<()> {
        let findings = match self.target.stack().await? {
            Some(stack) => Survey::of_stack(&stack, Mode::Check).await?.finish().await?,
            None => check_folder(self.target.folder()).await?,
        };
        findings.print(self.json)?;
        ensure!(findings.findings.is_empty(), "there is damage: waypost admin repair mends what can be mended");
        Ok(())
    }
}

async fn check_folder(folder: &Path) -> Result<Findings> {
    data_folder::require_used(folder)?;
    let (store, is_live) = (Store::for_reading(folder), data_folder::is_in_use(folder));
    let mut survey = Survey::new(&store, Mode::Check);
    // Before the log is read, which a running server adds to.
    let started = Timestamp::now();
    for file in 0..FILES.len() {
        match waypost_sqlite::examine(folder, file) {
            Err(StoreError::Damaged { file, cause }) => survey.findings.add(State::Damaged, file, cause),
            outcome => outcome?,
        }
    }
    // The counts of an earlier format can be read only once it is upgraded.
    let is_upgraded = (0..FILES.len()).all(|file| waypost_sqlite::is_present_format(folder, file));
    survey.has_counts = is_upgraded && survey.findings.findings.is_empty();

    let log = waypost_click_pipeline::inspect(folder, is_live)?;
    log.damage.into_iter().for_each(|(file, detail)| survey.findings.add(State::Damaged, file, detail));
    let waiting_since = log.first_waiting_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
    if let Some(unsettled) = waiting_since.into_iter().chain(is_live.then(|| started - SETTLING_TIME)).min() {
        survey.stop_before(unsettled);
    }
    survey.finish().await
}
