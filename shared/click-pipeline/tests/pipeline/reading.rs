use std::time::Duration;

use jiff::tz::TimeZone;
use waypost_analytics::{Aggregator, Dimension, Interval, Ledgers, TimeRange};
use waypost_domain::{Click, Route};
use waypost_faults::Fault;
use waypost_store::{Item, Key, StoreError, Table, Value, Write};

use crate::rig::{DAY_MS, Rig, SHARD, batch, breakdown, click, ms, time};

/// Counts one click at each time, and returns the start and clicks of the first `points` from `from`.
async fn series(times: &[&str], zone: &str, interval: Interval, from: &str, points: usize) -> Vec<(String, u64)> {
    let rig = Rig::new();
    rig.count(SHARD, 0, &times.iter().map(|at| click("a", ms(at))).collect::<Vec<_>>()).await;
    let starts: Vec<_> = interval.starts(time(from), &TimeZone::get(zone).unwrap()).take(points).collect();
    let points = rig.figures("a", TimeRange::ALL).await.series(&starts);
    points.iter().map(|point| (point.start.strftime("%m-%d %H:%M").to_string(), point.clicks)).collect()
}

fn points<const N: usize>(points: [(&str, u64); N]) -> [(String, u64); N] {
    points.map(|(start, clicks)| (start.to_owned(), clicks))
}

#[tokio::test]
async fn days_are_the_zones_own() {
    let times = ["2031-03-01T18:29:59Z", "2031-03-01T18:30:00Z", "2031-03-03T19:00:00Z"];
    let days = series(&times, "Asia/Kolkata", Interval::Day, times[0], 4).await;
    assert_eq!(days, points([("02-28 18:30", 1), ("03-01 18:30", 1), ("03-02 18:30", 0), ("03-03 18:30", 1)]));
    let hours = series(&times[..2], "Asia/Kathmandu", Interval::Hour, "2031-03-01T18:00:00Z", 2).await;
    assert_eq!(hours, points([("03-01 17:15", 0), ("03-01 18:15", 2)]));
}

#[tokio::test]
async fn a_day_of_25_hours_keeps_all_of_its_clicks() {
    let times = ["2031-11-02T04:00:00Z", "2031-11-02T05:30:00Z", "2031-11-02T06:30:00Z", "2031-11-03T04:59:00Z"];
    let days = series(&times, "America/New_York", Interval::Day, times[0], 2).await;
    assert_eq!(days, points([("11-02 04:00", 4), ("11-03 05:00", 0)]));
    let hours = series(&times[..3], "America/New_York", Interval::Hour, times[0], 3).await;
    assert_eq!(hours, points([("11-02 04:00", 1), ("11-02 05:00", 1), ("11-02 06:00", 1)]));
}

#[tokio::test]
async fn weeks_start_on_monday_and_months_on_the_first() {
    let times = ["2031-03-30T21:59:00Z", "2031-03-30T22:00:00Z", "2031-03-31T22:00:00Z"];
    let weeks = series(&times, "Europe/Berlin", Interval::Week, times[0], 2).await;
    assert_eq!(weeks, points([("03-23 23:00", 1), ("03-30 22:00", 2)]));
    let months = series(&times, "Europe/Berlin", Interval::Month, times[0], 2).await;
    assert_eq!(months, points([("02-28 23:00", 2), ("03-31 22:00", 1)]));
}

#[test]
fn intervals_always_move_forward_in_every_zone() {
    for name in jiff::tz::db().available() {
        let zone = TimeZone::get(name.as_str()).unwrap();
        for change in zone.following(time("2024-01-01T00:00:00Z")).take(4) {
            for interval in [Interval::Hour, Interval::Day] {
                let from = change.timestamp() - jiff::SignedDuration::from_hours(3);
                let starts: Vec<_> = interval.starts(from, &zone).take(8).collect();
                assert!(starts.len() == 8 && starts[0] <= from && starts.is_sorted_by(|a, b| a < b), "{name}");
            }
        }
    }
}

