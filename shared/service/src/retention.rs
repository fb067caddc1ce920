//! The time that retention goes by. In `serve` it follows the clock only as far as the time that has really passed
//! makes likely, so that a wrong clock destroys little before someone notices. AWS keeps its own clocks right.

use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;
use waypost_store::records::AuditRecord;

use crate::Result;
use crate::context::Context;

/// A clock that is this near to what was expected is believed, as after a restart.
const TOLERANCE: SignedDuration = SignedDuration::from_hours(1);
/// Otherwise retention moves towards it this many times as fast as time passes: a day in an hour.
const CATCHING_UP: i32 = 24;
const SAVING_INTERVAL: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct RetentionClock(Mutex<Option<Reading>>);

#[derive(Clone, Copy)]
struct Reading {
    reached: Timestamp,
    running_time: SignedDuration,
    saved: Option<Timestamp>,
    is_in_doubt: bool,
}

impl Context {
    /// Never later than the clock. Whatever deletes because of age must use this.
    pub async fn retention_time(&self) -> Result<Timestamp> {
        if !self.config.is_sole_writer() {
            return Ok(self.now());
        }
        let mut last = self.retention_clock.0.lock().await;
        let mut reading = match *last {
            Some(reading) => reading,
            None => self.first_reading().await?,
        };
        let (now, running_time) = (self.now(), self.clock.running_time());
        let (passed, gap) = (running_time - reading.running_time, reading.reached.duration_until(now));
        let is_in_doubt = (gap - passed).abs() > TOLERANCE;
        if is_in_doubt && !reading.is_in_doubt {
            let reached = reading.reached;
            tracing::warn!(%now, %reached, "the clock has jumped, or the server was off: retention follows slowly");
        }
        reading.reached += if is_in_doubt { gap.clamp(passed * -CATCHING_UP, passed * CATCHING_UP) } else { gap };
        // On a full disk the save fails, and retention must still make room.
        if reading.saved.is_none_or(|saved| saved.duration_until(reading.reached).abs() >= SAVING_INTERVAL)
            && self.db.set_retention_time(reading.reached).await.is_ok()
        {
            reading.saved = Some(reading.reached);
        }
        *last = Some(Reading { running_time, is_in_doubt, ..reading });
        Ok(reading.reached.min(now))
    }

    /// Data that has no saved time starts from the latest thing that is known to have happened.
    async fn first_reading(&self) -> Result<Reading> {
        let saved = self.db.retention_time().await?;
        let mut latest = saved;
        if saved.is_none() {
            let audited = self.db.documents::<AuditRecord>(None, 1, |_| true).await?.items.pop().map(|it| it.at);
            let clicked = self.clicks.files.archive.days().await?.pop();
            latest = audited.max(clicked.and_then(|day| Timestamp::from_millisecond(day.start_ms()).ok()));
        }
        let reached = latest.unwrap_or_else(|| self.now());
        Ok(Reading { reached, running_time: self.clock.running_time(), saved, is_in_doubt: false })
    }
}
