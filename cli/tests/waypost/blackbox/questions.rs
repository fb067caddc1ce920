//! A marketer's questions: filters, breakdowns and comparisons. scripts/check-questions holds random ones against DuckDB.

use serde_json::{Value, json};

use super::stats::{archived, counted, from_place, rows, shares};
use crate::harness::{Client, IPHONE, PREVIEWER, TestApp, eventually, text, unique};

async fn breakdown(owner: &Client, query: &str) -> Value {
    rows(&owner.get(&format!("/v1/stats/breakdown?{query}")).await.expect(200)["items"])
}

#[tokio::test]
async fn a_campaign_is_filtered_broken_down_and_compared() {
    let app = TestApp::any().await;
    let owner = app.member().await;
    let mail =
        json!({"longUrl": "https://example.com/?utm_source=news+letter#utm_medium=no", "tags": ["Spring", "mail"]});
    let poster = json!({"longUrl": "https://example.com/", "tags": ["spring"], "externalId": "poster-1"});
    let (mail, poster) = (owner.shorten(mail).await, owner.shorten(poster).await);
    let other = owner.shorten(json!({"longUrl": "https://example.com/"})).await;
    for (code, country, referrer, is_phone) in [
        (&mail, "DE", "android-app://com.google.android.gm/", true),
        (&mail, "DE", "https://mail.google.com/", false),
        (&mail, "FR", "https://l.instagram.com/", true),
        (&poster, "DE", "", true),
        (&other, "DE", "https://l.instagram.com/", true),
    ] {
        let visit = from_place(app.visitor().get(&format!("/{code}")), country, "Halle").header("referer", referrer);
        if is_phone { visit.agent(IPHONE) } else { visit }.await;
    }
    counted(&owner, "/v1/stats", 5).await;

    assert_eq!(
        breakdown(&owner, "by=channel&tag=SPRING").await,
        shares([("Gmail", 2), ("Instagram", 1), ("direct", 1)])
    );
    let referrers = shares([("com.google.android.gm", 1), ("direct", 1), ("l.instagram.com", 1)]);
    assert_eq!(breakdown(&owner, "by=referrer&country=de&device=mobile").await, referrers);
    assert_eq!(breakdown(&owner, "by=utmSource").await, shares([("news letter", 3), ("(none)", 2)]));
    assert_eq!(breakdown(&owner, "by=utmMedium&channel=gmail").await, shares([("(none)", 2)]));
    assert_eq!(breakdown(&owner, "by=externalId&tag=spring").await, shares([("(none)", 3), ("poster-1", 1)]));
    assert_eq!(breakdown(&owner, "by=link&country=DE,FR&tag=spring").await, shares([(&mail, 3), (&poster, 1)]));
    let tags = breakdown(&owner, "by=tag").await;
    assert_eq!(
        (text(&tags[0], "name").to_lowercase(), &tags[0]["clicks"], &tags[1]["name"]),
        ("spring".into(), &json!(4), &json!("mail"))
    );
    for (query, people) in [
        (format!("link={mail}&link={}/{other}", owner.url), 4),
        (format!("link={mail}&externalId=poster-1"), 0),
        ("utmSource=news%20letter&city=halle".to_owned(), 3),
        ("externalId=(none)".to_owned(), 4),
    ] {
        let totals = owner.get(&format!("/v1/stats?{query}")).await.expect(200);
        assert_eq!((&totals["people"], totals["lastClickAt"].is_string()), (&json!(people), people > 0), "{query}");
    }
    assert_eq!(owner.get(&format!("/v1/urls/{other}/stats?tag=spring")).await.expect(200)["clicks"], 0);

    // The clicks were in the hour before this one.
    let from = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(1);
    let hour = format!("from={from}&to={}&compare=previous&tag=mail", from + jiff::SignedDuration::from_hours(1));
    let totals = owner.get(&format!("/v1/stats?{hour}")).await.expect(200);
    assert_eq!(
        json!([totals["people"], totals["previous"]["people"], totals["previous"]["uniqueVisitors"]]),
        json!([0, 3, 3])
    );
    let download = owner.get(&format!("/v1/stats/breakdown?by=city&format=csv&{hour}")).await;
    assert_eq!(download.text().replace('\r', ""), "\u{feff}name,clicks,previous,country\nHalle,0,2,DE\nHalle,0,1,FR\n");

    archived(&owner, &mail, 3).await;
    let french = owner.get(&format!("/v1/urls/{mail}/clicks?country=FR")).await.expect(200);
    assert_eq!(
        json!([french["items"].as_array().unwrap().len(), french["items"][0]["referrer"]]),
        json!([1, "l.instagram.com"])
    );
}

