//! From a visit to every stats route.

use serde_json::{Value, json};

use crate::harness::{Client, IPHONE, PREVIEWER, Request, TestApp, eventually, unique};

/// Waits until the totals at `path` have this many clicks.
pub async fn counted(owner: &Client, path: &str, clicks: u64) -> Value {
    eventually(&format!("{clicks} clicks at {path}"), async || {
        Some(owner.get(path).await.expect(200)).filter(|stats| stats["clicks"].as_u64() >= Some(clicks))
    })
    .await
}

pub async fn archived(owner: &Client, code: &str, clicks: usize) -> Vec<Value> {
    eventually("the clicks in the archive", async || {
        let page = owner.get(&format!("/v1/urls/{code}/clicks")).await.expect(200);
        page["items"].as_array().filter(|items| items.len() >= clicks).cloned()
    })
    .await
}

pub fn from_place(visit: Request, country: &str, city: &str) -> Request {
    visit.header("cloudfront-viewer-country", country).header("cloudfront-viewer-city", city)
}

/// Only the name and the clicks of each row.
pub fn rows(list: &Value) -> Value {
    list.as_array().unwrap().iter().map(|row| json!({"name": row["name"], "clicks": row["clicks"]})).collect()
}

pub fn shares<const N: usize>(rows: [(&str, u64); N]) -> Value {
    rows.map(|(name, clicks)| json!({"name": name, "clicks": clicks})).into_iter().collect()
}

#[tokio::test]
async fn visits_show_in_every_figure_of_the_link_and_its_team() {
    let app = TestApp::any().await;
    let owner = app.member().await;
    let rules = json!([{"longUrl": "https://example.com/ios", "systems": ["ios"]}]);
    let code = owner.shorten(json!({"longUrl": "https://example.com/", "rules": rules})).await;
    let (path, regular) = (format!("/{code}"), app.visitor());
    for _ in 0..2 {
        from_place(regular.get(&path), "BR", "S%C3%A3o%20Paulo")
            .header("referer", "https://www.News.example/a?b")
            .await;
    }
    app.visitor().get(&format!("{path}?_qr=1")).agent(IPHONE).await.leads_to("https://example.com/ios");
    app.visitor().head(&path).await;
    app.visitor().get(&path).agent(PREVIEWER).await;
    app.visitor().get(&path).header("sec-purpose", "prefetch").await;

    for stats in [format!("/v1/urls/{code}/stats"), "/v1/stats".to_owned()] {
        let totals = counted(&owner, &stats, 5).await;
        let figures = ["clicks", "people", "bots", "imported", "uniqueVisitors"].map(|field| &totals[field]);
        assert_eq!(json!(figures), json!([5, 3, 2, 0, 2]));
        assert!(totals["lastClickAt"].is_string() && totals["today"].is_u64());

        let get = async |route: &str| owner.get(&format!("{stats}/{route}")).await.expect(200);
        let geo = get("geo").await;
        assert_eq!(geo["countries"], shares([("BR", 2), ("unknown", 1)]));
        assert_eq!(geo["cities"][0], json!({"name": "São Paulo", "country": "BR", "clicks": 2}));
        assert_eq!(get("referrers").await["referrers"], shares([("news.example", 2), ("direct", 1)]));
        let devices = get("devices").await;
        assert_eq!(devices["devices"], shares([("desktop", 2), ("mobile", 1)]));
        assert_eq!(devices["browsers"], shares([("Chrome", 2), ("Safari", 1)]));
        assert_eq!(devices["systems"], shares([("Windows", 2), ("iOS", 1)]));
        assert_eq!(devices["bots"], shares([("Prefetch", 1), ("Slack", 1)]));
        let routes = get("routes").await;
        assert_eq!(rows(&routes["routes"]), shares([("main", 2), ("rule 1", 1)]));
        assert_eq!(routes["routes"][1]["shortUrl"].is_string(), stats == "/v1/stats");
        assert_eq!(routes["sources"], shares([("link", 2), ("qr", 1)]));

        let cells: [[u64; 24]; 7] =
            serde_json::from_value(get("heatmap?tz=Asia/Kolkata").await["cells"].take()).unwrap();
        assert_eq!(cells.as_flattened().iter().sum::<u64>(), 3);
        for interval in ["hour", "day", "week", "month"] {
            let series = get(&format!("timeseries?interval={interval}&tz=America/New_York")).await;
            let sum = |field: &str| {
                series["points"].as_array().unwrap().iter().flat_map(|it| it[field].as_u64()).sum::<u64>()
            };
            assert_eq!([sum("clicks"), sum("people"), sum("bots")], [5, 3, 2]);
        }
    }
}

