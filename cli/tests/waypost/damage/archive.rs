//! A damaged file of raw clicks harms only the clicks that were in it.

use super::{Installation, REPAIR, change};
use crate::harness::eventually;

#[tokio::test]
async fn a_truncated_file_is_named_and_holds_up_neither_other_links_nor_compaction() {
    let site = Installation::new().await;
    site.add_past_clicks("printed-link", &[3]).await;
    let damaged = site.files("archive/clicks").remove(0);
    for _ in 0..2 {
        site.add_past_clicks("another-link", &[3]).await;
    }
    change(&damaged, |file| file.truncate(file.len() / 2));
    let (name, hour) = (damaged.file_name().unwrap().to_str().unwrap(), damaged.parent().unwrap());

    let (server, admin) = site.serve();
    eventually("compaction", async || (hour.read_dir().unwrap().count() == 2).then_some(())).await;
    assert!(site.log().contains(name));
    assert_eq!(admin.get("/v1/urls/another-link/clicks").await.expect(200)["items"].as_array().unwrap().len(), 6);
    let refusal = admin.get("/v1/urls/printed-link/clicks").await;
    assert!(refusal.says(500, name)["detail"].as_str().unwrap().contains(REPAIR));
    assert!(site.admin(&["check"]).await.out.contains(name));
    assert!(site.admin(&["backup", "backup"]).await.err.contains(name));
    site.admin(&["repair"]).await.fails(1, "another waypost is using");
    server.terminate();

    assert!(site.repair(&[]).await.contains("3 of its 3 raw clicks cannot be read"));
    let (_server, admin) = site.serve();
    admin.get("/v1/urls/printed-link/clicks").await.expect(200);
    assert_eq!(admin.get("/v1/urls/printed-link/stats?country=DE").await.expect(200)["people"], 2);
}
