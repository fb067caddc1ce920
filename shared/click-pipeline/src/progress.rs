//! How far each consumer has read the log. If the record is stale, damaged or lost, they only read some clicks again.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use waypost_domain::secret::random_base62;

use crate::log::segment_files;

/// Covers the segments too. Version 1 had no checksum, and no identity in their names.
const FORMAT_VERSION: u32 = 2;
const FILE: &str = "progress.json";

#[derive(Debug, Clone, Copy)]
pub enum Reader {
    /// Has put its clicks in the ledgers.
    Counter,
    Archiver,
    /// Has gathered its clicks for the counter, in memory. After a restart it is back where the counter is.
    Gatherer,
}

pub struct Progress {
    path: PathBuf,
    state: Mutex<State>,
    saving: Mutex<()>,
    gathered: AtomicU64,
    /// By [`Reader`].
    failing: [AtomicBool; 3],
}

#[derive(Clone, Serialize, Deserialize)]
struct State {
    format: u32,
    /// The log's identity. It is random, so that the watermarks in restored stats say nothing about a new log.
    stream: String,
    /// The counter's and the archiver's.
    positions: [u64; 2],
    /// Those that the folder should have, so that a lost one can be named.
    #[serde(default)]
    segments: BTreeSet<u64>,
    #[serde(default)]
    checksum: u32,
}

impl State {
    fn checksum(&self) -> u32 {
        crc32fast::hash(&serde_json::to_vec(&(&self.stream, self.positions, &self.segments)).unwrap_or_default())
    }

    /// `None` if the file is missing or damaged.
    fn read(path: &Path) -> io::Result<Option<Self>> {
        let stored: Option<Self> = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            bytes => serde_json::from_slice(&bytes?).ok(),
        };
        match stored {
            Some(Self { format, .. }) if format > FORMAT_VERSION => Err(io::Error::other(format!(
                "{}: it has format version {format}, and this build reads up to version {FORMAT_VERSION}",
                path.display()
            ))),
            stored => Ok(stored.filter(|state| state.format == 1 || state.checksum == state.checksum())),
        }
    }
}

impl Progress {
    /// It writes nothing.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let (path, segments) = (folder.join(FILE), segment_files(folder)?);
        let named = segments.iter().find_map(|segment| segment.stream.clone());
        let state = match State::read(&path)? {
            Some(state) if named.as_ref().is_none_or(|stream| *stream == state.stream) => state,
            _ if named.is_none() && !segments.is_empty() => {
                return Err(io::Error::other(format!(
                    "{} is missing or damaged, and without it clicks could be counted twice: move the .log files \
                     beside it away, and run waypost admin repair",
                    path.display()
                )));
            }
            _ => {
                if named.is_some() {
                    tracing::warn!(file = %path.display(), "it is missing or damaged, so the log is read again");
                }
                let stream = named.unwrap_or_else(|| random_base62(16));
                State { format: FORMAT_VERSION, stream, positions: [0; 2], segments: BTreeSet::new(), checksum: 0 }
            }
        };
        let gathered = AtomicU64::new(state.positions[Reader::Counter as usize]);
        Ok(Self { path, state: Mutex::new(state), saving: Mutex::default(), gathered, failing: Default::default() })
    }

    pub fn segments(&self) -> BTreeSet<u64> {
        self.state.lock().segments.clone()
    }

    /// A segment is noted after it is made, and forgotten before it is deleted.
    pub fn note_segments(&self, change: impl FnOnce(&mut BTreeSet<u64>)) -> io::Result<()> {
        self.save(|state| change(&mut state.segments))
    }

    pub fn stream(&self) -> String {
        self.state.lock().stream.clone()
    }

    pub fn position(&self, reader: Reader) -> u64 {
        match reader {
            Reader::Gatherer => self.gathered.load(Ordering::Acquire),
            _ => self.state.lock().positions[reader as usize],
        }
    }

    pub fn note_failing(&self, reader: Reader, is_failing: bool) {
        self.failing[reader as usize].store(is_failing, Ordering::Relaxed);
    }

    /// The gatherer runs out of room when the counter fails.
    pub fn is_failing(&self, reader: Reader) -> bool {
        let has_failed = |reader: Reader| self.failing[reader as usize].load(Ordering::Relaxed);
        has_failed(reader) || (matches!(reader, Reader::Gatherer) && has_failed(Reader::Counter))
    }

    pub fn slowest(&self) -> u64 {
        self.position(Reader::Counter).min(self.position(Reader::Archiver))
    }

    pub fn furthest(&self) -> u64 {
        self.position(Reader::Counter).max(self.position(Reader::Archiver))
    }

    /// The position holds in memory even if it cannot be saved.
    pub fn advance(&self, reader: Reader, position: u64) -> io::Result<()> {
        if matches!(reader, Reader::Gatherer) {
            self.gathered.store(position, Ordering::Release);
            return Ok(());
        }
        self.save(|state| state.positions[reader as usize] = position)
    }

    fn save(&self, change: impl FnOnce(&mut State)) -> io::Result<()> {
        // The state's own lock is not held during the sync, since the log's writer looks at the positions.
        let _turn = self.saving.lock();
        let state = {
            let mut state = self.state.lock();
            change(&mut state);
            State { format: FORMAT_VERSION, checksum: state.checksum(), ..state.clone() }
        };
        let draft = self.path.with_extension("tmp");
        std::fs::write(&draft, serde_json::to_vec(&state)?)?;
        std::fs::File::open(&draft)?.sync_all()?;
        std::fs::rename(draft, &self.path)
    }
}
