//! The real counter and archive, over a failing DynamoDB and S3, behind a model of Kinesis and Lambda that does
//! everything they are allowed to.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join, join_all};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::sync::Notify;
use waypost_analytics::{Counts, Dimension, Figures, Interval, Source, TimeRange};
use waypost_archive::Hour;
use waypost_click_batch::Batch;
use waypost_click_index::{Selection, Wanted};
use waypost_click_pipeline::made_up::ClickGenerator;
use waypost_domain::Click;
use waypost_faults::Fault;

use crate::rig::{Rig, breakdown, is_write, sized, targets, team_figures, time};

const SEED: u64 = 3;
const PHASES: usize = 10;
/// It crosses the end of two months, and a change of New York's clocks.
const PERIOD: [&str; 2] = ["2031-02-25T00:00:00Z", "2031-04-02T00:00:00Z"];

#[derive(Default)]
struct Shard {
    name: String,
    records: Vec<(String, Vec<u8>)>,
    counted: usize,
    archived: usize,
}

struct Stream {
    shards: Vec<Shard>,
    /// The shard that takes each quarter of the partition keys.
    owners: [usize; 4],
    sequence: u128,
    spilled: Vec<Vec<u8>>,
    random: StdRng,
    max_batch: usize,
    /// What happened, and how often.
    events: BTreeMap<&'static str, usize>,
}

/// The plain count for one link or one team.
#[derive(Default)]
struct Expected {
    clicks: Vec<(Timestamp, Counts)>,
    countries: BTreeMap<String, u64>,
}

impl Stream {
    fn add_shard(&mut self) -> usize {
        self.shards.push(Shard { name: format!("shardId-{:012}", self.shards.len()), ..Shard::default() });
        self.shards.len() - 1
    }

    fn happens(&mut self, event: &'static str, chance: f64) -> bool {
        let happens = self.random.random_bool(chance);
        *self.events.entry(event).or_default() += usize::from(happens);
        happens
    }

    fn append(&mut self, key: usize, record: Vec<u8>) {
        self.sequence += self.random.random_range(1..1_000);
        self.shards[self.owners[key % 4]].records.push((self.sequence.to_string(), record));
    }

    fn put(&mut self, key: usize, record: Vec<u8>) {
        if self.happens("put throttled", 0.03) {
            let random_key = self.random.random_range(0..4);
            self.append(random_key, record);
        } else if self.happens("put timed out after landing", 0.005) {
            self.append(key, record.clone());
            self.spilled.push(record);
        } else if self.happens("put lost", 0.005) {
            self.spilled.push(record);
        } else {
            self.append(key, record);
        }
        if self.happens("unreadable record", 0.001) {
            self.append(key, b"\x01not a click".to_vec());
        }
    }

    /// The next records from `from`, cut at random, and where they end.
    fn deliver(&mut self, shard: usize, from: usize) -> (Batch, Vec<String>, usize) {
        let records = &self.shards[shard].records;
        let end = records.len().min(from + self.random.random_range(1..=self.max_batch));
        let mut batch = Batch::default();
        let readable = records[from..end].iter().filter(|(_, record)| batch.push_encoded(record).is_ok());
        let sequences = readable.map(|(sequence, _)| sequence.clone()).collect();
        (batch, sequences, end)
    }

    /// Where a consumer goes on from, once it has handled the records from `from` to `end`.
    fn checkpoint(&mut self, from: usize, end: usize) -> usize {
        if self.happens("batch repeated", 0.15) {
            from
        } else if self.happens("stale checkpoint", 0.1) {
            from.saturating_sub(self.random.random_range(1..=self.max_batch))
        } else {
            end
        }
    }

    /// Runs every shard's aggregate function at once, until all have caught up.
    async fn count(&mut self, rig: &Rig, crash: &Notify) {
        while self.shards.iter().any(|shard| shard.counted < shard.records.len()) {
            let deliveries: Vec<_> =
                (0..self.shards.len()).map(|at| self.deliver(at, self.shards[at].counted)).collect();
            let invocations = self.shards.iter().zip(&deliveries).map(|(shard, (batch, sequences, _))| {
                rig.aggregator.count(Source { stream: "clicks", shard: &shard.name }, batch, sequences)
            });
            let outcomes = tokio::select! {
                outcomes = join_all(invocations) => outcomes,
                () = crash.notified() => Vec::new(),
            };
            self.happens("crash", f64::from(outcomes.is_empty()));
            for (shard, outcome) in outcomes.iter().enumerate() {
                if outcome.is_ok() {
                    self.shards[shard].counted = self.checkpoint(self.shards[shard].counted, deliveries[shard].2);
                }
            }
        }
    }

