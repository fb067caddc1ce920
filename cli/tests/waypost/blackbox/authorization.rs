//! Tries every operation of the OpenAPI document as each caller who must be refused, and as each role in and
//! outside the team that it is aimed at.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Client, Reply, TestApp, text};

const SCOPES: [&str; 5] = ["read", "create", "write", "keys", "admin"];
/// An operation that declares no security and is not listed here fails the test.
const PUBLIC: [&str; 3] = ["GET /health", "GET /v1/openapi.json", "POST /v1/reports"];

struct Operation {
    method: Method,
    template: String,
    /// Any one of these is enough. Empty where any valid key will do.
    scopes: Vec<String>,
    query: String,
    takes_team_in_query: bool,
    body: Option<Value>,
}

/// A body that passes parsing, so that only the caller's rights can refuse it.
fn example(document: &Value, schema: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return example(document, document.pointer(&reference[1..]).unwrap());
    }
    if let Some(given) = schema.get("example").or(schema["examples"].get(0)) {
        return given.clone();
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        return example(document, choices.iter().find(|choice| choice["type"] != "null").unwrap());
    }
    let items = schema["properties"]["items"].get("items").unwrap_or_else(|| panic!("no example in {schema}"));
    json!({"items": [example(document, items)]})
}

fn operations(document: &Value) -> Vec<Operation> {
    let mut operations = Vec::new();
    for (template, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let Some(security) = operation["security"].as_array() else {
                assert!(
                    PUBLIC.contains(&format!("{method} {template}").as_str()),
                    "{method} {template} is open to anyone"
                );
                continue;
            };
            let scopes = security.iter().filter_map(|choice| choice["key"][0].as_str().map(str::to_owned)).collect();
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let takes_team_in_query = parameters.clone().any(|it| it["in"] == "query" && it["name"] == "team");
            let required = parameters.filter(|parameter| parameter["in"] == "query" && parameter["required"] == true);
            let query = required
                .map(|it| format!("{}={}&", it["name"].as_str().unwrap(), it["example"].as_str().unwrap()))
                .collect();
            let schema = operation.pointer("/requestBody/content/application~1json/schema");
            operations.push(Operation {
                method,
                template: template.clone(),
                scopes,
                query,
                takes_team_in_query,
                body: schema.map(|schema| example(document, schema)),
            });
        }
    }
    operations
}

impl Operation {
    /// Aims it at the victim's link, key or account.
    async fn attempt(&self, client: &Client, victim: &Value) -> Reply {
        let text = |name: &str| text(victim, name);
        let id = if self.template.starts_with("/v1/keys") { text("key") } else { text("account") };
        let fill = |part: &str| match part {
            "{code}" => text("code").to_owned(),
            "{id}" | "{account}" => id.to_owned(),
            "{team}" => "some-team".to_owned(),
            "{tag}" => "some-tag".to_owned(),
            "{name}" | "{scheme}" => "some-name".to_owned(),
            "{alias}" => "some-brand".to_owned(),
            "{host}" | "{domain}" => "some.example".to_owned(),
            fixed => fixed.to_owned(),
        };
        let path = self.template.split('/').map(fill).collect::<Vec<_>>().join("/");
        let team = victim["team"].as_str().filter(|_| self.takes_team_in_query).map(|team| format!("team={team}"));
        let request =
            client.request(self.method.clone(), &format!("{path}?{}{}", self.query, team.unwrap_or_default()));
        let Some(mut body) = self.body.clone() else { return request.await };
        if (self.scopes == ["create"] || self.template == "/v1/erasures") && victim["team"].is_string() {
            let holder = if self.template.ends_with("/bulk") { &mut body["items"][0] } else { &mut body };
            holder["team"] = victim["team"].clone();
        }
        request.body(body.to_string().replace("spring-sale", text("code"))).await
    }

    fn is_about_a_team(&self) -> bool {
        let names_none = self.template.contains("/alias/") || ["/v1/domains", "/v1/schemes"].contains(&&*self.template);
        !names_none && self.scopes.iter().any(|scope| ["read", "create", "write"].contains(&scope.as_str()))
    }
}

