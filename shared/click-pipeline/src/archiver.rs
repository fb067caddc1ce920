//! The consumer that writes the archive.

use std::time::Duration;

use waypost_click_batch::Batch;
use waypost_click_index::{ClickIndex, Unarchived};
use waypost_domain::Clock;

use crate::consumer::{Consumer, Delivery, Failure};

pub struct Archiver {
    pub index: ClickIndex,
    pub unarchived: Unarchived,
    pub clock: Clock,
}

impl Consumer for Archiver {
    const MIN_PAUSE: Duration = Duration::from_millis(500);
    const MAX_PAUSE: Duration = Duration::from_secs(2);
    /// Enough for a file that needs no compaction, even if every click is on another link.
    const MAX_BATCH_BYTES: usize = 16 << 20;

    fn batch() -> Batch {
        Batch::default()
    }

    fn has_room(&self) -> bool {
        true
    }

    async fn consume(&mut self, delivery: Delivery) -> Result<(), Failure> {
        if !delivery.unreadable.is_empty() {
            let records: Vec<&[u8]> = delivery.unreadable.iter().map(Vec::as_slice).collect();
            self.index.files.archive.set_aside(self.clock.now(), &records).await?;
            tracing::warn!(records = records.len(), "set aside unreadable clicks");
        }
        self.index.store(&delivery.batch).await?;
        self.unarchived.note_archived(delivery.end);
        Ok(())
    }
}
