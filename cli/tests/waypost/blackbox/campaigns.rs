//! Campaign fields, presets, reuse, and where a link says that its visitors go.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::harness::{IPHONE, TestApp, eventually, text, unique};

#[tokio::test]
async fn every_web_destination_gets_the_campaign_fields_that_it_lacks() {
    let app = TestApp::any().await;
    let link = json!({
        "longUrl": "https://example.com/unused",
        "variants": [{"longUrl": "https://example.com/b?utm_source=own#top", "weight": 30}],
        "rules": [{"longUrl": "https://example.com/app", "systems": ["iOS"]}, {"longUrl": "tel:+15550100", "languages": ["fr"]}],
        "utm": {"source": "poster & flyer", "campaign": "spring"},
        "forwardQuery": true,
    });
    let (code, visitor) = (app.admin.shorten(link).await, app.visitor());
    let path = format!("/{code}");
    visitor.get(&path).await.leads_to("https://example.com/b?utm_source=own&utm_campaign=spring#top");
    let tagged = "https://example.com/app?utm_source=poster+%26+flyer&utm_campaign=spring";
    visitor.get(&path).agent(IPHONE).await.leads_to(tagged);
    let theirs = "https://example.com/b?utm_source=own&utm_campaign=x#top";
    visitor.get(&format!("{path}?utm_campaign=x")).await.leads_to(theirs);
    visitor.get(&format!("{path}?to=other")).header("accept-language", "fr").await.leads_to("tel:+15550100");

    let edit =
        json!({"version": 1, "utm": {"medium": "print"}, "variants": null, "rules": null, "forwardQuery": false});
    app.admin.patch(&format!("/v1/urls/{code}"), edit).await.expect(200);
    app.propagate().await;
    for _ in ["from the table", "from the cache"] {
        visitor.get(&path).await.leads_to("https://example.com/unused?utm_medium=print");
    }
}

#[tokio::test]
async fn a_301_keeps_its_campaign_fields_and_its_paths() {
    let app = TestApp::any().await;
    let code = app.admin.shorten(json!({"longUrl": "example.com", "redirectType": 301, "utm": {"source": "a"}})).await;
    for (field, value) in [("utm", json!({"source": "b"})), ("utm", Value::Null), ("forwardPath", json!(true))] {
        let refusal = app.admin.patch(&format!("/v1/urls/{code}"), json!({"version": 1, field: value})).await;
        assert!(refusal.status >= 400 && refusal.text().contains(field), "{refusal:?}");
    }
    assert_eq!(app.visitor().get(&format!("/{code}")).await.header("location"), "https://example.com?utm_source=a");
}

#[tokio::test]
async fn a_preset_fills_what_a_link_leaves_out_and_is_its_teams_alone() {
    let app = TestApp::any().await;
    let (member, outsider) = (app.member().await, app.member().await);
    member.put("/v1/presets/Newsletter", json!({"utm": {"source": "news", "medium": "email"}})).await.expect(200);
    member.put("/v1/presets/empty", json!({"utm": {"source": " "}})).await.says(400, "at least one field");
    assert_eq!(member.get("/v1/presets").await.expect(200)["items"][0]["name"], "Newsletter");

    let link =
        json!({"longUrl": "example.com", "preset": "newsletter", "utm": {"source": "weekly", "campaign": "spring"}});
    let code = member.shorten(link.clone()).await;
    outsider.post("/v1/urls", link).await.says(400, "not one of the team's presets");
    member.delete("/v1/presets/NEWSLETTER").await.expect(204);
    member.delete("/v1/presets/NEWSLETTER").await.expect(404);
    let utm = json!({"source": "weekly", "medium": "email", "campaign": "spring"});
    assert_eq!(member.get(&format!("/v1/urls/{code}")).await.expect(200)["utm"], utm);
    let found = async || Some(member.get("/v1/urls?utmMedium=email").await.expect(200)["items"].get(0)?.clone());
    assert_eq!(eventually("the filter", found).await["code"], code);
}

