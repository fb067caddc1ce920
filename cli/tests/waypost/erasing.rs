//! A purge, and the erasing of an external id, reach every route and every file.

use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use serde_json::{Value, json};
use waypost::data_folder::ARCHIVE_FOLDER;
use waypost_analytics::{Detail, Dimension, Owner, TimeRange};
use waypost_archive::Archive;
use waypost_click_index::{Selection, Wanted};
use waypost_domain::Click;

use crate::harness::{Terminal, TestApp, text};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const AGENT: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0 ";

/// Records a click `ago`, from a visitor, a city and an agent that only `person` has.
fn click(app: &TestApp, link: &Value, person: &str, ago: SignedDuration) {
    let [city, user_agent] = [format!("{person}ville"), format!("{AGENT}{person}")];
    app.local().pipeline.record(&Click {
        id: rand::random(),
        at_ms: (app.local().clock.now() - ago).as_millisecond(),
        link: text(link, "id"),
        team: text(link, "team"),
        name: text(link, "code"),
        external_id: person,
        visitor: visitor(person),
        country: "DE",
        city: &city,
        user_agent: &user_agent,
        ..Click::default()
    });
}

fn visitor(person: &str) -> u64 {
    person.bytes().fold(0, |hash: u64, byte| hash.wrapping_mul(257).wrapping_add(byte.into()))
}

async fn link_of(app: &TestApp, person: &str) -> Value {
    app.admin.post("/v1/urls", json!({"longUrl": "https://example.com/", "externalId": person})).await.expect(201)
}

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Every place that still tells of `person`.
async fn traces(app: &TestApp, link: &Value, person: &str) -> Vec<&'static str> {
    let (local, team, mut found) = (app.local(), text(link, "team").into(), Vec::new());
    local.pipeline.settle().await;
    local.sweep().await;
    let mut note = |place, text: String| found.extend(text.contains(person).then_some(place));

    let (archive, mut raw) = (Archive::folder(local.data.path().join(ARCHIVE_FOLDER)), String::new());
    for day in archive.days().await.unwrap() {
        for hour in archive.hours(day).await.unwrap() {
            for file in archive.files(hour).await.unwrap() {
                let batch = archive.read(&file).await.unwrap();
                raw.extend(
                    batch.texts().chain(batch.rows.iter().any(|row| row.visitor == visitor(person)).then_some(person)),
                );
            }
        }
    }
    note("archive", raw);
    let view = local.app.click_index().view(&[team], None, &[TimeRange::ALL], local.clock.now()).await.unwrap();
    let wanted = Wanted { dimensions: vec![Dimension::City, Dimension::ExternalId], ..Wanted::default() };
    let indexed = view.scan(&Selection::default(), &wanted).await.unwrap().figures;
    note("index", format!("{:?}{:?}", indexed.ranking(Dimension::City), indexed.ranking(Dimension::ExternalId)));
    let (id, team) = (text(link, "id").into(), text(link, "team").into());
    for owner in [Owner::Link(&id), Owner::Team(&team)] {
        let figures = local.app.ledgers().figures(owner, TimeRange::ALL, Detail::Breakdowns).await.unwrap();
        note("ledger", format!("{:?}", figures.ranking(Dimension::City)));
    }
    let own = format!("/v1/urls/{}", text(link, "code"));
    for route in
        ["/v1/stats/geo", "/v1/stats/links", "/v1/audit", &format!("{own}/history"), &format!("{own}/stats/geo")]
    {
        note("route", app.admin.get(route).await.text());
    }
    found.dedup();
    found
}

#[tokio::test]
async fn a_purge_erases_who_clicked_late_clicks_included_and_totals_stay() {
    let app = TestApp::serve(&[]).await;
    let (purged, kept) = (link_of(&app, "zyzzy").await, link_of(&app, "quoll").await);
    for days in [70, 40, 40, 0] {
        click(&app, &purged, "zyzzy", DAY * days);
        click(&app, &kept, "quoll", DAY * days);
    }
    assert_eq!(traces(&app, &purged, "zyzzy").await, ["archive", "index", "ledger", "route"]);
    let totals = async || {
        let stats = app.admin.get("/v1/stats").await.expect(200);
        json!([stats["people"], stats["uniqueVisitors"], app.admin.get("/v1/stats?country=DE").await.json()["people"]])
    };
    assert_eq!(totals().await, json!([8, 2, 8]));

    app.admin.delete(&format!("/v1/urls/{}?purge=true", text(&purged, "code"))).await.expect(204);
    assert_eq!(traces(&app, &purged, "zyzzy").await, [""; 0]);
    assert_eq!(totals().await, json!([8, 2, 8]));
    // No earlier version of a segment is left: a list, the progress, and one for each month.
    let derived = files(&app.local().data.path().join("archive/columns"));
    assert_eq!(derived.len(), 5, "{derived:?}");

    app.local().clock.advance(DAY * 10);
    app.local().sweep().await;
    click(&app, &purged, "zyzzy", DAY * 11);
    assert_eq!(traces(&app, &purged, "zyzzy").await, [""; 0]);
    assert_eq!(totals().await[0], 9);
    assert_eq!(traces(&app, &kept, "quoll").await, ["archive", "index", "ledger", "route"]);
}

