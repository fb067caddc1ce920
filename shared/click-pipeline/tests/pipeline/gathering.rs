//! A read gives the same figures whether clicks are gathered in memory, in the ledgers, or on their way there.

use std::sync::Arc;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use waypost_analytics::{Aggregator, Dimension, Gathering, Ledgers, TimeRange, erase};
use waypost_domain::{Click, LinkId};
use waypost_faults::Fault;
use waypost_sqlite::Sqlite;
use waypost_store::Db;

use crate::rig::{DAY_MS, Rig, SHARD, batch, breakdown, click, is_write, team_figures};

const LINKS: [&str; 5] = ["a", "b", "c", "d", "e"];

fn gathering(clicks: &[Click], first_sequence: usize) -> Arc<Gathering> {
    let sequences = (first_sequence as u64..).take(clicks.len()).collect();
    Gathering::new(SHARD, batch(clicks), sequences, (first_sequence + clicks.len()) as u64).into()
}

/// Each link's total, and its figures' total and countries.
async fn reading(ledgers: &Ledgers) -> Vec<(u64, u64, Vec<(String, u64)>)> {
    let links = LINKS.map(LinkId::from);
    let (totals, figures) = (ledgers.totals(&links).await, ledgers.link_figures(&links, TimeRange::ALL).await);
    let read = totals
        .unwrap()
        .into_iter()
        .zip(figures.unwrap())
        .map(|(total, figures)| (total.clicks(), figures.counts.clicks(), breakdown(&figures, Dimension::Country)));
    read.collect()
}

#[tokio::test]
async fn gathered_clicks_read_as_counted_ones_at_every_step() {
    let (rig, mut random) = (Rig::new(), StdRng::seed_from_u64(14));
    let mut ledgers = Ledgers::new(Db::new(Sqlite::open(rig.folder.path()).unwrap()));
    let db = Db::new(Sqlite::open(rig.folder.path()).unwrap());
    let clicks: Vec<Click> = (0..1_200)
        .map(|number| Click {
            country: ["DE", "FR", "JP"][random.random_range(0..3)],
            ..click(LINKS[random.random_range(0..5)], number * DAY_MS / 30)
        })
        .collect();
    let (mut reached, mut saved) = (0, 0);
    while reached < clicks.len() {
        let end = clicks.len().min(reached + random.random_range(1..90));
        rig.count(SHARD, reached, &clicks[reached..end]).await;
        if random.random_ratio(1, 6) {
            // A crash loses what is gathered, and perhaps the record of what was written.
            ledgers = Ledgers::new(db.clone());
            reached = random.random_range(0..=saved);
        }
        let aggregator = Aggregator::new(ledgers.clone(), rig.clock.clone());
        aggregator.gather(gathering(&clicks[reached..end], reached)).await.unwrap();
        reached = end;
        assert_eq!(reading(&ledgers).await, reading(&rig.ledgers).await);
        if random.random_ratio(1, 3) {
            saved = aggregator.write_gathered().await.unwrap().unwrap() as usize;
            assert!(saved == reached && ledgers.gathered.is_empty());
            assert_eq!(reading(&ledgers).await, reading(&rig.ledgers).await);
        }
    }
    assert_eq!(team_figures(&ledgers, "team").await.counts.clicks(), 1_200);
}

#[tokio::test]
async fn a_write_that_stops_half_way_and_an_erasure_count_nothing_twice() {
    let rig = Rig::new();
    let ledgers = Ledgers::new(rig.faulty_db.clone());
    let aggregator = Aggregator::new(ledgers.clone(), rig.clock.clone());
    aggregator.gather(gathering(&LINKS.map(|link| click(link, 0)), 1)).await.unwrap();
    rig.faults.set(|call| (is_write(call) && call.body.contains("link#c")).then_some(Fault::Fail));
    assert!(aggregator.write_gathered().await.is_err());
    assert_eq!((rig.clicks("a").await, rig.clicks("c").await), (1, 0));
    let totals = async || reading(&ledgers).await.iter().map(|(total, ..)| *total).collect::<Vec<_>>();
    assert_eq!(totals().await, [1; 5]);

    rig.faults.clear();
    erase(&rig.db, &"c".into()).await.unwrap();
    assert_eq!(totals().await, [1, 1, 0, 1, 1]);
    aggregator.write_gathered().await.unwrap();
    assert_eq!(totals().await, [1, 1, 0, 1, 1]);
}
