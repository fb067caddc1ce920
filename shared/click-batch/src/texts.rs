//! Distinct texts, end to end in one buffer.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

/// Stands for one text within one batch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Text(u32);

impl Text {
    pub const EMPTY: Self = Self(0);

    /// Its place in [`crate::Batch::texts`].
    pub fn position(self) -> usize {
        self.0 as usize
    }
}

/// Once it has been stored, it is as after [`Self::shrink`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Texts {
    buffer: String,
    /// Where each text starts, and after those where the last one ends.
    bounds: Vec<u32>,
    #[serde(skip)]
    index: HashTable<Text>,
    #[serde(skip)]
    hasher: RandomState,
}

impl Default for Texts {
    fn default() -> Self {
        Self { buffer: String::new(), bounds: vec![0, 0], index: HashTable::new(), hasher: RandomState::default() }
    }
}

impl Texts {
    pub fn intern(&mut self, text: &str) -> Text {
        if text.is_empty() {
            return Text::EMPTY;
        }
        let Self { buffer, bounds, index, hasher } = self;
        let hash = hasher.hash_one(text);
        if let Some(known) = index.find(hash, |known| slice(buffer, bounds, *known) == text) {
            return *known;
        }
        let new = Text(bounds.len() as u32 - 1);
        buffer.push_str(text);
        bounds.push(u32::try_from(buffer.len()).expect("a batch is far smaller than 4 GB"));
        index.insert_unique(hash, new, |known| hasher.hash_one(slice(buffer, bounds, *known)));
        new
    }

    pub fn get(&self, text: Text) -> &str {
        slice(&self.buffer, &self.bounds, text)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.bounds.len() as u32 - 1).map(|position| self.get(Text(position)))
    }

    pub fn bytes(&self) -> usize {
        self.buffer.len() + size_of_val(&self.bounds[..]) + self.index.allocation_size()
    }

    /// A text that is added afterwards is no longer recognised as one from before.
    pub fn shrink(&mut self) {
        self.buffer.shrink_to_fit();
        self.bounds.shrink_to_fit();
        self.index = HashTable::new();
    }
}

fn slice<'a>(buffer: &'a str, bounds: &[u32], text: Text) -> &'a str {
    &buffer[bounds[text.position()] as usize..bounds[text.position() + 1] as usize]
}
