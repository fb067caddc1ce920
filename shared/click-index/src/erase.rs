//! Forgets who made some clicks, wherever they are kept. The clicks themselves stay, so no count of clicks changes.
//! Somebody who also clicked another link then counts as two visitors, since nothing joins those clicks any more.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, TryStreamExt, stream};
use siphasher::sip::SipHasher13;
use waypost_analytics::{Day, Dimension, ErasedCities, UNKNOWN, forget_cities, forget_visitors};
use waypost_archive::Hour;
use waypost_click_batch::{Batch, Field, Text};
use waypost_columns::{Files, Result};
use waypost_domain::{LinkId, TeamId};
use waypost_store::Db;
use waypost_store::erasure::{Erasure, ExternalIdDigest};

use crate::rows::Rows;
use crate::segment::Segment;
use crate::{Selection, View, Wanted};

/// The upper half of the number that replaces a visitor's hash, which tells that it has been replaced.
const ERASED_MARK: u64 = 0xe4a5_ed00;
/// Each holds one file of the archive in memory.
const HOURS_AT_ONCE: usize = 6;

/// Knows which clicks are to be erased.
pub struct Eraser {
    /// Each with the time of the last click that is meant.
    links: HashMap<String, i64>,
    external_ids: HashMap<ExternalIdDigest, i64>,
    /// Never stored. With it, one visitor's clicks on a link still count as one visitor's.
    secret: u64,
}

/// Where else the clicks that were erased from one team's rows have left something.
#[derive(Default)]
pub struct Traces {
    links_by_hour: BTreeMap<Hour, BTreeSet<String>>,
    cities: ErasedCities,
}

impl Eraser {
    pub fn new(erasures: &[Erasure]) -> Self {
        let mut eraser = Self { links: HashMap::default(), external_ids: HashMap::default(), secret: rand::random() };
        erasures.iter().for_each(|erasure| eraser.add(erasure));
        eraser
    }

    pub fn add(&mut self, erasure: &Erasure) {
        let raise = |last: &mut i64| *last = erasure.until.as_millisecond().max(*last);
        erasure.links.iter().for_each(|link| raise(self.links.entry(link.to_string()).or_default()));
        erasure.external_id.iter().for_each(|digest| raise(self.external_ids.entry(digest.clone()).or_default()));
    }

    /// Those of a team's segments that may have clicks that the erasures are about.
    pub async fn suspects(
        files: &Files,
        team: &TeamId,
        segments: &[Segment],
        due: &[&Erasure],
    ) -> Result<Vec<Segment>> {
        let links = due.iter().flat_map(|erasure| &erasure.links).map(|link| LinkId::digest(link.as_str()));
        let mut selections = vec![Selection::default().of_links(links)];
        let ids: HashSet<_> =
            due.iter().filter_map(|it| it.external_id.clone().filter(|id| id.team == *team)).collect();
        if !ids.is_empty() {
            let (team, mut by_id) = (team.clone(), Selection::default());
            let test = move |id: &str| ids.contains(&ExternalIdDigest::of(team.as_str(), id));
            by_id.names.push((Dimension::ExternalId, Arc::new(test)));
            selections.push(by_id);
        }
        let mut suspects = Vec::new();
        for segment in segments {
            let view = View::of(files, vec![segment.clone()]);
            for selection in &selections {
                if view.scan(selection, &Wanted::default()).await?.figures.counts.clicks() > 0 {
                    suspects.push(segment.clone());
                    break;
                }
            }
        }
        Ok(suspects)
    }

    /// Says whether it changed any.
    pub fn erase_rows(&self, team: &TeamId, all: &mut Rows, traces: &mut Traces) -> bool {
        let (unknown, mut has_changed) = (all.texts.intern(UNKNOWN), false);
        for row in &mut all.rows {
            let [link, external_id, city] = [Dimension::Link, Dimension::ExternalId, Dimension::City]
                .map(|it| all.texts.get(row.names[it as usize]));
            if let Some(pseudonym) = self.pseudonym(team.as_str(), link, external_id, row.at_ms, row.visitor) {
                traces.links_by_hour.entry(Hour::containing(row.at_ms)).or_default().insert(link.to_owned());
                *traces.cities.entry((Day::containing(row.at_ms), city.to_owned())).or_default() += 1;
                row.names[Dimension::City as usize] = unknown;
                row.names[Dimension::ExternalId as usize] = Text::EMPTY;
                (row.visitor, has_changed) = (pseudonym, true);
            }
        }
        has_changed
    }

    /// Must finish before the rows that showed the traces are saved, so that a failure leads here again.
    pub async fn erase_traces(&self, db: &Db, files: &Files, team: &TeamId, traces: Traces) -> Result<()> {
        let rewrites = traces.links_by_hour.iter().map(|(hour, links)| async move {
            let links: Vec<&str> = links.iter().map(String::as_str).collect();
            files.archive.rewrite(*hour, &links, |batch| self.erase_clicks(batch)).await
        });
        stream::iter(rewrites.collect::<Vec<_>>()).buffer_unordered(HOURS_AT_ONCE).try_collect::<()>().await?;
        for link in traces.links_by_hour.into_values().flatten().collect::<BTreeSet<_>>() {
            forget_visitors(db, &link.as_str().into()).await?;
        }
        Ok(forget_cities(db, team, &traces.cities).await?)
    }

    fn erase_clicks(&self, batch: &mut Batch) -> bool {
        let mut has_changed = false;
        for place in 0..batch.rows.len() {
            let click = batch.rows[place];
            let [team, link, external_id] =
                [Field::Team, Field::Link, Field::ExternalId].map(|it| batch.text(click[it]));
            if let Some(pseudonym) = self.pseudonym(team, link, external_id, click.at_ms, click.visitor) {
                let click = &mut batch.rows[place];
                [click[Field::ExternalId], click[Field::City], click[Field::UserAgent]] = [Text::EMPTY; 3];
                (click.visitor, has_changed) = (pseudonym, true);
            }
        }
        has_changed
    }

    /// What a click's visitor becomes, unless the click is not meant or has been erased already.
    fn pseudonym(&self, team: &str, link: &str, external_id: &str, at_ms: i64, visitor: u64) -> Option<u64> {
        let by_id = || {
            let is_possible = !external_id.is_empty() && self.external_ids.values().any(|last| at_ms <= *last);
            is_possible && self.external_ids.get(&ExternalIdDigest::of(team, external_id)) >= Some(&at_ms)
        };
        (visitor >> 32 != ERASED_MARK && (self.links.get(link) >= Some(&at_ms) || by_id())).then(|| {
            let mut hasher = SipHasher13::new_with_keys(self.secret, visitor);
            hasher.write(link.as_bytes());
            (ERASED_MARK << 32) | (hasher.finish() >> 32)
        })
    }
}
