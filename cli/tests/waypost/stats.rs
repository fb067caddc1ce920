//! Stats that need a clock that moves, or more clicks than a test can send.

use jiff::SignedDuration;
use serde_json::json;
use waypost::data_folder::ARCHIVE_FOLDER;
use waypost_archive::Archive;
use waypost_click_pipeline::made_up::{ClickGenerator, Target};
use waypost_domain::Click;
use waypost_resolver::Freshness;
use waypost_service::links::LinkAddress;
use waypost_service::stats::{Question, Subject};
use waypost_service::{App, Config, Paging};

use crate::harness::{Terminal, TestApp};

const DAY: SignedDuration = SignedDuration::from_hours(24);

#[tokio::test]
async fn today_is_the_zones_own_and_raw_clicks_end_with_retention() {
    let app = TestApp::serve(&["--click-retention", "2d"]).await;
    let (clock, pipeline) = (&app.local().clock, &app.local().pipeline);
    clock.advance(clock.now().duration_until("2131-03-01T18:00:00Z".parse().unwrap()));
    let code = app.admin.shorten(json!({"longUrl": "https://example.com/"})).await;
    let get = async |route: &str| app.admin.get(&format!("/v1/urls/{code}/{route}")).await.expect(200);
    for _ in 0..2 {
        app.visitor().get(&format!("/{code}")).await;
        clock.advance(SignedDuration::from_hours(1));
    }
    pipeline.settle().await;
    assert_eq!(get("stats").await["today"], 2);
    assert_eq!(get("stats?tz=Asia/Kolkata").await["today"], 1);
    let earlier = get("stats?tz=Asia/Kolkata&from=2131-03-01&to=2131-03-01").await;
    assert_eq!(json!([earlier["clicks"], earlier["today"]]), json!([1, 1]));

    clock.advance(DAY * 2 - SignedDuration::from_mins(90));
    assert_eq!(get("clicks").await["items"].as_array().unwrap().len(), 1);
    let later = get("stats").await;
    assert_eq!(json!([later["clicks"], later["today"]]), json!([2, 0]));
}

#[tokio::test]
async fn a_download_has_every_click_once_or_is_refused_by_a_function_that_cannot_send_it() {
    let app = TestApp::serve(&[]).await;
    let link = app.admin.post("/v1/urls", json!({"longUrl": "https://example.com/"})).await.expect(201);
    let [link, team, name] = ["id", "team", "code"].map(|field| link[field].as_str().unwrap().to_owned());
    let (target, now, mut generator) =
        (Target { link, team, name }, app.local().clock.now(), ClickGenerator::new(1, 100));
    let user_agent = "x".repeat(500);
    for at_ms in ClickGenerator::times_ms(now - DAY, now, 9_000) {
        app.local().pipeline.record(&Click { user_agent: &user_agent, ..generator.click(&target, at_ms) });
    }
    app.local().pipeline.settle().await;

    let download = app.admin.get(&format!("/v1/urls/{}/clicks?format=csv", target.name)).await;
    let rows: Vec<_> = csv::Reader::from_reader(&download.body[..]).records().map(Result::unwrap).collect();
    let ids: std::collections::HashSet<_> = rows.iter().map(|row| &row[0]).collect();
    assert_eq!((rows.len(), ids.len()), (9_000, 9_000));

    let served = &app.local().app;
    let config =
        Config { buffers_responses: true, ..Config::new(served.config().base_url.clone(), Freshness::SharedTable) };
    let archive = Archive::folder(app.local().data.path().join(ARCHIVE_FOLDER));
    let function = App::new(app.local().db.clone(), archive, served.clock().clone(), config);
    let caller = function.auth.caller_with_key(app.admin.key.as_ref().unwrap()).await.unwrap();
    let address = LinkAddress { code: target.name, domain: None };
    let refusal = function
        .stats
        .clicks_csv(&caller, &Subject::Link(address), &Question::default(), &Paging::default())
        .await
        .err()
        .unwrap();
    assert!(refusal.to_string().contains("limit of 5 MB"), "{refusal}");
}

