//! What a repair leaves of clicks that cannot be brought back: a file under `unreadable/`, in their own hour.

use waypost_click_batch::Batch;

use crate::layout::UNREADABLE;
use crate::read::OpenFile;
use crate::{Archive, ArchiveError, ClickFile, Hour};

/// Not `.parquet`, so that no query reads it.
const DAMAGED: &str = ".damaged";
const NOTE: &str = "clicks-are-missing.txt";

impl Archive {
    /// Keeps the row groups that are whole, and moves the file out of the way. Gives how many clicks it kept.
    pub async fn set_aside_file(&self, file: &ClickFile) -> Result<usize, ArchiveError> {
        let (key, mut batch) = (&file.object.key, Batch::default());
        let unless_damaged = |error| if let ArchiveError::Damaged { .. } = error { Ok(()) } else { Err(error) };
        match OpenFile::open(&self.0, &file.object).await {
            Ok(open) => {
                for place in 0..open.groups.len() {
                    open.read(place, None, &mut batch).await.or_else(unless_damaged)?;
                }
            }
            Err(error) => unless_damaged(error)?,
        }
        self.store(&batch).await?;
        let (folder, name) =
            (Hour::containing(file.first_ms).prefix(UNREADABLE), key.rsplit('/').next().unwrap_or(key));
        self.0.put(&format!("{folder}{name}{DAMAGED}"), self.0.get_whole(key).await?.into()).await?;
        self.0.delete(key).await.map(|()| batch.rows.len())
    }

    pub async fn note_missing_clicks(&self, hour: Hour, clicks: u64) -> Result<(), ArchiveError> {
        let note = format!("{clicks} clicks of this hour were counted, and are missing from the archive.\n");
        self.0.put(&format!("{}{NOTE}", hour.prefix(UNREADABLE)), note.into()).await
    }

    /// The hours in which a repair has found clicks to be lost, in order.
    pub async fn hours_with_losses(&self) -> Result<Vec<Hour>, ArchiveError> {
        let mut hours = Vec::new();
        for day in self.days_under(UNREADABLE).await? {
            for hour in self.hours_under(UNREADABLE, day).await? {
                let files = self.0.list(&hour.prefix(UNREADABLE)).await?.objects;
                if files.iter().any(|file| file.key.ends_with(DAMAGED) || file.key.ends_with(NOTE)) {
                    hours.push(hour);
                }
            }
        }
        Ok(hours)
    }
}
