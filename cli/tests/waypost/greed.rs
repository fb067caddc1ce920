//! One caller, however much it asks for, leaves the rest their turn and the server its memory. How long they wait is
//! measured by `scripts/bench greed`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use jiff::SignedDuration;
use reqwest::Method;
use serde_json::{Value, json};
use waypost_archive::Archive;
use waypost_service::links::NewLink;
use waypost_service::turns::Work;
use waypost_service::{App, Config};

use crate::harness::{Home, PASSWORD, TestApp, eventually, text};

#[tokio::test]
async fn clients_that_never_read_are_closed_and_redirects_go_on() {
    let home = Home::new();
    let server = home.serve(&["--admin-key", Home::KEY]);
    let code = server.client.with_key(Home::KEY).shorten(json!({"longUrl": "https://example.com/"})).await;
    let stall = || {
        let mut stream = TcpStream::connect(server.client.url.trim_start_matches("http://")).unwrap();
        stream.write_all("GET /v1/openapi.json HTTP/1.1\r\nHost: a\r\n\r\n".repeat(100).as_bytes()).unwrap();
        stream
    };
    let mut stalled: Vec<TcpStream> = (0..210).map(|_| stall()).collect();
    let was_reset = |stream: &TcpStream| stream.take_error().unwrap().is_some();
    eventually("a reset", async || stalled.iter().any(was_reset).then_some(())).await;
    server.client.get(&format!("/{code}")).await.expect(302);

    // One that is only slow gets all that it asked for.
    stalled.clear();
    let mut slow = stall();
    slow.write_all(b"GET /health HTTP/1.1\r\nConnection: close\r\n\r\n").unwrap();
    tokio::time::sleep(Duration::from_millis(500)).await;
    let mut replies = String::new();
    slow.read_to_string(&mut replies).unwrap();
    assert_eq!(replies.matches("HTTP/1.1 200").count(), 101);
}

#[tokio::test]
async fn a_callers_heavy_requests_wait_for_each_other_and_for_nobody_elses() {
    let app = TestApp::serve(&[]).await;
    let (services, greedy, other) = (&app.local().app, app.member().await, app.member().await);
    let (_, person) = app.person(json!({})).await;
    let caller = services.auth.caller_with_key(greedy.key.as_deref().unwrap()).await.unwrap();
    let locked = json!({"longUrl": "https://example.com/", "password": "secret"});
    let requests = [
        (Work::Reading, Method::GET, "/v1/urls?q=word", Value::Null),
        (Work::Reading, Method::GET, "/v1/stats", Value::Null),
        (Work::Bulk, Method::POST, "/v1/urls/bulk", json!({"items": []})),
        (Work::Hashing, Method::POST, "/v1/urls", locked),
    ];
    for (work, method, path, body) in requests {
        let mut turns = Vec::new();
        while let Some(turn) = futures::FutureExt::now_or_never(services.turns().take(&caller, work)) {
            turns.push(turn);
        }
        let waiting = tokio::spawn(greedy.request(method.clone(), path).json(&body).into_future());
        assert!(other.request(method, path).json(&body).await.status < 300);
        let sign_in = [("email", text(&person, "email")), ("password", PASSWORD)];
        app.visitor().submit("/dashboard/sign-in", &sign_in).await.expect(303);
        assert!(!waiting.is_finished(), "{path}");
        drop(turns);
        assert!(waiting.await.unwrap().status < 300);
    }
}

