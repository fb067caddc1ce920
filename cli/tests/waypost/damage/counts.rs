//! Without its counts an installation goes on, and a repair brings them back.

use std::fs;

use serde_json::json;

use super::{Installation, REPAIR, answers, change, tamper, wait_for_people};
use crate::harness::{Client, PASSWORD, Terminal, eventually, invitation_path, text};

async fn assert_limits_hold(admin: &Client) {
    admin.stranger().get("/used-up-link").await.expect(404);
    admin.stranger().get("/half-used-link").await.expect(302);
    admin.stranger().get("/half-used-link").await.expect(404);
}

#[tokio::test]
async fn links_go_on_without_the_counts_and_a_repair_brings_back_every_click() {
    let original = Installation::new().await;
    original.add_past_clicks("printed-link", &[40, 3]).await;
    let harms: [fn(&mut Vec<u8>); 3] = [Vec::clear, |file| file.truncate(6_000), |file| file[8_192..12_288].fill(7)];
    for harm in harms {
        let site = original.copy();
        change(&site.data().join("stats.db"), harm);
        let (server, admin) = site.serve();
        admin.get("/health").await.says(503, "stats.db is damaged");
        admin.stranger().get("/printed-link").await.leads_to("https://example.com/");
        admin.stranger().get("/used-up-link").await.expect(500);
        admin.get("/v1/urls/printed-link/stats").await.says(500, REPAIR);
        admin.shorten(json!({"longUrl": "https://example.com/", "customAlias": "made-meanwhile"})).await;
        admin.delete("/v1/urls/another-link?purge=true").await.expect(204);
        assert_eq!(admin.get("/v1/urls").await.expect(200)["items"].as_array().unwrap().len(), 4);
        let exported = Terminal::of(&admin).run(&["export"]).await;
        assert!(exported.succeeds().contains("made-meanwhile") && exported.err.contains(REPAIR));
        let user = admin.post("/v1/users", json!({"email": "p@example.com", "team": "Main"})).await.expect(201);
        let browser = admin.stranger();
        let browser =
            browser.keeping_cookies(&browser.submit(&invitation_path(&user), &[("password", PASSWORD)]).await);
        browser.get("/dashboard").await.says(200, REPAIR);
        browser.get("/dashboard/links/printed-link").await.says(200, REPAIR);
        server.terminate();

        let restored = Installation(crate::backing_up::shell());
        let backup = restored.0.folder.path().join("backup").display().to_string();
        site.admin(&["backup", &backup]).await.succeeds();
        restored.admin(&["restore", &backup]).await.succeeds();
        assert!(site.admin(&["check"]).await.out.starts_with("Damaged: stats.db"));
        assert!(!site.repair(&[]).await.contains("Lost: "));
        for mended in [site, restored] {
            let (_server, admin) = mended.serve();
            let [link, team] = [admin.get("/v1/urls/printed-link/stats").await, admin.get("/v1/stats").await];
            assert_eq!((&link.expect(200)["clicks"], &team.expect(200)["clicks"]), (&json!(507), &json!(509)));
            assert_limits_hold(&admin).await;
            admin.stranger().get("/printed-link").await.expect(302);
            wait_for_people(&admin, "printed-link", 8).await;
        }
    }
}

#[tokio::test]
async fn counts_that_are_put_back_catch_up_without_a_repair() {
    let site = Installation::new().await;
    let (stats, away) = (site.data().join("stats.db"), site.0.folder.path().join("away"));
    fs::rename(&stats, &away).unwrap();
    let (server, admin) = site.serve();
    admin.stranger().get("/printed-link").await.expect(302);
    server.terminate();
    assert!(!stats.exists());
    fs::rename(&away, &stats).unwrap();
    let (_server, admin) = site.serve();
    let path = "/v1/urls/printed-link/stats/timeseries";
    eventually("the click", async || admin.get(path).await.text().contains(r#""people":1"#).then_some(())).await;
}

#[tokio::test]
async fn a_repair_keeps_counts_that_are_older_than_the_archive_and_revives_nothing_purged() {
    let site = Installation::new().await;
    site.add_past_clicks("printed-link", &Vec::from_iter(30..60)).await;
    site.add_past_clicks("another-link", &[1]).await;
    let options = ["--click-retention", "10d"];
    let (server, admin) = site.try_to_serve(&options).unwrap();
    let purged = text(&admin.get("/v1/urls/another-link").await.expect(200), "id").to_owned();
    admin.delete("/v1/urls/another-link?purge=true").await.expect(204);
    eventually("retention", async || (site.files("archive/clicks").len() <= 3).then_some(())).await;
    assert!(site.log().contains("removed what is past retention"));
    let before = answers(&admin).await;
    server.terminate();

    let stats = site.data().join("stats.db");
    tamper(&stats, "UPDATE stats SET item = x'00' WHERE sk = 'imported' OR sk = (SELECT min(sk) FROM stats)");
    tamper(&stats, &format!("UPDATE stats SET item = x'00' WHERE pk = 'link#{purged}' OR pk LIKE 'spent#%'"));
    site.repair(&[]).await;
    let ledger = format!("SELECT 1 FROM stats WHERE pk = 'link#{purged}' AND length(item) > 60");
    assert!(!rusqlite::Connection::open(&stats).unwrap().prepare(&ledger).unwrap().exists([]).unwrap());
    let (_server, admin) = site.try_to_serve(&options).unwrap();
    for (found, before) in answers(&admin).await.iter().zip(&before) {
        let [found, before] = [found, before].map(|answer| answer.as_ref().unwrap());
        for figure in ["clicks", "imported", "points", "spentClicks"] {
            assert_eq!(found[figure], before[figure]);
        }
    }
    assert_limits_hold(&admin).await;
}

#[tokio::test]
async fn a_limit_that_cannot_be_counted_again_stays_closed() {
    let site = Installation::new().await;
    fs::remove_file(site.data().join("stats.db")).unwrap();
    fs::remove_dir_all(site.data().join("archive")).unwrap();
    let printed = site.repair(&[]).await;
    assert!(printed.contains("Lost: the link /half-used-link: how much of maxClicks"), "{printed}");
    let (_server, admin) = site.serve();
    for path in ["/used-up-link", "/half-used-link"] {
        admin.stranger().get(path).await.expect(404);
    }
}

#[tokio::test]
async fn a_click_that_a_crash_took_with_it_reopens_no_link() {
    for lost in ["stats.db", "stats.db-wal"] {
        let site = Installation::new().await;
        let (server, admin) = site.serve();
        admin.stranger().get("/half-used-link").await.expect(302);
        drop(server);
        fs::remove_file(site.data().join(lost)).unwrap();
        assert!(site.repair(&[]).await.contains("Lost: the link /half-used-link"));
        let (_server, admin) = site.serve();
        admin.stranger().get("/half-used-link").await.expect(404);
    }
}
