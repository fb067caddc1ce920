//! Some teams' clicks at one moment, each of them once.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use jiff::Timestamp;
use parking_lot::Mutex;
use waypost_analytics::{Day, Dimension, TimeRange};
use waypost_archive::Hour;
use waypost_columns::{Error, Files, Result, blocking};
use waypost_domain::{LinkDigest, LinkId, TeamId};

use crate::inbox::Delivery;
use crate::recent::{self, ARCHIVE_SKEW, ARCHIVING_TIME, Item, Recent};
use crate::rows::Rows;
use crate::scan::Scan;
use crate::segment::Segment;
use crate::upkeep::Progress;
use crate::{ClickIndex, FILES_AT_ONCE, ROOT, Selection, Tally, Wanted, team};

/// Of any team. A question reads up to this many that the upkeep has not indexed yet, and waits if there are more.
const MAX_UNINDEXED_CLICKS: usize = 4_000_000;
/// The same for the archive's own files, which are slower to find and to read.
const MAX_UNINDEXED_HOURS: usize = 240;
const MAX_UNINDEXED_ARCHIVED_CLICKS: usize = 500_000;
const MAX_SCANNING_THREADS: usize = 8;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(MAX_SCANNING_THREADS));

pub struct View {
    files: Files,
    /// The latest first.
    segments: Vec<Segment>,
    pub as_of: Timestamp,
    /// Its segments have only some of the clicks from then on, so it counts none of them.
    cutoff: Option<Timestamp>,
}

/// How much a scan would have to go through, at most.
#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    pub clicks: u64,
    pub files: u64,
}

impl ClickIndex {
    /// Every team that has segments.
    pub async fn teams(&self) -> Result<Vec<TeamId>> {
        self.files.teams(ROOT).await
    }

    /// The view may lack the clicks of other links than `link`, and those outside `ranges`.
    pub async fn view(
        &self,
        teams: &[TeamId],
        link: Option<&LinkId>,
        ranges: &[TimeRange],
        now: Timestamp,
    ) -> Result<View> {
        let is_team = |team: &str| teams.iter().any(|own| own.as_str() == team);
        let is_link = |id: &str| link.is_none_or(|link| link.as_str() == id);
        let add = |rows: &mut Rows, more: &Rows| rows.append(more, |row| is_link(more.name(row, Dimension::Link)));
        let (as_of, mut rows, mut cutoff) = (self.recent.as_of(now), Rows::default(), None);
        if let Recent::InMemory(unarchived) = &self.recent {
            unarchived
                .snapshot()
                .iter()
                .for_each(|it| rows.add_gathered(it, |team, link| is_team(team) && is_link(link)));
        }

        let deliveries = self.unindexed(ranges).await?;
        let reads: Vec<_> = deliveries.iter().map(|delivery| delivery.read(&self.files, is_team)).collect();
        let (mut reads, mut newest_archived) = (stream::iter(reads).buffer_unordered(FILES_AT_ONCE), None);
        let mut unindexed_ids = HashSet::default();
        while let Some(delivered) = reads.try_next().await? {
            for (_, more) in &delivered {
                newest_archived = newest_archived.max(more.rows.iter().map(|row| row.at_ms).max());
                if let Recent::InTable = self.recent {
                    unindexed_ids.extend(more.rows.iter().map(|row| row.id));
                }
                add(&mut rows, more);
            }
        }
        let manifests: Vec<_> = teams.iter().map(|team| team::segments(&self.files, team)).collect();
        let mut segments: Vec<Segment> = stream::iter(manifests).buffered(FILES_AT_ONCE).try_concat().await?;
        let newest_archived = newest_archived.max(segments.iter().map(|segment| segment.last_ms).max());
        let newest_archived = Timestamp::from_millisecond(newest_archived.unwrap_or(0)).map_or(now, |it| it.min(now));

        // The table keeps them for hours after they are archived, so it can be read last.
        if let Recent::InTable = self.recent {
            let since = newest_archived - ARCHIVE_SKEW;
            let reads: Vec<_> = teams.iter().map(|team| recent::read_table(&self.db, team, since)).collect();
            let recent: Vec<_> = stream::iter(reads).buffered(FILES_AT_ONCE).try_collect().await?;
            cutoff = match recent.into_iter().collect::<Option<Vec<_>>>() {
                Some(recent) => {
                    let items: Vec<Item> = recent.into_iter().flatten().collect();
                    items.iter().for_each(|item| add(&mut rows, &item.rows));
                    self.first_gap(&items, &unindexed_ids, &segments).await?
                }
                None => Some(now - ARCHIVING_TIME),
            };
        }
        rows.drop_known(&self.files, &segments).await?;
        segments.extend(Segment::of(rows, "").await?);
        segments.sort_by_key(|segment| Reverse(segment.last_ms));
        Ok(View { files: self.files.clone(), segments, as_of: cutoff.unwrap_or(as_of.max(newest_archived)), cutoff })
    }

