//! Finds the links that pass a filter, newest first.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::try_join_all;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use memchr::memmem::Finder;
use waypost_columns::{Column, Files, Result, TextList, blocking};
use waypost_domain::{Link, LinkDigest};
use waypost_store::listing::{Stretch, position};

use crate::Filter;
use crate::chunk::{Attribute, Chunk, column, flag};

/// Some links at one moment.
pub struct TeamCatalog {
    pub(crate) files: Files,
    /// The oldest first.
    pub(crate) chunks: Vec<Chunk>,
}

/// Those of one chunk.
pub struct Matches {
    pub links: Vec<Match>,
    /// Of the attribute that was asked for.
    labels: TextList,
}

#[derive(Debug, Clone, Copy)]
pub struct Match {
    pub digest: LinkDigest,
    pub imported: u64,
    pub is_deleted: bool,
    pub has_history: bool,
    /// Its place among its chunk's labels.
    label: u16,
    row: u16,
    chunk: u32,
}

impl Matches {
    /// Each label with the sum of its links' weights, unless that is 0.
    pub fn totals(&self, weight: impl Fn(&Match) -> u64) -> impl Iterator<Item = (&str, u64)> {
        let mut totals = vec![0; self.labels.iter().len()];
        self.links.iter().for_each(|link| totals[usize::from(link.label)] += weight(link));
        totals.into_iter().enumerate().filter(|(_, total)| *total > 0).map(|(at, total)| (self.labels.get(at), total))
    }
}

impl Match {
    /// Lower for an older link.
    pub fn age_order(&self) -> (u32, u16) {
        (self.chunk, self.row)
    }
}

impl TeamCatalog {
    /// Of only these links, which have been read in some quicker way.
    pub fn of(files: &Files, mut links: Vec<Arc<Link>>) -> Self {
        links.sort_by_cached_key(|link| position(link));
        links.dedup_by(|one, other| one.id == other.id);
        Self { files: files.clone(), chunks: Chunk::of(&links, "") }
    }

    /// How many links a search would go through.
    pub fn size(&self, within: &Stretch) -> u64 {
        self.overlapping(within).map(|place| self.chunks[place].links as u64).sum()
    }

