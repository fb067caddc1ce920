//! Everything that is kept about the clicks of one period. Summaries of any periods can be merged.

use serde::{Deserialize, Serialize};
use waypost_click_batch::{Batch, Row};

use crate::calendar::Slot;
use crate::dimension::Dimension;
use crate::ranking::Ranking;
use crate::timeline::{Counts, Timeline};
use crate::uniques::Uniques;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub timeline: Timeline,
    pub visitors: Uniques,
    /// By [`Dimension`].
    pub rankings: [Ranking; Dimension::Link as usize + 1],
}

impl Summary {
    /// `scratch` saves an allocation for each click.
    pub fn add(&mut self, batch: &Batch, row: &Row, ranks_links: bool, scratch: &mut String) {
        let mut rank =
            |dimension: Dimension| self.rankings[dimension as usize].add(dimension.name(batch, row, scratch), 1);
        self.timeline.add(Slot::containing(row.at_ms), Counts::one(row.is_bot()));
        if row.is_bot() {
            return rank(Dimension::Bot);
        }
        Dimension::of_people().iter().copied().chain(ranks_links.then_some(Dimension::Link)).for_each(rank);
        self.visitors.add(row.visitor);
    }

    /// Of clicks of which nothing else is known.
    pub fn of_counts(timeline: Timeline) -> Self {
        let (total, mut summary) = (timeline.total(), Self { timeline, ..Self::default() });
        for (place, ranking) in summary.rankings.iter_mut().enumerate() {
            ranking.add_other(if place == Dimension::Bot as usize { total.bots } else { total.people });
        }
        summary
    }

    pub fn merge(&mut self, other: Summary) {
        self.timeline.merge(other.timeline);
        self.visitors.merge(other.visitors);
        self.rankings.iter_mut().zip(other.rankings).for_each(|(own, other)| own.merge(other));
    }

    /// Bounds its size, before it is stored.
    pub fn trim(&mut self) {
        self.rankings.iter_mut().for_each(Ranking::trim);
    }
}
