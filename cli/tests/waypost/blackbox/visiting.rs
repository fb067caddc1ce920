//! What visitors get: spellings, schedules, limits, passwords, rules and previews.

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::{IPHONE, PASSWORD, PREVIEWER, TestApp, eventually, unique};

const SECRET: &str = "https://secret.example/vault";

async fn counted(app: &TestApp, code: &str, clicks: u64) -> Value {
    let stats = eventually("the clicks to be counted", async || {
        let stats = app.admin.get(&format!("/v1/urls/{code}/stats")).await.expect(200);
        (stats["clicks"].as_u64() >= Some(clicks)).then_some(stats)
    });
    let stats = stats.await;
    assert_eq!(stats["clicks"], clicks);
    stats
}

#[tokio::test]
async fn an_alias_matches_any_case_and_sheds_punctuation() {
    let app = TestApp::any().await;
    let alias =
        app.admin.shorten(json!({"longUrl": "https://example.com/sale", "customAlias": unique("Spring-Sale")})).await;
    assert!(alias.starts_with("Spring-Sale"));
    for spelling in [alias.clone(), alias.to_lowercase(), alias.to_uppercase()] {
        for ending in ["", "/", ".", ")", ")."] {
            app.visitor().get(&format!("/{spelling}{ending}")).await.leads_to("https://example.com/sale");
        }
    }
    counted(&app, &alias.to_uppercase(), 15).await;
    app.visitor().get(&format!("/{alias}/more")).await.says(404, "unknown");
}

#[tokio::test]
async fn a_visit_sheds_punctuation_of_any_script_unless_a_name_has_it() {
    let app = TestApp::any().await;
    let alias = unique("spring-sale");
    let issued = [format!("{alias}（2）"), format!("{alias}&x=1"), format!("{alias}…")];
    let items: Vec<Value> =
        issued.iter().map(|code| json!({"code": code, "longUrl": "https://example.com/own"})).collect();
    app.admin.post("/v1/imports", json!({"items": items})).await.expect(200);
    app.admin.shorten(json!({"longUrl": "https://example.com/sale", "customAlias": alias})).await;
    let long_tag = format!("&utm_source={}", "x".repeat(300));
    for ending in
        ["。", "）", "”", "\u{a0}", "\u{200b}", "」）。", ").»", "&utm_source=x", "/&utm_source=x&y", &long_tag]
    {
        for spelling in [alias.clone(), alias.to_uppercase()] {
            app.visitor().get(&format!("/{spelling}{ending}")).await.leads_to("https://example.com/sale");
        }
    }
    app.visitor().get(&format!("/{}…", alias.to_uppercase())).await.leads_to("https://example.com/sale");
    for name in &issued {
        for ending in ["", ".", "。"] {
            app.visitor().get(&format!("/{name}{ending}")).await.leads_to("https://example.com/own");
        }
    }
    let taking = json!({"items": [{"code": format!("{alias}。"), "longUrl": "https://example.com/own"}]});
    app.admin.post("/v1/imports", taking).await.says(200, "already reaches");
}

#[tokio::test]
async fn head_gets_the_redirect_and_is_no_click() {
    let app = TestApp::any().await;
    let code = app.admin.shorten(json!({"longUrl": "https://example.com/h"})).await;
    app.visitor().head(&format!("/{code}")).await.leads_to("https://example.com/h");
    app.visitor().get(&format!("/{code}")).await.leads_to("https://example.com/h");
    assert!(counted(&app, &code, 1).await["createdAt"].is_string());
}

#[tokio::test]
async fn a_browser_follows_an_edit_and_both_clicks_count() {
    let app = TestApp::any().await;
    let (code, visitor) = (app.admin.shorten(json!({"longUrl": "https://example.com/old"})).await, app.visitor());
    visitor.get(&format!("/{code}")).await.leads_to("https://example.com/old");
    app.admin
        .patch(&format!("/v1/urls/{code}"), json!({"version": 1, "longUrl": "https://example.com/new"}))
        .await
        .expect(200);
    app.propagate().await;
    visitor.get(&format!("/{code}")).await.leads_to("https://example.com/new");
    counted(&app, &code, 2).await;
}

