//! Clicks by name in bounded space: a Misra-Gries summary that also keeps what it has dropped as one sum.

use std::cmp::Reverse;

use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Above the number of countries, so that those are always exact.
const MAX_NAMES: usize = 256;
/// Visitors choose some names. This keeps an item full of the longest far below DynamoDB's 400 KB.
const MAX_NAME_BYTES: usize = 12 * 1_024;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Ranking {
    /// Most names fit within their entry, so a look-up touches memory in one place.
    entries: HashMap<CompactString, Entry>,
    /// The clicks of every name that was dropped.
    other: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Entry {
    /// Counted since the name last entered, so never more than the truth.
    clicks: u64,
    /// Decides who stays. Every trim lowers it, so that a rising name overtakes early ones that have gone quiet.
    weight: u64,
}

impl Ranking {
    pub fn add(&mut self, name: &str, clicks: u64) {
        self.add_entry(name, Entry { clicks, weight: clicks });
    }

    /// Clicks whose names are not known.
    pub fn add_other(&mut self, clicks: u64) {
        self.other += clicks;
    }

    pub fn remove(&mut self, name: &str) {
        self.entries.remove(name);
    }

    pub fn merge(&mut self, other: Ranking) {
        self.other += other.other;
        if self.entries.is_empty() {
            self.entries = other.entries;
        } else {
            other.entries.iter().for_each(|(name, entry)| self.add_entry(name, *entry));
        }
    }

    /// Brings it back within its bounds.
    pub fn trim(&mut self) {
        let name_bytes = || self.entries.keys().map(|name| name.len()).sum::<usize>();
        if self.entries.len() <= MAX_NAMES && name_bytes() <= MAX_NAME_BYTES {
            return;
        }
        let mut ranked: Vec<_> = self.entries.drain().collect();
        ranked.sort_unstable_by_key(|(_, entry)| Reverse((entry.weight, entry.clicks)));
        let mut bytes = 0;
        let fitting = ranked.iter().take(MAX_NAMES).take_while(|(name, _)| {
            bytes += name.len();
            bytes <= MAX_NAME_BYTES
        });
        let dropped = ranked.split_off(fitting.count());
        let toll = dropped.first().map_or(0, |(_, entry)| entry.weight);
        self.other += dropped.iter().map(|(_, entry)| entry.clicks).sum::<u64>();
        self.entries
            .extend(ranked.into_iter().map(|(name, entry)| (name, Entry { weight: entry.weight - toll, ..entry })));
    }

    /// In no order.
    pub fn names(&self) -> impl Iterator<Item = (&str, u64)> {
        self.entries.iter().map(|(name, entry)| (&**name, entry.clicks))
    }

    /// The clicks of every name that was dropped.
    pub fn other(&self) -> u64 {
        self.other
    }

    /// Drops the names that `is_dropped` picks, given each with its clicks. Says whether there were any.
    pub fn drop_names(&mut self, is_dropped: impl Fn(&str, u64) -> bool) -> bool {
        let dropped: u64 = self.entries.extract_if(|name, it| is_dropped(name, it.clicks)).map(|it| it.1.clicks).sum();
        self.other += dropped;
        dropped > 0
    }

    fn add_entry(&mut self, name: &str, more: Entry) {
        if let Some(entry) = self.entries.get_mut(name) {
            entry.clicks += more.clicks;
            entry.weight += more.weight;
        } else {
            self.entries.insert(name.into(), more);
        }
    }
}