    /// From when there are clicks that the table has left out, and that are not archived yet.
    async fn first_gap(&self, items: &[Item], inbox: &HashSet<u64>, segments: &[Segment]) -> Result<Option<Timestamp>> {
        let (mut awaited, mut gaps) = (Rows::default(), HashMap::default());
        for (item, from_ms) in items.iter().filter_map(|item| Some((item, item.left_out_from_ms?))) {
            awaited.append(&item.rows, |row| !inbox.contains(&row.id));
            gaps.extend(item.rows.rows.iter().map(|row| (row.id, from_ms)));
        }
        awaited.drop_known(&self.files, segments).await?;
        Ok(awaited.rows.iter().map(|row| gaps[&row.id]).min().and_then(|ms| Timestamp::from_millisecond(ms).ok()))
    }

    async fn unindexed(&self, ranges: &[TimeRange]) -> Result<Vec<Delivery>> {
        let (progress, mut deliveries) = futures::try_join!(Progress::read(&self.files), Delivery::list(&self.files))?;
        if deliveries.iter().map(Delivery::rows).sum::<usize>() > MAX_UNINDEXED_CLICKS {
            return Err(Error::Behind);
        }
        let Some(from) = progress.unindexed_from else { return Ok(deliveries) };
        let is_needed = |first: Hour, end_ms: i64| {
            let overlaps = |times: std::ops::Range<i64>| times.start < end_ms && first.start_ms() < times.end;
            from.start_ms() < end_ms && ranges.iter().any(|range| overlaps(range.milliseconds()))
        };
        let (archive, mut hours) = (&self.files.archive, Vec::new());
        for day in archive.days().await? {
            if is_needed(day, Day(Day::containing(day.start_ms()).0 + 1).start().as_millisecond()) {
                hours.extend(archive.hours(day).await?.into_iter().filter(|it| is_needed(*it, it.next().start_ms())));
            }
            if hours.len() > MAX_UNINDEXED_HOURS {
                return Err(Error::Behind);
            }
        }
        let listings: Vec<_> = hours.into_iter().map(|hour| archive.files(hour)).collect();
        let files: Vec<_> = stream::iter(listings).buffered(FILES_AT_ONCE).try_concat().await?;
        if files.iter().map(|file| file.rows).sum::<usize>() > MAX_UNINDEXED_ARCHIVED_CLICKS {
            return Err(Error::Behind);
        }
        deliveries.extend(files.into_iter().map(Delivery::Archived));
        Ok(deliveries)
    }
}

impl View {
    pub(crate) fn of(files: &Files, segments: Vec<Segment>) -> Self {
        Self { files: files.clone(), segments, as_of: Timestamp::UNIX_EPOCH, cutoff: None }
    }

    /// Just after its last click.
    pub fn end(&self) -> Timestamp {
        let last_ms = self.segments.first().map_or(0, |latest| latest.last_ms).max(self.as_of.as_millisecond());
        self.cutoff.unwrap_or(Timestamp::from_millisecond(last_ms + 1).unwrap_or(Timestamp::MAX))
    }

    pub fn size(&self, ranges: &[TimeRange]) -> Size {
        let needed = self.segments.iter().filter(|segment| ranges.iter().any(|range| segment.overlaps(*range)));
        needed
            .fold(Size::default(), |size, it| Size { clicks: size.clicks + it.counts.clicks(), files: size.files + 1 })
    }

