//! Watches how far the consumers are behind, logs it, and slows visits when they outrun the counting.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::progress::{Progress, Reader};

/// Each reader's lag while all is well: its longest pause, and the time for a batch.
const USUAL_LAGS: [(Reader, Duration); 2] =
    [(Reader::Gatherer, Duration::from_millis(1_200)), (Reader::Archiver, Duration::from_secs(3))];
/// Visits a second that are let through at the usual lag. Each further half second halves it, so the lag settles
/// wherever the rate meets what the consumers can take.
const FASTEST_RATE: f64 = 400_000.0;
const HALVING_TIME: Duration = Duration::from_millis(500);
/// Traffic below this is never slowed. The consumers take many times as much.
const SLOWEST_RATE: f64 = 5_000.0;
const MAX_DELAY: Duration = Duration::from_secs(2);
/// Timers are no finer than this.
const MIN_DELAY: Duration = Duration::from_millis(1);
const LOGGED_LAG: Duration = Duration::from_secs(10);
const MAX_MARKS: usize = 1_000;

/// Spaces visits out. Times are nanoseconds from its start.
pub struct Throttle {
    started: Instant,
    /// 0 while the consumers keep up.
    interval: AtomicU64,
    next_free: AtomicU64,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { started: Instant::now(), interval: AtomicU64::new(0), next_free: AtomicU64::new(0) }
    }
}

impl Throttle {
    /// Takes a turn, and says how long to wait for it.
    pub fn delay(&self) -> Option<Duration> {
        let interval = Some(self.interval.load(Relaxed)).filter(|interval| *interval > 0)?;
        let now = self.started.elapsed().as_nanos() as u64;
        let latest = now + MAX_DELAY.as_nanos() as u64;
        let taken = self.next_free.try_update(Relaxed, Relaxed, |free| Some((free.max(now) + interval).min(latest)));
        Some(Duration::from_nanos(taken.ok()?.saturating_sub(now))).filter(|delay| *delay >= MIN_DELAY)
    }

    fn set(&self, excess_lag: Duration) {
        let rate = (FASTEST_RATE / excess_lag.div_duration_f64(HALVING_TIME).exp2()).max(SLOWEST_RATE);
        self.interval.store(if excess_lag.is_zero() { 0 } else { (1e9 / rate) as u64 }, Relaxed);
    }
}

pub struct Backlog {
    progress: Arc<Progress>,
    throttle: Arc<Throttle>,
    /// Where the log ended, and since when.
    marks: VecDeque<(u64, Instant)>,
    logged_at: Option<Instant>,
}

impl Backlog {
    pub fn new(progress: Arc<Progress>, throttle: Arc<Throttle>) -> Self {
        Self { progress, throttle, marks: VecDeque::new(), logged_at: None }
    }

    /// `is_intake_filling` says that clicks arrive faster than a working disk takes them.
    pub fn review(&mut self, log_end: u64, is_intake_filling: bool, now: Instant) {
        self.mark(log_end, now);
        let lags = USUAL_LAGS.map(|(reader, _)| self.lag(reader, now));
        let [counting, archive] = lags.map(|lag| lag.as_secs());
        let is_due = self.logged_at.is_none_or(|at| now - at >= LOGGED_LAG);
        if lags.iter().all(|lag| *lag < LOGGED_LAG) {
            if self.logged_at.take().is_some() {
                tracing::info!("clicks have caught up");
            }
        } else if is_due {
            tracing::warn!(counting_lag_seconds = counting, archive_lag_seconds = archive, "clicks are behind");
            self.logged_at = Some(now);
        }

        // Slower visits would not mend a consumer that is failing, and the log keeps its clicks meanwhile.
        let working = USUAL_LAGS.iter().zip(lags).filter(|((reader, _), _)| !self.progress.is_failing(*reader));
        let excess = working.map(|((_, usual), lag)| lag.saturating_sub(*usual)).max().unwrap_or_default();
        self.throttle.set(if is_intake_filling { LOGGED_LAG } else { excess });
    }

    fn mark(&mut self, log_end: u64, now: Instant) {
        let read_by_all = USUAL_LAGS.iter().map(|(reader, _)| self.progress.position(*reader)).min().unwrap_or(0);
        self.marks.retain(|(end, _)| *end > read_by_all);
        if log_end > self.marks.back().map_or(read_by_all, |(end, _)| *end) {
            self.marks.push_back((log_end, now));
        }
        if self.marks.len() > MAX_MARKS {
            self.marks = self.marks.iter().copied().step_by(2).collect();
        }
    }

    fn lag(&self, reader: Reader, now: Instant) -> Duration {
        let position = self.progress.position(reader);
        self.marks.iter().find(|(end, _)| *end > position).map_or(Duration::ZERO, |(_, since)| now - *since)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The delay of the last of a burst of visits, once the log has been unread for `lag`.
    fn delay_after(lag: Duration, visits: usize, failing: &[Reader]) -> Option<Duration> {
        let folder = tempfile::tempdir().unwrap();
        let (progress, throttle) = (Arc::new(Progress::open(folder.path()).unwrap()), Arc::new(Throttle::default()));
        failing.iter().for_each(|reader| progress.note_failing(*reader, true));
        let (mut backlog, start) = (Backlog::new(progress, throttle.clone()), Instant::now());
        backlog.review(100, false, start);
        backlog.review(100, false, start + lag);
        (0..visits).fold(None, |_, _| throttle.delay())
    }

    #[test]
    fn only_a_flood_is_slowed_and_only_while_a_working_consumer_is_behind() {
        let minute = Duration::from_secs(60);
        assert!(delay_after(minute, 20_000, &[]).is_some_and(|delay| delay <= MAX_DELAY));
        assert_eq!(delay_after(minute, 2, &[]), None);
        assert_eq!(delay_after(Duration::from_secs(1), 20_000, &[]), None);
        assert_eq!(delay_after(minute, 20_000, &[Reader::Counter, Reader::Archiver]), None);
    }
}