#[tokio::test]
async fn breakdowns_and_the_heatmap_count_people_and_bots_are_named() {
    let rig = Rig::new();
    let visit = || click("a", ms("2031-03-02T23:30:00Z"));
    let clicks = [
        Click { country: "FR", city: "Paris", route: Route::Rule(0), qr: true, ..visit() },
        Click { country: "FR", city: "Paris", route: Route::Rule(0), referrer: "other", ..visit() },
        Click { country: "US", city: "Paris", route: Route::Variant(1), ..visit() },
        Click { country: "DE", user_agent: "Twitterbot/1.0", ..visit() },
        Click { country: "DE", prefetch: true, ..visit() },
    ];
    rig.count(SHARD, 0, &clicks).await;
    let figures = rig.figures("a", TimeRange::ALL).await;
    let rows = |dimension| {
        breakdown(&figures, dimension).into_iter().map(|(name, clicks)| format!("{name} {clicks}")).collect::<Vec<_>>()
    };
    assert_eq!(rows(Dimension::Country), ["FR 2", "US 1"]);
    assert_eq!(rows(Dimension::City), ["FR/Paris 2", "US/Paris 1"]);
    assert_eq!(rows(Dimension::Referrer), ["direct 2", "other 1"]);
    assert_eq!(rows(Dimension::Route), ["rule 1 2", "variant 2 1"]);
    assert_eq!(rows(Dimension::Source), ["link 2", "qr 1"]);
    assert_eq!(rows(Dimension::Bot), ["Prefetch 1", "X 1"]);
    assert_eq!(figures.unique_visitors(), 3);
    assert_eq!(figures.heatmap(&TimeZone::UTC)[6][23], 3);
    assert_eq!(figures.heatmap(&TimeZone::get("Asia/Tokyo").unwrap())[0][8], 3);
}

#[tokio::test]
async fn every_range_of_days_has_exactly_its_own_clicks() {
    let (rig, start) = (Rig::new(), ms("2031-01-25T00:00:00Z"));
    let clicks: Vec<_> = (0..45 * 8).map(|number| click("a", start + number * DAY_MS / 8)).collect();
    rig.count(SHARD, 0, &clicks).await;
    let day = |number: i64| jiff::Timestamp::from_millisecond(start + number * DAY_MS).ok();
    for (from, to) in [(0, 45), (0, 7), (7, 35), (6, 36), (8, 9), (34, 45), (44, 45), (3, 3)] {
        let figures = rig.figures("a", TimeRange { from: day(from), to: day(to) }).await;
        let expected = 8 * (to - from) as u64;
        assert_eq!((figures.counts.people, figures.broken_down.people), (expected, expected));
        assert!(figures.unique_visitors().abs_diff(expected) <= 1);
    }
}

#[tokio::test]
async fn a_read_that_a_fold_overtakes_counts_nothing_twice() {
    let rig = Rig::new();
    let clicks: Vec<_> = (0..900).map(|number| click("a", number / 300 * DAY_MS)).collect();
    rig.count(SHARD, 0, &clicks[..600]).await;
    let _fault = rig.faults.once(Fault::DelayReply(Duration::from_millis(400)), |_| true);
    let fold = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        let aggregator = Aggregator::new(rig.ledgers.clone(), rig.clock.clone());
        aggregator.count(SHARD, &batch(&clicks[600..]), &(600..900).collect::<Vec<_>>()).await.unwrap();
    };
    let (links, slow) = (["a".into()], Ledgers::new(rig.faulty_db.clone()));
    let (figures, ()) = tokio::join!(slow.link_figures(&links, TimeRange::ALL), fold);
    let figures = figures.unwrap().remove(0);
    assert!(matches!(figures.counts.clicks(), 600 | 900), "{:?}", figures.counts);
    assert!(
        figures.series(&[jiff::Timestamp::UNIX_EPOCH, time("1970-01-02T00:00:00Z"), time("1970-01-03T00:00:00Z")])[1]
            .clicks
            == 300
    );
}

#[tokio::test]
async fn stats_of_a_newer_format_are_refused() {
    let rig = Rig::new();
    let head = Item::new(Key::sorted("link#a", "head")).with("version", 1).with("data", Value::Bytes(vec![2]));
    rig.db.write_stats(vec![vec![Write::put(Table::Stats, head)]]).await.unwrap();
    assert!(matches!(rig.ledgers.totals(&["a".into()]).await, Err(StoreError::NewerFormat { found: 2, supported: 1 })));
}
