//! What each released format stored opens whole, however its upgrade is interrupted.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use waypost_domain::TeamId;
use waypost_sqlite::{FILES, FOLDER_VERSION, Upgrade};

use crate::backing_up::shell;
use crate::harness::{Process, Terminal, eventually, waypost};

const KEPT_KEY: &str = "the-key-of-the-kept-fixtures-0123456789";

/// Made by scripts/make-fixtures. Every later version must still open them.
pub fn kept(version: u32, file: &str) -> String {
    format!("{}/tests/fixtures/format-{version}/{file}", env!("CARGO_MANIFEST_DIR"))
}

/// A shell whose default data folder is the kept one.
fn unpacked(version: u32) -> (Terminal, PathBuf) {
    let shell = shell();
    let unpack = Command::new("tar").arg("-xzf").arg(kept(version, "data.tar.gz")).current_dir(&shell.folder).status();
    assert!(unpack.unwrap().success());
    let data = shell.folder.path().join("waypost-data");
    (shell, data)
}

#[tokio::test]
async fn every_kept_data_folder_opens_whole() {
    for version in 1..=FOLDER_VERSION {
        let (shell, _) = unpacked(version);
        assert_is_the_kept_installation(&shell, version).await;
        let log = std::fs::read_to_string(shell.folder.path().join("log")).unwrap();
        assert_eq!(log.contains("Upgrading tables.db"), version < FOLDER_VERSION, "{log}");
    }
}

#[tokio::test]
async fn every_kept_backup_restores_whole() {
    for version in 1..=FOLDER_VERSION {
        let shell = shell();
        shell.run(&["admin", "restore", &kept(version, "waypost.backup")]).await.succeeds();
        assert_is_the_kept_installation(&shell, version).await;
    }
}

#[tokio::test]
async fn a_folder_is_backed_up_before_its_upgrade_and_stays_as_it_was() {
    let ((old, data), new) = (unpacked(1), shell());
    old.run(&["admin", "backup", "backup"]).await.succeeds();
    old.run(&["admin", "restore", "backup"]).await.fails(1, "an earlier version of Waypost has used it");
    assert_eq!(std::fs::read_to_string(data.join("format")).unwrap(), "1\n");
    new.run(&["admin", "restore", old.folder.path().join("backup").to_str().unwrap()]).await.succeeds();
    assert_is_the_kept_installation(&new, 1).await;
}

#[tokio::test]
async fn an_upgrade_goes_on_from_between_any_two_of_its_steps() {
    for replaced in 0..=FILES.len() {
        let (shell, data) = unpacked(1);
        drop(Upgrade::prepare(&data, &mut |_, _, _| {}).unwrap());
        std::fs::write(data.join("format"), format!("{FOLDER_VERSION}\n")).unwrap();
        for file in &FILES[..replaced] {
            std::fs::rename(data.join(format!("{file}.upgrade")), data.join(file)).unwrap();
        }
        assert_is_the_kept_installation(&shell, 1).await;
    }
}

#[tokio::test]
async fn a_team_and_a_domain_of_format_1_keep_their_names_and_links() {
    let (shell, data) = unpacked(1);
    let server = Process::serve(&data, &shell.folder.path().join("log"), &["--link-retention", "100y"]);
    let admin = server.client.with_key(KEPT_KEY);
    admin.delete("/v1/domains/brand.example?purge=true").await.says(409, "has served links");
    admin.post("/v1/teams", json!({"name": "marketing"})).await.expect(409);
    let joined = admin.post("/v1/users", json!({"email": "new@example.com", "team": "marketing"})).await.expect(201);
    assert_eq!(joined["team"], TeamId::named_in_format_1("Marketing").as_str());
    // Format 1 may have removed a team of this name, and left its figures.
    let new = admin.post("/v1/teams", json!({"name": "Sales"})).await.expect(201);
    assert_ne!(new["id"], TeamId::named_in_format_1("Sales").as_str());
}

/// The kept folder with a write that only its log holds, as after a crash, and with enough items to take a while.
fn crashed_with_more_items(count: u32) -> (Terminal, PathBuf) {
    let (shell, data) = unpacked(1);
    let old = rusqlite::Connection::open(data.join("tables.db")).unwrap();
    old.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    let insert = r#"PRAGMA wal_autocheckpoint = 0;
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < COUNT)
        INSERT INTO "waypost-control" (pk, sk, item_json, item_size)
        SELECT 'S:filler', 'S:' || i, '{"pk": {"S": "filler"}, "sk": {"S": "' || i || '"}}', 0 FROM n"#;
    old.execute_batch(&insert.replace("COUNT", &count.to_string())).unwrap();
    drop(old);
    assert!(std::fs::metadata(data.join("tables.db-wal")).unwrap().len() > 0);
    (shell, data)
}

