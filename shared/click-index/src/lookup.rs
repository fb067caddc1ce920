//! Finds a few things in segments: the clicks that they already have, and the ids of links.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use futures::future::try_join_all;
use waypost_analytics::Dimension;
use waypost_columns::{Files, PAGE_VALUES, Result};
use waypost_domain::{LinkDigest, LinkId};

use crate::rows::Rows;
use crate::segment::{Segment, column};
use crate::selection::LinkPlaces;

impl Rows {
    /// Drops every click that is here twice, or is in one of the segments.
    pub async fn drop_known(&mut self, files: &Files, segments: &[Segment]) -> Result<()> {
        self.drop_repeats();
        let times = || self.rows.iter().map(|row| row.at_ms);
        let Some((first, last)) = times().min().zip(times().max()) else { return Ok(()) };
        let overlapping = segments.iter().filter(|segment| first <= segment.last_ms && segment.first_ms <= last);
        for some in overlapping.collect::<Vec<_>>().chunks(crate::FILES_AT_ONCE) {
            let known =
                try_join_all(some.iter().map(|segment| self.known_to(files, segment)).collect::<Vec<_>>()).await?;
            let known: HashSet<_> = known.into_iter().flatten().collect();
            self.rows.retain(|row| !known.contains(&row.identity()));
        }
        Ok(())
    }

    async fn known_to(&self, files: &Files, segment: &Segment) -> Result<Vec<(u64, i64)>> {
        let suspects = || self.rows.iter().filter(|row| (segment.first_ms..=segment.last_ms).contains(&row.at_ms));
        let links: BTreeSet<_> = suspects().map(|row| LinkId::digest(self.name(row, Dimension::Link))).collect();
        if links.is_empty() {
            return Ok(Vec::new());
        }
        let file = files.open(&segment.file).await?;
        let pages = LinkPlaces::find(&file, &Vec::from_iter(links)).await?.pages;
        let (ids, times) = futures::try_join!(file.read(column::ID, &pages), file.read(column::TIME, &pages))?;
        let suspects: HashSet<_> = suspects().map(|row| row.identity()).collect();
        let held =
            pages.iter().flat_map(|page| ids.page_of_numbers(*page).into_iter().zip(times.page_of_numbers(*page)));
        Ok(held.map(|(id, ms)| (id, ms.cast_signed())).filter(|click| suspects.contains(click)).collect())
    }
}

impl Segment {
    /// Adds the ids of those of `links`, in rising order, that it has.
    pub async fn add_ids(
        &self,
        files: &Files,
        links: &[LinkDigest],
        ids: &mut HashMap<LinkDigest, LinkId>,
    ) -> Result<()> {
        let file = files.open(&self.file).await?;
        let LinkPlaces { digests, codes, .. } = LinkPlaces::find(&file, links).await?;
        let by_page: Vec<&[usize]> = codes.chunk_by(|one, next| one / PAGE_VALUES == next / PAGE_VALUES).collect();
        let pages: Vec<usize> = by_page.iter().map(|codes| codes[0] / PAGE_VALUES).collect();
        let names = file.read(column::names(Dimension::Link), &pages).await?;
        for (page, codes) in pages.into_iter().zip(by_page) {
            let names = names.texts(page)?;
            ids.extend(codes.iter().map(|code| (digests.number(*code), names.get(code % PAGE_VALUES).into())));
        }
        Ok(())
    }
}
