//! Clicks that are counted in memory, and not yet in their links' ledgers.
//!
//! A ledger costs the same to rewrite for one click as for a thousand. `serve` has its clicks safe in a log, so it
//! gathers them for as long as it pays, and every read adds them. A ledger's watermark tells which it already has.

use std::sync::Arc;

use parking_lot::RwLock;
use waypost_click_batch::{Batch, Field, Groups};

use crate::head::{Delivered, Source};

/// One stretch of a stream.
pub struct Gathering {
    pub(crate) source: u64,
    pub batch: Batch,
    sequences: Vec<u64>,
    by_link: Groups,
    /// Where the stream goes on.
    pub end: u64,
}

impl Gathering {
    /// `sequences` has each row's sequence number, in rising order.
    pub fn new(source: Source, mut batch: Batch, mut sequences: Vec<u64>, end: u64) -> Self {
        batch.shrink();
        sequences.shrink_to_fit();
        Self { source: source.id(), by_link: batch.group_by(Field::Link), batch, sequences, end }
    }

    pub(crate) fn sequences(&self) -> &[u64] {
        &self.sequences
    }

    /// In order, each with its rows.
    pub(crate) fn links(&self) -> impl Iterator<Item = (&str, &[u32])> {
        self.by_link.iter(&self.batch)
    }

    pub(crate) fn clicks<'a>(&'a self, rows: &'a [u32]) -> impl Iterator<Item = Delivered<'a>> {
        Delivered::rows(&self.batch, &self.sequences, rows)
    }

    pub(crate) fn clicks_of<'a>(&'a self, link: &str) -> impl Iterator<Item = Delivered<'a>> + use<'a> {
        self.clicks(self.by_link.find(&self.batch, link))
    }

    pub fn bytes(&self) -> usize {
        self.batch.bytes() + self.by_link.bytes() + size_of_val(&self.sequences[..])
    }
}

/// Oldest first, and all from one source. Clones share one list.
#[derive(Clone, Default)]
pub struct Gathered(Arc<RwLock<Vec<Arc<Gathering>>>>);

impl Gathered {
    pub fn bytes(&self) -> usize {
        self.0.read().iter().map(|gathering| gathering.bytes()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.read().is_empty()
    }

    /// A reader must take this before it reads a ledger, or it could miss clicks that move there in between.
    pub(crate) fn snapshot(&self) -> Vec<Arc<Gathering>> {
        self.0.read().clone()
    }

    pub(crate) fn push(&self, gathering: Arc<Gathering>) {
        self.0.write().push(gathering);
    }

    pub(crate) fn forget_up_to(&self, end: u64) {
        self.0.write().retain(|gathering| gathering.end > end);
    }
}
