use waypost_archive::{Hour, Position, Search};
use waypost_domain::{Click, Route};

use crate::rig::{DAY_MS, FIREFOX, Rig, batch, click, ms, time};

const NINE: &str = "2031-03-01T09:00:00Z";

#[tokio::test]
async fn a_click_comes_back_whole_from_its_hours_partition() {
    let rig = Rig::new();
    let visit = Click {
        id: u64::MAX,
        visitor: 0xabc,
        external_id: "=1+1",
        country: "BR",
        city: "São Paulo",
        referrer: "news.example",
        route: Route::Variant(0),
        qr: true,
        ..click("a", ms("2031-03-01T09:59:59.999Z"))
    };
    rig.archive.store(&batch(&[visit, click("a", visit.at_ms + 1), click("b", visit.at_ms)])).await.unwrap();

    assert_eq!(rig.files("archive/clicks/day=2031-03-01/hour=09").len(), 1);
    assert_eq!(rig.files("archive/clicks/day=2031-03-01/hour=10").len(), 1);
    let expected = serde_json::json!([{
        "id": "clk_ffffffffffffffff", "at": "2031-03-01T09:59:59.999Z", "name": "name", "externalId": "=1+1",
        "visitor": "vis_0000000000000abc", "country": "BR", "city": "São Paulo", "referrer": "news.example",
        "bot": null, "device": "desktop", "browser": "Firefox", "system": "Linux", "route": "variant 1", "qr": true,
        "userAgent": FIREFOX,
    }]);
    assert_eq!(serde_json::to_value(rig.archived("a", visit.at_ms).await).unwrap(), expected);
    assert!(rig.archive.contains(&visit).await.unwrap());
    assert!(!rig.archive.contains(&Click { id: 7, ..visit }).await.unwrap());
}

#[tokio::test]
async fn pages_give_each_click_once_before_and_after_compaction() {
    let rig = Rig::new();
    let links = ["a", "b", "c"];
    let clicks: Vec<_> = (0..27_000).map(|number| click(links[number % 3], ms(NINE) + number as i64 / 30)).collect();
    for (from, to) in [(0, 10_000), (0, 10_000), (5_000, 20_000), (0, 100), (19_000, 27_000)] {
        rig.archive.store(&batch(&clicks[from..to])).await.unwrap();
    }
    let mut expected: Vec<_> = clicks.iter().filter(|click| click.link == "b").map(|it| (it.at_ms, it.id)).collect();
    expected.sort_unstable_by(|one, other| other.cmp(one));

    let hour = Hour::containing(ms(NINE));
    for files in [4, 1] {
        assert_eq!(rig.files("archive").len(), files);
        let mut search = Search {
            link: "b",
            from: Position::start_of(0),
            before: Position::start_of(i64::MAX),
            limit: 2_501,
            is_wanted: &|_, _| true,
        };
        let mut found = Vec::new();
        while let page = rig.archive.search(hour, search).await.unwrap().clicks
            && let Some((last, _)) = page.first_key_value()
        {
            found.extend(page.keys().rev().map(|position| (position.at_ms, position.id)));
            search.before = *last;
        }
        assert_eq!(found, expected);
        rig.archive.compact(hour).await.unwrap();
    }
    assert!(rig.files("archive")[0].to_string_lossy().contains("-27000-"));
}

#[tokio::test]
async fn compaction_keeps_a_file_that_already_held_every_click() {
    let rig = Rig::new();
    let clicks = [click("a", ms(NINE)), click("a", ms(NINE) + 1)];
    rig.archive.store(&batch(&clicks)).await.unwrap();
    rig.archive.store(&batch(&clicks[..1])).await.unwrap();
    rig.archive.compact(Hour::containing(ms(NINE))).await.unwrap();
    assert_eq!((rig.files("archive").len(), rig.archived("a", ms(NINE)).await.len()), (1, 2));
}

#[tokio::test]
async fn a_search_beside_compaction_misses_nothing() {
    let rig = Rig::new();
    for stored in 1..=40 {
        rig.archive.store(&batch(&[click("a", ms(NINE) + stored)])).await.unwrap();
        let (compacted, found) = tokio::join!(rig.archive.compact(Hour::containing(ms(NINE))), async {
            tokio::time::sleep(std::time::Duration::from_micros(stored as u64 * 100)).await;
            rig.archived("a", ms(NINE)).await
        });
        compacted.unwrap();
        assert_eq!(found.len() as i64, stored);
    }
}

#[tokio::test]
async fn maintenance_expires_old_hours_and_a_damaged_file_stops_no_other() {
    let rig = Rig::new();
    rig.keep_up(time(NINE), 2).await.unwrap();
    for at_ms in [-DAY_MS, -1, 0, 1, DAY_MS, DAY_MS + 1, DAY_MS + 2].map(|offset| ms(NINE) + offset) {
        rig.index().store(&batch(&[click("a", at_ms)])).await.unwrap();
    }
    rig.archive.set_aside(time("2031-02-01T00:00:00Z"), &[b"old"]).await.unwrap();
    rig.archive.set_aside(time(NINE), &[b"new", b"\xff"]).await.unwrap();
    std::fs::write(&rig.files("archive/clicks/day=2031-03-02")[0], "not Parquet at all").unwrap();

    rig.keep_up(time("2031-03-03T09:30:00Z"), 2).await.unwrap();
    assert!(!rig.folder.path().join("archive/clicks/day=2031-02-28").exists());
    assert_eq!(rig.files("archive/clicks/day=2031-03-01").len(), 1);
    assert_eq!(rig.archived("a", ms(NINE)).await.len(), 2);
    assert_eq!(rig.files("archive/clicks/day=2031-03-02").len(), 2);
    let unreadable: Vec<_> = rig.files("archive/unreadable").iter().flat_map(std::fs::read_to_string).collect();
    assert_eq!(unreadable, ["6e6577\nff\n"]);
}

#[tokio::test]
async fn the_upkeep_makes_as_many_requests_with_a_long_past_as_with_a_short_one() {
    let mut requests = Vec::new();
    for hours in [3, 300] {
        let mut rig = Rig::new();
        rig.archive_to_bucket();
        let past: Vec<_> =
            (1..=hours).map(|hour| click("a", ms("2031-02-20T00:00:00Z") - hour * DAY_MS / 24)).collect();
        rig.archive.store(&batch(&past)).await.unwrap();
        rig.keep_up(time(NINE), 730).await.unwrap();

        let calls = rig.faults.record();
        rig.index().store(&batch(&[click("a", ms(NINE))])).await.unwrap();
        rig.keep_up(time(NINE), 730).await.unwrap();
        requests.push(calls.lock().iter().filter(|call| call.is_for_s3()).count());
    }
    assert!(requests[0] == requests[1] && requests[0] < 20, "{requests:?}");
}