#[tokio::test]
async fn a_301_is_cached_for_a_day_at_most_and_never_past_its_expiry() {
    let app = TestApp::any().await;
    let soon = Timestamp::now() + SignedDuration::from_hours(1);
    for (expiry, ages) in [(None, 86_400..=86_400), (Some(soon), 3_000..=3_600)] {
        let code = app
            .admin
            .shorten(json!({"longUrl": "https://example.com/", "redirectType": 301, "expiresAt": expiry}))
            .await;
        let visit = app.visitor().get(&format!("/{code}")).await;
        assert_eq!((visit.status, visit.header("location")), (301, "https://example.com/"));
        assert!(
            ages.contains(&visit.header("cache-control").strip_prefix("private, max-age=").unwrap().parse().unwrap())
        );
    }
}

#[tokio::test]
async fn a_query_is_forwarded_only_on_request_and_unaltered() {
    let app = TestApp::any().await;
    let destination = "https://example.com/a?x=1#s";
    let plain = app.admin.shorten(json!({"longUrl": destination})).await;
    app.visitor().get(&format!("/{plain}?y=2")).await.leads_to(destination);
    let code = app.admin.shorten(json!({"longUrl": destination, "forwardQuery": true})).await;
    for (query, location) in [
        ("", destination),
        ("?y=2", "https://example.com/a?x=1&y=2#s"),
        ("?x=9&flag&q=c%2B%2B+a&x=8", "https://example.com/a?x=1&x=9&flag&q=c%2B%2B+a&x=8#s"),
        ("?_qr=1", destination),
        ("?_qr=1&y=2", "https://example.com/a?x=1&y=2#s"),
    ] {
        app.visitor().get(&format!("/{code}{query}")).await.leads_to(location);
    }
}

#[tokio::test]
async fn of_50_people_at_once_exactly_max_clicks_get_through() {
    let app = TestApp::any().await;
    let code = app.admin.shorten(json!({"longUrl": SECRET, "maxClicks": 10})).await;
    let visits = join_all((0..50).map(|_| app.visitor().get(&format!("/{code}")).into_future())).await;
    let (through, stopped): (Vec<_>, Vec<_>) = visits.iter().partition(|visit| visit.status == 302);
    assert_eq!(through.len(), 10);
    stopped.iter().for_each(|visit| _ = visit.says(404, "used up"));
    let link = app.admin.get(&format!("/v1/urls/{code}")).await.expect(200);
    assert_eq!((&link["status"], &link["spentClicks"]), (&json!("usedUp"), &json!(10)));
    counted(&app, &code, 10).await;
}

#[tokio::test]
async fn a_previewer_neither_spends_a_click_nor_learns_the_destination() {
    let app = TestApp::any().await;
    let code =
        app.admin.shorten(json!({"longUrl": SECRET, "maxClicks": 1, "fallbackUrl": "https://example.com/gone"})).await;
    let (path, visitor) = (format!("/{code}"), app.visitor());
    for look in [
        visitor.get(&path).agent(PREVIEWER),
        visitor.head(&path),
        visitor.get(&path).header("sec-purpose", "prefetch;prerender"),
        visitor.get(&format!("{path}+")),
    ] {
        let reply = look.await;
        assert!(reply.status == 200 && !format!("{reply:?}").contains("secret.example"), "{reply:?}");
    }
    let taken_for_a_bot = visitor.submit(&path, &[]).agent(PREVIEWER).await;
    assert_eq!((taken_for_a_bot.status, taken_for_a_bot.header("location")), (303, SECRET));
    visitor.get(&path).await.leads_to("https://example.com/gone");
    assert_eq!(counted(&app, &code, 2).await["people"], 2);
}

#[tokio::test]
async fn a_password_guards_the_destination_and_guesses_are_limited() {
    let app = TestApp::any().await;
    let link = app.admin.post("/v1/urls", json!({"longUrl": SECRET, "password": PASSWORD})).await;
    assert!(link.expect(201)["hasPassword"] == true && !link.text().contains("argon2"));
    let (path, guesser) = (format!("/{}", link.json()["code"].as_str().unwrap()), app.visitor());
    for look in [guesser.get(&path), guesser.head(&path), guesser.get(&format!("{path}+")), guesser.submit(&path, &[])]
    {
        assert!(!format!("{:?}", look.await).contains("secret.example"));
    }
    for _ in 0..4 {
        guesser.submit(&path, &[("password", "wrong")]).await.says(403, "not the password");
    }
    let refused = guesser.submit(&path, &[("password", PASSWORD)]).await;
    assert!(refused.status == 429 && !refused.header("retry-after").is_empty(), "{refused:?}");

    let office = app.visitor();
    for _ in 0..7 {
        let visit = office.submit(&path, &[("password", PASSWORD)]).await;
        assert_eq!((visit.status, visit.header("location")), (303, SECRET));
    }
}

