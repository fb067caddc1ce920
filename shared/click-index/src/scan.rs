//! Counts the selected clicks of one segment: first it reads the pages that it needs, and then it computes.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;
use futures::future::try_join_all;
use jiff::Timestamp;
use serde_bytes::ByteBuf;
use waypost_analytics::{Counts, Dimension, Slot, Timeline};
use waypost_columns::{Column, Error, Files, OpenFile, Result};

use crate::segment::{Segment, column};
use crate::selection::{LinkPlaces, Selection};
use crate::tally::{Tally, Wanted};

pub struct Scan {
    segment: Segment,
    wanted: Wanted,
    columns: HashMap<usize, Column>,
    /// `None` if every click is selected, so that the segment's own totals are the answer.
    sieve: Option<Sieve>,
    /// Each page of clicks that was read, with how many it has.
    pages: Vec<(usize, usize)>,
}

/// The selection, in one segment's codes.
#[derive(Default)]
struct Sieve {
    /// Whether each code passes. Links come first, and then the most selective dimension.
    codes: Vec<(Dimension, Vec<bool>)>,
    /// A lone link's code, in place of the above. Its clicks stand together.
    link: Option<u64>,
    times: Option<Range<i64>>,
}

impl Scan {
    /// `None` if the segment has no selected click.
    pub async fn read(
        files: &Files,
        segment: &Segment,
        selection: &Selection,
        wanted: &Wanted,
    ) -> Result<Option<Self>> {
        let file = files.open(&segment.file).await?;
        let (mut sieve, mut columns, mut by_link) = (Sieve::default(), HashMap::default(), None);
        let mut pages: Vec<usize> = (0..file.pages(column::ID).len()).collect();
        if let Some(links) = selection.links() {
            let places = LinkPlaces::find(&file, links).await?;
            match places.codes[..] {
                _ if places.codes.len() == places.digests.values() => {}
                [code] => sieve.link = Some(code as u64),
                _ => {
                    let mut passes = vec![false; places.digests.values()];
                    places.codes.iter().for_each(|code| passes[*code] = true);
                    by_link = Some((Dimension::Link, passes));
                }
            }
            columns.insert(column::LINK_DIGESTS, places.digests);
            pages = places.pages;
        }
        if pages.is_empty() {
            return Ok(None);
        }
        let names: Vec<_> =
            selection.names.iter().map(|(dimension, _)| file.column(column::names(*dimension))).collect();
        for ((dimension, test), names) in selection.names.iter().zip(try_join_all(names).await?) {
            let mut passes = Vec::with_capacity(names.values());
            names.each_text(|name| passes.push(test(name)))?;
            sieve.codes.push((*dimension, passes));
        }
        if sieve.codes.iter().any(|(_, passes)| !passes.contains(&true)) {
            return Ok(None);
        }
        sieve.codes.retain(|(_, passes)| passes.contains(&false));
        sieve.codes.sort_by_cached_key(|(_, passes)| 1_000 * passes.iter().filter(|it| **it).count() / passes.len());
        sieve.codes.splice(..0, by_link);
        sieve.times = (!segment.lies_within(selection.range)).then(|| selection.range.milliseconds());

        let has_totals =
            sieve.codes.is_empty() && sieve.link.is_none() && sieve.times.is_none() && !wanted.link_details;
        let sized = pages.iter().map(|page| (*page, file.pages(column::ID)[*page].values)).collect();
        let sieve = (!has_totals).then_some(sieve);
        let mut scan = Self { segment: segment.clone(), wanted: wanted.clone(), columns, sieve, pages: sized };
        scan.read_columns(&file, &pages).await?;
        Ok(Some(scan))
    }