    pub fn search(&self, filter: Filter, labelled: Option<Attribute>) -> BoxStream<'_, Result<Matches>> {
        let (places, filter) = (self.overlapping(&filter.within).rev().collect::<Vec<_>>(), Arc::new(filter));
        stream::iter(places)
            .map(move |place| self.search_chunk(place, filter.clone(), labelled))
            .buffered(self.files.at_once())
            .boxed()
    }

    pub async fn all(&self, filter: Filter) -> Result<Vec<Match>> {
        self.search(filter, None).map_ok(|matches| matches.links).try_concat().await
    }

    /// Each link's position, which holds its id, in the order given.
    pub async fn positions(&self, links: &[Match]) -> Result<Vec<String>> {
        let mut wanted = HashMap::<u32, Vec<usize>>::new();
        links.iter().enumerate().for_each(|(place, link)| wanted.entry(link.chunk).or_default().push(place));
        let reads = wanted.into_iter().map(|(chunk, places)| async move {
            let file = self.files.open(&self.chunks[chunk as usize].file).await?;
            Result::<_>::Ok((file.column(column::POSITION).await?.texts(0)?, places))
        });
        let mut reads = stream::iter(reads.collect::<Vec<_>>()).buffer_unordered(self.files.at_once());
        let mut positions = vec![String::new(); links.len()];
        while let Some((texts, places)) = reads.try_next().await? {
            places.into_iter().for_each(|place| positions[place] = texts.get(links[place].row.into()).to_owned());
        }
        Ok(positions)
    }

    /// Above the [`Match::age_order`] of just those links that are below the position.
    pub async fn age_order_at(&self, position: &str) -> Result<(u32, u16)> {
        let place = self.chunks.partition_point(|chunk| chunk.end.as_str() < position);
        let Some(chunk) = self.chunks.get(place) else { return Ok((place as u32, 0)) };
        let positions = self.files.open(&chunk.file).await?.column(column::POSITION).await?.texts(0)?;
        Ok((place as u32, positions.iter().take_while(|older| *older < position).count() as u16))
    }

    fn stretch(&self, place: usize) -> Stretch {
        let above = place.checked_sub(1).map(|before| self.chunks[before].end.clone());
        Stretch { above, below: Some(self.chunks[place].end.clone()) }
    }

    fn overlapping(&self, within: &Stretch) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.chunks.len()).filter(|place| self.stretch(*place).overlaps(within))
    }

    async fn search_chunk(&self, place: usize, filter: Arc<Filter>, labelled: Option<Attribute>) -> Result<Matches> {
        let attributes = filter.labels.iter().map(|(attribute, _)| *attribute).chain(labelled);
        let mut needed = BTreeSet::from([column::DIGEST, column::IMPORTED, column::FLAGS]);
        needed.extend(attributes.flat_map(|attribute| [column::labels(attribute), column::codes(attribute)]));
        needed.extend(filter.numbers.iter().map(|(column, _)| *column));
        needed.extend((!filter.words.is_empty()).then_some(column::SEARCHED_TEXT));
        needed.extend((!filter.within.covers(&self.stretch(place))).then_some(column::POSITION));
        let file = self.files.open(&self.chunks[place].file).await?;
        let columns = try_join_all(needed.iter().map(|column| file.column(*column)).collect::<Vec<_>>()).await?;
        let columns: HashMap<usize, Column> = needed.into_iter().zip(columns).collect();

        blocking(move || {
            let numbers = |column: usize| columns[&column].numbers(0);
            let [digests, imported, flags] = [column::DIGEST, column::IMPORTED, column::FLAGS].map(numbers);
            let codes = labelled.map(|attribute| numbers(column::codes(attribute)));
            let found = |row| Match {
                digest: digests.get(row),
                imported: imported.get(row),
                is_deleted: flags.get(row) & flag::DELETED != 0,
                has_history: flags.get(row) & flag::HAS_HISTORY != 0,
                label: codes.map_or(0, |codes| codes.get(row) as u16),
                row,
                chunk: place as u32,
            };
            let labels = labelled.map(|attribute| columns[&column::labels(attribute)].texts(0)).transpose()?;
            let links = passing(&filter, &columns)?.into_iter().rev().map(found).collect();
            Ok(Matches { links, labels: labels.unwrap_or_default() })
        })
        .await
    }
}

/// The cheap tests come first, so that the texts often need no unpacking.
fn passing(filter: &Filter, columns: &HashMap<usize, Column>) -> Result<Vec<u16>> {
    let mut rows: Vec<u16> = (0..columns[&column::DIGEST].values() as u16).collect();
    for (attribute, test) in &filter.labels {
        let passes: Vec<bool> = columns[&column::labels(*attribute)].texts(0)?.iter().map(&**test).collect();
        columns[&column::codes(*attribute)].numbers(0).retain(&mut rows, |code| passes[code as usize]);
    }
    for (column, test) in &filter.numbers {
        columns[column].numbers(0).retain(&mut rows, |number| test(&number));
    }
    if let Some(positions) = columns.get(&column::POSITION) {
        let positions = positions.texts(0)?;
        rows.retain(|row| filter.within.contains(positions.get(usize::from(*row))));
    }
    if let Some(texts) = columns.get(&column::SEARCHED_TEXT).filter(|_| !rows.is_empty()) {
        let texts = texts.texts(0)?;
        for word in filter.words.iter().map(Finder::new) {
            rows.retain(|row| word.find(texts.get(usize::from(*row)).as_bytes()).is_some());
        }
    }
    Ok(rows)
}
