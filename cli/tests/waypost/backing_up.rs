//! `waypost admin`, through the real binary.

use std::io::{Read, Write};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::json;
use waypost::data_folder::DataFolder;
use waypost_click_batch::Batch;
use waypost_domain::Click;

use crate::harness::{Client, Process, Terminal, TestApp, eventually, text};
use crate::moving_in::fill;
use crate::upgrading::{assert_is_the_kept_installation, kept};

pub fn shell() -> Terminal {
    Terminal::of(&Client::new("http://127.0.0.1:9", None))
}

/// Serves the shell's default data folder.
fn serve(shell: &Terminal, key: &str) -> (Process, Client) {
    let folder = shell.folder.path();
    let server = Process::serve(&folder.join("waypost-data"), &folder.join("log"), &[]);
    let admin = server.client.with_key(key);
    (server, admin)
}

async fn back_up(shell: &Terminal, app: &TestApp) {
    shell.run(&["admin", "backup", "--data", app.local().data.path().to_str().unwrap(), "backup"]).await.succeeds();
}

async fn wait_for_clicks(admin: &Client, code: &str, total: usize) {
    let is_there = async || {
        let counted = admin.get(&format!("/v1/urls/{code}/stats")).await.expect(200)["people"] == total;
        let archived = admin.get(&format!("/v1/urls/{code}/clicks")).await.expect(200)["items"].as_array()?.len();
        (counted && archived == total).then_some(())
    };
    eventually("the clicks", is_there).await;
}

#[tokio::test]
async fn a_backup_beside_a_live_server_loses_nothing_and_new_clicks_count() {
    let app = TestApp::serve(&[]).await;
    fill(&app).await;
    let shell = shell();
    back_up(&shell, &app).await;
    shell.run(&["admin", "restore", "backup"]).await.succeeds();

    let (_server, admin) = serve(&shell, app.admin.key.as_deref().unwrap());
    for path in
        ["/v1/audit", "/v1/users", "/v1/urls/vip/clicks", "/v1/urls/vip/stats/devices", "/v1/stats/links?limit=200"]
    {
        let there = admin.get(path).await.text().replace(&admin.url[7..], &app.admin.url[7..]);
        let [mut there, mut here] =
            [there, app.admin.get(path).await.text()].map(|text| text.parse::<serde_json::Value>().unwrap());
        there["asOf"] = json!("any");
        here["asOf"] = json!("any");
        assert_eq!(there, here, "{path}");
    }
    assert_eq!(Terminal::of(&admin).links().await, Terminal::of(&app.admin).links().await);
    admin.stranger().get("/vip").await.expect(302);
    wait_for_clicks(&admin, "vip", 2).await;
}

