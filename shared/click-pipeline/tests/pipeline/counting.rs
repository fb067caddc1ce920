use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use tokio::sync::Notify;
use waypost_analytics::{Dimension, Source, TimeRange, add_imported, erase, imported};
use waypost_domain::Click;
use waypost_faults::Fault;
use waypost_store::Table;
use waypost_store::backend::Range;

use crate::rig::{DAY_MS, Rig, SHARD, batch, breakdown, click, is_write, ms, team_figures};

/// Enough days, on two links, that counting them takes several folds.
fn three_weeks() -> Vec<Click<'static>> {
    let start = ms("2031-01-20T00:00:00Z");
    (0..210).map(|number| click(["a", "b"][number as usize % 2], start + number * DAY_MS / 10)).collect()
}

async fn team_clicks(rig: &Rig) -> u64 {
    team_figures(&rig.ledgers, "team").await.counts.clicks()
}

#[tokio::test]
async fn repeated_and_recut_batches_count_once() {
    let (rig, clicks) = (Rig::new(), three_weeks());
    for (from, to) in [(0, 50), (0, 50), (0, 20), (20, 130), (95, 210), (0, 210)] {
        rig.count(SHARD, from, &clicks[from..to]).await;
    }
    assert_eq!((rig.clicks("a").await, rig.clicks("b").await, team_clicks(&rig).await), (105, 105, 210));
}

#[tokio::test]
async fn a_crash_at_any_write_leaves_counts_exact() {
    let clicks = three_weeks();
    for crash_at in 0.. {
        let rig = Rig::new();
        let (crashed, mut writes) = (Arc::new(Notify::new()), 0);
        let signal = crashed.clone();
        rig.faults.set(move |call| {
            writes += usize::from(is_write(call));
            (writes > crash_at).then(|| signal.notify_one()).map(|()| Fault::Hang(Duration::MAX))
        });
        tokio::select! {
            () = crashed.notified() => rig.faults.clear(),
            () = rig.count(SHARD, 0, &clicks) => return assert!(crash_at >= 9, "only {crash_at} writes were tried"),
        }
        rig.count(SHARD, 0, &clicks[..77]).await;
        rig.count(SHARD, 77, &clicks[77..]).await;
        assert_eq!((rig.clicks("a").await, rig.clicks("b").await, team_clicks(&rig).await), (105, 105, 210));
    }
}

#[tokio::test]
async fn sequence_numbers_compare_by_length_and_then_by_digits() {
    let rig = Rig::new();
    for sequence in ["9".repeat(128), format!("1{}", "0".repeat(128)), "9".repeat(128)] {
        rig.aggregator.count(SHARD, &batch(&[click("a", 0)]), &[sequence]).await.unwrap();
    }
    assert_eq!(rig.clicks("a").await, 2);
}

#[tokio::test]
async fn a_recreated_stream_is_counted_from_its_start() {
    let rig = Rig::new();
    rig.count(SHARD, 500, &[click("a", 0)]).await;
    rig.count(Source { stream: "clicks, made again", ..SHARD }, 1, &[click("a", 0)]).await;
    assert_eq!(rig.clicks("a").await, 2);
}

#[tokio::test]
async fn watermarks_are_forgotten_only_long_after_their_shard_went_quiet() {
    let rig = Rig::new();
    let shards: Vec<_> = (0..10).map(|number| number.to_string()).collect();
    for _delivery in 0..2 {
        for shard in &shards {
            rig.count(Source { shard, ..SHARD }, 1, &[click("a", 0)]).await;
        }
        rig.clock.advance(SignedDuration::from_hours(24 * 8));
        rig.count(SHARD, 1, &[click("a", 0)]).await;
    }
    assert_eq!(rig.clicks("a").await, 11);

    let calls = rig.faults.record();
    rig.count(SHARD, 2, &[click("a", 0)]).await;
    rig.clock.advance(SignedDuration::from_hours(24 * 30));
    rig.count(SHARD, 3, &[click("a", 0)]).await;
    let calls = calls.lock();
    let sizes: Vec<_> = calls.iter().filter(|call| is_write(call) && call.body.contains("link#a")).collect();
    assert!(sizes[1].body.len() < sizes[0].body.len());
}