    async fn archive(&mut self, rig: &Rig) {
        for shard in 0..self.shards.len() {
            while self.shards[shard].archived < self.shards[shard].records.len() {
                let (batch, _, end) = self.deliver(shard, self.shards[shard].archived);
                let has_failed = rig.index().store(&batch).await.is_err();
                if !self.happens("archiving failed", f64::from(has_failed)) {
                    self.shards[shard].archived = self.checkpoint(self.shards[shard].archived, end);
                }
            }
        }
    }

    async fn replay(&mut self, rig: &Rig) {
        // No listing is as old as the 15 minutes that a spilled click waits.
        rig.faults.catch_up();
        let mut queue = VecDeque::from(std::mem::take(&mut self.spilled));
        while let Some(record) = queue.pop_front() {
            let click = Click::decode(&record).unwrap().0;
            // The compaction takes away files that a stale listing still names. It is run again if it fails.
            let (found, _) =
                join(rig.archive.contains(&click), rig.archive.compact(Hour::containing(click.at_ms))).await;
            match found {
                Ok(true) => {}
                Ok(false) => self.append(queue.len(), record),
                Err(_) => queue.push_back(record),
            }
        }
    }
}

/// Returns how often it has injected each fault into each service.
fn inject_faults(rig: &Rig, crash: Arc<Notify>, writes_between_crashes: u32) -> Arc<Mutex<BTreeMap<String, usize>>> {
    const WAIT: Duration = Duration::from_millis(5);
    const FAULTS: [Fault; 6] =
        [Fault::Throttle, Fault::Fail, Fault::Hang(WAIT), Fault::LoseReply, Fault::DelayReply(WAIT), Fault::Stale];
    let (mut random, injected) = (StdRng::seed_from_u64(SEED), Arc::<Mutex<BTreeMap<_, _>>>::default());
    let counts = injected.clone();
    rig.faults.set(move |call| {
        if is_write(call) && random.random_ratio(1, writes_between_crashes) {
            crash.notify_one();
        }
        let (service, chance) = if call.is_for_s3() { ("S3", 0.15) } else { ("DynamoDB", 0.04) };
        let fault = match random.random_range(0..3) {
            0 if call.may_be_stale() => Fault::Stale,
            0 if is_write(call) && random.random_bool(chance) => Fault::Conflict,
            _ => FAULTS.choose(&mut random).copied().filter(|_| random.random_bool(chance))?,
        };
        *counts.lock().entry(format!("{service} {fault:?}")).or_default() += 1;
        Some(fault)
    });
    injected
}

fn check(subject: &str, figures: &Figures, expected: &Expected) {
    let total: Counts = expected.clicks.iter().map(|(_, counts)| *counts).sum();
    assert_eq!((figures.counts, figures.broken_down), (total, total), "{subject}");

    for (zone, interval, format) in
        [("America/New_York", Interval::Day, "%F"), ("Asia/Kathmandu", Interval::Hour, "%F %H")]
    {
        let zone = TimeZone::get(zone).unwrap();
        let label = |at: Timestamp| zone.to_datetime(at).strftime(format).to_string();
        let mut plain = BTreeMap::<String, Counts>::new();
        expected.clicks.iter().for_each(|(at, counts)| *plain.entry(label(*at)).or_default() += *counts);
        let starts: Vec<_> =
            interval.starts(time(PERIOD[0]), &zone).take_while(|start| *start < time(PERIOD[1])).collect();
        let points = figures.series(&starts).into_iter().filter(|point| point.clicks > 0);
        let series: BTreeMap<_, _> =
            points.map(|it| (label(it.start), Counts { people: it.people, bots: it.bots })).collect();
        assert_eq!(series, plain, "{subject}");
    }

    use Dimension::*;
    let sum = |dimension| breakdown(figures, dimension).iter().map(|(_, clicks)| clicks).sum::<u64>();
    assert_eq!(
        [Country, City, Referrer, Device, Browser, System, Route, Source].map(sum),
        [total.people; 8],
        "{subject}"
    );
    assert_eq!(sum(Bot), total.bots, "{subject}");
    assert_eq!(figures.heatmap(&TimeZone::UTC).as_flattened().iter().sum::<u64>(), total.people, "{subject}");
    let countries: BTreeMap<_, _> = breakdown(figures, Country).into_iter().collect();
    assert_eq!(countries, expected.countries, "{subject}");
}

