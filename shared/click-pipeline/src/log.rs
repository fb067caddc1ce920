//! An append-only log in segment files. A click's sequence number is its position, in bytes.
//!
//! A segment is named after its first position and the log's identity, so the log can be read again, and counted
//! once, from its segments alone.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::{Bound, ControlFlow};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::frames::{self, Frames, HEADER_BYTES, Piece};
use crate::progress::Progress;

/// The log is trimmed by whole segments, so none is kept open for long.
const SEGMENT_BYTES: u64 = 32 << 20;
const SEGMENT_AGE: Duration = Duration::from_secs(60);

pub struct Log {
    folder: PathBuf,
    progress: Arc<Progress>,
    state: Mutex<State>,
    /// Some did not reach it, or cannot be read from it.
    pub has_lost_clicks: AtomicBool,
}

#[derive(Clone)]
struct State {
    segments: BTreeSet<u64>,
    /// The segment that is being appended to.
    open: Option<u64>,
    /// Every frame before this is whole, or never will be.
    end: u64,
}

pub struct Appender {
    log: Arc<Log>,
    segment: Option<Segment>,
}

struct Segment {
    file: File,
    start: u64,
    opened_at: Instant,
}

/// A segment, as its name describes it.
pub struct SegmentFile {
    pub path: PathBuf,
    pub start: u64,
    /// Format 1 kept it only in the record of progress.
    pub stream: Option<String>,
}

/// In order.
pub fn segment_files(folder: &Path) -> io::Result<Vec<SegmentFile>> {
    let parse = |path: PathBuf| {
        let mut parts = path.file_name()?.to_str()?.strip_suffix(".log")?.split('-');
        let (start, stream) = (parts.next()?.parse().ok()?, parts.next().map(str::to_owned));
        Some(SegmentFile { path, start, stream })
    };
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<BTreeSet<_>>>()?;
    Ok(paths.into_iter().filter_map(parse).collect())
}

pub fn segment_name(start: u64, stream: &str) -> String {
    format!("{start:020}-{stream}.log")
}

impl Log {
    /// New clicks come after all that was read, and after the clock's nanoseconds. No disk takes a byte a nanosecond
    /// for long, so even a log that a power cut or an old copy has set back never gives out a position twice.
    pub fn open(folder: &Path, progress: Arc<Progress>) -> io::Result<Self> {
        let mut segments = BTreeSet::new();
        let mut end = progress.furthest().max(Timestamp::now().as_nanosecond() as u64);
        for SegmentFile { path, start, .. } in segment_files(folder)? {
            segments.insert(start);
            end = end.max(start + path.metadata()?.len() + 1);
            fs::rename(path, folder.join(segment_name(start, &progress.stream())))?;
        }
        let log = Self {
            folder: folder.into(),
            progress,
            has_lost_clicks: false.into(),
            state: Mutex::new(State { segments, open: None, end }),
        };
        let segments = log.state.lock().segments.clone();
        for start in log.progress.segments().difference(&segments) {
            tracing::error!(file = %log.path(*start).display(), "a segment of the click log is missing");
        }
        _ = log.progress.note_segments(|noted| *noted = segments);
        Ok(log)
    }

    pub fn end(&self) -> u64 {
        self.state.lock().end
    }

    /// Gives `visit` each piece from `from` on, with the position of its first byte, until it breaks or the log
    /// ends. Returns where to read from next.
    pub fn read(&self, from: u64, mut visit: impl FnMut(u64, Piece) -> ControlFlow<()>) -> io::Result<u64> {
        let State { segments, end, .. } = self.state.lock().clone();
        let first = segments.range(..=from).next_back().copied().unwrap_or_default();
        for &start in segments.range(first..) {
            let (path, length) = (self.path(start), next_after(&segments, start).unwrap_or(end) - start);
            let mut frames = match Frames::open(&path, from.saturating_sub(start)..length) {
                // Trimmed, so every reader has passed it.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                frames => frames?,
            };
            while let Some((offset, piece)) = frames.next()? {
                if let Piece::Damaged(bytes) = piece {
                    self.has_lost_clicks.store(true, Ordering::Relaxed);
                    let (file, bytes) = (path.display(), bytes.len());
                    tracing::error!(%file, offset, bytes, "a part of the click log is damaged or torn, and is set aside");
                }
                if visit(start + offset, piece).is_break() {
                    return Ok(start + frames.offset());
                }
            }
        }
        Ok(end)
    }

    /// Makes everything from `from` on survive a power cut.
    pub fn sync(&self, from: u64) -> io::Result<()> {
        let segments = self.state.lock().segments.clone();
        let first = segments.range(..=from).next_back().copied().unwrap_or_default();
        for path in segments.range(first..).map(|start| self.path(*start)).chain([self.folder.clone()]) {
            match File::open(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                file => file?.sync_data()?,
            }
        }
        Ok(())
    }

    /// Deletes the segments that end at or before `position`.
    pub fn trim(&self, position: u64) -> io::Result<()> {
        let State { segments, open, end } = self.state.lock().clone();
        for &start in &segments {
            let next = next_after(&segments, start).unwrap_or(end);
            if open != Some(start) && next <= position && self.state.lock().segments.remove(&start) {
                // On a full disk this fails, and the room is needed all the more.
                _ = self.progress.note_segments(|noted| _ = noted.remove(&start));
                fs::remove_file(self.path(start))?;
            }
        }
        Ok(())
    }

    fn path(&self, start: u64) -> PathBuf {
        self.folder.join(segment_name(start, &self.progress.stream()))
    }
}

fn next_after(segments: &BTreeSet<u64>, start: u64) -> Option<u64> {
    segments.range((Bound::Excluded(start), Bound::Unbounded)).next().copied()
}

impl Appender {
    pub fn new(log: Arc<Log>) -> Self {
        Self { log, segment: None }
    }

    /// Returns the log's new end. After a failure, the same clicks or more must be appended next.
    pub fn append(&mut self, clicks: &[u8]) -> io::Result<u64> {
        let end = self.log.end();
        let is_full = |open: &mut Segment| end - open.start >= SEGMENT_BYTES || open.opened_at.elapsed() >= SEGMENT_AGE;
        if self.segment.take_if(is_full).is_some() {
            self.log.state.lock().open = None;
        }
        if clicks.is_empty() {
            return Ok(end);
        }
        let segment = match &mut self.segment {
            Some(segment) => segment,
            closed => {
                let file = File::create(self.log.path(end))?;
                closed.insert(Segment { file, start: end, opened_at: Instant::now() })
            }
        };
        // Seeking writes over whatever part of a frame a failure left.
        segment.file.seek(SeekFrom::Start(end - segment.start))?;
        segment.file.write_all(&frames::header(clicks))?;
        segment.file.write_all(clicks)?;
        if segment.start == end {
            _ = self.log.progress.note_segments(|noted| _ = noted.insert(end));
        }

        let mut state = self.log.state.lock();
        state.segments.insert(segment.start);
        state.open = Some(segment.start);
        state.end += HEADER_BYTES + clicks.len() as u64;
        Ok(state.end)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.segment.as_ref().map_or(Ok(()), |segment| segment.file.sync_all())
    }
}
