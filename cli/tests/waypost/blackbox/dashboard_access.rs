//! Tries every route and form of the dashboard as each role, in and outside the team that it is aimed at.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use self::Right::{Administer, Change, Read, SignedIn};
use crate::harness::{Client, Reply, TestApp, text, unique};

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Right {
    SignedIn,
    Read,
    Change,
    Administer,
}

/// A route that is in neither this list nor the next fails the test.
const PUBLIC: &str = "GET /, GET /sign-in, POST /sign-in, POST /sign-out, GET /invitation/{token}, \
    POST /invitation/{token}, GET /sso, GET /shorten, POST /shorten, GET /report, POST /report, GET /api, \
    GET /assets/app.css, GET /assets/app.js, GET /assets/transfer.js";

/// The route, what is sent as its query or its body, and the least right that it needs.
/// `{id}` is the victim's link, or under `/admin` their account.
const REQUESTS: &[(&str, &str, Right)] = &[
    ("GET /settings", "", SignedIn),
    ("POST /settings", "do=make-key&name=k&scopes=read", SignedIn),
    ("POST /sso", "", SignedIn),
    ("GET /import", "", SignedIn),
    ("GET /export", "", SignedIn),
    ("GET /alias", "q=some-alias", SignedIn),
    ("GET /campaigns", "", SignedIn),
    ("GET /campaigns/qr", "team=TEAM&tag=TAG", Read),
    ("GET /campaigns/qr-sample", "team=TEAM", Read),
    ("GET ", "duplicate=LINK", Read),
    ("POST /campaigns", "team=TEAM&do=rename-tag&id=TAG&newName=renamed", Change),
    ("POST /campaigns", "team=TEAM&do=remove-tag&id=TAG", Change),
    ("POST /campaigns", "team=TEAM&do=save-preset&name=p&utm_source=s", Change),
    ("POST /campaigns", "team=TEAM&do=remove-preset&id=p", Change),
    ("POST /campaigns", "team=TEAM&do=style&color=111111", Change),
    ("POST /team", "team=TEAM", Read),
    ("GET ", "team=TEAM", Read),
    ("GET /overview", "team=TEAM", Read),
    ("GET /live", "team=TEAM", Read),
    ("GET /live", "of=LINK", Read),
    ("GET /weekly", "team=TEAM", Read),
    ("GET /weekly/download", "team=TEAM", Read),
    ("GET /links/{id}", "", Read),
    ("GET /links/{id}/edit", "", Read),
    ("GET /links/{id}/qr", "", Read),
    ("GET /links/{id}/clicks", "", Read),
    ("POST ", "team=TEAM&longUrl=example.com", Change),
    ("POST /import", r#"{"team": "TEAM", "items": [{"longUrl": "example.com"}]}"#, Change),
    ("POST /import/read", "url\nhttps://example.com/", Change),
    ("POST /links/{id}/edit", "version=1&longUrl=example.com", Change),
    ("POST /links/{id}", "do=delete", Change),
    ("POST /links/{id}", "do=undo", Change),
    ("POST /links/{id}", "do=restore", Change),
    ("POST /links/{id}", "do=purge", Change),
    ("POST /links/{id}", "do=take-down&reason=r", Administer),
    ("POST /links/{id}", "do=reinstate&reason=r", Administer),
    ("POST /links/{id}", "do=move&team=Main", Administer),
    ("POST /settings", "do=limit&id=KEY&rateLimit=1", Administer),
    ("POST /settings", "do=revoke&id=KEY", Administer),
    ("GET /admin/people", "", Administer),
    ("POST /admin/people", "do=add&email=new@example.com&role=admin", Administer),
    ("POST /admin/people", "do=move-links&fromTeam=TEAM&toTeam=Main", Administer),
    ("POST /admin/people", "do=remove-team&id=TEAM", Administer),
    ("GET /admin/people/{id}", "", Administer),
    ("POST /admin/people/{id}", "do=save&role=admin", Administer),
    ("POST /admin/people/{id}", "do=join&team=Main", Administer),
    ("POST /admin/people/{id}", "do=leave&id=TEAM", Administer),
    ("POST /admin/people/{id}", "do=disconnect", Administer),
    ("POST /admin/people/{id}", "do=sign-out", Administer),
    ("POST /admin/people/{id}", "do=reset", Administer),
    ("POST /admin/people/{id}", "do=remove", Administer),
    ("POST /admin/people/{id}", "do=make-key&name=k&scopes=read", Administer),
    ("GET /admin/sign-in", "", Administer),
    ("POST /admin/sign-in", "do=passwords&id=on", Administer),
    ("POST /admin/sign-in", "do=open&domain=open.example&team=TEAM", Administer),
    ("POST /admin/sign-in", "do=close&id=open.example", Administer),
    ("GET /admin/domains", "", Administer),
    ("POST /admin/domains", "do=add&domain=added.example", Administer),
    ("POST /admin/domains", "do=save&id=default", Administer),
    ("POST /admin/domains", "do=repoint&host=added.example", Administer),
    ("POST /admin/domains", "do=remove&host=added.example", Administer),
    ("POST /admin/domains", "do=allow-scheme&scheme=some-app", Administer),
    ("POST /admin/domains", "do=withdraw-scheme&id=some-app", Administer),
    ("GET /admin/reserved", "", Administer),
    ("POST /admin/reserved", "do=add&alias=some-brand&reason=r", Administer),
    ("GET /admin/blocklist", "", Administer),
    ("POST /admin/blocklist", "do=add&host=some.example&reason=r", Administer),
    ("GET /admin/reports", "", Administer),
    ("POST /admin/reports", "do=dismiss&id=LINK", Administer),
    ("POST /admin/reports", "do=take-down&id=LINK&reason=r", Administer),
    ("GET /admin/audit", "", Administer),
];

#[test]
fn every_route_of_the_dashboard_is_in_the_matrix() {
    let router = include_str!("../../../../shared/dashboard/src/lib.rs");
    let mut routes = BTreeSet::new();
    for (path, handlers) in router.split(".route(\"/dashboard").skip(1).filter_map(|route| route.split_once('"')) {
        let methods = ["get", "post"].into_iter().filter(|method| handlers.contains(&format!("{method}(")));
        routes.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    let listed = PUBLIC.split(", ").chain(REQUESTS.iter().map(|(route, ..)| *route));
    assert_eq!(routes, listed.map(str::to_owned).collect());
}

async fn attempt(browser: &Client, route: &str, sent: &str, victim: &Value) -> Reply {
    let (method, path) = route.split_once(' ').unwrap();
    let path = path.replace("{id}", text(victim, if path.starts_with("/admin") { "ACCOUNT" } else { "LINK" }));
    let sent = ["TEAM", "LINK", "KEY", "TAG"]
        .iter()
        .fold(sent.to_owned(), |sent, name| sent.replace(name, text(victim, name)));
    match method {
        "GET" => browser.get(&format!("/dashboard{path}?{sent}")).await,
        _ => browser.request(Method::POST, &format!("/dashboard{path}")).body(sent).await,
    }
}

#[tokio::test]
async fn each_role_reaches_the_pages_and_forms_that_it_should_and_no_more() {
    let app = TestApp::any().await;
    let (owner, user) = app.account(json!({})).await;
    let (team, me) = (&user["team"], owner.get("/v1/me").await.expect(200));
    let new_link = async || {
        owner.post("/v1/urls", json!({"longUrl": "https://victim.example/", "tags": [unique("tag")]})).await.expect(201)
    };
    let victim = |link: &Value| json!({"LINK": link["id"], "TAG": link["tags"][0], "TEAM": team, "ACCOUNT": user["id"], "KEY": me["key"]});
    let untouched = new_link().await;
    for (route, sent, _) in REQUESTS {
        let reply = attempt(&app.visitor(), route, sent, &victim(&untouched)).await;
        assert!(reply.header("location").starts_with("/dashboard/sign-in"), "{reply:?}");
    }

    let people = [
        (json!({"role": "viewer", "team": team}), None, Read),
        (json!({"role": "member", "team": team}), None, Change),
        (json!({"role": "admin", "team": team}), None, Administer),
        (json!({"role": "viewer"}), None, SignedIn),
        (json!({"role": "member"}), None, SignedIn),
        (json!({"role": "admin"}), None, Administer),
        (json!({"role": "member"}), Some("viewer"), Read),
        (json!({"role": "viewer"}), Some("member"), Change),
    ];
    for (fields, role_there, right) in people {
        let (browser, person) = app.person(fields.clone()).await;
        if let Some(role) = role_there {
            let path = format!("/v1/teams/{}/members/{}", text(&user, "team"), text(&person, "id"));
            app.admin.put(&path, json!({"role": role})).await.expect(200);
        }
        for &(route, sent, needed) in REQUESTS {
            let is_allowed = match route {
                // It names no team, and writes nothing.
                "POST /import/read" => fields["role"] != "viewer" || role_there == Some("member"),
                "POST /team" => fields["team"] == *team || role_there.is_some(),
                // There is no provider here.
                "POST /sso" => false,
                _ => right >= needed,
            };
            // These would change what other tests share.
            if is_allowed && needed == Administer && route.starts_with("POST") {
                continue;
            }
            let link = if is_allowed && needed == Change { new_link().await } else { untouched.clone() };
            let reply = attempt(&browser, route, sent, &victim(&link)).await;
            let is_right = if is_allowed { reply.status < 400 } else { matches!(reply.status, 403 | 404) };
            assert!(is_right, "{fields} {role_there:?}: {route} {sent} gave {}", reply.status);
            assert!(right > SignedIn || !reply.text().contains("victim.example"), "{route}");
        }
        // A refused form shows its page again, which is itself refused. So the log must show that nothing was done.
        let log = app.admin.get(&format!("/v1/audit?limit=1000&account={}", text(&person, "id"))).await.expect(200);
        let own_business = [
            "password.set",
            "key.create",
            "links.export",
            "links.import",
            "link.purge",
            "link.change",
            "team.defaults",
        ];
        for entry in log["items"].as_array().unwrap() {
            assert!(own_business.contains(&text(entry, "action")), "{fields}: {entry}");
        }
    }
    assert_eq!(owner.get(&format!("/v1/urls/{}", text(&untouched, "id"))).await.expect(200), untouched);
    assert_eq!(owner.get("/v1/keys").await.expect(200)["items"].as_array().unwrap().len(), 1);
}
