//! Apps' schemes, the files that tie a domain to an app, and the cards that chat apps show.

use serde_json::json;

use crate::harness::{PREVIEWER, TestApp, eventually, unique};

const APPLE: &str = "/.well-known/apple-app-site-association";
const ANDROID: &str = "/.well-known/assetlinks.json";

#[tokio::test]
async fn each_domain_serves_its_own_association_files_unless_a_link_has_the_name() {
    let app = TestApp::any().await;
    let [host, other] = ["app", "other"].map(|stem| format!("{}.example", unique(stem)));
    for domain in [&host, &other] {
        app.admin.post("/v1/domains", json!({"domain": domain, "notFoundUrl": "example.com/gone"})).await.expect(201);
    }
    let (apple, android) = (json!({"applinks": {"details": []}}), json!([{"relation": ["handle_all_urls"]}]));
    let path = format!("/v1/domains/{host}");
    app.admin.patch(&path, json!({"assetLinks": apple})).await.says(400, "assetLinks");
    app.admin.patch(&path, json!({"appleAppSiteAssociation": apple, "assetLinks": android})).await.expect(200);
    app.propagate().await;
    for (path, file) in [(APPLE, &apple), (ANDROID, &android)] {
        let reply = app.visitor().get(path).on_host(&host).await;
        assert_eq!((&reply.expect(200), reply.header("content-type")), (file, "application/json"));
        app.visitor().get(path).on_host(&other).await.expect(404);
    }

    let row = json!({"code": &ANDROID[1..], "domain": host, "longUrl": "https://example.com/moved"});
    app.admin.post("/v1/imports", json!({"items": [row]})).await.says(200, "association file");
    app.admin.patch(&path, json!({"assetLinks": null})).await.expect(200);
    app.propagate().await;
    app.admin.post("/v1/imports", json!({"items": [row]})).await.says(200, "created");
    app.admin.patch(&path, json!({"appleAppSiteAssociation": null, "assetLinks": android})).await.expect(200);
    app.propagate().await;
    app.visitor().get(ANDROID).on_host(&host).await.leads_to("https://example.com/moved");
    app.visitor().get(APPLE).on_host(&host).await.expect(404);
}

#[tokio::test]
async fn an_apps_scheme_needs_an_administrator_and_one_that_runs_code_is_never_allowed() {
    let app = TestApp::any().await;
    let (member, scheme) = (app.member().await, unique("app"));
    for url in ["mailto:sales@example.com?subject=Hello", "tel:+15550100", "sms:+15550100"] {
        app.visitor().get(&format!("/{}", member.shorten(json!({"longUrl": url})).await)).await.leads_to(url);
    }
    let (link, entry) = (json!({"longUrl": format!("{scheme}://item/7")}), format!("/v1/schemes/{scheme}"));
    member.post("/v1/urls", link.clone()).await.says(400, "unless an administrator allows");
    app.admin.put(&entry, json!({})).await.expect(200);
    member.get("/v1/schemes?limit=1000").await.says(200, &scheme);
    let code = member.shorten(link.clone()).await;
    app.admin.delete(&entry).await.expect(204);
    member.post("/v1/urls", link).await.expect(400);
    member.patch(&format!("/v1/urls/{code}"), json!({"version": 1, "title": "Kept"})).await.expect(200);
    app.visitor().get(&format!("/{code}")).await.leads_to(&format!("{scheme}://item/7"));

    for scheme in ["javascript", "JavaScript", "data", "file", "vbscript", "intent"] {
        app.admin.put(&format!("/v1/schemes/{scheme}"), json!({})).await.says(400, "run code or read files");
        app.admin.post("/v1/urls", json!({"longUrl": format!("{scheme}:alert(1)")})).await.expect(400);
    }
}

#[tokio::test]
async fn a_previewer_gets_a_card_that_hides_the_destination_and_counts_as_a_bot() {
    let app = TestApp::any().await;
    let card = json!({"title": "Spring <b>sale</b>", "description": "Until May", "imageUrl": "example.com/card.png"});
    let code = app.admin.shorten(json!({"longUrl": "https://example.com/hidden", "preview": card})).await;
    let (path, visitor) = (format!("/{code}"), app.visitor());
    let page = visitor.get(&path).agent(PREVIEWER).await;
    page.says(200, r#"<meta property="og:image" content="https://example.com/card.png">"#);
    assert!(!page.text().contains("/hidden") && !page.text().contains("<b>"));

    let person = visitor.get(&path).await;
    person.leads_to("https://example.com/hidden");
    assert!([&page, &person].iter().all(|reply| reply.header("cache-control").contains("no-store")));
    let tap = || visitor.submit(&path, &[("token", "from-the-card")]).agent(PREVIEWER).into_future();
    for went_on in <[_; 2]>::from(tokio::join!(tap(), tap())) {
        assert_eq!((went_on.status, went_on.header("location")), (303, "https://example.com/hidden"));
    }
    if !app.is_deployed() {
        app.local().pipeline.settle().await;
    }
    let counted =
        async || Some(app.admin.get(&format!("/v1/urls/{code}/stats")).await.json()).filter(|it| it["clicks"] == 3);
    assert_eq!(eventually("three clicks", counted).await["bots"], 1);
}

#[tokio::test]
async fn a_card_does_not_open_a_password_or_spend_a_click() {
    let app = TestApp::any().await;
    let link = json!({"longUrl": "example.com/secret", "password": "pin", "maxClicks": 1, "preview": {"title": "Hi"}});
    let path = format!("/{}", app.admin.shorten(link).await);
    let card = app.visitor().get(&path).agent(PREVIEWER).await;
    card.says(200, r#"type="password""#);
    let unasked = app.visitor().submit(&path, &[]).agent(PREVIEWER).await;
    assert!(unasked.header("location").is_empty() && ![card, unasked].iter().any(|it| it.text().contains("/secret")));
    assert_eq!(app.visitor().submit(&path, &[("password", "pin")]).await.status, 303);
}
