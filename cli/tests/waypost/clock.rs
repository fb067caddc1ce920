//! What happens as time passes: expiry, retention, and the end of keys, receipts and rate windows.

use jiff::SignedDuration;
use serde_json::json;
use waypost_archive::Archive;
use waypost_service::App;

use crate::harness::TestApp;

fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

#[tokio::test]
async fn a_cached_link_expires_on_time_and_can_be_extended() {
    let app = TestApp::serve(&[]).await;
    let clock = &app.local().clock;
    let code = app
        .admin
        .shorten(json!({"longUrl": "https://example.com/", "expiresAt": clock.now() + SignedDuration::from_mins(5)}))
        .await;
    app.visitor().get(&format!("/{code}")).await.expect(302);
    clock.advance(SignedDuration::from_mins(5));
    app.visitor().get(&format!("/{code}")).await.says(404, "expired");
    assert_eq!(app.admin.get("/v1/urls?status=expired").await.expect(200)["items"][0]["code"], code);
    app.admin.patch(&format!("/v1/urls/{code}"), json!({"version": 1, "expiresAt": null})).await.expect(200);
    app.visitor().get(&format!("/{code}")).await.expect(302);
}

#[tokio::test]
async fn the_sweep_erases_only_what_is_past_retention_and_never_frees_a_name() {
    let app = TestApp::serve(&["--link-retention", "30d"]).await;
    let local = app.local();
    let tomorrow = local.clock.now() + days(1);
    for alias in ["expired-link", "extended-link", "fallback-link", "deleted-link", "restored-link"] {
        let expiry = (!alias.starts_with(['d', 'r'])).then_some(tomorrow);
        app.admin.shorten(json!({"longUrl": "https://example.com/", "customAlias": alias, "expiresAt": expiry})).await;
    }
    app.admin.patch("/v1/urls/extended-link", json!({"version": 1, "expiresAt": null})).await.expect(200);
    app.admin
        .patch("/v1/urls/fallback-link", json!({"version": 1, "fallbackUrl": "https://example.com/f"}))
        .await
        .expect(200);
    app.admin.delete("/v1/urls/deleted-link").await.expect(204);
    app.admin.delete("/v1/urls/restored-link").await.expect(204);

    local.clock.advance(days(29));
    local.sweep().await;
    app.admin.post("/v1/urls/restored-link/restore", json!({})).await.expect(200);
    app.admin.get("/v1/urls/expired-link").await.expect(200);

    local.clock.advance(days(3));
    local.sweep().await;
    for (alias, page) in [("expired-link", "expired"), ("deleted-link", "deleted")] {
        app.admin.get(&format!("/v1/urls/{alias}")).await.says(404, "erased");
        app.visitor().get(&format!("/{alias}")).await.says(404, page);
        app.admin.post("/v1/urls", json!({"longUrl": "https://example.com/x", "customAlias": alias})).await.expect(409);
    }
    app.visitor().get("/extended-link").await.leads_to("https://example.com/");
    app.visitor().get("/restored-link").await.leads_to("https://example.com/");
    app.visitor().get("/fallback-link").await.leads_to("https://example.com/f");
}

#[tokio::test]
async fn an_idempotency_key_lasts_a_day_and_an_api_key_until_its_expiry() {
    let app = TestApp::serve(&[]).await;
    let clock = &app.local().clock;
    let key =
        app.admin.post("/v1/keys", json!({"name": "k", "scopes": ["read"], "expiresAt": clock.now() + days(1)})).await;
    let short_lived = app.admin.with_key(key.expect(201)["apiKey"].as_str().unwrap());
    let create = async || {
        app.admin.post("/v1/urls", json!({"longUrl": "example.com"})).header("idempotency-key", "k").await.expect(201)
    };
    let first = create().await;
    clock.advance(SignedDuration::from_hours(23));
    assert_eq!(create().await, first);
    short_lived.get("/v1/urls").await.expect(200);
    clock.advance(SignedDuration::from_hours(1));
    assert_ne!(create().await["id"], first["id"]);
    short_lived.get("/v1/urls").await.says(401, "expired");
}