#[tokio::test]
async fn an_external_id_is_erased_in_one_team_and_its_link_goes_on() {
    let app = TestApp::serve(&[]).await;
    let (link, passed_on) = (link_of(&app, "zyzzy").await, link_of(&app, "zyzzy").await);
    click(&app, &link, "zyzzy", DAY);
    click(&app, &passed_on, "zyzzy", DAY * 2);
    let edit = json!({"version": 1, "externalId": "quoll"});
    app.admin.patch(&format!("/v1/urls/{}", text(&passed_on, "code")), edit).await.expect(200);
    click(&app, &passed_on, "quoll", SignedDuration::from_hours(1));
    let outsider = app.member().await;
    assert_eq!(outsider.post("/v1/erasures", json!({"externalId": "zyzzy"})).await.expect(202)["links"], 0);
    assert_eq!(traces(&app, &link, "zyzzy").await, ["archive", "index", "ledger", "route"]);

    assert_eq!(Terminal::of(&app.admin).json(&["erase", "--external-id", "zyzzy"]).await["links"], 1);
    for link in [&link, &passed_on] {
        assert_eq!(traces(&app, link, "zyzzy").await, [""; 0]);
    }
    assert_eq!(traces(&app, &passed_on, "quoll").await, ["archive", "index", "ledger", "route"]);
    let entry = &app.admin.get("/v1/audit").await.expect(200)["items"][0];
    assert_eq!(json!([entry["action"], entry["subject"]]), json!(["externalId.erase", link["team"]]));

    let code = text(&link, "code");
    app.visitor().get(&format!("/{code}")).await.leads_to("https://example.com/");
    app.local().clock.advance(DAY);
    traces(&app, &link, "zyzzy").await;
    let clicks = app.admin.get(&format!("/v1/urls/{code}/clicks")).await.expect(200)["items"].take();
    assert!(clicks[0]["userAgent"].is_string() && clicks[1]["userAgent"].is_null() && clicks[1]["country"] == "DE");
    assert_eq!(app.admin.get(&format!("/v1/urls/{code}/stats")).await.expect(200)["uniqueVisitors"], 2);
}

#[tokio::test]
async fn indexing_an_archive_erases_what_an_earlier_purge_left_in_it() {
    let app = TestApp::serve(&[]).await;
    let link = link_of(&app, "zyzzy").await;
    app.admin.delete(&format!("/v1/urls/{}?purge=true", text(&link, "code"))).await.expect(204);
    // By then nothing but its tombstone tells of the purge, as in format 1.
    for _ in 0..2 {
        app.local().clock.advance(DAY * 31);
        app.local().sweep().await;
    }
    click(&app, &link, "zyzzy", DAY * 70);
    assert!(traces(&app, &link, "zyzzy").await.contains(&"archive"));
    std::fs::remove_dir_all(app.local().data.path().join("archive/columns")).unwrap();
    assert_eq!(traces(&app, &link, "zyzzy").await, [""; 0]);
}

#[tokio::test]
async fn a_purge_erases_the_clicks_that_retention_has_left_of_a_link() {
    let app = TestApp::serve(&["--link-retention", "1d"]).await;
    let link = link_of(&app, "zyzzy").await;
    let path = format!("/v1/urls/{}", text(&link, "code"));
    click(&app, &link, "zyzzy", DAY);
    app.admin.delete(&path).await.expect(204);
    app.local().clock.advance(DAY * 2);
    assert!(traces(&app, &link, "zyzzy").await.contains(&"archive"));
    app.admin.post(&format!("{path}/restore"), json!({})).await.expect(404);

    app.admin.delete(&format!("{path}?purge=true")).await.expect(204);
    assert_eq!(traces(&app, &link, "zyzzy").await, [""; 0]);
}