#[tokio::test]
async fn counts_equal_a_plain_count_whatever_goes_wrong() {
    let (clicks, mut rig, crash) = (sized(6_000, 1_000_000), Rig::new(), Arc::new(Notify::new()));
    let bucket = rig.archive_to_bucket();
    let targets = targets(sized(60, 10_000), 3);
    let injected = inject_faults(&rig, crash.clone(), sized(150, 5_000) as u32);
    let mut generator = ClickGenerator::new(SEED, 50_000).with_long_tail(2_000);
    let mut stream = Stream {
        shards: Vec::new(),
        owners: [0, 0, 1, 1],
        // Gains a digit early in the run.
        sequence: 10_u128.pow(30) - 500_000,
        spilled: Vec::new(),
        random: StdRng::seed_from_u64(SEED),
        max_batch: sized(300, 10_000),
        events: BTreeMap::new(),
    };
    stream.add_shard();
    stream.add_shard();

    let mut expected = HashMap::<&str, Expected>::new();
    let mut times = ClickGenerator::times_ms(time(PERIOD[0]), time(PERIOD[1]), clicks);
    // The last phase has no new clicks, only the replayed ones.
    for phase in 0..=PHASES {
        if phase == PHASES / 2 {
            [stream.owners[0], stream.owners[1]] = [stream.add_shard(), stream.add_shard()];
        }
        for at_ms in times.by_ref().take(clicks / PHASES) {
            let rank = generator.rank(targets.len());
            let click = generator.click(&targets[rank], at_ms);
            let counts = Counts::one(waypost_user_agents::of_click(&click).bot.is_some());
            for subject in [&targets[rank].link, &targets[rank].team] {
                let plain = expected.entry(subject).or_default();
                plain.clicks.push((Timestamp::from_millisecond(at_ms).unwrap(), counts));
                if counts.people > 0 {
                    *plain
                        .countries
                        .entry(if click.country.is_empty() { "unknown" } else { click.country }.into())
                        .or_default() += 1;
                }
            }
            let mut record = Vec::new();
            click.encode_into(&mut record);
            stream.put(rank, record);
        }
        stream.count(&rig, &crash).await;
        stream.archive(&rig).await;
        stream.replay(&rig).await;
        // A run that meets a fault stops wherever it stands, and must lose nothing.
        for _ in 0..3 {
            let outcome = rig.keep_up(time(PERIOD[1]), 365).await;
            stream.happens("upkeep failed", f64::from(outcome.is_err()));
        }
    }

    for (subject, expected) in &expected {
        let figures = match subject.starts_with("team") {
            true => team_figures(&rig.ledgers, subject).await,
            false => rig.figures(subject, TimeRange::ALL).await,
        };
        check(subject, &figures, expected);
    }
    rig.faults.clear();
    rig.keep_up(time(PERIOD[1]), 365).await.unwrap();
    for (team, expected) in expected.iter().filter(|(subject, _)| subject.starts_with("team")) {
        let view = rig.index().view(&[(*team).into()], None, &[TimeRange::ALL], time(PERIOD[1])).await.unwrap();
        let wanted = Wanted { timeline: true, dimensions: Dimension::ALL[..9].to_vec(), ..Wanted::default() };
        check(team, &view.scan(&Selection::default(), &wanted).await.unwrap().figures, expected);
    }
    let rows = |key: &String| key.strip_prefix("clicks/")?.rsplit('/').next()?.split('-').nth(2)?.parse::<usize>().ok();
    assert_eq!(bucket.keys().iter().flat_map(rows).sum::<usize>(), clicks);

    let injected = injected.lock();
    println!("{clicks} clicks exact after {injected:?} and {:?}", stream.events);
    assert!(injected.len() == 13 && stream.events.values().all(|count| *count > 0));
}