#[tokio::test]
async fn a_link_with_no_clicks_has_zeros_for_every_day_asked() {
    let app = TestApp::any().await;
    let owner = app.member().await;
    let link = owner.post("/v1/urls", json!({"longUrl": "https://example.com/"})).await.expect(201);
    let stats = format!("/v1/urls/{}/stats", link["id"].as_str().unwrap());
    let nothing = json!({
        "clicks": 0, "createdAt": link["createdAt"], "people": 0, "bots": 0, "imported": 0, "uniqueVisitors": 0,
        "today": 0, "lastClickAt": null,
    });
    let mut totals = owner.get(&stats).await.expect(200);
    assert!(totals.as_object_mut().unwrap().remove("asOf").unwrap().is_string());
    assert_eq!(totals, nothing);

    let series = owner.get(&format!("{stats}/timeseries?from=2031-03-29&to=2031-03-31&tz=Europe/Berlin")).await;
    let starts = ["2031-03-28T23:00:00Z", "2031-03-29T23:00:00Z", "2031-03-30T22:00:00Z"];
    assert_eq!(
        series.expect(200)["points"],
        json!(starts.map(|at| json!({"start": at, "clicks": 0, "people": 0, "bots": 0})))
    );
}

#[tokio::test]
async fn a_crowd_of_previewers_is_no_people() {
    let app = TestApp::any().await;
    let (owner, visitor) = (app.member().await, app.visitor());
    let code = owner.shorten(json!({"longUrl": "https://example.com/"})).await;
    for server in 0..300 {
        let agent = format!("Mastodon/4.3.0 (http.rb/5.2.0; +https://social-{server}.example/)");
        visitor.get(&format!("/{code}")).agent(&agent).await.leads_to("https://example.com/");
    }
    let totals = counted(&owner, &format!("/v1/urls/{code}/stats"), 300).await;
    assert_eq!(json!([totals["bots"], totals["people"], totals["uniqueVisitors"]]), json!([300, 0, 0]));
}