#[tokio::test]
async fn a_used_up_link_asks_for_nothing_and_goes_to_its_fallback() {
    let app = TestApp::any().await;
    let body =
        json!({"longUrl": SECRET, "maxClicks": 1, "password": PASSWORD, "fallbackUrl": "https://example.com/gone"});
    let path = format!("/{}", app.admin.shorten(body).await);
    app.visitor().submit(&path, &[("password", PASSWORD)]).await.expect(303);
    app.visitor().get(&path).await.leads_to("https://example.com/gone");
    app.visitor().head(&path).await.leads_to("https://example.com/gone");
}

#[tokio::test]
async fn a_scheduled_link_shows_only_its_fallback() {
    let app = TestApp::any().await;
    let code = app.admin.shorten(json!({"longUrl": SECRET, "startsAt": "2090-01-01T00:00:00Z"})).await;
    assert!(!app.visitor().get(&format!("/{code}+")).await.text().contains("secret.example"));
    app.visitor().get(&format!("/{code}")).await.says(404, "not live yet");
    let edit = json!({"version": 1, "fallbackUrl": "https://example.com/soon"});
    assert_eq!(app.admin.patch(&format!("/v1/urls/{code}"), edit).await.expect(200)["status"], "scheduled");
    app.propagate().await;
    app.visitor().get(&format!("/{code}")).await.leads_to("https://example.com/soon");
}

#[tokio::test]
async fn the_first_matching_rule_wins() {
    let app = TestApp::any().await;
    let rules = json!([
        {"longUrl": "https://example.com/de-ios", "countries": ["de"], "systems": ["ios"]},
        {"longUrl": "https://example.com/mobile", "devices": ["mobile"]},
        {"longUrl": "https://example.com/pt", "languages": ["pt"]},
    ]);
    let path = format!("/{}", app.admin.shorten(json!({"longUrl": "https://example.com/", "rules": rules})).await);
    let visit = || app.visitor().get(&path);
    visit().agent(IPHONE).header("cloudfront-viewer-country", "DE").await.leads_to("https://example.com/de-ios");
    visit().agent(IPHONE).header("accept-language", "pt").await.leads_to("https://example.com/mobile");
    visit().header("accept-language", "en;q=0.5,pt-BR").await.leads_to("https://example.com/pt");
    visit().header("accept-language", "en,pt;q=0.9").await.leads_to("https://example.com/");
}

#[tokio::test]
async fn a_visitor_keeps_their_variant() {
    let app = TestApp::any().await;
    let variants =
        json!([{"longUrl": "https://example.com/a", "weight": 1}, {"longUrl": "https://example.com/b", "weight": 1}]);
    let path =
        format!("/{}", app.admin.shorten(json!({"longUrl": "https://example.com/", "variants": variants})).await);
    let mut seen = std::collections::BTreeSet::new();
    for _ in 0..30 {
        let visitor = app.visitor();
        let first = visitor.get(&path).await.header("location").to_owned();
        visitor.get(&path).await.leads_to(&first);
        seen.insert(first);
    }
    assert_eq!(Vec::from_iter(seen), ["https://example.com/a", "https://example.com/b"]);
}

#[tokio::test]
async fn the_preview_page_shows_the_destination_as_text() {
    let app = TestApp::any().await;
    let code = app.admin.shorten(json!({"longUrl": "https://example.com/?q=<script>"})).await;
    let page = app.visitor().get(&format!("/{code}+")).await;
    page.says(200, "https://example.com/?q=&#60;script&#62;");
    page.says(200, "/dashboard/report");
    assert!(page.header("content-security-policy").starts_with("default-src 'none'"));
}

