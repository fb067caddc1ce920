//! A file of one team's clicks from one month, with each link's together.
//!
//! For each dimension it has the names, each name's total, and a code for each click that says which name it has.

use std::collections::BTreeMap;

use futures::future::{try_join, try_join_all};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use waypost_analytics::{Counts, Day, Dimension, Month, Slot, TimeRange, Timeline, Visitors};
use waypost_click_batch::Text;
use waypost_columns::{FileRef, Files, Result, Writer, blocking};
use waypost_domain::LinkId;

use crate::rows::{Row, Rows};

/// Bounds the memory of a merge to about 40 MB, and what an erasure or a late click rewrites.
pub const MAX_ROWS: usize = 1 << 18;
/// With fewer clicks than this, their visitors are no larger than a sketch of them.
const ROWS_FOR_A_SKETCH: usize = 16_384;

pub mod column {
    use waypost_analytics::Dimension;

    pub const TIME: usize = 0;
    pub const ID: usize = 1;
    pub const VISITOR: usize = 2;
    /// In rising order, which is also the order of the links' names and of the clicks.
    pub const LINK_DIGESTS: usize = 3;
    pub const LINK_BOTS: usize = 4;
    pub const TIMELINE: usize = 5;
    pub const SKETCH: usize = 6;

    pub fn names(dimension: Dimension) -> usize {
        7 + 3 * dimension as usize
    }

    /// People, except for the names of bots.
    pub fn totals(dimension: Dimension) -> usize {
        names(dimension) + 1
    }

