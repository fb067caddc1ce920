//! Snapshots, so that a change to the API shows as a diff. `INSTA_UPDATE=always` accepts one.

use serde_json::{Value, json};

use crate::harness::TestApp;

/// A line for each parameter, reply and field.
const OUTLINE_DEPTH: usize = 5;

fn outline(name: &str, value: &Value, depth: usize) -> String {
    let indent = " ".repeat(depth);
    let inner = |name: &str, value| outline(name, value, depth + 1);
    let lines: String = match value {
        Value::Object(fields) if depth < OUTLINE_DEPTH => fields.iter().map(|(name, it)| inner(name, it)).collect(),
        Value::Array(items) if depth < OUTLINE_DEPTH && items.iter().any(Value::is_object) => {
            items.iter().map(|item| inner("-", item)).collect()
        }
        _ => return format!("{indent}{name} {value}\n"),
    };
    format!("{indent}{name}\n{lines}")
}

#[tokio::test]
async fn the_openapi_document() {
    let document = TestApp::serve(&[]).await.visitor().get("/v1/openapi.json").await.expect(200);
    insta::assert_snapshot!(outline("document", &document, 0));
}

#[tokio::test]
async fn a_link_and_a_problem() {
    let app = TestApp::serve(&["--base-url", "https://go.example"]).await;
    let body = json!({"longUrl": "example.com", "customAlias": "Spring-Sale", "rules": [{"longUrl": "example.org", "systems": ["ios"]}]});
    let mut link = app.admin.post("/v1/urls", body).await.expect(201);
    let mut problem = app.admin.post("/v1/urls", json!({"longUrl": "ftp://example.com"})).await.expect(400);
    (link["createdAt"], link["createdBy"], problem["requestId"]) = (json!("…"), json!("…"), json!("…"));
    insta::assert_json_snapshot!([link, problem]);
}
