//! The two functions that read the streams: aggregate counts clicks, and archive stores them.
//!
//! An error makes Lambda deliver the records again, which both can bear. A record that can never be read is no error.

use std::sync::Arc;

use aws_lambda_events::kinesis::KinesisEvent;
use jiff::{SignedDuration, Timestamp};
use lambda_runtime::{LambdaEvent, service_fn};
use waypost_analytics::{Aggregator, Ledgers, Source};
use waypost_aws::{RetryPolicy, variable};
use waypost_click_batch::Batch;
use waypost_click_index::{ClickIndex, Recent};
use waypost_resolver::{Freshness, Resolver};
use waypost_store::Db;

use crate::edge::{EdgeLogs, Line};
use crate::telemetry::Metric;
use crate::{Environment, Error};

/// Well past the batching window, and well short of the 15 minutes that a spilled click waits.
const BEHIND_AFTER: SignedDuration = SignedDuration::from_mins(5);
/// Several times the function's time-out, so that the flag stays up between one failed batch and the next.
const FLAG_LIFETIME: SignedDuration = SignedDuration::from_mins(10);

pub async fn aggregate(environment: Environment) -> Result<(), Error> {
    let reader = &Reader::new(&environment);
    let (db, Environment { clock, metrics, .. }) = (&environment.db(RetryPolicy::API), &environment);
    let aggregator = &Aggregator::new(Ledgers::new(db.clone()), clock.clone());
    lambda_runtime::run(service_fn(|event: LambdaEvent<KinesisEvent>| async move {
        let delivery = reader.read(&event.payload, Batch::for_counting()).await?;
        // First, so that no scan lacks a click that a ledger has.
        Recent::add_to_table(db, &delivery.batch, clock.now()).await?;
        aggregator.count(delivery.source, &delivery.batch, &delivery.sequences).await?;
        metrics.count(Metric::ClicksCounted, delivery.sequences.len());
        Ok::<_, Error>(())
    }))
    .await
}

pub async fn archive(environment: Environment) -> Result<(), Error> {
    let reader = &Reader::new(&environment);
    let archive = &environment.archive(RetryPolicy::BACKGROUND);
    let db = &environment.db(RetryPolicy::API);
    let index = &ClickIndex::on_a_stack(db.clone(), archive.clone());
    let Environment { clock, metrics, .. } = &environment;
    lambda_runtime::run(service_fn(|event: LambdaEvent<KinesisEvent>| async move {
        flag_if_behind(db, &event.payload, clock.now()).await;
        let delivery = reader.read(&event.payload, Batch::default()).await?;
        index.store(&delivery.batch).await?;
        if !delivery.unreadable.is_empty() {
            archive.set_aside(clock.now(), &delivery.unreadable).await?;
        }
        metrics.count(Metric::RecordsSetAside, delivery.unreadable.len());
        Ok::<_, Error>(())
    }))
    .await
}

/// Tells the replay to wait. It is done first, since a batch that keeps failing is how the archive falls behind.
async fn flag_if_behind(db: &Db, event: &KinesisEvent, now: Timestamp) {
    let arrived = event.records.first().map(|oldest| oldest.kinesis.approximate_arrival_timestamp.timestamp());
    if arrived.is_some_and(|arrived| now.as_second() - arrived > BEHIND_AFTER.as_secs())
        && let Err(error) = db.flag_archive_behind(now + FLAG_LIFETIME).await
    {
        // Archiving must go on, and a replay that cannot read the flag waits too.
        tracing::warn!(%error, "cannot flag that the archive is behind");
    }
}

/// One invocation's records, which all come from one shard.
struct Delivery<'a> {
    source: Source<'a>,
    batch: Batch,
    /// One for each click in the batch.
    sequences: Vec<&'a str>,
    /// What to keep of each record that could not be read.
    unreadable: Vec<&'a [u8]>,
}

struct Reader {
    /// The log stream's ARN and its reader, when edge caching is on.
    edge: Option<(String, EdgeLogs)>,
}

impl Reader {
    fn new(environment: &Environment) -> Self {
        let edge = variable("WAYPOST_EDGE_LOG_STREAM").ok().map(|stream| {
            let (db, base_url) = (environment.db(RetryPolicy::API), environment.background_base_url());
            let resolver = Resolver::new(db, Freshness::SharedTable, base_url, Arc::default());
            (stream, EdgeLogs { resolver, clock: environment.clock.clone() })
        });
        Self { edge }
    }

    async fn read<'a>(&self, event: &'a KinesisEvent, batch: Batch) -> Result<Delivery<'a>, Error> {
        let source = source_of(event).ok_or("the event names no stream and shard")?;
        let records: Vec<&[u8]> = event.records.iter().map(|record| &record.kinesis.data[..]).collect();
        let lines = match &self.edge {
            Some((stream, logs)) if stream == source.stream => Some(logs.read(&records).await?),
            _ => None,
        };
        let mut delivery = Delivery { source, batch, sequences: Vec::new(), unreadable: Vec::new() };
        for (position, (record, data)) in event.records.iter().zip(records).enumerate() {
            let sequence = record.kinesis.sequence_number.as_str();
            let is_read = match lines.as_ref().map(|lines| &lines[position]) {
                None => delivery.batch.push_encoded(data).is_ok(),
                Some(Line::Click(click)) => delivery.batch.push_encoded(click).is_ok(),
                Some(Line::Unreadable) => false,
                Some(Line::NotCounted) => continue,
            };
            if is_read {
                delivery.sequences.push(sequence);
            } else {
                // A log line holds a visitor's address, so only its place in the stream is kept.
                let is_log_line = lines.is_some() || looks_like_log_line(data);
                delivery.unreadable.push(if is_log_line { sequence.as_bytes() } else { data });
            }
        }
        Ok(delivery)
    }
}

/// While edge caching is being turned off, its lines can still arrive after the function has lost the stream's name.
fn looks_like_log_line(data: &[u8]) -> bool {
    data.first().is_some_and(u8::is_ascii_digit)
}

/// The template leaves streams unnamed, so a new stream has a new ARN.
fn source_of(event: &KinesisEvent) -> Option<Source<'_>> {
    let first = event.records.first()?;
    let (shard, _sequence) = first.event_id.as_deref()?.split_once(':')?;
    Some(Source { stream: first.event_source_arn.as_deref()?, shard })
}