#[tokio::test]
async fn raw_clicks_page_newest_first_and_stay_text_in_a_spreadsheet() {
    let app = TestApp::any().await;
    let (owner, visitor) = (app.member().await, app.visitor());
    let code = owner.shorten(json!({"longUrl": "https://example.com/", "externalId": "order-7"})).await;
    for _ in 0..5 {
        from_place(visitor.get(&format!("/{code}")), "DE", "%3DSUM(A1%2C2)").await;
    }
    let all = archived(&owner, &code, 5).await;
    let times: Vec<jiff::Timestamp> = all.iter().map(|click| click["at"].as_str().unwrap().parse().unwrap()).collect();
    assert!(all.len() == 5 && times.iter().rev().is_sorted());
    assert_eq!(json!([all[0]["externalId"], all[0]["city"], all[0]["name"]]), json!(["order-7", "=SUM(A1,2)", code]));
    assert!(!json!(all).to_string().contains(&visitor.address.to_string()));

    let clicks = format!("/v1/urls/{code}/clicks");
    let (mut paged, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(token) = cursor {
        let page = owner.get(&format!("{clicks}?limit=2&cursor={token}")).await.expect(200);
        paged.extend_from_slice(page["items"].as_array().unwrap());
        cursor = page["nextCursor"].as_str().map(str::to_owned);
    }
    assert_eq!(paged, all);
    assert_eq!(owner.get(&format!("{clicks}?to={}", times[4])).await.expect(200)["items"], json!([]));

    let whole = owner.get(&clicks).header("accept", "text/csv").await;
    assert_eq!(whole.header("content-type"), "text/csv; charset=utf-8");
    let mut table = csv::Reader::from_reader(&whole.body[..]);
    let columns = table.headers().unwrap().clone();
    assert!(all[0].as_object().unwrap().keys().all(|field| columns.iter().any(|column| column == field)));
    let cities: Vec<_> = table.records().map(|row| row.unwrap()[6].to_owned()).collect();
    assert_eq!(cities, ["'=SUM(A1,2)"; 5]);

    let first = owner.get(&format!("{clicks}?format=csv&limit=3")).await;
    let rest = owner.get(&format!("{clicks}?format=csv&limit=3&cursor={}", first.header("x-next-cursor"))).await;
    assert_eq!((first.text().lines().count(), rest.text().lines().count(), rest.header("x-next-cursor")), (4, 3, ""));
}

#[tokio::test]
async fn the_report_and_the_top_links_agree_with_each_link() {
    let app = TestApp::any().await;
    let owner = app.member().await;
    let mut codes = Vec::new();
    for (tag, visits) in [("spring", 1), ("spring", 3), ("autumn", 2), ("spring", 0)] {
        let code = owner.shorten(json!({"longUrl": "https://example.com/", "tags": [tag], "title": "=1+1"})).await;
        for _ in 0..visits {
            app.visitor().get(&format!("/{code}")).await;
        }
        counted(&owner, &format!("/v1/urls/{code}/stats"), visits).await;
        codes.push(code);
    }
    let rows = |list: &Value, name: &str| -> Value {
        list.as_array().unwrap().iter().map(|row| json!({"name": row[name], "clicks": row["clicks"]})).collect()
    };
    for path in ["/v1/stats", "/v1/stats?from=2020-01-01"] {
        let top = &counted(&owner, path, 6).await["topLinks"];
        assert_eq!(rows(top, "name"), shares([(&codes[1], 3), (&codes[2], 2), (&codes[0], 1)]));
    }
    let report = owner.get("/v1/stats/links?tag=spring&from=2020-01-01").await.expect(200);
    assert_eq!(rows(&report["items"], "code"), shares([(&codes[3], 0), (&codes[1], 3), (&codes[0], 1)]));
    assert_eq!(owner.get("/v1/stats/links?to=2020-01-01").await.expect(200)["items"][1]["clicks"], 0);

    let download = owner.get("/v1/stats/links?tag=autumn&format=csv").await;
    let mut table = csv::Reader::from_reader(&download.body[..]);
    assert_eq!(table.headers().unwrap().len(), report["items"][0].as_object().unwrap().len());
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][1], &rows[0][4], &rows[0][9]), (1, &*codes[2], "'=1+1", "2"));
}

#[tokio::test]
async fn names_of_one_link_share_its_stats_and_a_purge_erases_them() {
    let app = TestApp::any().await;
    let (owner, alias) = (app.member().await, unique("other-name"));
    let code = owner.shorten(json!({"longUrl": "https://example.com/", "extraAliases": [alias]})).await;
    for name in [&code, &alias] {
        app.visitor().get(&format!("/{name}")).await;
    }
    counted(&owner, &format!("/v1/urls/{alias}/stats"), 2).await;
    counted(&owner, "/v1/stats", 2).await;

    owner.delete(&format!("/v1/urls/{code}?purge=true")).await.expect(204);
    for route in ["stats", "clicks"] {
        owner.get(&format!("/v1/urls/{code}/{route}")).await.expect(404);
    }
    assert_eq!(owner.get("/v1/stats").await.expect(200)["topLinks"], json!([]));
}

