//! Gives links a past of made-up clicks, for the benchmarks: `fill DATA CLICKS DAYS < links`.
//!
//! Each line of the input is a link's id, team and code, with spaces between. The first gets the most clicks.
//! No server may be running on the data folder.

use std::path::Path;

use anyhow::{Context, bail};
use jiff::SignedDuration;
use waypost_analytics::Ledgers;
use waypost_archive::Archive;
use waypost_click_index::ClickIndex;
use waypost_click_pipeline::Pipeline;
use waypost_click_pipeline::made_up::{ClickGenerator, Target};
use waypost_domain::Clock;
use waypost_sqlite::Sqlite;
use waypost_store::Db;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [data, clicks, days] = &arguments[..] else { bail!("usage: fill DATA CLICKS DAYS < links") };
    let (data, clicks, days): (_, usize, i64) = (Path::new(data), clicks.parse()?, days.parse()?);
    let targets = std::io::stdin().lines().map(|line| target(&line?)).collect::<anyhow::Result<Vec<_>>>()?;

    let (db, clock) = (Db::new(Sqlite::open(data)?), Clock::default());
    let (now, index) = (clock.now(), ClickIndex::local(db.clone(), Archive::folder(data.join("archive"))));
    let pipeline = Pipeline::start(data, Ledgers::new(db), index, clock)?;
    let mut generator = ClickGenerator::new(1, clicks as u64).with_long_tail(5_000);
    for at_ms in ClickGenerator::times_ms(now - SignedDuration::from_hours(24 * days), now, clicks) {
        let target = &targets[generator.rank(targets.len())];
        pipeline.record_patiently(&generator.click(target, at_ms)).await;
    }
    pipeline.settle().await;
    pipeline.shutdown().await;
    Ok(())
}

fn target(line: &str) -> anyhow::Result<Target> {
    let mut words = line.split(' ').map(str::to_owned);
    let mut next = || words.next().context("each line needs a link's id, team and code");
    Ok(Target { link: next()?, team: next()?, name: next()? })
}
