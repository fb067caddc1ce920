//! A team with enough links for a stored catalog, which must agree with the table whatever has changed since.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::harness::{Client, TestApp, eventually, text};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

/// Every page's codes. No page but an only one may be empty.
async fn codes(admin: &Client, query: &str) -> Vec<String> {
    let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(token) = cursor {
        let page = admin.get(&format!("/v1/urls?{query}&limit=70&cursor={token}")).await.expect(200);
        let items = page["items"].as_array().unwrap();
        cursor = page["nextCursor"].as_str().map(str::to_owned);
        assert!(!items.is_empty() || (token.is_empty() && cursor.is_none()), "{query}");
        found.extend(items.iter().map(|link| text(link, "code").to_owned()));
    }
    found
}

/// Links of 1.5 KB each, so that a thousand make several chunks. Their dates are scattered over a year.
async fn import(admin: &Client, numbers: std::ops::Range<usize>, tag: impl Fn(usize) -> String) {
    let row = |number: usize| {
        let created_at =
            jiff::Timestamp::from_second(1_700_000_000 + (number * 7_919 % 10_007) as i64 * 3_000).unwrap();
        let long_url = format!("https://example.com/{}", "x".repeat(1_500));
        json!({"code": format!("n{number}"), "longUrl": long_url, "tags": [tag(number)], "createdAt": created_at})
    };
    for some in numbers.collect::<Vec<_>>().chunks(500) {
        admin.post("/v1/imports", json!({"items": some.iter().copied().map(row).collect::<Value>()})).await.expect(200);
    }
}

#[tokio::test]
async fn a_list_equals_the_links_after_every_kind_of_change() {
    let (app, mut random) = (TestApp::serve(&[]).await, StdRng::seed_from_u64(16));
    let (admin, local) = (&app.admin, app.local());
    admin.post("/v1/teams", json!({"name": "Other"})).await.expect(201);
    let tag = |number: usize| format!("t{}", number % 12);
    import(admin, 0..1_500, tag).await;
    let mut tags: BTreeMap<String, String> = (0..1_500).map(|number| (format!("n{number}"), tag(number))).collect();

    for step in 0..40 {
        let code = tags.iter().filter(|(_, tag)| *tag == "t0").choose(&mut random).unwrap().0.clone();
        let link = format!("/v1/urls/{code}");
        match step % 8 {
            0 => {
                local.clock.advance(MINUTE * 2);
                local.sweep().await;
            }
            1 => _ = (admin.delete(&link).await.expect(204), tags.remove(&code)),
            2 => _ = (admin.delete(&format!("{link}?purge=true")).await.expect(204), tags.remove(&code)),
            3 => {
                _ = (admin.put(&format!("{link}/team"), json!({"team": "Other"})).await.expect(200), tags.remove(&code))
            }
            4 => {
                admin.patch(&link, json!({"version": 1, "tags": ["t1"]})).await.expect(200);
                tags.insert(code, "t1".to_owned());
            }
            5 => {
                import(admin, 2_000 + step..2_002 + step, |_| "t0".to_owned()).await;
                tags.extend((2_000 + step..2_002 + step).map(|number| (format!("n{number}"), "t0".to_owned())));
            }
            _ => {
                // A clock that goes back must not hide a link among those that are stored.
                let back = if random.random_bool(0.5) { MINUTE * 30 } else { SignedDuration::ZERO };
                local.clock.jump(-back);
                tags.insert(
                    admin.shorten(json!({"longUrl": "https://example.com/", "tags": ["t0"]})).await,
                    "t0".into(),
                );
                local.sweep().await;
                local.clock.jump(back);
            }
        }
        let mut found = codes(admin, "tag=t0").await;
        found.sort();
        assert_eq!(
            found,
            tags.iter().filter(|(_, tag)| *tag == "t0").map(|(code, _)| code.clone()).collect::<Vec<_>>(),
            "{step}"
        );
    }
    let stored = std::fs::read_dir(local.data.path().join("archive/catalog")).unwrap().flatten();
    assert!(stored.flat_map(|team| std::fs::read_dir(team.path()).unwrap()).count() > 3);
    // The index and the catalog give one order.
    assert_eq!(codes(admin, "status=active").await, codes(admin, "").await);
}

#[tokio::test]
async fn a_large_tag_is_renamed_in_the_background_and_a_long_run_of_deleted_links_gives_no_empty_page() {
    let app = TestApp::serve(&[]).await;
    let admin = &app.admin;
    import(admin, 0..2_300, |_| "old".to_owned()).await;
    assert_eq!(admin.patch("/v1/tags/old", json!({"name": "new"})).await.expect(202)["links"], 2_300);
    app.local().sweep().await;
    let renamed = json!([{"name": "new", "links": 2_300}]);
    eventually("the job", async || (admin.get("/v1/tags").await.json()["items"] == renamed).then_some(())).await;

    let newest = admin.get("/v1/urls?limit=400").await.expect(200)["items"].take();
    let items: Value = newest.as_array().unwrap()[..399].iter().map(|link| json!({"code": link["code"]})).collect();
    admin.post("/v1/urls/bulk/delete", json!({"items": items})).await.expect(200);
    assert_eq!(admin.get("/v1/urls?limit=1").await.expect(200)["items"][0]["code"], newest[399]["code"]);
}
