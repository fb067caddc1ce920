//! Damage to the links sends nobody astray, and frees no name.

use serde_json::json;

use super::{Installation, REPAIR, change, tamper};

#[tokio::test]
async fn a_damaged_link_fails_alone_and_keeps_its_name() {
    let site = Installation::new().await;
    tamper(&site.data().join("tables.db"), "UPDATE links SET item = item || x'00' WHERE pk = '*/printed-link'");
    let (server, admin) = site.serve();
    admin.stranger().get("/printed-link").await.expect(500);
    admin.stranger().get("/another-link").await.expect(302);
    admin.get("/v1/urls/printed-link").await.says(500, "tables.db is damaged");
    server.terminate();

    site.admin(&["repair"]).await.fails(1, "--accept-losses");
    assert!(site.repair(&["--accept-losses"]).await.contains("Lost: the link /printed-link"));
    let (_server, admin) = site.serve();
    admin.stranger().get("/printed-link").await.expect(404);
    admin.post("/v1/urls", json!({"longUrl": "example.org", "customAlias": "printed-link"})).await.expect(409);
    admin.post("/v1/urls/printed-link/restore", json!({})).await.expect(200);
    admin.patch("/v1/urls/printed-link", json!({"version": 2, "longUrl": "https://example.com/"})).await.expect(200);
    admin.stranger().get("/printed-link").await.leads_to("https://example.com/");
}

#[tokio::test]
async fn a_name_that_a_damaged_index_hides_is_not_issued_again_and_comes_back() {
    let site = Installation::new().await;
    let tables = site.data().join("tables.db");
    let page = root_page(&tables, "sqlite_autoindex_links_1");
    change(&tables, |file| {
        let index = &mut file[page..][..4_096];
        index[index.windows(12).position(|text| text == b"printed-link").unwrap() + 11] ^= 1;
    });
    let (server, admin) = site.serve();
    admin.stranger().get("/printed-link").await.expect(500);
    admin.stranger().get("/another-link").await.expect(302);
    admin.post("/v1/urls", json!({"longUrl": "example.org", "customAlias": "printed-link"})).await.says(500, REPAIR);
    server.terminate();

    assert!(!site.repair(&[]).await.contains("Lost: "));
    let (_server, admin) = site.serve();
    admin.stranger().get("/printed-link").await.leads_to("https://example.com/");
}

#[tokio::test]
async fn writes_that_went_with_a_lost_log_are_missed() {
    let site = Installation::new().await;
    let (server, admin) = site.serve();
    admin.shorten(json!({"longUrl": "https://example.com/"})).await;
    drop(server);
    std::fs::remove_file(site.data().join("tables.db-wal")).unwrap();
    assert!(site.try_to_serve(&[]).is_none() && site.log().contains("tables.db is damaged: it lacks its last"));
}

#[tokio::test]
async fn a_row_that_its_page_no_longer_counts_is_named_as_lost() {
    let site = Installation::new().await;
    let tables = site.data().join("tables.db");
    let page = root_page(&tables, "links");
    change(&tables, |file| file[page + 4] -= 1);
    assert!(site.admin(&["repair"]).await.out.contains("Lost: the link /"));
}

#[tokio::test]
async fn a_wrong_header_or_a_repair_that_was_cut_short_loses_no_link() {
    let site = Installation::new().await;
    let tables = site.data().join("tables.db");
    change(&tables, |file| file[3] ^= 1);
    assert!(!site.repair(&[]).await.contains("Lost: "));
    std::fs::rename(&tables, tables.with_added_extension("repaired")).unwrap();
    site.repair(&[]).await;
    let (_server, admin) = site.serve();
    admin.stranger().get("/printed-link").await.leads_to("https://example.com/");
}

/// Where a table or an index starts in its file.
fn root_page(file: &std::path::Path, name: &str) -> usize {
    let (root, file) =
        ("SELECT rootpage FROM sqlite_schema WHERE name = ?1", rusqlite::Connection::open(file).unwrap());
    (file.query_row(root, [name], |row| row.get::<_, usize>(0)).unwrap() - 1) * 4_096
}