#[tokio::test]
async fn links_rank_by_people_and_a_deleted_one_stays_in_the_weeks_that_it_was_clicked() {
    let app = TestApp::any().await;
    let owner = app.member().await;
    let mut codes = Vec::new();
    for (people, bots) in [(2, 0), (0, 5), (1, 0), (3, 0), (0, 0)] {
        let code = owner.shorten(json!({"longUrl": "https://example.com/"})).await;
        for visit in 0..people + bots {
            let request = app.visitor().get(&format!("/{code}"));
            if visit < bots { request.agent(PREVIEWER) } else { request }.await;
        }
        codes.push(code);
    }
    let top = counted(&owner, "/v1/stats", 11).await["topLinks"].take();
    assert_eq!(rows(&top), shares([(&codes[3], 3), (&codes[0], 2), (&codes[2], 1), (&codes[1], 5)]));
    owner.delete(&format!("/v1/urls/{}", codes[3])).await.expect(204);

    let listed = async |path: &str| {
        let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(token) = cursor {
            let page = owner.get(&format!("{path}&limit=2&cursor={token}")).await.expect(200);
            found.extend(
                page["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| codes.iter().position(|code| it["code"] == *code).unwrap()),
            );
            cursor = page["nextCursor"].as_str().map(str::to_owned);
        }
        found
    };
    assert_eq!(listed("/v1/urls?sort=clicks").await, [0, 2, 1, 4]);
    assert_eq!(listed("/v1/urls?clicked=false").await, [4, 1]);
    assert_eq!(listed("/v1/stats/links?sort=clicks&from=2020-01-01").await, [3, 0, 2, 1, 4]);
    assert_eq!(listed("/v1/stats/links?from=2020-01-01").await, [4, 3, 2, 1, 0]);
    assert_eq!(listed("/v1/stats/links?to=2020-01-01&clicked=false").await, [4, 2, 1, 0]);
}

#[tokio::test]
async fn a_moved_links_past_clicks_stay_with_its_old_team_which_sees_nothing_new_of_it() {
    let app = TestApp::any().await;
    let (old, (new, account)) = (app.member().await, app.account(json!({})).await);
    let link = old.post("/v1/urls", json!({"longUrl": "https://example.com/", "tags": ["before"]})).await.expect(201);
    let (code, alias) = (text(&link, "code"), unique("secret-name"));
    for _ in 0..2 {
        from_place(app.visitor().get(&format!("/{code}")), "DE", "").await;
    }
    counted(&old, "/v1/stats", 2).await;
    app.admin.put(&format!("/v1/urls/{code}/team"), json!({"team": account["team"]})).await.expect(200);
    let edit = json!({
        "version": 2, "longUrl": "https://example.com/secret?utm_campaign=secret", "title": "secret", "tags": ["secret"],
        "externalId": "secret", "extraAliases": [alias],
    });
    new.patch(&format!("/v1/urls/{code}"), edit).await.expect(200);
    app.propagate().await;
    from_place(app.visitor().get(&format!("/{code}")), "DE", "").await;
    counted(&new, "/v1/stats", 1).await;

    assert_eq!(breakdown(&old, &format!("by=link&link={code}")).await, shares([(code, 2)]));
    assert_eq!(breakdown(&old, "by=utmCampaign").await, shares([("(none)", 2)]));
    assert_eq!(breakdown(&new, "by=utmCampaign").await, shares([("secret", 1)]));
    for route in ["", "/links", "/breakdown?by=tag", "/breakdown?by=externalId", "/breakdown?by=link"] {
        assert!(!old.get(&format!("/v1/stats{route}")).await.text().contains("secret"), "{route}");
    }
    for filter in ["tag=secret", "externalId=secret", "utmCampaign=secret", &format!("link={alias}")] {
        assert_eq!(old.get(&format!("/v1/stats?{filter}")).await.expect(200)["clicks"], 0, "{filter}");
    }
    // Its own figures are of its whole life.
    eventually("all of the link's clicks", async || {
        (new.get(&format!("/v1/urls/{code}/stats?country=DE")).await.expect(200)["people"] == 3).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_removed_accounts_emails_leave_the_audit_log() {
    let app = TestApp::any().await;
    let (member, account) = app.account(json!({})).await;
    let (user, later) = (format!("/v1/users/{}", text(&account, "id")), format!("{}@example.com", unique("later")));
    app.admin.patch(&user, json!({"email": later})).await.expect(200);
    member.post("/v1/keys", json!({"name": format!("of {later}"), "scopes": ["read"]})).await.expect(201);
    let log = async || app.admin.get("/v1/audit?limit=1000").await.text();
    assert!(log().await.contains(&later) && log().await.contains(text(&account, "email")));

    app.admin.delete(&user).await.expect(204);
    let log = log().await;
    assert!(
        !log.contains(&later) && !log.contains(text(&account, "email")) && log.contains(text(&account, "id")),
        "{log}"
    );
}
