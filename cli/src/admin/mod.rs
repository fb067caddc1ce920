//! The commands that reach the store itself, and so need no key.

mod backup;
mod backup_file;
mod base_url;
mod check;
mod findings;
mod key;
mod repair;
mod restore;
mod survey;
mod target;

use waypost_service::Error;
use waypost_store::Db;

use self::restore::refuse_unfinished_restore;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Key(key::Key),
    BaseUrl(base_url::TieBaseUrl),
    Backup(backup::Backup),
    Restore(restore::Restore),
    Check(check::Check),
    Repair(repair::Repair),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Key(command) => command.run().await,
            Self::BaseUrl(command) => command.run().await,
            Self::Backup(command) => command.run().await,
            Self::Restore(command) => command.run().await,
            Self::Check(command) => command.run().await,
            Self::Repair(command) => command.run().await,
        }
    }
}

/// Until a repair has finished, counts are short and a link that was used up can be open.
pub(crate) async fn refuse_unfinished_work(db: &Db) -> anyhow::Result<()> {
    refuse_unfinished_restore(db).await?;
    anyhow::ensure!(db.unrepaired_loss().await?.is_none(), "a repair here has not finished: run it again first");
    Ok(())
}

/// The API hides a store's failure from its callers. Whoever runs these commands needs it.
fn with_cause(error: Error) -> anyhow::Error {
    match error {
        Error::Store(cause) => cause.into(),
        error => error.into(),
    }
}
