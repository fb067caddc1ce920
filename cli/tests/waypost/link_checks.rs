//! The link checker, against sites on loopback.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::Request;
use http::StatusCode;
use jiff::SignedDuration;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::{Terminal, TestApp, text};

/// A path names its status, as `/404` does, and `/to?URL` redirects.
#[derive(Clone, Default)]
struct Site {
    url: String,
    asked: Arc<Mutex<Vec<String>>>,
    is_mended: Arc<AtomicBool>,
}

impl Site {
    async fn at(address: &str) -> Self {
        let listener = tokio::net::TcpListener::bind((address, 0)).await.unwrap();
        let site = Self { url: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() };
        let own = site.clone();
        let answer = async move |request: Request| {
            assert!(request.headers()["user-agent"].to_str().unwrap().starts_with("WaypostLinkChecker/"));
            own.asked.lock().push(request.uri().to_string());
            let status = match request.uri().path() {
                _ if own.is_mended.load(Ordering::SeqCst) => StatusCode::OK,
                "/to" => StatusCode::FOUND,
                path => path[1..4].parse().unwrap(),
            };
            (status, [("location", request.uri().query().unwrap_or_default().to_owned())])
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        site
    }

    fn requests(&self, path: &str) -> usize {
        self.asked.lock().iter().filter(|asked| asked.starts_with(path)).count()
    }
}

async fn checking() -> TestApp {
    let app = TestApp::serve(&["--check-links", "--allow-private-targets", "127.0.0.1/32"]).await;
    // The first day's round is over before there are any links.
    app.local().app.jobs.run_due().await.unwrap();
    app
}

async fn visited(app: &TestApp, url: String, mut fields: Value) -> String {
    fields["longUrl"] = url.into();
    let code = app.admin.shorten(fields).await;
    app.visitor().submit(&format!("/{code}"), &[("password", "pin")]).await;
    app.visitor().get(&format!("/{code}")).await;
    code
}

async fn pass_minutes(app: &TestApp, minutes: i64) {
    app.local().pipeline.settle().await;
    for _ in 0..minutes / 10 {
        app.local().clock.advance(SignedDuration::from_mins(10));
        app.local().app.jobs.run_due().await.unwrap();
    }
}

async fn broken(app: &TestApp) -> Vec<String> {
    let links = app.admin.get("/v1/urls?broken=true").await.expect(200);
    links["items"].as_array().unwrap().iter().map(|link| text(link, "code").to_owned()).collect()
}

/// To just after the first round of checks.
async fn start_a_day(app: &TestApp) {
    app.local().clock.advance(SignedDuration::from_hours(24));
    pass_minutes(app, 60).await;
}

#[tokio::test]
async fn a_destination_is_broken_after_hours_of_failures_and_until_it_answers_again() {
    let (app, site) = (checking().await, Site::at("127.0.0.1").await);
    let dead = visited(&app, format!("{}/404", site.url), json!({})).await;
    let twin = visited(&app, format!("{}/404", site.url), json!({})).await;
    let moved = visited(&app, format!("{0}/to?{0}/500", site.url), json!({})).await;
    for status in [200, 403, 429, 503] {
        visited(&app, format!("{}/{status}", site.url), json!({})).await;
    }
    start_a_day(&app).await;
    pass_minutes(&app, 120).await;
    assert_eq!((broken(&app).await.len(), site.requests("/404")), (0, 2));
    pass_minutes(&app, 180).await;
    let (mut found, mut expected) = (broken(&app).await, [dead.clone(), twin, moved]);
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    assert_eq!((site.requests("/404"), site.requests("/403")), (3, 1));

    let link = app.admin.get(&format!("/v1/urls/{dead}")).await.expect(200);
    assert_eq!((&link["broken"][0]["cause"], &link["version"]), (&json!("answers 404"), &json!(1)));
    app.admin.get("/v1/audit").await.says(200, "link.broken");
    assert!(Terminal::of(&app.admin).run(&["list", "--broken"]).await.succeeds().contains("active, broken"));
    let (browser, _) = app.person(json!({"team": link["team"]})).await;
    browser.get("/dashboard?broken=on").await.says(200, "badge broken");
    browser.get(&format!("/dashboard/links/{dead}")).await.says(200, "answers 404");

    let repointed = app.admin.patch(&format!("/v1/urls/{dead}"), json!({"version": 1, "longUrl": "tel:1"})).await;
    assert_eq!(repointed.expect(200)["broken"], json!([]));
    site.is_mended.store(true, Ordering::SeqCst);
    start_a_day(&app).await;
    assert!(broken(&app).await.is_empty());
    app.admin.get("/v1/audit").await.says(200, "link.recovered");
}

#[tokio::test]
async fn no_check_could_spend_a_one_time_url_or_reach_a_private_address() {
    let (app, site, private) = (checking().await, Site::at("127.0.0.1").await, Site::at("127.0.0.2").await);
    let skipped =
        json!({"unguessable": true, "externalId": "a", "password": "pin", "maxClicks": 9, "skipChecks": true});
    for (field, value) in skipped.as_object().unwrap() {
        visited(&app, format!("{}/404/{field}", site.url), json!({field: value})).await;
    }
    app.admin.shorten(json!({"longUrl": format!("{}/404/unvisited", site.url)})).await;
    visited(&app, format!("{}/404", private.url), json!({})).await;
    visited(&app, format!("{}/to?{}/404", site.url, private.url), json!({})).await;
    start_a_day(&app).await;
    pass_minutes(&app, 300).await;
    assert_eq!((site.requests("/to"), site.requests("/404"), private.requests("/")), (1, 0, 0));
    assert!(broken(&app).await.is_empty());
}

#[tokio::test]
async fn a_name_with_a_private_address_is_not_asked_and_a_host_gets_few_requests() {
    let (guarded, site) = (TestApp::serve(&["--check-links"]).await, Site::at("127.0.0.1").await);
    visited(&guarded, site.url.replace("127.0.0.1", "localhost") + "/404", json!({})).await;
    start_a_day(&guarded).await;
    assert_eq!(site.requests("/"), 0);

    let app = checking().await;
    for number in 0..20 {
        visited(&app, format!("{}/200/{number}", site.url), json!({})).await;
    }
    app.local().clock.advance(SignedDuration::from_hours(24));
    pass_minutes(&app, 20).await;
    assert!((1..=13).contains(&site.requests("/")), "{:?}", site.asked);
    pass_minutes(&app, 60).await;
    assert_eq!(site.requests("/"), 20);
}
