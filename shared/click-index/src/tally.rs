//! What a scan is to count, and what it has counted.

use foldhash::HashMap;
use waypost_analytics::{Counts, Dimension, Figures, Slot, Visitors};
use waypost_columns::Cacheable;
use waypost_domain::LinkDigest;

/// People and bots are always counted. Each further part costs the reading of a column or two.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    pub timeline: bool,
    pub visitors: bool,
    pub last_click: bool,
    /// Any but `Link`.
    pub dimensions: Vec<Dimension>,
    pub links: bool,
    /// For up to some thousands of selected links.
    pub link_details: bool,
}

#[derive(Clone, Default)]
pub struct Tally {
    pub figures: Figures,
    /// Only those with a click.
    pub links: HashMap<LinkDigest, Counts>,
    pub link_details: HashMap<LinkDigest, LinkDetails>,
    /// For the timeline, which is put in order once, at the end.
    pub(crate) slots: Vec<(Slot, Counts)>,
}

#[derive(Clone, Default)]
pub struct LinkDetails {
    pub visitors: Visitors,
    pub last_click_ms: i64,
}

impl From<Figures> for Tally {
    fn from(figures: Figures) -> Self {
        Self { figures, ..Self::default() }
    }
}

impl Cacheable for Tally {
    fn bytes(&self) -> usize {
        /// With its place in a hash table.
        const NAME_BYTES: usize = 80;
        const SKETCH_BYTES: usize = 64 << 10;
        let names = Dimension::ALL.iter().flat_map(|dimension| self.figures.ranking(*dimension).names());
        names.map(|(name, _)| NAME_BYTES + name.len()).sum::<usize>()
            + self.links.capacity() * size_of::<(LinkDigest, Counts)>()
            + size_of_val(&self.slots[..])
            + SKETCH_BYTES * (1 + self.link_details.len())
    }
}

impl Tally {
    pub fn merge(&mut self, mut other: Self) {
        self.figures.merge(other.figures);
        self.slots.extend(other.slots);
        if self.links.len() < other.links.len() {
            std::mem::swap(&mut self.links, &mut other.links);
        }
        if self.link_details.is_empty() {
            std::mem::swap(&mut self.link_details, &mut other.link_details);
        }
        other.links.into_iter().for_each(|(link, counts)| *self.links.entry(link).or_default() += counts);
        for (link, details) in other.link_details {
            let own = self.link_details.entry(link).or_default();
            own.visitors.merge(details.visitors);
            own.last_click_ms = own.last_click_ms.max(details.last_click_ms);
        }
    }

    pub(crate) fn finish(mut self) -> Self {
        self.figures.timeline = std::mem::take(&mut self.slots).into_iter().collect();
        self.figures.broken_down = self.figures.counts;
        self
    }
}
