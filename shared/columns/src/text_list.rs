//! Texts, end to end in one buffer.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TextList {
    buffer: String,
    ends: Vec<usize>,
}

impl TextList {
    pub fn push(&mut self, text: &str) {
        self.buffer.push_str(text);
        self.ends.push(self.buffer.len());
    }

    #[inline]
    pub fn get(&self, place: usize) -> &str {
        &self.buffer[place.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[place]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|place| self.get(place))
    }
}
