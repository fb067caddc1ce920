//! The time, passed in so that a test can move it instead of sleeping.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};

/// The system's time in whole milliseconds. Clones share their offsets.
#[derive(Debug, Clone, Default)]
pub struct Clock(Arc<Offsets>);

#[derive(Debug, Default)]
struct Offsets {
    now_ms: AtomicI64,
    running_ms: AtomicI64,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        let ms = Timestamp::now().as_millisecond() + self.0.now_ms.load(Ordering::Relaxed);
        Timestamp::from_millisecond(ms).unwrap_or(Timestamp::MAX)
    }

    /// The time since some moment of this process. Setting the system's clock does not change it.
    pub fn running_time(&self) -> SignedDuration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        SignedDuration::from_millis(START.elapsed().as_millis() as i64 + self.0.running_ms.load(Ordering::Relaxed))
    }

    /// As if that much time had passed.
    pub fn advance(&self, by: SignedDuration) {
        self.0.running_ms.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
        self.jump(by);
    }

    /// As if someone had set the system's clock.
    pub fn jump(&self, by: SignedDuration) {
        self.0.now_ms.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
    }
}

/// Reads a retention such as `2y`, `90d` or `P6M`. Months and years are counted from the start of a leap year,
/// so that none comes out short.
pub fn parse_retention(text: &str) -> Result<SignedDuration, &'static str> {
    let span = text.parse::<jiff::Span>().ok();
    let duration = span.and_then(|span| span.to_duration(jiff::civil::date(2000, 1, 1)).ok());
    let allowed = SignedDuration::from_secs(1)..=SignedDuration::from_hours(100 * 366 * 24);
    duration.filter(|duration| allowed.contains(duration)).ok_or("must be a time of up to 100 years, such as 90d or 2y")
}
