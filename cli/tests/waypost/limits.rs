//! Input at the edge of the stated limits.

use futures::future::join_all;
use jiff::SignedDuration;
use serde_json::json;
use waypost_store::limiter::Limiter;

use crate::harness::{PASSWORD, TestApp, text};

#[tokio::test]
async fn the_largest_links_are_stored_and_listed_in_pages_that_lambda_can_return() {
    let app = TestApp::serve(&[]).await;
    let url = format!("https://example.com/{}", "a".repeat(7_980));
    let largest = |languages: usize| {
        let rule = json!({"longUrl": url, "languages": vec![format!("en-{}", "x".repeat(32)); languages]});
        json!({"longUrl": url, "fallbackUrl": url, "rules": vec![rule; 20], "variants": vec![json!({"longUrl": url, "weight": 1}); 20]})
    };
    app.admin.post("/v1/urls", largest(250)).await.says(400, "360 KB");
    for _ in 0..6 {
        let code = app.admin.shorten(largest(1)).await;
        app.admin.patch(&format!("/v1/urls/{code}"), json!({"version": 1, "title": "Edited"})).await.expect(200);
    }
    let first = app.admin.get("/v1/urls").await;
    let rest = app.admin.get(&format!("/v1/urls?cursor={}", first.expect(200)["nextCursor"].as_str().unwrap())).await;
    assert!(first.body.len() < 3 << 20);
    assert_eq!([first, rest].iter().map(|page| page.json()["items"].as_array().unwrap().len()).sum::<usize>(), 6);
}

#[tokio::test]
async fn a_room_full_of_people_with_the_right_password_all_get_through() {
    let app = TestApp::serve(&[]).await;
    let path = format!("/{}", app.admin.shorten(json!({"longUrl": "example.com", "password": PASSWORD})).await);
    let visits = (0..12).map(|_| app.visitor().submit(&path, &[("password", PASSWORD)]).into_future());
    join_all(visits).await.iter().for_each(|visit| _ = visit.expect(303));
}

#[tokio::test]
async fn two_processes_share_one_allowance() {
    for app in [TestApp::serve(&[]).await, TestApp::on_dynamodb().await] {
        let local = app.local();
        let (limiters, start) = ([Limiter::new(local.db.clone()), Limiter::new(local.db.clone())], local.clock.now());
        for now in [start, start + SignedDuration::from_mins(1)] {
            let takes = (0..40).map(|turn| limiters[turn % 2].take("shared", 25, 1, now));
            assert_eq!(join_all(takes).await.into_iter().filter(|taken| taken.as_ref().unwrap().is_ok()).count(), 25);
        }
    }
}

#[tokio::test]
async fn lowering_a_keys_limit_lowers_that_of_the_keys_that_share_it() {
    let app = TestApp::serve(&[]).await;
    let parent = app.member().await;
    let path = format!("/v1/keys/{}", text(&parent.get("/v1/me").await.expect(200), "key"));
    app.admin.patch(&path, json!({"rateLimit": 100})).await.expect(200);
    let child = parent.post("/v1/keys", json!({"name": "child", "scopes": ["read"]})).await.expect(201);
    app.admin.patch(&path, json!({"rateLimit": 2})).await.expect(200);
    let child = parent.with_key(text(&child, "apiKey"));
    for (key, status) in [(&parent, 200), (&child, 200), (&child, 429), (&parent, 429)] {
        key.get("/v1/me").await.expect(status);
    }
}