    pub async fn scan(&self, selection: &Selection, wanted: &Wanted) -> Result<Tally> {
        let selection = &selection.within(self.cutoff.map_or(selection.range, |end| selection.range.before(end)));
        let needed = self.segments.iter().filter(|segment| segment.overlaps(selection.range));
        // Adding up the totals of past months is most of an unfiltered question's work, and they seldom change.
        let this_month = Day::containing(self.as_of.as_millisecond()).month();
        let is_past = |it: &&Segment| it.month() < this_month && it.lies_within(selection.range) && it.file.is_saved();
        let (past, rest): (Vec<_>, Vec<_>) = needed.partition(|it| selection.is_unfiltered() && is_past(it));
        let count = |segments| Box::pin(self.count(segments, selection, wanted));
        if past.is_empty() {
            return Ok(count(&rest).await?.finish());
        }
        let name = format!("{wanted:?} {}", past.iter().map(|segment| &segment.file.key).join(" "));
        let (mut total, rest) = futures::try_join!(self.files.cached_sum(&name, count(&past)), count(&rest))?;
        total.merge(rest);
        Ok(total.finish())
    }

    async fn count(&self, segments: &[&Segment], selection: &Selection, wanted: &Wanted) -> Result<Tally> {
        let reads: Vec<_> = segments.iter().map(|it| Scan::read(&self.files, it, selection, wanted)).collect();
        // Each thread adds to whichever tally is free, so that there are few to merge.
        let tallies = Arc::new(Mutex::new(Vec::<Tally>::new()));
        let count = |scan: Option<Scan>| {
            let tallies = tallies.clone();
            async move {
                let Some(scan) = scan else { return Ok(()) };
                let is_slight = scan.is_slight();
                let count = move || {
                    let mut tally = tallies.lock().pop().unwrap_or_default();
                    scan.add_to(&mut tally).map(|()| tallies.lock().push(tally))
                };
                if is_slight { count() } else { blocking(count).await }
            }
        };
        stream::iter(reads).buffer_unordered(self.files.at_once()).try_for_each_concurrent(*THREADS, count).await?;
        let mut tallies = std::mem::take(&mut *tallies.lock());
        let mut total = tallies.pop().unwrap_or_default();
        tallies.into_iter().for_each(|tally| total.merge(tally));
        Ok(total)
    }

    /// The time of the latest selected click. It reads no further back than it has to, and than `max_clicks`.
    pub async fn last_click(&self, selection: &Selection, max_clicks: u64) -> Result<Option<Timestamp>> {
        let mut clicks = 0;
        let within_reach = self.segments.iter().take_while(|segment| {
            let has_room = clicks <= max_clicks;
            clicks += segment.counts.clicks();
            has_room
        });
        let (mut unread, mut at_once, mut last) = (&self.segments[..within_reach.count()], 1, None::<Timestamp>);
        while unread.first().is_some_and(|next| last.is_none_or(|last| last.as_millisecond() < next.last_ms)) {
            let (now, later) = unread.split_at(at_once.min(unread.len()));
            let wanted = Wanted { last_click: true, ..Wanted::default() };
            let part = Self { cutoff: self.cutoff, ..Self::of(&self.files, now.to_vec()) };
            last = last.max(part.scan(selection, &wanted).await?.figures.last_click_at);
            (unread, at_once) = (later, at_once * 4);
        }
        Ok(last)
    }

    /// The ids of links that have a click within `range`.
    pub async fn link_ids(&self, links: &[LinkDigest], range: TimeRange) -> Result<HashMap<LinkDigest, LinkId>> {
        let (mut ids, mut unknown) = (HashMap::default(), links.to_vec());
        unknown.sort_unstable();
        let mut needed: Vec<&Segment> = self.segments.iter().filter(|segment| segment.overlaps(range)).collect();
        needed.sort_by_key(|segment| Reverse(segment.rows()));
        for segment in needed {
            if !unknown.is_empty() {
                segment.add_ids(&self.files, &unknown, &mut ids).await?;
                unknown.retain(|link| !ids.contains_key(link));
            }
        }
        Ok(ids)
    }
}
