//! The client commands, through the real binary.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::response::IntoResponse;
use http::StatusCode;
use serde_json::json;
use waypost_faults::Fault;

use crate::harness::{Client, Terminal, TestApp};

#[tokio::test]
async fn a_link_is_made_shown_edited_deleted_and_restored() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    let made =
        shell.run(&["shorten", "example.com/a", "--alias", "spring-sale", "--tag", "promo", "--expires", "30d"]).await;
    let short_url = made.succeeds().trim();
    assert_eq!(short_url, format!("{}/spring-sale", app.admin.url));
    assert!(shell.run(&["show", short_url]).await.succeeds().contains("https://example.com/a"));
    assert!(shell.run(&["list", "--tag", "promo"]).await.succeeds().contains(short_url));

    let changes = ["--to", "https://example.com/b", "--add-tag", "new", "--clear", "expiresAt"];
    let link = shell.json(&[&["edit", "spring-sale"], &changes[..]].concat()).await;
    assert_eq!((&link["tags"], &link["expiresAt"]), (&json!(["promo", "new"]), &json!(null)));
    app.visitor().get("/spring-sale").await.leads_to("https://example.com/b");

    shell.run(&["delete", "spring-sale"]).await.succeeds();
    app.visitor().get("/spring-sale").await.expect(404);
    assert_eq!(shell.json(&["restore", "spring-sale"]).await["status"], "active");
    assert!(shell.run(&["qr", "spring-sale"]).await.succeeds().contains('█'));
    shell.run(&["qr", "spring-sale", "-o", "code.png"]).await.succeeds();
    assert!(std::fs::read(shell.folder.path().join("code.png")).unwrap().starts_with(b"\x89PNG"));
}

#[tokio::test]
async fn stats_show_totals_a_chart_and_breakdowns() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    shell.pipe("slug,url,clicks\ndocs/start,https://example.com,1290\n", &["import", "-"]).await.succeeds();
    app.visitor().get("/docs/start").header("referer", "https://news.example/story").await.expect(302);
    app.local().pipeline.settle().await;

    for arguments in [&["stats", "docs/start"][..], &["stats"]] {
        let printed = shell.run(arguments).await;
        for part in ["1,291 (1 by people, 0 by bots, 1,290 imported)", "at most 1\n", "news.example", "desktop"] {
            assert!(printed.succeeds().contains(part), "no {part:?} in {}", printed.out);
        }
        assert_eq!(shell.json(arguments).await["referrers"], json!([{"name": "news.example", "clicks": 1}]));
    }
    assert_eq!(shell.json(&["stats", "--from", "7d ago", "--team", "Main"]).await["clicks"], 1);
    assert_eq!(shell.json(&["stats", "--to", "7d ago"]).await["clicks"], 0);
}

#[tokio::test]
async fn questions_searches_and_tags_work_from_the_command_line() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    for alias in ["clicked-one", "quiet-one"] {
        shell
            .run(&["shorten", "example.com/?utm_campaign=spring", "--alias", alias, "--tag", "sprng"])
            .await
            .succeeds();
    }
    app.visitor().get("/clicked-one").header("referer", "https://l.instagram.com/").await.expect(302);
    app.local().pipeline.settle().await;

    shell.run(&["tags", "rename", "sprng", "spring"]).await.succeeds();
    assert_eq!(shell.json(&["tags", "list"]).await["items"], json!([{"name": "spring", "links": 2}]));
    let by_channel = ["stats", "--tag", "spring", "--from", "7d ago", "--compare", "--by", "channel"];
    let printed = shell.run(&by_channel).await;
    assert!(["Instagram", "was 0"].iter().all(|part| printed.succeeds().contains(part)), "{printed:?}");
    assert!(shell.run(&[&by_channel[..], &["--csv"]].concat()).await.succeeds().contains("Instagram,1,0"));
    assert!(shell.run(&["stats", "--from", "1d ago", "--compare"]).await.succeeds().contains("People           was 0"));
    assert_eq!(shell.json(&["stats", "clicked-one", "--device", "mobile", "--device", "tablet"]).await["clicks"], 0);
    assert_eq!(
        shell.json(&["list", "--sort", "clicks", "--utm-campaign", "spring"]).await["items"][0]["code"],
        "clicked-one"
    );
    assert_eq!(shell.json(&["list", "--clicked", "false"]).await["items"][0]["code"], "quiet-one");
    shell.run(&["tags", "remove", "spring"]).await.succeeds();
    shell.run(&["tags", "remove", "spring"]).await.fails(4, "no link has this tag");
}

