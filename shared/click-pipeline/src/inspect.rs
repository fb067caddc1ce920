//! Looks at the log without changing it, even beside a server.

use std::io::{self, ErrorKind};
use std::path::Path;

use waypost_domain::Click;

use crate::FOLDER;
use crate::frames::{Frames, Piece};
use crate::log::{segment_files, segment_name};
use crate::progress::Progress;

#[derive(Debug, Default)]
pub struct Inspection {
    /// Each segment's path within the data folder, and what is wrong with it.
    pub damage: Vec<(String, String)>,
    /// The time of the earliest click that may not be both counted and archived yet.
    pub first_waiting_ms: Option<i64>,
}

/// It blocks.
pub fn inspect(data: &Path, is_live: bool) -> io::Result<Inspection> {
    let (folder, mut found) = (data.join(FOLDER), Inspection::default());
    if !folder.exists() {
        return Ok(found);
    }
    let (progress, segments) = (Progress::open(&folder)?, segment_files(&folder)?);
    let mut missing = progress.segments();
    for (place, segment) in segments.iter().enumerate() {
        missing.remove(&segment.start);
        let unread = progress.slowest().saturating_sub(segment.start)..u64::MAX;
        let mut frames = match Frames::open(&segment.path, unread) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            frames => frames?,
        };
        let name = segment.path.strip_prefix(data).unwrap_or(&segment.path).display();
        while let Some((offset, piece)) = frames.next()? {
            match piece {
                Piece::Clicks(frame) => {
                    let times = Click::decode(frame).map(|(first, _)| first.at_ms).into_iter();
                    found.first_waiting_ms = times.chain(found.first_waiting_ms).min();
                }
                // It may be half written.
                Piece::Damaged(_) if is_live && place + 1 == segments.len() => {}
                Piece::Damaged(bytes) => found.damage.push((
                    name.to_string(),
                    format!("the clicks in {} bytes from offset {offset} cannot be read", bytes.len()),
                )),
            }
        }
    }
    // A server may have trimmed one meanwhile.
    for start in missing.intersection(&Progress::open(&folder)?.segments()) {
        found.damage.push((format!("{FOLDER}/{}", segment_name(*start, &progress.stream())), "it is missing".into()));
    }
    Ok(found)
}