#[tokio::test]
async fn an_upgrade_survives_kill_9_at_any_moment() {
    const ITEMS: u32 = 2_000;
    let rounds = std::env::var("WAYPOST_KILL_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    let mut random = StdRng::seed_from_u64(2);
    for _ in 0..rounds {
        let (shell, data) = crashed_with_more_items(ITEMS);
        // Each run is killed a moment after one of its four lines of progress, the last of which the renames follow.
        for _ in 0..3 {
            let mut command = waypost();
            command.args(["admin", "base-url", "http://127.0.0.1:9", "--data"]).arg(&data).stderr(Stdio::piped());
            let mut child = command.spawn().unwrap();
            BufReader::new(child.stderr.as_mut().unwrap()).lines().nth(random.random_range(0..4));
            std::thread::sleep(Duration::from_micros(random.random_range(0..6_000)));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert_is_the_kept_installation(&shell, 1).await;
        let new = rusqlite::Connection::open(data.join("tables.db")).unwrap();
        let count = new.query_row("SELECT count(*) FROM control WHERE pk = 'filler'", [], |row| row.get::<_, u32>(0));
        assert_eq!(count.unwrap(), ITEMS);
    }
}

#[tokio::test]
async fn a_damaged_folder_is_left_to_the_earlier_version_until_it_is_repaired() {
    let (shell, data) = unpacked(1);
    let old = rusqlite::Connection::open(data.join("stats.db")).unwrap();
    old.execute(
        "UPDATE \"waypost-stats\" SET item_json = '{' WHERE rowid = (SELECT max(rowid) FROM \"waypost-stats\")",
        [],
    )
    .unwrap();
    shell.run(&["admin", "key"]).await.fails(1, "stats.db is damaged");
    assert!(FILES.iter().all(|file| !data.join(format!("{file}.upgrade")).exists()));
    assert_eq!(std::fs::read_to_string(data.join("format")).unwrap(), "1\n");
    assert!(rusqlite::Connection::open(data.join("tables.db")).unwrap().table_exists(None, "waypost-links").unwrap());

    drop(old);
    shell.run(&["admin", "check"]).await.fails(1, "there is damage");
    shell.run(&["admin", "repair"]).await.succeeds();
    assert_is_the_kept_installation(&shell, 1).await;
}

/// Each route gives every value that it gave when the fixtures were made. It may give more.
pub async fn assert_is_the_kept_installation(shell: &Terminal, version: u32) {
    // The clicks and the deleted link are older every year, and must not be swept while they are compared.
    let folder = shell.folder.path();
    let options = ["--link-retention", "100y", "--click-retention", "100y"];
    let server = Process::serve(&folder.join("waypost-data"), &folder.join("log"), &options);
    let admin = server.client.with_key(KEPT_KEY);
    let answers = std::fs::read_to_string(kept(version, "answers.json")).unwrap();
    let answers: Value = serde_json::from_str(&answers.replace("HOST", &admin.url[7..])).unwrap();
    for (path, kept) in answers.as_object().unwrap() {
        let [found, kept] = [admin.get(path).await.expect(200), kept.clone()].map(|mut answer| {
            // An export of every team comes in the store's own order.
            if path == "/v1/export" {
                answer["items"].as_array_mut().unwrap().sort_by_key(|link| link["shortUrl"].to_string());
            }
            answer
        });
        assert_holds(&found, &kept, path);
    }
    let filtered = admin.get("/v1/stats/breakdown?by=route&tag=promo&city=K%C3%B6ln&browser=Firefox").await.expect(200);
    assert_eq!(filtered["items"], json!([{"name": "main", "clicks": 2}]));
    admin.stranger().get("/SPRING-sale").await.leads_to("https://example.com/summer");
    admin.post("/v1/urls", json!({"longUrl": "https://example.com", "customAlias": "erased-link"})).await.expect(409);
    let counted = async || (admin.get("/v1/urls/spring-sale/stats").await.json()["people"] == 3).then_some(());
    eventually("a new click to be added to the kept two", counted).await;
}

fn assert_holds(found: &Value, kept: &Value, path: &str) {
    match (found, kept) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, kept)| assert_holds(&found[name], kept, &format!("{path} {name}")));
        }
        (Value::Array(found), Value::Array(kept)) if found.len() == kept.len() => {
            found.iter().zip(kept).for_each(|(found, kept)| assert_holds(found, kept, path));
        }
        _ => assert_eq!(found, kept, "{path}"),
    }
}
