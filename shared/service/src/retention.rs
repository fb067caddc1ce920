//! The time that retention goes by. In `serve` it follows the clock only as far as the time that has really passed
//! makes likely, so that a wrong clock destroys little before someone notices. AWS keeps its own clocks right.

use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;
use waypost_store::records::AuditRecord;
use waypost_store::retention_time::RetentionTime;

use crate::Result;
use crate::context::Context;

/// A clock that is this near to what was expected is believed, as after a restart.
const TOLERANCE: SignedDuration = SignedDuration::from_hours(1);
/// Otherwise retention moves towards it this many times as fast as time passes: a day in an hour.
const CATCHING_UP: i32 = 24;
/// Under a clock that is slower than this, new clicks and deletions get dates that may already be past retention.
const FAR_BEHIND: SignedDuration = SignedDuration::from_hours(-24);
/// So retention then stops for this long, which leaves time to save them.
const PAUSE: SignedDuration = SignedDuration::from_hours(7 * 24);
const SAVING_INTERVAL: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct RetentionClock(Mutex<Option<Reading>>);

#[derive(Clone, Copy)]
struct Reading {
    time: RetentionTime,
    running_time: SignedDuration,
    saved: Option<RetentionTime>,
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
        let (passed, time) = (running_time - reading.running_time, &mut reading.time);
        let gap = time.reached.duration_until(now);
        let is_in_doubt = (gap - passed).abs() > TOLERANCE;
        if is_in_doubt && !reading.is_in_doubt {
            let reached = time.reached;
            tracing::warn!(%now, %reached, "the clock has jumped, or the server was off: retention follows slowly");
        }
        time.reached += if is_in_doubt { gap.clamp(passed * -CATCHING_UP, passed * CATCHING_UP) } else { gap };
        if gap < FAR_BEHIND {
            time.paused_until = time.paused_until.max(time.reached + PAUSE);
        }
        let time = *time;
        let is_saved = |saved: RetentionTime| {
            let changes = [(saved.reached, time.reached), (saved.paused_until, time.paused_until)];
            changes.into_iter().all(|(old, new)| old.duration_until(new).abs() < SAVING_INTERVAL)
        };
        // On a full disk the save fails, and retention must still make room.
        if !reading.saved.is_some_and(is_saved) && self.db.set_retention_time(time).await.is_ok() {
            reading.saved = Some(time);
        }
        *last = Some(Reading { running_time, is_in_doubt, ..reading });
        Ok(if time.reached < time.paused_until { Timestamp::UNIX_EPOCH } else { time.reached.min(now) })
    }

    /// Data that has no saved time starts from the latest thing that is known to have happened.
    async fn first_reading(&self) -> Result<Reading> {
        let saved = self.db.retention_time().await?;
        let mut latest = None;
        if saved.is_none() {
            let audited = self.db.documents::<AuditRecord>(None, 1, |_| true).await?.items.pop().map(|it| it.at);
            let clicked = self.clicks.files.archive.days().await?.pop();
            latest = audited.max(clicked.and_then(|day| Timestamp::from_millisecond(day.start_ms()).ok()));
        }
        let new = RetentionTime { reached: latest.unwrap_or_else(|| self.now()), paused_until: Timestamp::UNIX_EPOCH };
        Ok(Reading { time: saved.unwrap_or(new), running_time: self.clock.running_time(), saved, is_in_doubt: false })
    }
}