#[tokio::test]
async fn clicks_that_were_still_in_the_log_are_counted_once() {
    let app = TestApp::serve(&[]).await;
    let code = app.admin.shorten(json!({"longUrl": "https://example.com"})).await;
    let visit = async || app.visitor().get(&format!("/{code}")).await.expect(302);
    visit().await;
    app.local().pipeline.settle().await;
    // While another connection is writing to them, the stats cannot be written.
    let blocker = rusqlite::Connection::open(app.local().data.path().join("stats.db")).unwrap();
    blocker.execute_batch("BEGIN IMMEDIATE").unwrap();
    visit().await;
    visit().await;
    // The archiver follows the same log, so these two are in it, and the stats lack them.
    let clicks = format!("/v1/urls/{code}/clicks");
    eventually("the log", async || (app.admin.get(&clicks).await.json()["items"].as_array()?.len() == 3).then_some(()))
        .await;

    let shell = shell();
    back_up(&shell, &app).await;
    shell.run(&["admin", "restore", "backup"]).await.succeeds();
    let (_server, admin) = serve(&shell, app.admin.key.as_deref().unwrap());
    wait_for_clicks(&admin, &code, 3).await;
    assert_eq!(admin.get("/v1/stats").await.expect(200)["clicks"], 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_under_load_restores_as_many_counted_clicks_as_archived_ones() {
    let (app, shell) = (TestApp::serve(&[]).await, shell());
    let code = app.admin.shorten(json!({"longUrl": "https://example.com"})).await;
    // Stands for a click that comes after the counts are copied and before the archive is.
    let link = app.admin.get(&format!("/v1/urls/{code}")).await.expect(200);
    let (at_ms, mut late) = (app.local().clock.now().as_millisecond(), Batch::default());
    late.push(&Click { id: 1, at_ms, link: text(&link, "id"), team: text(&link, "team"), ..Click::default() }).unwrap();
    app.local().app.click_index().store(&late).await.unwrap();
    let visit_on = async {
        loop {
            app.visitor().get(&format!("/{code}")).await.expect(302);
        }
    };
    tokio::select! {
        () = back_up(&shell, &app) => {}
        _ = visit_on => {}
    }
    shell.run(&["admin", "restore", "backup"]).await.succeeds();
    assert_eq!(shell.run(&["admin", "check"]).await.succeeds(), "Nothing is damaged.\n");
    let (_server, admin) = serve(&shell, app.admin.key.as_deref().unwrap());
    let archived = admin.get(&format!("/v1/urls/{code}/clicks?format=csv")).await.text().lines().count() - 1;
    assert_eq!(admin.get(&format!("/v1/urls/{code}/stats")).await.expect(200)["clicks"], archived);
}

/// As another user where the tests run as root, whom no permission stops.
#[tokio::test]
async fn a_read_only_folder_is_checked_and_backed_up_even_after_a_crash() {
    for leftovers in ["rm -f waypost-data/*-shm", "true", "$0 admin key >/dev/null"] {
        let shell = shell();
        let key = shell.json(&["admin", "key"]).await["apiKey"].take();
        let (server, admin) = serve(&shell, key.as_str().unwrap());
        let code = admin.shorten(json!({"longUrl": "https://example.com/"})).await;
        drop(server);
        let as_reader = if rustix::process::geteuid().is_root() { "setpriv --reuid 65534" } else { "" };
        let script = format!(
            "{leftovers} && {{ ln $0 waypost || cp $0 waypost; }} && chmod 777 . && chmod -R a=rX waypost-data && \
             {as_reader} ./waypost admin check && {as_reader} ./waypost admin backup backup && \
             chmod -R u+w waypost-data && rm -r waypost-data && $0 admin restore backup"
        );
        shell.script(&script).await.succeeds();
        let (_server, admin) = serve(&shell, key.as_str().unwrap());
        admin.get(&format!("/{code}")).await.expect(302);
    }
}

#[tokio::test]
async fn a_backups_temporary_files_are_private_and_go_when_it_is_interrupted() {
    let shell = shell();
    shell.run(&["admin", "key"]).await.succeeds();
    // Reading a pipe that nobody writes to holds the backup up, with its copies made.
    let script = "mkdir -p out waypost-data/archive/unreadable && mkfifo waypost-data/archive/unreadable/pipe
        umask 0; $0 admin backup out/backup &
        until [ -e out/.waypost-*/format ]; do sleep 0.05; done
        stat -c %a out/.waypost-* | sort; kill $!; wait; ls -A out";
    assert_eq!(shell.script(script).await.out, "600\n700\n");
}

#[tokio::test]
async fn a_backup_never_replaces_what_it_copies() {
    let shell = shell();
    shell.run(&["admin", "key"]).await.succeeds();
    for file in ["tables.db", "stats.db-wal", "../waypost-data/format"] {
        shell.run(&["admin", "backup", &format!("waypost-data/{file}")]).await.fails(1, "part of the data folder");
    }
    shell.run(&["admin", "backup", "waypost-data/today.backup"]).await.succeeds();
}

#[tokio::test]
async fn a_restore_needs_an_empty_target() {
    let shell = shell();
    let backup = kept(1, "waypost.backup");
    let restore = async |options: &[&str]| shell.run(&[&["admin", "restore", &backup], options].concat()).await;
    let first_key = shell.json(&["admin", "key"]).await["apiKey"].take();
    restore(&[]).await.fails(1, "it has accounts");
    restore(&["--replace-accounts"]).await.succeeds();
    restore(&["--replace-accounts"]).await.fails(1, "it has links");

    let (_server, replaced) = serve(&shell, first_key.as_str().unwrap());
    replaced.get("/v1/urls").await.expect(401);
    restore(&[]).await.fails(1, "another waypost is using");
}

#[tokio::test]
async fn a_damaged_or_newer_backup_is_refused_before_anything_is_written() {
    let whole = std::fs::read(kept(1, "waypost.backup")).unwrap();
    let mut lines = String::new();
    GzDecoder::new(&whole[..]).read_to_string(&mut lines).unwrap();
    let zipped = |text: String| {
        let mut file = GzEncoder::new(Vec::new(), Default::default());
        file.write_all(text.as_bytes()).unwrap();
        file.finish().unwrap()
    };
    let cases = [
        (whole[..whole.len() / 2].to_vec(), "damaged or cut short"),
        (Vec::new(), "not a file that waypost admin backup wrote"),
        (
            Vec::from_iter(whole.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == 2_000))),
            "damaged or cut short",
        ),
        (whole[..whole.len() - 2].to_vec(), "damaged or cut short"),
        (b"url\nhttps://example.com\n".to_vec(), "not a file that waypost admin backup wrote"),
        (zipped(lines.replace(r#""waypostBackup":1"#, r#""waypostBackup":2"#)), "upgrade Waypost"),
        (zipped(lines.replace(r#""key":"clicks/"#, r#""key":"clicks/../../"#)), "not the name of an archive file"),
    ];
    let shell = shell();
    for (file, cause) in cases {
        std::fs::write(shell.folder.path().join("backup"), file).unwrap();
        shell.run(&["admin", "restore", "backup"]).await.fails(1, cause);
        assert!(!shell.folder.path().join("waypost-data").exists());
    }
    shell.run(&["admin", "backup", "other"]).await.fails(1, "not a Waypost data folder");
}

#[tokio::test]
async fn an_interrupted_restore_is_not_served_and_can_be_finished() {
    let shell = shell();
    let (data, backup) = (shell.folder.path().join("waypost-data"), kept(1, "waypost.backup"));
    drop(DataFolder::open(&data, |_| {}).unwrap());
    // A link to nowhere in the archive's place looks empty, and fails the restore after the tables are written.
    std::os::unix::fs::symlink("nowhere", data.join("archive")).unwrap();
    shell.run(&["admin", "restore", &backup]).await.fails(1, "run it again");
    shell.run(&["serve", "--listen", "127.0.0.1:0"]).await.fails(1, "restore");
    shell.run(&["admin", "key"]).await.fails(1, "restore");

    std::fs::remove_file(data.join("archive")).unwrap();
    shell.run(&["admin", "restore", &backup]).await.succeeds();
    assert_is_the_kept_installation(&shell, 1).await;
}

#[tokio::test]
async fn a_lost_key_is_replaced_without_the_server() {
    let shell = shell();
    let first = shell.json(&["admin", "key"]).await;
    let second = shell.json(&["admin", "key", "--base-url", "https://go.example"]).await;
    assert!(second["inviteUrl"].as_str().unwrap().starts_with("https://go.example/dashboard"));
    assert_ne!(first["apiKey"], second["apiKey"]);
    let (_server, admin) = serve(&shell, second["apiKey"].as_str().unwrap());
    assert_eq!(admin.get("/v1/users").await.expect(200)["items"].as_array().unwrap().len(), 1);
    shell.run(&["admin", "key"]).await.fails(1, "another waypost is using");
}