#[tokio::test]
async fn one_name_on_two_domains_is_two_links() {
    let app = TestApp::any().await;
    let (domain, other_host, alias) =
        (format!("{}.example", unique("go")), format!("{}.example", unique("www")), unique("same"));
    let pages =
        json!({"domain": domain, "homeUrl": "https://example.com/home", "notFoundUrl": "https://example.com/404"});
    app.admin.post("/v1/domains", pages).await.expect(201);
    app.admin.post("/v1/domains", json!({"domain": other_host, "pointsTo": domain})).await.expect(201);
    app.admin.post("/v1/domains", json!({"domain": domain.to_uppercase()})).await.expect(409);
    app.admin.shorten(json!({"longUrl": "https://example.com/default", "customAlias": alias})).await;
    let body = json!({"longUrl": "https://example.com/second", "customAlias": alias, "domain": other_host});
    let link = app.admin.post("/v1/urls", body).on_host("forged.example").await.expect(201);
    assert!(link["shortUrl"].as_str().unwrap().ends_with(&format!("://{domain}/{alias}")));

    let (path, visitor) = (format!("/{alias}"), app.visitor());
    visitor.get(&path).on_host(&domain).await.leads_to("https://example.com/second");
    visitor.get(&path).on_host(&other_host.to_uppercase()).await.leads_to("https://example.com/second");
    visitor.get(&path).on_host("unregistered.example").await.leads_to("https://example.com/default");
    visitor.get("/").on_host(&domain).await.leads_to("https://example.com/home");
    visitor.get("/no-such-name").on_host(&domain).await.leads_to("https://example.com/404");
    counted(&app, link["id"].as_str().unwrap(), 2).await;
    counted(&app, &alias, 1).await;
    app.admin
        .post("/v1/urls", json!({"longUrl": format!("https://{other_host}./x")}))
        .await
        .says(400, "own short domains");

    app.admin.delete(&format!("/v1/domains/{domain}")).await.expect(204);
    app.propagate().await;
    visitor.get(&path).on_host(&domain).await.leads_to("https://example.com/second");
    app.admin.post("/v1/urls", json!({"longUrl": "https://example.com/", "domain": domain})).await.says(400, "retired");
    app.admin.patch(&format!("/v1/domains/{domain}"), json!({"retired": false})).await.expect(200);
    let listed = app.admin.get("/v1/domains?limit=1000").await.expect(200);
    assert!(listed["items"].as_array().unwrap().iter().any(|item| item["otherHosts"] == json!([other_host])));
}

#[tokio::test]
async fn further_names_share_a_link_and_a_removed_one_is_never_freed() {
    let app = TestApp::any().await;
    let (kept, removed) = (unique("Kept"), unique("Removed"));
    let code = app.admin.shorten(json!({"longUrl": "https://example.com/1", "extraAliases": [removed]})).await;
    app.visitor().get(&format!("/{}", removed.to_lowercase())).await.leads_to("https://example.com/1");
    let edit = json!({"version": 1, "longUrl": "https://example.com/2", "extraAliases": [kept]});
    app.admin.patch(&format!("/v1/urls/{removed}"), edit).await.expect(200);
    app.visitor().get(&format!("/{kept}")).await.leads_to("https://example.com/2");
    counted(&app, &kept, 2).await;

    app.propagate().await;
    app.visitor().get(&format!("/{removed}")).await.says(404, "deleted");
    app.admin
        .post("/v1/urls", json!({"longUrl": "https://example.com/3", "customAlias": removed}))
        .await
        .says(409, "taken");
    app.admin
        .patch(&format!("/v1/urls/{code}"), json!({"version": 2, "extraAliases": [kept, removed]}))
        .await
        .expect(200);
    let many: Vec<String> = (0..10).map(|_| unique("many")).collect();
    app.admin
        .patch(&format!("/v1/urls/{code}"), json!({"version": 3, "extraAliases": many}))
        .await
        .says(400, "10 names");
}

#[tokio::test]
async fn a_double_tap_on_continue_is_one_visit() {
    let app = TestApp::any().await;
    let code = app.admin.shorten(json!({"longUrl": "https://example.com/once", "maxClicks": 1})).await;
    let (path, visitor) = (format!("/{code}"), app.visitor());
    let token = async || {
        let page = visitor.get(&path).agent(PREVIEWER).await.text();
        page.split(r#"name="token" value=""#).nth(1).unwrap().split('"').next().unwrap().to_owned()
    };
    let (own, other) = (token().await, token().await);
    let tap = |token: &str| visitor.submit(&path, &[("token", token)]).into_future();
    let (first, second) = tokio::join!(tap(&own), tap(&own));
    for reply in [first, second, tap(&own).await] {
        assert_eq!((reply.status, reply.header("location")), (303, "https://example.com/once"));
    }
    tap(&other).await.expect(404);
    if !app.is_deployed() {
        app.local().pipeline.settle().await;
        assert_eq!(app.admin.get(&format!("/v1/urls/{code}/stats")).await.expect(200)["clicks"], 1);
        app.local().clock.advance(jiff::SignedDuration::from_secs(31));
        tap(&own).await.expect(404);
    }
}