#[tokio::test]
async fn the_demo_is_labelled_and_counted() {
    let app = TestApp::serve(&["--demo"]).await;
    assert_eq!(app.admin.get("/v1/stats").await.expect(200)["clicks"], 40_000);
    let report = app.admin.get("/v1/stats/links").await.expect(200);
    assert!(report["items"].as_array().unwrap().iter().all(|link| link["title"].as_str().unwrap().contains("made-up")));
    let routes = app.admin.get("/v1/urls/demo-pricing-test/stats/routes").await.expect(200);
    assert_eq!(routes["routes"][0]["name"], "variant 1");
    app.visitor().get("/demo-spring-sale").await.leads_to("https://example.com/spring-sale");
}

/// A link of the administrator's, and made-up clicks on it between two times ago.
async fn clicked_link(app: &TestApp, ago: [SignedDuration; 2], clicks: usize, rare_names: usize) -> String {
    let link = app.admin.post("/v1/urls", json!({"longUrl": "https://example.com/"})).await.expect(201);
    let [link, team, name] = ["id", "team", "code"].map(|field| link[field].as_str().unwrap().to_owned());
    let (target, now) = (Target { link, team, name }, app.local().clock.now());
    let mut generator = ClickGenerator::new(clicks as u64, 100).with_long_tail(rare_names);
    for at_ms in ClickGenerator::times_ms(now - ago[0], now - ago[1], clicks) {
        app.local().pipeline.record(&generator.click(&target, at_ms));
    }
    app.local().pipeline.settle().await;
    target.name
}

fn sum(rows: &serde_json::Value) -> u64 {
    rows.as_array().unwrap().iter().map(|row| row["clicks"].as_u64().unwrap()).sum()
}

#[tokio::test]
async fn clicks_past_retention_still_count_and_the_reply_says_how() {
    let app = TestApp::serve(&["--click-retention", "5d"]).await;
    let old = clicked_link(&app, [DAY * 12, DAY * 10], 300, 0).await;
    let new = clicked_link(&app, [DAY * 3, DAY], 100, 0).await;
    app.local().clock.advance(DAY);
    app.local().sweep().await;
    let get = async |route: &str| app.admin.get(&format!("/v1/{route}")).await.expect(200);

    let all = get("stats?tz=America/Los_Angeles").await;
    assert_eq!(
        json!([all["clicks"], all["olderClicks"]["are"], all["topLinks"][0]["name"]]),
        json!([400, "inWholeDays", old])
    );
    assert_eq!(json!(sum(&get("stats/geo").await["countries"])), all["people"]);
    let filtered = get("stats?source=qr,link").await;
    assert_eq!(json!([filtered["clicks"], filtered["olderClicks"]["are"]]), json!([100, "leftOut"]));
    let recent = get(&format!("stats?from={}", app.local().clock.now() - DAY * 9 / 2)).await;
    assert!(recent["clicks"] == 100 && recent.get("olderClicks").is_none());

    let report = get("stats/links?sort=clicks").await["items"].take();
    assert_eq!(json!([report[0]["code"], report[0]["clicks"], report[1]["code"]]), json!([old, 300, new]));
    assert_eq!(get("urls?clicked=false").await["items"], json!([]));
    // The index has let go of them too.
    let team =
        report[0]["id"].as_str().map(|id| app.admin.get(&format!("/v1/urls/{id}"))).unwrap().await.json()["team"]
            .take();
    let (index, all_time) = (app.local().app.click_index(), [waypost_analytics::TimeRange::ALL]);
    let view = index.view(&[team.as_str().unwrap().into()], None, &all_time, app.local().clock.now()).await.unwrap();
    assert_eq!(view.size(&all_time).clicks, 100);
}

