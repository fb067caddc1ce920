//! Exact counts of people and bots for each quarter hour that had a click.

use std::iter::Sum;
use std::ops::{AddAssign, Range};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::calendar::{Slot, TimeRange};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub people: u64,
    pub bots: u64,
}

impl Counts {
    pub fn one(is_bot: bool) -> Self {
        Self { people: u64::from(!is_bot), bots: u64::from(is_bot) }
    }

    pub fn clicks(self) -> u64 {
        self.people + self.bots
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.people += other.people;
        self.bots += other.bots;
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        let mut total = Self::default();
        counts.for_each(|counts| total += counts);
        total
    }
}

/// In order of time.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Timeline(Vec<(Slot, Counts)>);

/// Takes quarter hours in any order, and adds up those that repeat.
impl FromIterator<(Slot, Counts)> for Timeline {
    fn from_iter<I: IntoIterator<Item = (Slot, Counts)>>(slots: I) -> Self {
        let mut timeline = Self(slots.into_iter().collect());
        timeline.put_in_order();
        timeline
    }
}

impl Timeline {
    pub(crate) fn add(&mut self, slot: Slot, counts: Counts) {
        match self.0.last_mut() {
            Some((last, total)) if *last == slot => *total += counts,
            Some((last, _)) if *last > slot => match self.0.binary_search_by_key(&slot, |(slot, _)| *slot) {
                Ok(position) => self.0[position].1 += counts,
                Err(position) => self.0.insert(position, (slot, counts)),
            },
            _ => self.0.push((slot, counts)),
        }
    }

    pub fn merge(&mut self, other: Timeline) {
        let follows = self.0.last().zip(other.0.first()).is_none_or(|(last, first)| last.0 < first.0);
        self.0.extend(other.0);
        if !follows {
            self.put_in_order();
        }
    }

    fn put_in_order(&mut self) {
        // The stable sort merges sorted runs in one pass.
        self.0.sort_by_key(|(slot, _)| *slot);
        self.0.dedup_by(|(slot, counts), (kept_slot, kept)| {
            if slot == kept_slot {
                *kept += *counts;
            }
            slot == kept_slot
        });
    }

    /// The clicks that it has and `other` lacks.
    pub fn beyond(&self, other: &Timeline) -> Timeline {
        let surplus = |&(slot, own): &(Slot, Counts)| {
            let place = other.0.binary_search_by_key(&slot, |(slot, _)| *slot);
            let theirs = place.map(|place| other.0[place].1).unwrap_or_default();
            let (people, bots) = (own.people.saturating_sub(theirs.people), own.bots.saturating_sub(theirs.bots));
            (people + bots > 0).then_some((slot, Counts { people, bots }))
        };
        Self(self.0.iter().filter_map(surplus).collect())
    }

    pub(crate) fn keep(&mut self, slots: Range<Slot>) {
        self.0.retain(|(slot, _)| slots.contains(slot));
    }

    pub fn slots(&self) -> &[(Slot, Counts)] {
        &self.0
    }

    /// The start of each quarter hour that has a click, in order.
    pub fn active_times(&self) -> impl DoubleEndedIterator<Item = Timestamp> {
        self.0.iter().map(|(slot, _)| slot.start())
    }

    pub fn within(&self, range: TimeRange) -> Counts {
        let slots = range.slots();
        self.0.iter().filter(|(slot, _)| slots.contains(slot)).map(|(_, counts)| *counts).sum()
    }

    pub fn total(&self) -> Counts {
        self.0.iter().map(|(_, counts)| *counts).sum()
    }
}