#[tokio::test]
async fn erased_stats_stay_erased_when_late_clicks_arrive() {
    let (rig, clicks) = (Rig::new(), three_weeks());
    rig.count(SHARD, 0, &clicks[..200]).await;
    erase(&rig.db, &"a".into()).await.unwrap();
    rig.count(SHARD, 200, &clicks[200..]).await;

    let totals = rig.ledgers.totals(&["a".into(), "b".into(), "a".into(), "never clicked".into()]).await.unwrap();
    assert_eq!(totals.iter().map(|total| total.clicks()).collect::<Vec<_>>(), [0, 105, 0, 0]);
    assert_eq!(rig.db.whole_range(Range::of(Table::Stats, "link#a")).await.unwrap().len(), 1);
    assert_eq!(team_clicks(&rig).await, 210);
}

#[tokio::test]
async fn clicks_stay_with_the_team_that_had_the_link() {
    let rig = Rig::new();
    rig.count(SHARD, 0, &[click("a", 0), Click { team: "next team", ..click("a", 1) }]).await;
    assert_eq!((rig.clicks("a").await, team_clicks(&rig).await), (2, 1));
}

#[tokio::test]
async fn hostile_fields_lose_no_click_and_swell_no_item() {
    let rig = Rig::new();
    let texts: Vec<_> = (0..3_000).map(|number| format!("{number}\0\u{1b}/{}", "é".repeat(2_000))).collect();
    let clicks: Vec<_> = (0..)
        .zip(&texts)
        .map(|(number, text)| Click {
            country: text,
            city: text,
            referrer: text,
            user_agent: text,
            confirmed: true,
            ..click("a", number * DAY_MS / 300)
        })
        .collect();
    let calls = rig.faults.record();
    rig.count(SHARD, 0, &clicks).await;
    rig.archive.store(&batch(&clicks)).await.unwrap();

    let figures = rig.figures("a", TimeRange::ALL).await;
    for dimension in [Dimension::Country, Dimension::City, Dimension::Referrer] {
        assert_eq!(breakdown(&figures, dimension).iter().map(|(_, clicks)| clicks).sum::<u64>(), 3_000);
    }
    assert!(breakdown(&figures, Dimension::City).iter().all(|(name, _)| !name.contains(char::is_control)));
    assert!(calls.lock().iter().all(|call| call.body.len() < 1_000_000));
}

#[tokio::test]
async fn a_name_that_rises_late_still_enters_a_full_ranking() {
    let rig = Rig::new();
    let hosts: Vec<_> = (0..300).map(|number| format!("{number}.example")).collect();
    let early: Vec<_> = hosts.iter().cycle().take(900).map(|referrer| Click { referrer, ..click("a", 0) }).collect();
    rig.count(SHARD, 0, &early).await;
    for sequence in 900..920 {
        rig.count(SHARD, sequence, &[Click { referrer: "Rising.example", ..click("a", 0) }]).await;
    }
    let referrers = breakdown(&rig.figures("a", TimeRange::ALL).await, Dimension::Referrer);
    assert_eq!((&*referrers[0].0, &*referrers[1].0), ("other", "rising.example"));
    assert!((17..=20).contains(&referrers[1].1));
}

#[tokio::test]
async fn an_imported_total_is_added_to_its_team_once() {
    let rig = Rig::new();
    let links: Vec<_> = (1..=150).map(|clicks| (clicks.to_string().as_str().into(), clicks)).collect();
    let _fault = rig.faults.once(Fault::LoseReply, is_write);
    add_imported(&rig.faulty_db, &"team".into(), &links[..120]).await.unwrap();
    add_imported(&rig.faulty_db, &"team".into(), &links).await.unwrap();
    let imported = imported(&rig.db, &"team".into()).await.unwrap();
    assert_eq!(
        (imported.clicks, imported.top_links().max_by_key(|(_, total)| *total)),
        (150 * 151 / 2, Some(("150", 150)))
    );
}