    /// A person's code among the bots is 0.
    pub fn codes(dimension: Dimension) -> usize {
        names(dimension) + 2
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Segment {
    pub file: FileRef,
    pub counts: Counts,
    pub first_ms: i64,
    pub last_ms: i64,
}

impl Segment {
    pub fn rows(&self) -> usize {
        self.counts.clicks() as usize
    }

    pub fn month(&self) -> Month {
        Day::containing(self.first_ms).month()
    }

    pub fn overlaps(&self, range: TimeRange) -> bool {
        let times = range.milliseconds();
        times.start <= self.last_ms && self.first_ms < times.end && !times.is_empty()
    }

    pub fn lies_within(&self, range: TimeRange) -> bool {
        [self.first_ms, self.last_ms].iter().all(|time| range.milliseconds().contains(time))
    }

    /// As many as the rows need. They are in memory until they are saved.
    pub async fn of(rows: Rows, folder: &str) -> Result<Vec<Self>> {
        if rows.rows.is_empty() {
            return Ok(Vec::new());
        }
        let folder = folder.to_owned();
        blocking(move || {
            let (mut months, mut known) = (BTreeMap::<Month, Vec<&Row>>::new(), BTreeMap::new());
            for row in &rows.rows {
                let day = Day::containing(row.at_ms);
                months.entry(*known.entry(day).or_insert_with(|| day.month())).or_default().push(row);
            }
            let parts = months.values().flat_map(|month| month.chunks(MAX_ROWS));
            Ok(parts.map(|part| encode(&rows, part, &folder)).collect())
        })
        .await
    }

    /// Adds its clicks to `rows`.
    pub async fn load(&self, files: &Files, mut rows: Rows) -> Result<Rows> {
        let file = files.open(&self.file).await?;
        let (times, ids, visitors) =
            futures::try_join!(file.column(column::TIME), file.column(column::ID), file.column(column::VISITOR))?;
        let dimensions =
            Dimension::ALL.map(|it| try_join(file.column(column::names(it)), file.column(column::codes(it))));
        let dimensions = try_join_all(dimensions).await?;
        blocking(move || {
            let start = rows.rows.len();
            let numbers = itertools::izip!(times.all_numbers(), ids.all_numbers(), visitors.all_numbers());
            let row =
                |(time, id, visitor): (u64, _, _)| Row { id, at_ms: time.cast_signed(), visitor, ..Row::default() };
            rows.rows.reserve_exact(ids.values());
            rows.rows.extend(numbers.map(row));
            for (dimension, (names, codes)) in dimensions.iter().enumerate() {
                let mut texts = Vec::new();
                names.each_text(|name| texts.push(rows.texts.intern(name)))?;
                let coded = rows.rows[start..].iter_mut().zip(codes.all_numbers());
                coded.for_each(|(row, code)| row.names[dimension] = texts[code as usize]);
            }
            Ok(rows)
        })
        .await
    }
}

/// The names that some clicks have in one dimension, and each click's code.
struct Dictionary {
    names: Vec<Text>,
    codes: Vec<u32>,
}

impl Dictionary {
    fn of(all: &Rows, rows: &[&Row], dimension: Dimension, first: Vec<Text>) -> Self {
        let (mut names, mut known) = (first, vec![u32::MAX; all.texts.iter().len()]);
        (0..).zip(&names).for_each(|(code, name)| known[name.position()] = code);
        let code = |row: &&Row| {
            let name = row.names[dimension as usize];
            if known[name.position()] == u32::MAX {
                known[name.position()] = names.len() as u32;
                names.push(name);
            }
            known[name.position()]
        };
        Self { codes: rows.iter().map(code).collect(), names }
    }

    fn totals(&self, is_counted: impl Iterator<Item = bool>) -> Vec<u64> {
        let mut totals = vec![0; self.names.len()];
        self.codes.iter().zip(is_counted).for_each(|(code, counts)| totals[*code as usize] += u64::from(counts));
        totals
    }
}

fn encode(all: &Rows, rows: &[&Row], folder: &str) -> Segment {
    let links = Dictionary::of(all, rows, Dimension::Link, Vec::new());
    let mut digests: Vec<_> = links.names.iter().map(|link| (LinkId::digest(all.texts.get(*link)), *link)).collect();
    digests.sort_unstable_by_key(|(digest, _)| *digest);
    let sorted_links: Vec<Text> = digests.iter().map(|(_, link)| *link).collect();
    let links = Dictionary::of(all, rows, Dimension::Link, sorted_links);
    let mut order: Vec<(u32, u32)> = links.codes.iter().copied().zip(0..).collect();
    order.sort_unstable();

    // Each column is made in the rows' own order, which is quick to read, and only then sorted.
    let mut file = Writer::default();
    let sorted = || order.iter().map(|(_, place)| *place as usize);
    let mut write_numbers = |column, number: fn(&Row) -> u64| {
        let values: Vec<u64> = rows.iter().map(|row| number(row)).collect();
        file.numbers(column, sorted().map(|place| values[place]));
    };
    write_numbers(column::TIME, |row| row.at_ms.cast_unsigned());
    write_numbers(column::ID, |row| row.id);
    write_numbers(column::VISITOR, |row| row.visitor);
    let is_bot: Vec<bool> = rows.iter().map(|row| row.is_bot()).collect();
    for dimension in Dimension::ALL {
        let own = match dimension {
            Dimension::Link => None,
            Dimension::Bot => Some(Dictionary::of(all, rows, dimension, vec![Text::EMPTY])),
            _ => Some(Dictionary::of(all, rows, dimension, Vec::new())),
        };
        let dictionary = own.as_ref().unwrap_or(&links);
        file.texts(column::names(dimension), dictionary.names.iter().map(|name| all.texts.get(*name)));
        let is_counted = is_bot.iter().map(|is_bot| *is_bot == (dimension == Dimension::Bot));
        file.numbers(column::totals(dimension), dictionary.totals(is_counted));
        file.numbers(column::codes(dimension), sorted().map(|place| dictionary.codes[place].into()));
    }
    file.numbers(column::LINK_DIGESTS, digests.iter().map(|(digest, _)| *digest));
    file.numbers(column::LINK_BOTS, links.totals(is_bot.iter().copied()));

    let timeline: Timeline = rows.iter().map(|row| (Slot::containing(row.at_ms), Counts::one(row.is_bot()))).collect();
    file.value(column::TIMELINE, &timeline);
    if rows.len() >= ROWS_FOR_A_SKETCH {
        let mut visitors = Visitors::default();
        rows.iter().filter(|row| !row.is_bot()).for_each(|row| visitors.add(row.visitor));
        file.value(column::SKETCH, &ByteBuf::from(visitors.to_bytes()));
    }
    let (first_ms, last_ms) =
        rows.iter().fold((i64::MAX, i64::MIN), |(first, last), row| (first.min(row.at_ms), last.max(row.at_ms)));
    Segment { file: file.finish(folder), counts: timeline.total(), first_ms, last_ms }
}
