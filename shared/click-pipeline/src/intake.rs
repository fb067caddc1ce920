//! The buffer between the redirects and the log.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use waypost_domain::Click;

use crate::backlog::Backlog;
use crate::log::{Appender, Log};
use crate::worker::Worker;

/// About a second of the heaviest load, or minutes of a usual one. Only a full or stalled disk fills it.
const MAX_BUFFER_BYTES: usize = 16 << 20;
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Intake(Mutex<State>);

#[derive(Default)]
struct State {
    clicks: Vec<u8>,
    dropped: u64,
    /// The writer holds clicks that are not in the log yet.
    writing: bool,
    logged_up_to: u64,
}

impl Intake {
    pub fn push(&self, click: &Click) {
        let mut state = self.0.lock();
        if state.clicks.len() < MAX_BUFFER_BYTES {
            click.encode_into(&mut state.clicks);
        } else {
            state.dropped += 1;
        }
    }

    pub fn is_half_full(&self) -> bool {
        self.0.lock().clicks.len() > MAX_BUFFER_BYTES / 2
    }

    /// The end of the log, unless some click is still on its way there.
    pub fn logged_up_to(&self) -> Option<u64> {
        let state = self.0.lock();
        (state.clicks.is_empty() && !state.writing).then_some(state.logged_up_to)
    }

    /// After a failure `held` keeps its clicks, and the next call tries them again.
    fn flush(&self, held: &mut Vec<u8>, appender: &mut Appender) -> io::Result<()> {
        if held.is_empty() {
            let mut state = self.0.lock();
            std::mem::swap(held, &mut state.clicks);
            state.writing = !held.is_empty();
        }
        let end = appender.append(held)?;
        held.clear();
        let mut state = self.0.lock();
        (state.writing, state.logged_up_to) = (false, end);
        Ok(())
    }
}

/// The writer keeps the usual priority, since a click that it has not written is one that a crash loses.
pub fn spawn_writer(intake: Arc<Intake>, log: Arc<Log>, mut backlog: Backlog) -> io::Result<Worker> {
    let mut appender = Appender::new(log.clone());
    intake.0.lock().logged_up_to = appender.append(&[])?;
    Worker::spawn("click-log", move |ticks| {
        let mut held = Vec::new();
        let mut complained_at = None::<Instant>;
        loop {
            let is_running = ticks.wait();
            let was_half_full = intake.is_half_full();
            let mut outcome = intake.flush(&mut held, &mut appender);
            backlog.review(log.end(), was_half_full && outcome.is_ok(), Instant::now());
            if !is_running {
                // The first flush may have been of clicks held over from a failure.
                outcome = intake.flush(&mut held, &mut appender).and_then(|()| appender.sync());
            }
            if !is_running || complained_at.is_none_or(|at| at.elapsed() > COMPLAINT_INTERVAL) {
                let dropped = std::mem::take(&mut intake.0.lock().dropped);
                if outcome.is_err() || dropped > 0 {
                    log.has_lost_clicks.store(true, std::sync::atomic::Ordering::Relaxed);
                    let error = outcome.err().map(tracing::field::display);
                    tracing::error!(error, dropped, "clicks are not reaching the click log");
                    complained_at = Some(Instant::now());
                }
            }
            if !is_running {
                break;
            }
        }
    })
}
