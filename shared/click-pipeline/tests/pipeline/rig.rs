//! A data folder with a DynamoDB that can be made to fail, and short ways to count and to read.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::{BehaviorVersion, Credentials, Region, SharedHttpClient};
use jiff::Timestamp;
use tempfile::TempDir;
use waypost_analytics::{Aggregator, Detail, Dimension, Figures, Ledgers, Owner, Source, TimeRange};
use waypost_archive::{Archive, Hour, Position, RawClick, Search};
use waypost_click_batch::Batch;
use waypost_click_index::{ClickIndex, Upkeep};
use waypost_click_pipeline::made_up::Target;
use waypost_domain::{Click, Clock};
use waypost_faults::{Bucket, Call, Emulator, Faults};
use waypost_store::Db;

pub const SHARD: Source = Source { stream: "clicks", shard: "shard-0" };
pub const DAY_MS: i64 = 86_400_000;
pub const FIREFOX: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0";

pub struct Rig {
    pub folder: TempDir,
    /// Never fails.
    pub db: Db,
    /// Of `db`, with nothing gathered.
    pub ledgers: Ledgers,
    pub faulty_db: Db,
    pub faults: Faults,
    pub clock: Clock,
    /// Writes through `faulty_db`.
    pub aggregator: Aggregator,
    pub archive: Archive,
}

impl Rig {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let store = Emulator::default();
        let (faults, clock) = (Faults::default(), Clock::default());
        let (db, faulty_db) = (store.db(&Faults::default()), store.db(&faults));
        let aggregator = Aggregator::new(Ledgers::new(faulty_db.clone()), clock.clone());
        let archive = Archive::folder(folder.path().join("archive"));
        Self { folder, ledgers: Ledgers::new(db.clone()), db, faulty_db, faults, clock, aggregator, archive }
    }

    /// Moves the archive to a bucket, which the real S3 client reaches through the same faults.
    pub fn archive_to_bucket(&mut self) -> Bucket {
        let bucket = Bucket::default();
        let config = aws_sdk_s3::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::from_static("local"))
            .endpoint_url("http://localhost")
            .credentials_provider(Credentials::new("test", "test", None, None, "test"))
            .retry_config(RetryConfig::standard().with_max_attempts(2).with_initial_backoff(Duration::from_millis(1)))
            .http_client(self.faults.wrap(SharedHttpClient::new(bucket.clone())));
        self.archive = Archive::s3(aws_sdk_s3::Client::from_conf(config.build()), "archive");
        bucket
    }

    /// As a function has it, over the failing stores.
    pub fn index(&self) -> ClickIndex {
        ClickIndex::on_a_stack(self.faulty_db.clone(), self.archive.clone())
    }

    /// One run of the upkeep, with a retention of `days`.
    pub async fn keep_up(&self, now: Timestamp, days: i64) -> Result<(), Box<dyn std::error::Error>> {
        let mut upkeep = Upkeep::start(&self.index(), now, Instant::now() + Duration::from_secs(3_600)).await?;
        upkeep.index_new_clicks().await?;
        Ok(upkeep.tidy_archive(now - jiff::SignedDuration::from_hours(24 * days)).await?)
    }

    /// Numbers the clicks from `first_sequence`.
    pub async fn count(&self, source: Source<'_>, first_sequence: usize, clicks: &[Click<'_>]) {
        let sequences: Vec<_> = (first_sequence..).take(clicks.len()).collect();
        self.aggregator.count(source, &batch(clicks), &sequences).await.unwrap();
    }

    pub async fn figures(&self, link: &str, range: TimeRange) -> Figures {
        self.ledgers.link_figures(&[link.into()], range).await.unwrap().remove(0)
    }

    pub async fn clicks(&self, link: &str) -> u64 {
        self.figures(link, TimeRange::ALL).await.counts.clicks()
    }

    /// All of one hour's, newest first.
    pub async fn archived(&self, link: &str, at_ms: i64) -> Vec<RawClick> {
        let search = Search {
            link,
            from: Position::start_of(0),
            before: Position::start_of(i64::MAX),
            limit: usize::MAX,
            is_wanted: &|_, _| true,
        };
        let found = self.archive.search(Hour::containing(at_ms), search).await.unwrap();
        found.clicks.into_values().rev().collect()
    }

    /// Every file under one of the data folder's folders.
    pub fn files(&self, under: &str) -> Vec<PathBuf> {
        fn walk(path: PathBuf) -> Vec<PathBuf> {
            match path.read_dir() {
                Ok(entries) => entries.flat_map(|entry| walk(entry.unwrap().path())).collect(),
                Err(_) => path.is_file().then_some(path).into_iter().collect(),
            }
        }
        walk(self.folder.path().join(under))
    }
}

pub async fn team_figures(ledgers: &Ledgers, team: &str) -> Figures {
    ledgers.figures(Owner::Team(&team.into()), TimeRange::ALL, Detail::Breakdowns).await.unwrap()
}

/// Largest first, with `other` for the names that were dropped.
pub fn breakdown(figures: &Figures, dimension: Dimension) -> Vec<(String, u64)> {
    let ranking = figures.ranking(dimension);
    let rows = ranking.names().chain([("other", ranking.other())]).filter(|(_, clicks)| *clicks > 0);
    let mut rows: Vec<_> = rows.map(|(name, clicks)| (name.to_owned(), clicks)).collect();
    rows.sort_by(|one, other| (other.1, &one.0).cmp(&(one.1, &other.0)));
    rows
}

pub fn batch(clicks: &[Click]) -> Batch {
    let mut batch = Batch::default();
    clicks.iter().for_each(|click| batch.push(click).unwrap());
    batch
}

/// A person's click, from a visitor of its own.
pub fn click(link: &str, at_ms: i64) -> Click<'_> {
    let id = rand::random();
    Click { id, visitor: id, at_ms, link, team: "team", name: "name", user_agent: FIREFOX, ..Click::default() }
}

pub fn targets(links: usize, teams: usize) -> Vec<Target> {
    let target = |number: usize| Target {
        link: format!("lnk_{number:012}"),
        team: format!("team_{:014}", number % teams),
        name: format!("{number:07}"),
    };
    (0..links).map(target).collect()
}

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub fn ms(text: &str) -> i64 {
    time(text).as_millisecond()
}

pub fn is_write(call: &Call) -> bool {
    matches!(&*call.operation, "PutItem" | "TransactWriteItems")
}

/// `WAYPOST_FULL_SIZE=1` runs the large tests at the size that the docs report.
pub fn sized(usual: usize, full: usize) -> usize {
    if std::env::var_os("WAYPOST_FULL_SIZE").is_some() { full } else { usual }
}
