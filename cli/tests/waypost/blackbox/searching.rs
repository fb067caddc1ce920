//! Finding links, and a team's tags.

use serde_json::{Value, json};

use crate::harness::{Client, TestApp, text};

async fn titles(owner: &Client, query: &str) -> Vec<String> {
    let page = owner.get(&format!("/v1/urls?{query}")).await.expect(200);
    page["items"].as_array().unwrap().iter().map(|link| text(link, "title").to_owned()).collect()
}

#[tokio::test]
async fn a_search_finds_all_of_its_words_in_any_order_case_and_accent() {
    let app = TestApp::any().await;
    let owner = app.member().await;
    let rules = json!([{"longUrl": "https://example.com/krak%C3%B3w", "countries": ["PL"]}]);
    for link in [
        json!({"longUrl": "https://example.com/1", "title": "Autumn catalogue for Zürich"}),
        json!({"longUrl": "https://example.com/2", "title": "Große Straße", "tags": ["Zurich"]}),
        json!({"longUrl": "https://example.com/3?utm_medium=print", "title": "秋のカタログ", "rules": rules}),
    ] {
        owner.shorten(link).await;
    }
    let cases: [(&str, &[&str]); 7] = [
        ("q=zurich+autumn", &["Autumn catalogue for Zürich"]),
        ("q=ZÜRICH", &["Große Straße", "Autumn catalogue for Zürich"]),
        ("q=strasse+zür", &["Große Straße"]),
        ("q=カタログ+krakow", &["秋のカタログ"]),
        ("q=zurich+krakow", &[]),
        ("q=example&utmMedium=print", &["秋のカタログ"]),
        ("tag=none&tag=ZURICH", &["Große Straße"]),
    ];
    for (query, expected) in cases {
        assert_eq!(titles(&owner, query).await, expected, "{query}");
    }
}

#[tokio::test]
async fn tags_are_listed_renamed_merged_and_removed() {
    let app = TestApp::any().await;
    let (owner, outsider) = (app.member().await, app.member().await);
    let mut codes = Vec::new();
    for tags in [json!(["sprng", "a/b"]), json!(["SPRNG", "spring"]), json!(["sprng"])] {
        codes.push(owner.shorten(json!({"longUrl": "https://example.com/", "tags": tags})).await);
    }
    owner.delete(&format!("/v1/urls/{}", codes[2])).await.expect(204);
    let tags = async || -> Value {
        let list = owner.get("/v1/tags").await.expect(200);
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tag| json!([text(tag, "name").to_lowercase(), tag["links"]]))
            .collect()
    };
    assert_eq!(tags().await, json!([["a/b", 1], ["spring", 1], ["sprng", 2]]));

    outsider.patch("/v1/tags/sprng", json!({"name": "mine"})).await.expect(404);
    owner.patch("/v1/tags/sprng", json!({"name": " "})).await.says(400, "name:");
    let renamed = owner.patch("/v1/tags/Sprng", json!({"name": "spring"})).await.expect(200);
    assert_eq!(renamed, json!({"links": 3, "finished": true}));
    assert_eq!(tags().await, json!([["a/b", 1], ["spring", 2]]));
    assert_eq!(
        owner.post(&format!("/v1/urls/{}/restore", codes[2]), json!({})).await.expect(200)["tags"],
        json!(["spring"])
    );

    owner.delete("/v1/tags/spring").await.expect(204);
    assert_eq!(tags().await, json!([["a/b", 1]]));
    owner.delete("/v1/tags/(none)").await.expect(404);
    assert_eq!(
        owner.get(&format!("/v1/urls/{}/history", codes[0])).await.expect(200)["items"][0]["fields"],
        json!(["tags"])
    );
}
