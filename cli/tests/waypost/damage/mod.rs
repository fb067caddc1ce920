//! Damaged and missing files, `waypost admin check` and `repair`, through the real binary.

mod any_file;
mod archive;
mod counts;
mod links;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use waypost::data_folder::DataFolder;
use waypost_analytics::{Day, Ledgers};
use waypost_click_index::ClickIndex;
use waypost_click_pipeline::Pipeline;
use waypost_domain::{Click, Clock};

use crate::backing_up::shell;
use crate::harness::{Client, Home, IPHONE, Printed, Process, Terminal, eventually, text};

const REPAIR: &str = "waypost admin repair";
/// Between them they read every kind of file.
const QUESTIONS: [&str; 7] = [
    "/v1/stats",
    "/v1/stats/timeseries?interval=day&from=DAYS_AGO",
    "/v1/stats/breakdown?by=country&device=mobile",
    "/v1/urls/printed-link/stats",
    "/v1/urls/printed-link/clicks?limit=1000",
    "/v1/urls?q=poster",
    "/v1/urls/used-up-link",
];

/// A data folder that is served, stopped and harmed in turn.
struct Installation(Terminal);

impl Installation {
    /// With a link that brought a total from elsewhere, one that is used up, one with a click left, and one other.
    async fn new() -> Self {
        let this = Self(shell());
        let (server, admin) = this.serve();
        let printed =
            json!({"longUrl": "https://example.com/", "code": "printed-link", "title": "Poster", "clicks": 500});
        admin.post("/v1/imports", json!({"items": [printed]})).await.expect(200);
        for (alias, limit) in [("used-up-link", Some(1)), ("half-used-link", Some(2)), ("another-link", None)] {
            admin.shorten(json!({"longUrl": "https://example.com/", "customAlias": alias, "maxClicks": limit})).await;
        }
        for path in ["/used-up-link", "/half-used-link"] {
            admin.stranger().get(path).await.expect(302);
        }
        server.terminate();
        this
    }

    fn data(&self) -> PathBuf {
        self.0.folder.path().join("waypost-data")
    }

    fn copy(&self) -> Self {
        let copy = Self(shell());
        assert!(Command::new("cp").arg("-r").arg(self.data()).arg(copy.data()).status().unwrap().success());
        copy
    }

    fn try_to_serve(&self, options: &[&str]) -> Option<(Process, Client)> {
        let options = [&["--admin-key", Home::KEY, "--base-url", "https://go.example"], options].concat();
        let server = Process::try_to_serve(&self.data(), &self.0.folder.path().join("log"), &options)?;
        let admin = server.client.with_key(Home::KEY);
        Some((server, admin))
    }

    fn serve(&self) -> (Process, Client) {
        self.try_to_serve(&[]).unwrap_or_else(|| panic!("{}", self.log()))
    }

    fn log(&self) -> String {
        fs::read_to_string(self.0.folder.path().join("log")).unwrap()
    }

    async fn admin(&self, arguments: &[&str]) -> Printed {
        self.0.run(&[&["admin"], arguments].concat()).await
    }

    /// Gives what the repair printed. Nothing may be left for a check to find.
    async fn repair(&self, options: &[&str]) -> String {
        let printed = self.admin(&[&["repair"], options].concat()).await.succeeds().to_owned();
        assert_eq!(self.admin(&["check"]).await.succeeds(), "Nothing is damaged.\n", "after {printed}");
        printed
    }

    /// Three clicks on a link on each of these past days, each day in one file. They are left in the inbox.
    async fn add_past_clicks(&self, code: &str, days_ago: &[i64]) {
        let folder = DataFolder::open(&self.data(), |_| {}).unwrap();
        let id = waypost_domain::LinkId::of(&waypost_domain::NameKey::new(&Default::default(), code));
        let link = folder.db.links(&[id]).await.unwrap().remove(0);
        let index = ClickIndex::local(folder.db.clone(), folder.archive());
        let pipeline = Pipeline::start(&folder.path, Ledgers::new(folder.db.clone()), index, Clock::default()).unwrap();
        let midnight = Day::containing(Timestamp::now().as_millisecond()).start().as_millisecond();
        let later = if code == "printed-link" { 0 } else { 60_000 };
        for (day, country) in days_ago.iter().flat_map(|day| ["DE", "FR", "DE"].map(|country| (day, country))) {
            let (id, at_ms) = (rand::random(), midnight - day * 86_400_000 + later + rand::random_range(0..1_000));
            let (link, team) = (link.id.as_str(), link.team.as_str());
            let click = Click { id, visitor: id, at_ms, link, team, name: code, country, ..Click::default() };
            pipeline.record(&Click { user_agent: IPHONE, ..click });
        }
        pipeline.settle().await;
        pipeline.shutdown().await;
    }

    /// Every file under a path of the data folder, in order.
    fn files(&self, under: &str) -> Vec<PathBuf> {
        fn walk(path: &Path) -> Vec<PathBuf> {
            let inside = path.read_dir().into_iter().flatten().flat_map(|entry| walk(&entry.unwrap().path()));
            inside.chain(path.is_file().then(|| path.to_owned())).collect()
        }
        let mut files = walk(&self.data().join(under));
        files.sort();
        files
    }
}

/// Each question's answer, or else the text of its error.
async fn answers(admin: &Client) -> Vec<Result<Value, String>> {
    let days_ago = (Timestamp::now() - SignedDuration::from_hours(24 * 50)).strftime("%F").to_string();
    let mut answers = Vec::new();
    for question in QUESTIONS {
        let reply = admin.get(&question.replace("DAYS_AGO", &days_ago)).await;
        let mut answer = reply.json();
        (answer["asOf"], answer["to"]) = (Value::Null, Value::Null);
        answers.push(if reply.status == 200 { Ok(answer) } else { Err(text(&answer, "detail").to_owned()) });
    }
    answers
}

async fn wait_for_people(admin: &Client, code: &str, people: u64) {
    let path = format!("/v1/urls/{code}/stats");
    eventually("the count", async || (admin.get(&path).await.json()["people"] == people).then_some(())).await;
}

fn change(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

/// Runs SQL on one of the databases, as damage would and no server does.
fn tamper(file: &Path, sql: &str) {
    assert!(rusqlite::Connection::open(file).unwrap().execute(sql, []).unwrap() > 0, "{sql} changed nothing");
}
