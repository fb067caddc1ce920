//! `forwardPath`.

use serde_json::json;

use crate::harness::{PREVIEWER, Reply, TestApp, unique};

async fn import(app: &TestApp, code: &str) -> Reply {
    app.admin.post("/v1/imports", json!({"items": [{"code": code, "longUrl": "https://example.org/own"}]})).await
}

#[tokio::test]
async fn the_rest_of_the_path_follows_the_destinations_and_never_leaves_it() {
    let app = TestApp::any().await;
    let (name, visitor) = (unique("Docs"), app.visitor());
    let link = json!({"longUrl": "https://example.com/v2/?lang=en#top", "customAlias": name, "forwardPath": true});
    app.admin.shorten(link).await;
    for (rest, added) in
        [("", ""), ("/a/b", "a/b"), ("/caf%C3%A9/x%3Fy", "caf%C3%A9/x%3Fy"), ("/@a.example", "@a.example")]
    {
        visitor.get(&format!("/{name}{rest}")).await.leads_to(&format!("https://example.com/v2/{added}?lang=en#top"));
    }
    visitor.get(&format!("/{}/a", name.to_uppercase())).await.leads_to("https://example.com/v2/a?lang=en#top");
    for rest in ["a/%252e%252e/admin", "a/..;/admin", "a%5C..%5Cadmin", "a%0D%0Ab"] {
        visitor.get(&format!("/{name}/{rest}")).await.expect(404);
    }
}

#[tokio::test]
async fn a_name_that_exists_keeps_its_url_and_no_new_one_takes_a_forwarded_url() {
    let app = TestApp::any().await;
    let (name, visitor) = (unique("docs"), app.visitor());
    import(&app, &format!("{name}/old")).await.says(200, "created");
    app.admin.shorten(json!({"longUrl": "https://example.com/docs", "customAlias": name})).await;
    visitor.get(&format!("/{name}/new")).await.expect(404);
    let path = format!("/v1/urls/{name}");
    app.admin.patch(&path, json!({"version": 1, "forwardPath": true})).await.expect(200);
    app.propagate().await;
    visitor.get(&format!("/{name}/old")).await.leads_to("https://example.org/own");
    visitor.get(&format!("/{name}/new")).await.leads_to("https://example.com/docs/new");
    import(&app, &format!("{name}/new")).await.says(200, "refused");

    // Its URLs may be in print, whatever becomes of the link.
    app.admin.patch(&path, json!({"version": 2, "forwardPath": false})).await.expect(200);
    app.propagate().await;
    visitor.get(&format!("/{name}/new")).await.expect(404);
    app.admin.patch(&path, json!({"version": 3, "forwardPath": true})).await.expect(200);
    app.admin.delete(&format!("{path}?purge=true")).await.expect(204);
    import(&app, &format!("{}/new", name.to_uppercase())).await.says(200, "refused");
}

#[tokio::test]
async fn an_alias_forwards_no_path_under_another_links_name() {
    let app = TestApp::any().await;
    let (imported, visitor) = (unique("Manual"), app.visitor());
    import(&app, &imported).await.says(200, "created");
    let alias = imported.to_lowercase();
    let card = json!({"title": "Manual"});
    app.admin
        .shorten(json!({"longUrl": "example.com", "customAlias": alias, "forwardPath": true, "preview": card}))
        .await;
    visitor.get(&format!("/{}/a", alias.to_uppercase())).await.leads_to("https://example.com/a");
    visitor.get(&format!("/{imported}/a")).await.expect(404);
    visitor.get(&format!("/{alias}/a/b")).agent(PREVIEWER).await.says(200, &format!("/{alias}/a/b\">"));
}
