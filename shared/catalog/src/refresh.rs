//! Brings a team's chunks up to date: in memory for a request, and in storage for the upkeep.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use jiff::{SignedDuration, Timestamp};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use waypost_columns::{Error, Files, Result, blocking, team_folder};
use waypost_domain::TeamId;
use waypost_domain::secret::digest;
use waypost_store::Db;
use waypost_store::change_notes::ChangeNote;
use waypost_store::listing::{IndexPage, IndexRead, Stretch, position_before};

use crate::TeamCatalog;
use crate::chunk::Chunk;

pub const ROOT: &str = "catalog/";
/// A chunk with fewer links is joined to the next one that is read, and a team with fewer has none stored.
const FEW_LINKS: usize = 500;
/// Rather than read more megabytes of the index than this for itself, a request in `serve` stores them for all.
const PAGES_FOR_ONE_REQUEST: usize = 8;
/// On a stack only the upkeep stores, so a request reads on for this long.
const REQUEST_TIME: Duration = Duration::from_secs(15);
const PARTS_AT_ONCE: usize = 8;
/// DynamoDB's index has a change well within this.
const INDEX_LAG: SignedDuration = SignedDuration::from_secs(5);
/// A team that keeps changing is stored after this all the same.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(1);
const CACHED_BYTES: u64 = 64 << 20;