    async fn read_columns(&mut self, file: &OpenFile, pages: &[usize]) -> Result<()> {
        let wanted = &self.wanted;
        let (mut whole, mut by_click) = (BTreeSet::new(), BTreeSet::new());
        whole.extend(wanted.dimensions.iter().copied().map(column::names));
        whole.extend((wanted.links || wanted.link_details).then_some(column::LINK_DIGESTS));
        match &self.sieve {
            None => {
                whole.extend(wanted.dimensions.iter().copied().map(column::totals));
                whole.extend(
                    wanted.links.then_some([column::totals(Dimension::Link), column::LINK_BOTS]).into_iter().flatten(),
                );
                whole.extend(wanted.timeline.then_some(column::TIMELINE));
                match file.pages(column::SKETCH) {
                    _ if !wanted.visitors => {}
                    [] => by_click.extend([column::VISITOR, column::codes(Dimension::Bot)]),
                    _ => whole.extend([column::SKETCH]),
                }
            }
            Some(sieve) => {
                let sieved = sieve.codes.iter().map(|(dimension, _)| *dimension);
                let link = (wanted.links || wanted.link_details || sieve.link.is_some()).then_some(Dimension::Link);
                let dimensions = sieved.chain(wanted.dimensions.iter().copied()).chain(link).chain([Dimension::Bot]);
                by_click.extend(dimensions.map(column::codes));
                let needs_times = sieve.times.is_some() || wanted.timeline || wanted.last_click || wanted.link_details;
                by_click.extend(needs_times.then_some(column::TIME));
                by_click.extend((wanted.visitors || wanted.link_details).then_some(column::VISITOR));
            }
        }
        whole.retain(|column| !self.columns.contains_key(column));
        let wholes = try_join_all(whole.iter().map(|column| file.column(*column)).collect::<Vec<_>>());
        let parts = try_join_all(by_click.iter().map(|column| file.read(*column, pages)).collect::<Vec<_>>());
        let (wholes, parts) = futures::try_join!(wholes, parts)?;
        self.columns.extend(whole.into_iter().zip(wholes).chain(by_click.into_iter().zip(parts)));
        Ok(())
    }

    /// Whether counting it takes less time than handing it to another thread.
    pub fn is_slight(&self) -> bool {
        let names = self.wanted.dimensions.iter().map(|dimension| self.columns[&column::names(*dimension)].values());
        self.pages.len() <= 2 && names.sum::<usize>() <= 1_000
    }

    pub fn add_to(&self, tally: &mut Tally) -> Result<()> {
        match &self.sieve {
            None => self.add_totals(tally),
            Some(sieve) => self.add_clicks(sieve, tally),
        }
    }

    fn add_totals(&self, tally: &mut Tally) -> Result<()> {
        tally.figures.counts += self.segment.counts;
        note_last_click(tally, self.segment.last_ms);
        for dimension in &self.wanted.dimensions {
            self.add_names(*dimension, &self.columns[&column::totals(*dimension)].all_numbers(), tally)?;
        }
        if self.wanted.links {
            let [links, people, bots] = [column::LINK_DIGESTS, column::totals(Dimension::Link), column::LINK_BOTS]
                .map(|column| self.columns[&column].all_numbers());
            for (link, people, bots) in itertools::izip!(links, people, bots) {
                *tally.links.entry(link).or_default() += Counts { people, bots };
            }
        }
        if self.wanted.timeline {
            tally.slots.extend(self.columns[&column::TIMELINE].value::<Timeline>()?.slots());
        }
        if let Some(sketch) = self.columns.get(&column::SKETCH) {
            let merged = tally.figures.visitors.merge_bytes(&sketch.value::<ByteBuf>()?);
            merged.ok_or_else(|| Error::Damaged(self.segment.file.key.clone()))?;
        } else if self.wanted.visitors {
            for (page, clicks) in &self.pages {
                let mut people = (0..*clicks as u16).collect();
                self.columns[&column::codes(Dimension::Bot)].numbers(*page).retain(&mut people, |bot| bot == 0);
                self.columns[&column::VISITOR].numbers(*page).each(&people, |it| tally.figures.visitors.add(it));
            }
        }
        Ok(())
    }

