//! One team's segments: their list, and the merging that keeps them few.

use std::collections::BTreeMap;

use jiff::Timestamp;
use waypost_analytics::{Day, Month};
use waypost_archive::Hour;
use waypost_columns::{Files, Result, team_folder};
use waypost_domain::TeamId;

use crate::ROOT;
use crate::rows::Rows;
use crate::segment::{MAX_ROWS, Segment};

/// A segment this small is always merged.
const SMALL_ROWS: usize = 8_192;
/// Visitors choose some names, so rows alone do not bound a merge's memory.
const MAX_MERGE_BYTES: u64 = 16 << 20;

pub async fn segments(files: &Files, team: &TeamId) -> Result<Vec<Segment>> {
    files.required_manifest(&team_folder(ROOT, team)).await
}

/// A team's segments while the upkeep changes them. No click is in two.
pub struct TeamSegments<'a> {
    files: &'a Files,
    folder: String,
    listed: Vec<Segment>,
    pub segments: Vec<Segment>,
}

impl<'a> TeamSegments<'a> {
    pub async fn read(files: &'a Files, team: &TeamId) -> Result<Self> {
        let listed = segments(files, team).await?;
        Ok(Self { files, folder: team_folder(ROOT, team), segments: listed.clone(), listed })
    }

    /// Leaves out the clicks that it already has.
    pub async fn add(&mut self, mut rows: Rows) -> Result<()> {
        if self.listed.is_empty() {
            self.files.put_manifest(&self.folder, &self.listed).await?;
        }
        rows.drop_known(self.files, &self.segments).await?;
        self.segments.extend(Segment::of(rows, &self.folder).await?);
        Ok(())
    }

    /// Puts `rows` in the place of some segments.
    pub async fn replace(&mut self, old: &[Segment], rows: Rows) -> Result<()> {
        self.segments.retain(|segment| old.iter().all(|old| old.file.key != segment.file.key));
        for mut segment in Segment::of(rows, &self.folder).await? {
            self.files.save(&mut segment.file).await?;
            self.segments.push(segment);
        }
        Ok(())
    }

    pub async fn merge(&mut self, now: Timestamp) -> Result<()> {
        for group in merges(&self.segments, Day::containing(now.as_millisecond()).month()) {
            let mut rows = Rows::default();
            for segment in &group {
                rows = segment.load(self.files, rows).await?;
            }
            self.replace(&group, rows).await?;
        }
        Ok(())
    }

    pub async fn drop_before(&mut self, hour: Hour) -> Result<()> {
        let oldest_kept = hour.start_ms();
        self.segments.retain(|segment| segment.last_ms >= oldest_kept);
        for old in self.segments.clone().into_iter().filter(|segment| segment.first_ms < oldest_kept) {
            let mut rows = old.load(self.files, Rows::default()).await?;
            rows.rows.retain(|row| row.at_ms >= oldest_kept);
            self.replace(&[old], rows).await?;
        }
        Ok(())
    }

    /// The files that it replaces stay until the next change, for the questions that are reading them.
    pub async fn save(mut self) -> Result<()> {
        if self.write_manifest().await? {
            self.files
                .keep_only(&self.folder, self.segments.iter().chain(&self.listed).map(|it| &it.file).collect())
                .await?;
        }
        Ok(())
    }

    /// Leaves no file that is out of use.
    pub async fn save_and_clear(mut self) -> Result<()> {
        self.write_manifest().await?;
        self.files.keep_only(&self.folder, self.segments.iter().map(|segment| &segment.file).collect()).await
    }

    /// Says whether there was a change.
    async fn write_manifest(&mut self) -> Result<bool> {
        if self.segments.iter().map(|it| &it.file.key).eq(self.listed.iter().map(|it| &it.file.key)) {
            return Ok(false);
        }
        for segment in &mut self.segments {
            self.files.save(&mut segment.file).await?;
        }
        self.files.put_manifest(&self.folder, &self.segments).await.map(|()| true)
    }
}

/// In the month that is running, only segments of like size are merged, so that each click is rewritten a few times.
/// Earlier months get as few as will hold them.
fn merges(segments: &[Segment], this_month: Month) -> Vec<Vec<Segment>> {
    let mut months = BTreeMap::<Month, Vec<&Segment>>::new();
    segments.iter().for_each(|segment| months.entry(segment.month()).or_default().push(segment));
    let mut groups: Vec<Vec<Segment>> = Vec::new();
    for (month, mut segments) in months {
        segments.sort_by_key(|segment| segment.rows());
        let (mut rows, mut bytes) = (0, 0);
        for next in segments {
            let fits = rows > 0 && rows + next.rows() <= MAX_ROWS && bytes + next.file.size <= MAX_MERGE_BYTES;
            match groups.last_mut() {
                Some(group) if fits && (month < this_month || next.rows() <= SMALL_ROWS.max(2 * rows)) => {
                    group.push(next.clone());
                }
                _ => {
                    groups.push(vec![next.clone()]);
                    (rows, bytes) = (0, 0);
                }
            }
            (rows, bytes) = (rows + next.rows(), bytes + next.file.size);
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}