#[tokio::test]
async fn a_function_starts_no_item_that_it_has_no_time_for() {
    let app = TestApp::serve(&[]).await;
    let local = app.local();
    let config = Config { buffers_responses: true, ..local.app.config().clone() };
    let function = App::new(local.db.clone(), Archive::folder(local.data.path()), local.clock.clone(), config);
    let caller = function.auth.caller_with_key(app.admin.key.as_deref().unwrap()).await.unwrap();
    let locked = NewLink { long_url: "example.com".into(), password: Some("secret".into()), ..NewLink::default() };
    let listed = async || app.admin.get("/v1/urls?limit=1000").await.expect(200)["items"].as_array().unwrap().len();
    let let_time_run_out = async {
        eventually("a first link", async || (listed().await > 0).then_some(())).await;
        local.clock.advance(SignedDuration::from_secs(21));
    };
    let (results, ()) =
        tokio::join!(function.links.create_links(&caller, vec![Ok(locked); 1_000], None), let_time_run_out);
    let (made, refused): (Vec<_>, Vec<_>) = results.unwrap().into_iter().partition(Result::is_ok);
    assert_eq!(made.len(), listed().await);
    assert!(refused.len() > 500 && refused[0].as_ref().unwrap_err().to_string().contains("send it in another"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn large_bodies_and_large_links_take_bounded_memory() {
    let home = Home::new();
    let server = home.serve(&["--admin-key", Home::KEY]);
    let admin = server.client.with_key(Home::KEY);
    let before = server.megabytes("VmHWM");
    let tags = format!(r#"{{"items": [{{"code": "a", "tags": [{}{{}}]}}]}}"#, r#"{"":0},"#.repeat(570_000));
    admin.request(Method::PATCH, "/v1/urls/bulk").body(tags).await.says(200, "expected a string");
    assert!(server.megabytes("VmHWM") < before + 50);

    let rule = json!({"countries": ["DE"], "longUrl": format!("https://example.com/{}", "a".repeat(7_900))});
    let (large, mut ids) = (json!({"longUrl": "example.com", "rules": vec![rule; 20]}), Vec::new());
    for _ in 0..4 {
        let made = admin.post("/v1/urls/bulk", json!({"items": vec![&large; 25]})).await.expect(200);
        ids.extend(made["items"].as_array().unwrap().iter().map(|link| json!({"id": link["id"]})));
    }
    let deleted = admin.post("/v1/urls/bulk/delete", json!({"items": ids})).await;
    assert!(
        deleted.says(200, "send it in another")["items"][0]["status"] == "deleted" && deleted.body.len() < 12 << 20
    );
}

#[tokio::test]
async fn a_blocked_host_and_a_list_of_keys_read_nothing_of_anyone_else() {
    let app = TestApp::on_dynamodb().await;
    let member = app.member().await;
    member.get("/v1/keys").await.expect(200);
    let code = member.shorten(json!({"longUrl": "https://bad.example/"})).await;
    let calls = app.local().faults().record();
    for host in ["other.example", "bad.example"] {
        app.admin.put(&format!("/v1/blocklist/{host}"), json!({"reason": "Phishing"})).await.expect(200);
    }
    assert_ne!(app.visitor().get(&format!("/{code}")).await.status, 302);
    app.admin.delete("/v1/blocklist/bad.example").await.expect(204);
    app.visitor().get(&format!("/{code}")).await.expect(302);
    assert_eq!(member.get("/v1/keys").await.expect(200)["items"].as_array().unwrap().len(), 1);
    let reads_all = |body: &str| body.contains(r#"{"S":"site"}"#) || body.contains(r#"{"S":"key"}"#);
    assert!(!calls.lock().iter().any(|call| call.operation == "Query" && reads_all(&call.body)));
}

#[tokio::test]
async fn the_sweep_reads_only_what_has_lapsed() {
    let app = TestApp::serve(&[]).await;
    let local = app.local();
    app.admin.post("/v1/urls", json!({"longUrl": "example.com"})).header("idempotency-key", "k").await.expect(201);
    let tables = rusqlite::Connection::open(local.data.path().join("tables.db")).unwrap();
    // Reading one of these would fail.
    assert!(tables.execute("UPDATE control SET item = x'00' WHERE pk = 'audit'", []).unwrap() > 0);
    local.clock.advance(SignedDuration::from_hours(25));
    local.app.jobs.remove_lapsed().await.unwrap();
    assert!(!tables.prepare("SELECT 1 FROM scratch WHERE pk LIKE 'receipt#%'").unwrap().exists([]).unwrap());
}
