//! A segment is a run of frames: a length, a checksum, and that many bytes of encoded clicks.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use waypost_domain::Click;

pub const HEADER_BYTES: u64 = 8;

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    /// A whole frame's.
    Clicks(&'a [u8]),
    /// Everything up to the next whole frame. A crash leaves the same at a segment's end.
    Damaged(&'a [u8]),
}

pub struct Frames {
    file: File,
    unread: Range<u64>,
    buffer: Vec<u8>,
    /// No segment is left empty, unless by a crash.
    is_emptied: bool,
}

pub fn header(clicks: &[u8]) -> [u8; HEADER_BYTES as usize] {
    (u64::from(crc32fast::hash(clicks)) << 32 | clicks.len() as u64).to_le_bytes()
}

impl Frames {
    /// `part` must start where a frame does.
    pub fn open(path: &Path, part: Range<u64>) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let is_emptied = length == 0 && part.start == 0;
        Ok(Self { file, unread: part.start..part.end.min(length), buffer: Vec::new(), is_emptied })
    }

    /// Of what comes next.
    pub fn offset(&self) -> u64 {
        self.unread.start
    }

    /// With the offset of its first byte.
    pub fn next(&mut self) -> io::Result<Option<(u64, Piece<'_>)>> {
        let Range { start, end } = self.unread;
        if start >= end {
            return Ok(std::mem::take(&mut self.is_emptied).then_some((0, Piece::Damaged(&[]))));
        }
        self.fill(HEADER_BYTES)?;
        self.fill(HEADER_BYTES + stated_length(&self.buffer).unwrap_or(0) as u64)?;
        if frame_at(&self.buffer, |_| true) {
            self.unread.start += self.buffer.len() as u64;
            return Ok(Some((start + HEADER_BYTES, Piece::Clicks(&self.buffer[HEADER_BYTES as usize..]))));
        }
        self.fill(end - start)?;
        // Few places start with a click, so few checksums are worked out.
        let is_frame = |at: &usize| frame_at(&self.buffer[*at..], |clicks| Click::decode(clicks).is_ok());
        let length = (1..self.buffer.len()).find(is_frame).unwrap_or(self.buffer.len());
        self.unread.start += length as u64;
        Ok(Some((start, Piece::Damaged(&self.buffer[..length]))))
    }

    /// With up to this many of the unread bytes.
    fn fill(&mut self, bytes: u64) -> io::Result<()> {
        self.buffer.resize(bytes.min(self.unread.end - self.unread.start) as usize, 0);
        self.file.read_exact_at(&mut self.buffer, self.unread.start)
    }
}

fn stated_length(bytes: &[u8]) -> Option<usize> {
    bytes.first_chunk().map(|length| u32::from_le_bytes(*length) as usize)
}

/// Whether the bytes start with a whole frame.
fn frame_at(bytes: &[u8], is_likely: impl Fn(&[u8]) -> bool) -> bool {
    let clicks = stated_length(bytes).and_then(|length| bytes.get(HEADER_BYTES as usize..)?.get(..length));
    clicks.is_some_and(|clicks| !clicks.is_empty() && is_likely(clicks) && bytes.starts_with(&header(clicks)))
}