#[tokio::test]
async fn every_operation_refuses_every_caller_that_it_should() {
    let app = TestApp::any().await;
    let operations = operations(&app.visitor().get("/v1/openapi.json").await.expect(200));
    assert!(operations.len() > 45);
    let (owner, user) = app.account(json!({"role": "admin"})).await;
    let link = owner.post("/v1/urls", json!({"longUrl": "https://victim.example/"})).await.expect(201);
    let key_with =
        async |scopes: &[&str]| owner.post("/v1/keys", json!({"name": "test", "scopes": scopes})).await.expect(201);
    let as_key = |key: &Value| owner.with_key(key["apiKey"].as_str().unwrap());
    let victim = json!({"code": link["code"], "account": user["id"], "key": key_with(&["read"]).await["id"]});

    let revoked = key_with(&SCOPES).await;
    owner.delete(&format!("/v1/keys/{}", revoked["id"].as_str().unwrap())).await.expect(204);
    let (suspended, its_user) = app.account(json!({"role": "admin", "team": user["team"]})).await;
    app.admin
        .patch(&format!("/v1/users/{}", its_user["id"].as_str().unwrap()), json!({"suspended": true}))
        .await
        .expect(200);
    let mut single_scope_keys = Vec::new();
    for scope in SCOPES {
        single_scope_keys.push((scope, as_key(&key_with(&[scope]).await)));
    }
    let outsider = app.member().await;

    for operation in &operations {
        for caller in [&app.visitor(), &owner.with_key("wp_made_up"), &as_key(&revoked), &suspended] {
            operation.attempt(caller, &victim).await.expect(401);
        }
        for (scope, caller) in &single_scope_keys {
            if !operation.scopes.is_empty() && !operation.scopes.iter().any(|enough| enough == scope) {
                operation.attempt(caller, &victim).await.expect(403);
            }
        }
        let reply = operation.attempt(&outsider, &victim).await;
        assert!(reply.status < 500 && !reply.text().contains("victim.example"), "{reply:?}");
        if operation.scopes == ["admin"] {
            reply.expect(403);
        } else if operation.template.contains('{') && !operation.template.starts_with("/v1/presets") {
            reply.expect(404);
        }
    }
    assert_eq!(owner.get(&format!("/v1/urls/{}", link["id"].as_str().unwrap())).await.expect(200), link);
    outsider.get(&format!("/v1/urls?team={}", user["team"].as_str().unwrap())).await.expect(403);
    outsider.get(&format!("/v1/keys?account={}", user["id"].as_str().unwrap())).await.expect(403);
}

#[tokio::test]
async fn each_role_does_in_each_team_what_it_should_and_no_more() {
    #[derive(Debug, PartialEq, PartialOrd, Clone, Copy)]
    enum Reach {
        Nothing,
        Reading,
        Changing,
    }
    let app = TestApp::any().await;
    let operations = operations(&app.visitor().get("/v1/openapi.json").await.expect(200));
    let (owner, user) = app.account(json!({})).await;
    let team = &user["team"];
    // With every scope of a member, so that only the role can refuse.
    let account = async |role: &str, own_team: &Value, role_there: Option<&str>| {
        let (client, user) =
            app.account(json!({"team": own_team, "role": if role == "admin" { role } else { "member" }})).await;
        app.admin.patch(&format!("/v1/users/{}", text(&user, "id")), json!({"role": role})).await.expect(200);
        if let Some(role) = role_there {
            let path = format!("/v1/teams/{}/members/{}", team.as_str().unwrap(), text(&user, "id"));
            app.admin.put(&path, json!({"role": role})).await.expect(200);
        }
        client
    };
    let elsewhere = &Value::Null;
    let administrator = account("admin", elsewhere, None).await;
    let as_member = administrator.post("/v1/keys", json!({"name": "k", "scopes": SCOPES[..4]})).await.expect(201);
    let callers = [
        ("a viewer", account("viewer", team, None).await, Reach::Reading),
        ("a member", account("member", team, None).await, Reach::Changing),
        ("another team's viewer", account("viewer", elsewhere, None).await, Reach::Nothing),
        ("another team's member", account("member", elsewhere, None).await, Reach::Nothing),
        ("a member who is a viewer here", account("member", elsewhere, Some("viewer")).await, Reach::Reading),
        ("a viewer who is a member here", account("viewer", elsewhere, Some("member")).await, Reach::Changing),
        ("a key without admin", administrator.with_key(text(&as_member, "apiKey")), Reach::Nothing),
        ("the team's administrator", account("admin", team, None).await, Reach::Changing),
        ("another team's administrator", administrator, Reach::Changing),
    ];

    let new_link = async |tags: &[&str]| {
        owner.post("/v1/urls", json!({"longUrl": "https://victim.example/", "tags": tags})).await.expect(201)
    };
    let untouched = new_link(&[]).await;
    for (who, caller, reach) in &callers {
        for operation in &operations {
            let needed = if operation.method == Method::GET { Reach::Reading } else { Reach::Changing };
            let is_allowed = operation.is_about_a_team() && *reach >= needed;
            if !(operation.is_about_a_team() || operation.scopes == ["admin"] && !who.ends_with("administrator")) {
                continue;
            }
            let is_changed = is_allowed && needed == Reach::Changing;
            let link = match is_changed || operation.template.contains("{tag}") {
                true => new_link(&["some-tag"]).await,
                false => untouched.clone(),
            };
            if operation.template.starts_with("/v1/presets/") {
                owner.put("/v1/presets/some-name", json!({"utm": {"source": "victim.example"}})).await.expect(200);
            }
            let victim = json!({"code": link["code"], "account": user["id"], "key": "key_none", "team": team});
            let reply = operation.attempt(caller, &victim).await;
            let status = reply.json()["items"][0]["status"].as_u64().unwrap_or(reply.status.into());
            assert!(if is_allowed { status < 300 } else { matches!(status, 403 | 404) }, "{who}: {reply:?}");
            assert!(*reach > Reach::Nothing || !reply.text().contains("victim.example"), "{who}: {reply:?}");
        }
    }
    assert_eq!(owner.get(&format!("/v1/urls/{}", text(&untouched, "id"))).await.expect(200), untouched);
}