#[tokio::test]
async fn paging_reaches_every_row_of_a_long_breakdown_while_clicks_go_on() {
    let app = TestApp::serve(&[]).await;
    // Enough for a segment of several pages, with a sketch of its visitors.
    let code = clicked_link(&app, [SignedDuration::from_mins(2), SignedDuration::from_mins(1)], 20_000, 700).await;
    app.local().sweep().await;
    let referrers = app.admin.get("/v1/stats/referrers").await.expect(200);
    assert!(
        referrers["referrers"].as_array().unwrap().len() == 257 && sum(&referrers["referrers"]) == referrers["people"]
    );
    assert_eq!(app.admin.get("/v1/stats").await.expect(200)["uniqueVisitors"], 100);

    let (mut rows, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(token) = cursor {
        let page = app
            .admin
            .get(&format!("/v1/urls/{code}/stats/breakdown?by=referrer&limit=200&cursor={token}"))
            .await
            .json();
        rows.extend_from_slice(page["items"].as_array().unwrap());
        cursor = page["nextCursor"].as_str().map(str::to_owned);
        for _ in 0..20 {
            app.visitor().get(&format!("/{code}")).header("referer", "https://rising.example/").await;
        }
        app.local().pipeline.settle().await;
    }
    let names: std::collections::HashSet<_> = rows.iter().map(|row| row["name"].as_str().unwrap()).collect();
    assert!(names.len() == rows.len() && names.len() > 600 && !names.contains("other"));
    assert_eq!(sum(&json!(rows)), referrers["people"]);
}

#[tokio::test]
async fn a_question_over_the_limit_is_refused_with_its_query_unless_ledgers_can_answer() {
    let app = TestApp::serve(&["--question-limit", "100"]).await;
    clicked_link(&app, [DAY * 3, DAY], 500, 0).await;
    let totals = app.admin.get("/v1/stats").await.expect(200);
    assert_eq!(json!([totals["topLinks"][0]["clicks"], totals["summarized"]]), json!([500, true]));
    let refusal = app.admin.get("/v1/stats?city=Val-d%27Or").await.says(422, "over the limit of 100");
    assert!(refusal["athenaQuery"].as_str().unwrap().contains("IN ('val-d''or')"), "{refusal}");
    Terminal::of(&app.admin).run(&["stats", "--by", "city"]).await.fails(1, "GROUP BY");
}

#[tokio::test]
async fn a_damaged_index_is_made_again_from_the_archive() {
    let app = TestApp::serve(&[]).await;
    let archive = app.local().data.path().join(ARCHIVE_FOLDER);
    let people = async || app.admin.get("/v1/stats?source=link,qr").await.expect(200)["clicks"].clone();
    let team = app.admin.get("/v1/me").await.expect(200)["team"].as_str().unwrap().to_owned();
    clicked_link(&app, [DAY * 3, DAY], 100, 0).await;
    app.local().sweep().await;
    for (round, damaged) in [format!("columns/{team}/manifest"), "inbox/0-1-0.rows".into()].into_iter().enumerate() {
        std::fs::create_dir_all(archive.join("inbox")).unwrap();
        std::fs::write(archive.join(damaged), "something else").unwrap();
        clicked_link(&app, [DAY * 3, DAY], 101 + round, 0).await;
        _ = app.local().app.upkeep.run().await;
        app.local().sweep().await;
        assert_eq!(people().await, [201, 303][round]);
    }
}

#[tokio::test]
async fn a_sorted_list_skips_nothing_when_its_first_page_is_deleted() {
    let app = TestApp::serve(&[]).await;
    let mut expected = Vec::new();
    for clicks in [0, 40, 0, 200, 0] {
        expected.push((clicks, clicked_link(&app, [DAY * 3, DAY], clicks, 0).await));
        app.local().clock.advance(SignedDuration::from_secs(1));
    }
    expected.sort_by_key(|(clicks, _)| *clicks);
    let mut cursor = String::new();
    for (_, code) in expected.iter().rev() {
        let page = app.admin.get(&format!("/v1/urls?sort=clicks&limit=1&cursor={cursor}")).await.expect(200);
        assert_eq!(page["items"][0]["code"], **code);
        app.admin.delete(&format!("/v1/urls/{code}")).await.expect(204);
        cursor = page["nextCursor"].as_str().unwrap_or_default().to_owned();
    }
    assert_eq!(cursor, "");
}