#[tokio::test]
async fn standard_input_gives_many_links_and_each_refusal_has_its_line() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    let made =
        shell.pipe("\u{feff}https://example.com/1\r\n\r\njavascript:x\r\nhttps://example.com/2", &["shorten"]).await;
    made.fails(1, "line 3: longUrl:");
    assert_eq!(made.out.lines().count(), 2);

    shell.pipe(&format!("{}no-such-link\n", made.out), &["edit", "-", "--add-tag", "old"]).await.fails(1, "1 of 3");
    let page = shell.json(&["list", "--tag", "old", "-n", "1"]).await;
    let rest = shell.json(&["list", "--tag", "old", "--cursor", page["nextCursor"].as_str().unwrap()]).await;
    assert_eq!([&page["items"][0]["longUrl"], &rest["items"][0]["longUrl"]].map(|url| url.is_string()), [true, true]);
    assert_ne!(page["items"][0]["id"], rest["items"][0]["id"]);
}

#[tokio::test]
async fn a_link_that_was_taken_down_stops_no_other() {
    let app = TestApp::serve(&[]).await;
    let (member, body) = (app.member().await, json!({"longUrl": "https://example.com/"}));
    let (taken_down, other) = (member.shorten(body.clone()).await, member.shorten(body).await);
    app.admin.put(&format!("/v1/urls/{taken_down}/takedown"), json!({"reason": "Spam"})).await.expect(200);
    Terminal::of(&member).run(&["delete", &taken_down, &other]).await.fails(1, "1 of 2");
    app.visitor().get(&format!("/{other}")).await.says(404, "deleted");
}

#[tokio::test]
async fn a_closed_pipe_leaves_no_link_unmade_and_an_appended_export_keeps_the_file() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    let script = "seq 300 | sed s,^,https://example.com/, | $0 shorten | true; \
        echo kept >all.csv; $0 export -o /dev/stdout >>all.csv; cat all.csv";
    let printed = shell.script(script).await;
    assert!(printed.succeeds().starts_with("kept\n"), "{printed:?}");
    assert_eq!(printed.out.matches("https://example.com/").count(), 300);
}

#[tokio::test]
async fn the_exit_status_says_what_went_wrong() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    shell.run(&["shorten", "https://example.com", "--alias", "dashboard"]).await.fails(1, "(free: ");
    shell.run(&["edit", "anything"]).await.fails(2, "nothing to change");
    Terminal::of(&app.visitor()).run(&["list"]).await.fails(3, "WAYPOST_KEY");
    shell.run(&["show", "no-such-link"]).await.fails(4, "no such link");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    shell.run(&["list", "--url", &format!("http://{closed}")]).await.fails(5, "cannot reach Waypost");
}

#[tokio::test]
async fn users_text_cannot_command_the_terminal() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    let code = app.admin.shorten(json!({"longUrl": "https://example.com", "title": "a\r\nb\u{202e}c"})).await;
    for arguments in [&["show", &code][..], &["list"], &["show", &code, "--json"]] {
        assert!(!shell.run(arguments).await.succeeds().contains(['\r', '\u{202e}']), "{arguments:?}");
    }
    assert_eq!(shell.json(&["show", &code]).await["title"], "a\r\nb\u{202e}c");
    let import = shell.pipe("url,clicks,\u{1b}[2J\nhttps://example.com,\u{1b}[2J\n", &["import", "-"]).await;
    assert!(import.status == 1 && !(import.out + &import.err).contains('\u{1b}'));
}

#[tokio::test]
async fn a_rate_limit_is_waited_out() {
    let calls = Arc::new(AtomicU32::new(0));
    let counted = calls.clone();
    let answer = async move || match counted.fetch_add(1, Ordering::Relaxed) {
        0 | 1 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response(),
        _ => axum::Json(json!({"shortUrl": "https://go.example/a"})).into_response(),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let shell = Terminal::of(&Client::new(&format!("http://{}", listener.local_addr().unwrap()), None));
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

    assert_eq!(shell.run(&["shorten", "https://example.com"]).await.succeeds(), "https://go.example/a\n");
    assert_eq!(calls.load(Ordering::Relaxed), 3);
}

#[tokio::test]
async fn a_create_is_tried_again_after_a_server_error() {
    let app = TestApp::on_dynamodb().await;
    let shell = Terminal::of(&app.admin);
    // More than the SDK's own attempts, so that the server answers 503.
    let mut failures = 0..3;
    app.local().faults().set(move |call| {
        (call.body.contains("example.com/once") && call.operation == "TransactWriteItems")
            .then(|| failures.next())
            .flatten()
            .map(|_| Fault::Fail)
    });
    let made = shell.run(&["shorten", "https://example.com/once"]).await;
    assert!(made.status == 0 && made.err.contains("trying again"), "{made:?}");
    assert_eq!(shell.links().await.len(), 1);
}

#[tokio::test]
async fn completions_know_the_commands() {
    let shell = Terminal::of(&Client::new("http://127.0.0.1:9", None));
    assert!(shell.run(&["completions", "bash"]).await.succeeds().contains("--map-domain"));
}