#[tokio::test]
async fn anonymous_creation_allows_five_plain_links_a_minute_whatever_a_stranger_forges() {
    let app = TestApp::serve(&["--anonymous"]).await;
    let create = async |forged: u8| {
        let request = app.visitor().post("/v1/urls", json!({"longUrl": "https://example.com/"}));
        request.header("x-forwarded-for", &format!("192.0.2.{forged}")).await
    };
    for forged in 0..5 {
        assert_eq!(create(forged).await.expect(201)["team"], "anonymous");
    }
    create(5).await.says(429, "5 a minute");
    app.local().clock.advance(SignedDuration::from_secs(60));
    create(6).await.expect(201);
    app.visitor().post("/v1/urls", json!({"longUrl": "example.com", "customAlias": "my-own-name"})).await.expect(401);
    app.admin.with_key("wp_wrong").post("/v1/urls", json!({"longUrl": "example.com"})).await.expect(401);
    app.visitor().get("/").await.leads_to("/dashboard/shorten");
}

#[tokio::test]
async fn a_clock_that_is_years_fast_destroys_nothing_at_once() {
    let app = TestApp::serve(&[]).await;
    let local = app.local();
    let link = json!({"longUrl": "https://example.com/", "expiresAt": local.clock.now() + days(30)});
    let code = app.admin.shorten(link).await;
    app.visitor().get(&format!("/{code}")).await.expect(302);
    local.pipeline.settle().await;
    let (clicks, filtered) = (format!("/v1/urls/{code}/clicks"), "/v1/stats?source=link");

    // While it runs, and then as a server that starts under that clock.
    local.clock.jump(days(3 * 365));
    local.sweep().await;
    let archive = Archive::folder(local.data.path().join("archive"));
    let restarted = App::new(local.db.clone(), archive.clone(), local.clock.clone(), local.app.config().clone());
    local.clock.advance(SignedDuration::from_mins(10));
    restarted.jobs.remove_lapsed().await.unwrap();
    restarted.jobs.run_due().await.unwrap();
    restarted.upkeep.run().await.unwrap();
    local.clock.jump(-days(3 * 365));
    app.visitor().head(&format!("/{code}")).await.expect(302);
    assert_eq!(app.admin.get(&clicks).await.expect(200)["items"].as_array().unwrap().len(), 1);
    assert_eq!(app.admin.get(filtered).await.expect(200)["people"], 1);

    // A server that really was off for so long catches up.
    local.clock.jump(days(3 * 365));
    local.sweep().await;
    local.clock.advance(days(50));
    local.sweep().await;
    app.admin.get(&format!("/v1/urls/{code}")).await.says(404, "erased");
    assert!(archive.days().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_limit_lasts_a_minute_although_the_clock_goes_back() {
    let app = TestApp::serve(&["--anonymous"]).await;
    let create = async || app.visitor().post("/v1/urls", json!({"longUrl": "https://example.com/"})).await.status;
    for _ in 0..5 {
        assert_eq!(create().await, 201);
    }
    assert_eq!(create().await, 429);
    app.local().clock.jump(-SignedDuration::from_hours(2));
    app.local().clock.advance(SignedDuration::from_mins(1));
    assert_eq!(create().await, 201);
}

#[tokio::test]
async fn what_happened_under_a_clock_that_was_years_slow_outlasts_its_correction() {
    let app = TestApp::serve(&[]).await;
    let (local, code) = (app.local(), app.admin.shorten(json!({"longUrl": "https://example.com/"})).await);
    local.clock.jump(-days(3 * 365));
    app.visitor().get(&format!("/{code}")).await.expect(302);
    app.admin.delete(&format!("/v1/urls/{code}")).await.expect(204);
    local.pipeline.settle().await;
    local.sweep().await;

    local.clock.jump(days(3 * 365));
    local.clock.advance(days(1));
    local.sweep().await;
    assert_eq!(Archive::folder(local.data.path().join("archive")).days().await.unwrap().len(), 1);
    app.admin.post(&format!("/v1/urls/{code}/restore"), json!({})).await.expect(200);
}