    fn add_clicks(&self, sieve: &Sieve, tally: &mut Tally) -> Result<()> {
        let wanted = &self.wanted;
        let zeros = |column: usize| vec![0; self.columns[&column].values()];
        let mut totals: Vec<Vec<u64>> = wanted.dimensions.iter().map(|it| zeros(column::names(*it))).collect();
        let [first_slot, last_slot] = [self.segment.first_ms, self.segment.last_ms].map(|ms| Slot::containing(ms).0);
        let mut slots =
            [(); 2].map(|()| vec![0; if wanted.timeline { (last_slot - first_slot) as usize + 1 } else { 0 }]);

        let (mut people, mut bots) = (Vec::new(), Vec::new());
        for (page, clicks) in &self.pages {
            let numbers = |column: usize| self.columns[&column].numbers(*page);
            people.clear();
            let start_of = |link| numbers(column::codes(Dimension::Link)).count_below(*clicks, link) as u16;
            people.extend(sieve.link.map_or(0..*clicks as u16, |link| start_of(link)..start_of(link + 1)));
            for (dimension, passes) in &sieve.codes {
                numbers(column::codes(*dimension)).retain(&mut people, |code| passes[code as usize]);
            }
            if let Some(Range { start, end }) = sieve.times {
                numbers(column::TIME).retain(&mut people, |ms| (start <= ms.cast_signed()) & (ms.cast_signed() < end));
            }
            if wanted.last_click && !people.is_empty() {
                let mut last = 0;
                numbers(column::TIME).each(&people, |ms| last = last.max(ms));
                note_last_click(tally, last.cast_signed());
            }
            if wanted.link_details {
                self.add_link_details(*page, &people, tally);
            }
            bots.clone_from(&people);
            numbers(column::codes(Dimension::Bot)).retain(&mut bots, |bot| bot != 0);
            numbers(column::codes(Dimension::Bot)).retain(&mut people, |bot| bot == 0);
            tally.figures.counts += Counts { people: people.len() as u64, bots: bots.len() as u64 };

            for (dimension, totals) in wanted.dimensions.iter().zip(&mut totals) {
                let counted = if *dimension == Dimension::Bot { &bots } else { &people };
                numbers(column::codes(*dimension)).each(counted, |code| totals[code as usize] += 1);
            }
            if wanted.visitors {
                numbers(column::VISITOR).each(&people, |visitor| tally.figures.visitors.add(visitor));
            }
            if wanted.links {
                self.add_links(*page, *clicks, [&people, &bots], tally);
            }
            if wanted.timeline {
                let slot = |ms: u64| (Slot::containing(ms.cast_signed()).0 - first_slot) as usize;
                for (clicks, slots) in [&people, &bots].into_iter().zip(&mut slots) {
                    numbers(column::TIME).each(clicks, |ms| slots[slot(ms)] += 1);
                }
            }
        }

        for (dimension, totals) in wanted.dimensions.iter().zip(&totals) {
            self.add_names(*dimension, totals, tally)?;
        }
        tally.slots.extend(clicked(&slots).map(|(offset, counts)| (Slot(first_slot + offset as u32), counts)));
        Ok(())
    }

    /// Clicks are in the order of their links, so a page has only a short run of codes.
    fn add_links(&self, page: usize, clicks: usize, people_and_bots: [&[u16]; 2], tally: &mut Tally) {
        let (codes, digests) =
            (self.columns[&column::codes(Dimension::Link)].numbers(page), &self.columns[&column::LINK_DIGESTS]);
        let [first, last] = [0, clicks - 1].map(|place| codes.get(place as u16) as usize);
        let totals = people_and_bots.map(|selected| {
            let mut totals = vec![0; last - first + 1];
            codes.each(selected, |code| totals[code as usize - first] += 1);
            totals
        });
        // Listed first, so that the processor can wait for several of the table's entries at once.
        let found: Vec<_> = clicked(&totals).map(|(offset, counts)| (digests.number(first + offset), counts)).collect();
        found.into_iter().for_each(|(link, counts)| *tally.links.entry(link).or_default() += counts);
    }

    fn add_link_details(&self, page: usize, clicks: &[u16], tally: &mut Tally) {
        let [links, bots, times, visitors] =
            [column::codes(Dimension::Link), column::codes(Dimension::Bot), column::TIME, column::VISITOR]
                .map(|column| self.columns[&column].numbers(page));
        for of_link in clicks.chunk_by(|one, next| links.get(*one) == links.get(*next)) {
            let link = self.columns[&column::LINK_DIGESTS].number(links.get(of_link[0]) as usize);
            let details = tally.link_details.entry(link).or_default();
            times.each(of_link, |ms| details.last_click_ms = details.last_click_ms.max(ms.cast_signed()));
            of_link
                .iter()
                .filter(|click| bots.get(**click) == 0)
                .for_each(|it| details.visitors.add(visitors.get(*it)));
        }
    }

    fn add_names(&self, dimension: Dimension, totals: &[u64], tally: &mut Tally) -> Result<()> {
        let (ranking, mut totals) = (tally.figures.ranking_mut(dimension), totals.iter());
        self.columns[&column::names(dimension)].each_text(|name| {
            if let Some(total @ 1..) = totals.next() {
                ranking.add(name, *total);
            }
        })
    }
}

fn note_last_click(tally: &mut Tally, ms: i64) {
    tally.figures.last_click_at = tally.figures.last_click_at.max(Timestamp::from_millisecond(ms).ok());
}

/// The places at which there were people or bots.
fn clicked([people, bots]: &[Vec<u64>; 2]) -> impl Iterator<Item = (usize, Counts)> {
    let counts = people.iter().zip(bots).map(|(people, bots)| Counts { people: *people, bots: *bots });
    counts.enumerate().filter(|(_, counts)| counts.clicks() > 0)
}
