//! A team's links with the most people.

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;
use waypost_analytics::{Counts, Dimension, TimeRange};
use waypost_click_index::Wanted;
use waypost_domain::{LinkDigest, LinkId, TeamId, Way};

use super::inquiry::Imports;
use super::{Inquiry, LedgerUse, Question, Reading, Stats};
use crate::Result;
use crate::paging::sort_least;

const TOP_LINKS: usize = 10;
/// A team's ledger only ranks its links roughly, so this many of them are looked up in their own.
const LEDGER_CANDIDATES: usize = 32;
/// Links that have been moved or erased are passed over, up to this many.
const MAX_LOOKED_UP: usize = 10_000;

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopLink {
    pub id: LinkId,
    /// The link's `code`.
    pub name: String,
    pub short_url: String,
    pub long_url: String,
    /// Where its visitors really go.
    pub leads_to: Vec<Way>,
    pub title: Option<String>,
    /// `people` + bots + `imported`.
    pub clicks: u64,
    pub people: u64,
    pub imported: u64,
}

impl TopLink {
    /// What it is ranked by.
    pub fn score(&self) -> u64 {
        self.people.saturating_add(self.imported)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    link: LinkDigest,
    counts: Counts,
    imported: u64,
}

impl Entry {
    fn order(&self) -> impl Ord + use<> {
        (Reverse((self.counts.people.saturating_add(self.imported), self.counts.bots)), self.link)
    }
}

impl Reading {
    /// Adds the ids of those links that `ids` lacks, which must have been scanned.
    pub(super) async fn look_up(&self, links: &[LinkDigest], ids: &mut HashMap<LinkDigest, LinkId>) -> Result<()> {
        let Some(view) = &self.view else { return Ok(()) };
        for range in &self.scanned {
            let unknown: Vec<_> = links.iter().copied().filter(|link| !ids.contains_key(link)).collect();
            ids.extend(view.link_ids(&unknown, *range).await?);
        }
        Ok(())
    }

    /// The links with the most people in the days that were read from the ledgers, as far as those can tell.
    pub(crate) fn ledger_candidates(&self, count: usize) -> Vec<LinkId> {
        let mut ranked: Vec<_> = self.tally.figures.ranking(Dimension::Link).names().collect();
        sort_least(&mut ranked, count, |(id, people)| (Reverse(*people), *id))
            .iter()
            .map(|(id, _)| (*id).into())
            .collect()
    }
}

impl Stats {
    /// Up to `most` of the links that a person has followed since then, the busiest first.
    pub(crate) async fn visited_links(&self, team: &TeamId, since: Timestamp, most: usize) -> Result<Vec<LinkId>> {
        let (inquiry, wanted) =
            (self.inquiry(team.clone(), None, &Question::default())?, Wanted { links: true, ..Wanted::default() });
        let reading = inquiry.read(TimeRange::ALL.since(since), &wanted, LedgerUse::AlsoWhenLarge, None).await?;
        let mut scanned: Vec<_> = reading.tally.links.iter().filter(|(_, counts)| counts.people > 0).collect();
        let busiest = sort_least(&mut scanned, most, |(link, counts)| (Reverse(counts.people), **link));
        let (busiest, mut ids): (Vec<LinkDigest>, _) =
            (busiest.iter().map(|(link, _)| **link).collect(), HashMap::default());
        reading.look_up(&busiest, &mut ids).await?;
        let summarized = reading.ledger_candidates(most).into_iter().filter(|_| reading.from_ledgers.is_some());
        Ok(summarized.chain(busiest.iter().filter_map(|link| ids.remove(link))).take(most).collect())
    }
}

impl Inquiry<'_> {
    /// An imported total counts as people.
    pub(super) async fn top_links(&self, reading: &Reading, imports: &Imports) -> Result<Vec<TopLink>> {
        let digest = |id: &LinkId| LinkId::digest(id.as_str());
        let scanned =
            reading.tally.links.iter().map(|(link, counts)| Entry { link: *link, counts: *counts, imported: 0 });
        let mut entries: Vec<Entry> = scanned.collect();
        let mut ids: HashMap<_, _> = imports.top_links.iter().map(|(id, _)| (digest(id), id.clone())).collect();
        let mut additions: HashMap<_, _> =
            imports.top_links.iter().map(|(id, total)| (digest(id), (Counts::default(), *total))).collect();
        if let Some(days) = reading.from_ledgers {
            let best: Vec<_> =
                sort_least(&mut entries, LEDGER_CANDIDATES, Entry::order).iter().map(|it| it.link).collect();
            ids.extend(reading.ledger_candidates(LEDGER_CANDIDATES).into_iter().map(|id| (digest(&id), id)));
            reading.look_up(&best, &mut ids).await?;
            for (link, counts) in self.counts_in_ledgers(&ids.values().cloned().collect::<Vec<_>>(), days).await? {
                additions.entry(link).or_default().0 = counts;
            }
        }
        for entry in &mut entries {
            if let Some((counts, imported)) = additions.remove(&entry.link) {
                entry.counts += counts;
                entry.imported = imported;
            }
        }
        entries.extend(additions.into_iter().map(|(link, (counts, imported))| Entry { link, counts, imported }));
        entries.retain(|entry| entry.counts.clicks() > 0 || entry.imported > 0);

        let (site, mut top, mut passed) = (self.stats.context.site().await?, Vec::new(), 0);
        while top.len() < TOP_LINKS && passed < entries.len().min(MAX_LOOKED_UP) {
            let next = sort_least(&mut entries[passed..], TOP_LINKS.max(3 * passed), Entry::order);
            passed += next.len();
            reading.look_up(&next.iter().map(|entry| entry.link).collect::<Vec<_>>(), &mut ids).await?;
            let wanted: Vec<LinkId> = next.iter().filter_map(|entry| ids.get(&entry.link).cloned()).collect();
            let by_link: HashMap<_, _> = next.iter().map(|entry| (entry.link, entry.counts)).collect();
            for link in self.stats.context.db.links(&wanted).await?.into_iter().filter(|link| link.team == self.team) {
                let counts = by_link[&digest(&link.id)];
                let imported = link.imported_clicks.filter(|_| self.counts_imported()).unwrap_or(0);
                top.push(TopLink {
                    id: link.id.clone(),
                    name: link.code.as_str().to_owned(),
                    short_url: site.short_url(&link.domain, &link.code),
                    long_url: link.settings.long_url.as_str().to_owned(),
                    leads_to: link.settings.ways(),
                    title: link.settings.title.clone(),
                    clicks: counts.clicks().saturating_add(imported),
                    people: counts.people,
                    imported,
                });
            }
        }
        top.sort_by_key(|link| Reverse(link.score()));
        top.truncate(TOP_LINKS);
        Ok(top)
    }

    /// From each link's own ledger. The links must differ.
    pub(crate) async fn counts_in_ledgers(
        &self,
        links: &[LinkId],
        range: TimeRange,
    ) -> Result<HashMap<LinkDigest, Counts>> {
        /// Two busy years of one link's timeline take 2 MB while they are read.
        const LINKS_AT_ONCE: usize = 100;
        let mut counts = HashMap::default();
        for some in links.chunks(LINKS_AT_ONCE) {
            let timelines = self.stats.ledgers.link_timelines(some, range).await?;
            counts.extend(
                some.iter().zip(timelines).map(|(id, timeline)| (LinkId::digest(id.as_str()), timeline.total())),
            );
        }
        Ok(counts)
    }
}