/// Cheap to clone.
#[derive(Clone)]
pub struct Catalog {
    db: Db,
    files: Files,
    /// This process makes every change, and its index has each at once.
    is_sole_writer: bool,
    storing: Arc<tokio::sync::Mutex<()>>,
    /// What requests have read again, by the notes that made them.
    reread: Arc<Cache<String, Vec<Chunk>, ByBytes>>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<String, Vec<Chunk>> for ByBytes {
    fn weight(&self, _: &String, chunks: &Vec<Chunk>) -> u64 {
        1 + chunks.iter().map(|chunk| chunk.file.size).sum::<u64>()
    }
}

/// Asked after each page of the index.
type Check<'a> = &'a (dyn Fn() -> bool + Sync);

/// One stretch of a team's list.
enum Part<'a> {
    Stored(Chunk),
    /// A stored chunk's, with the notes that touch it.
    Changed(Stretch, Chunk, Vec<&'a ChangeNote>),
    End(Stretch),
}

impl Catalog {
    pub fn new(db: Db, files: Files, is_sole_writer: bool) -> Self {
        let reread = Arc::new(Cache::with_weighter(256, CACHED_BYTES, ByBytes));
        Self { db, files, is_sole_writer, storing: Arc::default(), reread }
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// No link is still to come that was made longer ago than this, unless it brings a note.
    fn settling_time(&self) -> SignedDuration {
        SignedDuration::from_secs(if self.is_sole_writer { 3 } else { 60 })
    }

    pub async fn open(&self, team: &TeamId, now: Timestamp) -> Result<TeamCatalog> {
        let pages = AtomicUsize::new(0);
        let deadline = Instant::now() + REQUEST_TIME;
        if !self.is_sole_writer {
            return self.read(team, now, &|| Instant::now() < deadline).await;
        }
        match self.read(team, now, &|| pages.fetch_add(1, Ordering::Relaxed) < PAGES_FOR_ONE_REQUEST).await {
            Err(Error::Behind) => {
                self.store(team, now, deadline).await?;
                self.read(team, now, &|| Instant::now() < deadline + REQUEST_TIME).await
            }
            outcome => outcome,
        }
    }

    async fn read(&self, team: &TeamId, now: Timestamp, may_go_on: Check<'_>) -> Result<TeamCatalog> {
        // A note is deleted only after the chunks that make up for it are stored, so it is read before them.
        let notes = self.db.change_notes(team).await?;
        let stored = self.files.manifest(&team_folder(ROOT, team)).await?;
        let parts: Vec<_> =
            parts(stored, &notes, now).into_iter().map(|it| self.chunks_of(team, it, now, may_go_on)).collect();
        let chunks = stream::iter(parts).buffered(PARTS_AT_ONCE).try_concat().await?;
        Ok(TeamCatalog { files: self.files.clone(), chunks })
    }

    async fn chunks_of(
        &self,
        team: &TeamId,
        part: Part<'_>,
        now: Timestamp,
        may_go_on: Check<'_>,
    ) -> Result<Vec<Chunk>> {
        match part {
            Part::Stored(chunk) => Ok(vec![chunk]),
            Part::Changed(within, old, notes)
                if self.is_sole_writer || notes.iter().all(|it| it.at + INDEX_LAG <= now) =>
            {
                let ids: String = notes.iter().map(|note| note.id.as_str()).collect();
                let name = digest(format!("{within:?}{}{ids}", old.file.key));
                self.reread.get_or_insert_async(&name, self.read_whole(team, within, may_go_on)).await
            }
            Part::Changed(within, ..) | Part::End(within) => self.read_whole(team, within, may_go_on).await,
        }
    }

    async fn read_whole(&self, team: &TeamId, within: Stretch, may_go_on: Check<'_>) -> Result<Vec<Chunk>> {
        let (mut pages, mut chunks) = (self.read_index(team, within), Vec::new());
        while let Some(page) = pages.try_next().await? {
            if !may_go_on() {
                return Err(Error::Behind);
            }
            chunks.extend(page);
        }
        Ok(chunks)
    }

    /// The teams that have changed, and have come to rest or waited long enough.
    pub async fn teams_to_store(&self, now: Timestamp) -> Result<Vec<TeamId>> {
        let mut times = BTreeMap::<TeamId, (Timestamp, Timestamp)>::new();
        for ChangeNote { team, at, .. } in self.db.all_documents().await? {
            let (first, last) = times.entry(team).or_insert((at, at));
            (*first, *last) = (at.min(*first), at.max(*last));
        }
        times.retain(|_, (first, last)| *last + self.settling_time() <= now || *first + LONGEST_WAIT <= now);
        Ok(times.into_keys().collect())
    }

    /// Stores what has changed. Past `deadline` it leaves the end of the list for the next time. The files that it
    /// replaces stay until then too, for the requests that are reading them.
    pub async fn store(&self, team: &TeamId, now: Timestamp, deadline: Instant) -> Result<()> {
        let _turn = self.storing.lock().await;
        let (folder, settled) = (team_folder(ROOT, team), now - self.settling_time());
        let mut notes = self.db.change_notes(team).await?;
        let stored: Vec<Chunk> = self.files.manifest(&folder).await?;
        let mut chunks = Vec::<Chunk>::new();
        for part in parts(stored.clone(), &notes, now) {
            let mut within = match part {
                Part::Changed(within, ..) | Part::End(within) => within,
                Part::Stored(chunk) => {
                    chunks.push(chunk);
                    continue;
                }
            };
            let is_end = within.below.is_none();
            within.below.get_or_insert_with(|| position_before(settled));
            if is_end && self.is_empty(team, &within).await? {
                break;
            }
            if chunks.pop_if(|last| last.links < FEW_LINKS).is_some() {
                within.above = chunks.last().map(|last| last.end.clone());
            }
            let mut pages = self.read_index(team, within);
            while let Some(page) = pages.try_next().await? {
                for mut chunk in page {
                    if !chunks.is_empty() || chunk.links >= FEW_LINKS {
                        self.files.save(&mut chunk.file).await?;
                    }
                    chunks.push(chunk);
                }
                if is_end && Instant::now() >= deadline {
                    break;
                }
            }
        }
        if chunks.iter().map(|chunk| chunk.links).sum::<usize>() < FEW_LINKS && stored.is_empty() {
            chunks.clear();
        }
        if !chunks.iter().map(|chunk| &chunk.file.key).eq(stored.iter().map(|chunk| &chunk.file.key)) {
            for chunk in &mut chunks {
                self.files.save(&mut chunk.file).await?;
            }
            self.files.put_manifest(&folder, &chunks).await?;
            self.files.keep_only(&folder, chunks.iter().chain(&stored).map(|chunk| &chunk.file).collect()).await?;
        }
        notes.retain(|note| note.at <= settled || (self.is_sole_writer && note.are_links_older_than(settled)));
        Ok(self.db.forget_change_notes(&notes).await?)
    }

    /// Deletes the files that a team's catalog no longer uses.
    pub async fn clear(&self, team: &TeamId) -> Result<()> {
        let _turn = self.storing.lock().await;
        let folder = team_folder(ROOT, team);
        let stored: Vec<Chunk> = self.files.manifest(&folder).await?;
        self.files.keep_only(&folder, stored.iter().map(|chunk| &chunk.file).collect()).await
    }

    /// The folder of each team whose catalog is damaged, with the error that names the file.
    pub async fn damaged_folders(&self) -> Result<Vec<(String, Error)>> {
        let mut damaged = Vec::new();
        for folder in self.files.teams(ROOT).await?.iter().map(|team| team_folder(ROOT, team)) {
            let chunks = async || self.files.manifest::<Vec<Chunk>>(&folder).await;
            match self.files.verify(async || Ok(chunks().await?.into_iter().map(|it| it.file).collect())).await {
                Err(error) if error.is_damage() => damaged.push((folder, error)),
                outcome => outcome?,
            }
        }
        Ok(damaged)
    }

    async fn is_empty(&self, team: &TeamId, within: &Stretch) -> Result<bool> {
        let first = self.db.read_index(IndexRead { limit: Some(1), ..IndexRead::of(team, within.clone()) }).await?;
        Ok(first.links()?.is_empty())
    }

    /// A page at a time. One is encoded while the next is read.
    fn read_index<'a>(&'a self, team: &'a TeamId, within: Stretch) -> BoxStream<'a, Result<Vec<Chunk>>> {
        let pages = stream::try_unfold(Some(within), move |unread| async move {
            let Some(within) = unread else { return Result::<_>::Ok(None) };
            let page = self.db.read_index(IndexRead::of(team, within.clone())).await?;
            let rest = page.last.clone().map(|last| Stretch { above: Some(last), ..within });
            Ok(Some((page, rest)))
        });
        let encode = move |page: IndexPage| {
            let folder = team_folder(ROOT, team);
            blocking(move || Ok(Chunk::of(&page.links()?, &folder)))
        };
        pages.map_ok(encode).try_buffered(2).boxed()
    }
}

/// The whole list, in order. A stored chunk is no use if a note touches it, or if the clock has gone back so far that
/// a new link could fall within it.
fn parts(mut stored: Vec<Chunk>, notes: &[ChangeNote], now: Timestamp) -> Vec<Part<'_>> {
    let present = position_before(now);
    stored.retain(|chunk| chunk.end < present);
    let mut touching = vec![Vec::new(); stored.len()];
    for (note, Stretch { above, below }) in notes.iter().flat_map(|note| note.stretches().map(move |it| (note, it))) {
        let [first, last] =
            [above, below].map(|position| stored.partition_point(|chunk| Some(&chunk.end) < position.as_ref()));
        touching.iter_mut().take(last + 1).skip(first).for_each(|notes| notes.push(note));
    }
    let (mut parts, mut above) = (Vec::new(), None);
    for (chunk, notes) in stored.into_iter().zip(touching) {
        let within = Stretch { above: above.replace(chunk.end.clone()), below: Some(chunk.end.clone()) };
        parts.push(if notes.is_empty() { Part::Stored(chunk) } else { Part::Changed(within, chunk, notes) });
    }
    parts.push(Part::End(Stretch { above, below: None }));
    parts
}