#[tokio::test]
async fn another_team_sees_none_of_it() {
    let app = TestApp::any().await;
    let (owner, outsider) = (app.member().await, app.member().await);
    let link = owner.post("/v1/urls", json!({"longUrl": "https://example.com/"})).await.expect(201);
    let (code, team) = (link["code"].as_str().unwrap(), link["team"].as_str().unwrap());
    app.visitor().get(&format!("/{code}")).await;
    counted(&app.admin, &format!("/v1/stats?team={team}"), 1).await;

    for route in ["stats", "stats/timeseries", "stats/geo", "stats/breakdown?by=city", "clicks", "clicks?format=csv"] {
        outsider.get(&format!("/v1/urls/{code}/{route}")).await.expect(404);
        app.visitor().get(&format!("/v1/urls/{code}/{route}")).await.expect(401);
    }
    for route in ["", "/geo", "/links"] {
        outsider.get(&format!("/v1/stats{route}?team={team}")).await.expect(403);
    }
    assert_eq!(outsider.get("/v1/stats").await.expect(200)["clicks"], 0);
}

#[tokio::test]
async fn a_bad_question_is_refused_by_name() {
    let app = TestApp::any().await;
    let owner = app.member().await;
    let code = owner.shorten(json!({"longUrl": "https://example.com/"})).await;
    for (route, field) in [
        ("stats?tz=Mars/Olympus", "tz"),
        ("stats?from=yesterday", "from"),
        ("stats?from=2031-03-01T09:00:00", "from"),
        ("stats?to=9999-12-31", "to"),
        ("stats?from=2031-03-02&to=2031-03-01", "to"),
        ("stats?form=2031-03-01", "form"),
        ("stats/timeseries?interval=minute", "interval"),
        ("stats/timeseries?interval=hour&from=0001-01-01&to=8999-01-01", "interval"),
        ("stats?compare=previous", "compare"),
        ("stats?country=Germany", "country"),
        ("stats/geo?device=phone", "device"),
        ("stats/geo?route=variant1", "route"),
        ("stats/breakdown?by=colour", "by"),
        ("stats/breakdown?by=city&cursor=bm90", "cursor"),
        ("clicks?source=poster", "source"),
        ("clicks?limit=0", "limit"),
        ("clicks?cursor=nonsense", "cursor"),
        ("clicks?format=xml", "format"),
    ] {
        owner.get(&format!("/v1/urls/{code}/{route}")).await.says(400, &format!("\"{field}:"));
    }
    owner
        .get(&format!("/v1/urls/{code}/stats?from=2031-03-01T00:00:00%2B05:30&to=2031-03-02T00:00:00+05:30"))
        .await
        .expect(200);
}

#[tokio::test]
async fn a_variant_keeps_its_number_and_no_number_is_given_twice() {
    let app = TestApp::any().await;
    let owner = app.member().await;
    let variants = |pages: &[&str]| -> Value {
        pages.iter().map(|page| json!({"longUrl": format!("https://example.com/{page}"), "weight": 1})).collect()
    };
    let code = owner.shorten(json!({"longUrl": "https://example.com/", "variants": variants(&["a", "b", "c"])})).await;
    let steps: [(&[&str], Value); 4] = [
        (&["c", "b"], json!([3, null])),
        (&["b"], json!([2])),
        // Neither the number of `a` nor that of `c` comes back.
        (&["a", "b"], json!([4, null])),
        (&["a"], json!([4])),
    ];
    for (version, (pages, numbers)) in (1..).zip(steps) {
        let edit = json!({"version": version, "variants": variants(pages)});
        let link = owner.patch(&format!("/v1/urls/{code}"), edit).await.expect(200);
        assert_eq!(
            link["variants"].as_array().unwrap().iter().map(|it| it["number"].clone()).collect::<Value>(),
            numbers
        );
    }
    app.visitor().get(&format!("/{code}")).await.leads_to("https://example.com/a");
    counted(&owner, &format!("/v1/urls/{code}/stats"), 1).await;
    let routes = owner.get(&format!("/v1/urls/{code}/stats/routes")).await.expect(200);
    assert_eq!(routes["routes"], shares([("variant 4", 1)]));
}
