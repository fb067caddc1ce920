//! What `waypost admin check` and `repair` ask of the index.

use jiff::Timestamp;
use waypost_analytics::{TimeRange, Timeline};
use waypost_archive::Hour;
use waypost_columns::{Error, Result, team_folder};
use waypost_domain::TeamId;

use crate::inbox::Delivery;
use crate::upkeep::Progress;
use crate::{ClickIndex, ROOT, Selection, Wanted, team};

impl ClickIndex {
    /// From when the archive should have every click, if that is known.
    pub async fn kept_from(&self) -> Result<Option<Hour>> {
        let noted = Progress::read(&self.files).await?.kept_from;
        Ok(noted.into_iter().chain(self.files.archive.first_hour().await?).min())
    }

    /// Fails at the first damaged file.
    pub async fn verify(&self, team: &TeamId) -> Result<()> {
        let files = async || Ok(team::segments(&self.files, team).await?.into_iter().map(|it| it.file).collect());
        self.files.verify(files).await
    }

    pub async fn damaged_inbox_files(&self) -> Result<Vec<String>> {
        let mut damaged = Vec::new();
        for delivery in Delivery::list(&self.files).await? {
            match delivery.read(&self.files, |_| true).await {
                Err(error) if error.is_damage() => damaged.push(delivery.key().to_owned()),
                Err(error) if !error.is_missing_file() => return Err(error),
                _ => {}
            }
        }
        Ok(damaged)
    }

    /// Every click that a question would find. `None` if none could be answered now.
    pub async fn timeline(&self, team: &TeamId, now: Timestamp) -> Result<Option<Timeline>> {
        let read = async {
            let view = self.view(std::slice::from_ref(team), None, &[TimeRange::ALL], now).await?;
            view.scan(&Selection::default(), &Wanted { timeline: true, ..Wanted::default() }).await
        };
        match read.await {
            Err(error) if error.is_damage() || error.is_missing_file() || matches!(error, Error::Behind) => Ok(None),
            tally => Ok(Some(tally?.figures.timeline)),
        }
    }

    pub fn folder(team: &TeamId) -> String {
        team_folder(ROOT, team)
    }
}