#[tokio::test]
async fn simultaneous_calls_that_reuse_make_one_link() {
    let app = TestApp::any().await;
    let member = app.member().await;
    let body = json!({"longUrl": "https://example.com/reused", "tags": ["a", "b"], "reuseExisting": true});
    let replies = join_all((0..8).map(|_| member.post("/v1/urls", body.clone()).into_future())).await;
    let mut statuses: Vec<u16> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 200, 200, 200, 200, 201]);
    let code = replies[0].json()["code"].clone();
    assert!(replies.iter().all(|reply| reply.json()["code"] == code));

    let with = |field: &str, value: Value| {
        let mut body = body.clone();
        body[field] = value;
        member.post("/v1/urls", body)
    };
    assert_eq!(with("tags", json!(["B", "a"])).await.expect(200)["code"], code);
    with("utm", json!({"source": "other"})).await.expect(201);
    with("password", json!("guess")).await.says(400, "cannot go with a password");
    app.member().await.post("/v1/urls", body.clone()).await.expect(201);
    member.delete(&format!("/v1/urls/{}", code.as_str().unwrap())).await.expect(204);
    assert_ne!(member.post("/v1/urls", body.clone()).await.expect(201)["code"], code);
}

#[tokio::test]
async fn simultaneous_calls_that_reuse_share_their_further_names() {
    let app = TestApp::any().await;
    for _ in 0..4 {
        let body = json!({"longUrl": "example.com", "extraAliases": [unique("extra")], "reuseExisting": true});
        let replies = join_all((0..4).map(|_| app.admin.post("/v1/urls", body.clone()).into_future())).await;
        let mut statuses: Vec<u16> = replies.iter().map(|reply| reply.status).collect();
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 200, 200, 201]);
    }
}

#[tokio::test]
async fn a_link_that_was_made_without_reuse_is_found_too() {
    let app = TestApp::any().await;
    let (member, alias) = (app.member().await, unique("reused"));
    let code = member.shorten(json!({"longUrl": "example.com/plain"})).await;
    member.shorten(json!({"longUrl": "example.com/named", "customAlias": alias})).await;
    app.propagate().await;
    let again = member.post("/v1/urls", json!({"longUrl": "https://example.com/plain", "reuseExisting": true})).await;
    assert_eq!(text(&again.expect(200), "code"), code);
    for (url, status) in [("example.com/named", 200), ("example.com/other", 409)] {
        member
            .post("/v1/urls", json!({"longUrl": url, "customAlias": alias, "reuseExisting": true}))
            .await
            .expect(status);
    }
}

#[tokio::test]
async fn a_link_says_where_its_visitors_really_go() {
    let app = TestApp::any().await;
    let variants = json!([{"longUrl": "example.com/a", "weight": 30, "name": "Short"}]);
    let link = json!({"longUrl": "example.com", "variants": variants, "utm": {"source": "s"}});
    let link = app.admin.post("/v1/urls", link).await.says(201, "No visitor goes to the link's own destination");
    let only =
        json!({"route": "variant 1", "name": "Short", "url": "https://example.com/a?utm_source=s", "share": 1.0});
    assert_eq!(link["leadsTo"], json!([only]));

    let variants = json!([{"longUrl": "example.com/a", "weight": 30}, {"longUrl": "example.com", "weight": 90}]);
    let edit = json!({"version": 1, "variants": variants});
    let link = app.admin.patch(&format!("/v1/urls/{}", text(&link, "id")), edit).await.expect(200);
    assert_eq!([&link["leadsTo"][0]["share"], &link["leadsTo"][1]["share"]], [0.25, 0.75]);
    assert_eq!(link["warnings"], json!([]));
    app.propagate().await;
    app.visitor().get(&format!("/{}+", text(&link, "code"))).await.says(200, "for 75% of visitors");
}

#[tokio::test]
async fn a_rule_that_could_never_match_is_refused() {
    let app = TestApp::any().await;
    let with = |field: &str, value: &str| {
        app.admin
            .post("/v1/urls", json!({"longUrl": "example.com", "rules": [{"longUrl": "example.org", field: [value]}]}))
    };
    for (field, value) in [("countries", "EU"), ("countries", "XX"), ("languages", "ger"), ("languages", "en-UK")] {
        with(field, value).await.says(400, value);
    }
    for (field, value) in [("countries", "xk"), ("languages", "fil"), ("languages", "zh-Hant")] {
        with(field, value).await.expect(201);
    }
}
