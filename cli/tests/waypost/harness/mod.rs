//! Starts an installation in a line, and talks to it over HTTP.

mod client;
mod process;
pub mod provider;
mod terminal;

use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use serde_json::{Value, json};
use tempfile::TempDir;
use waypost::data_folder::DataFolder;
use waypost::serve::{Options, Server};
use waypost_click_pipeline::Pipeline;
use waypost_domain::Clock;
use waypost_domain::secret::random_base62;
use waypost_faults::{Emulator, Faults};
use waypost_service::App;
use waypost_store::Db;

pub use self::client::{Client, IPHONE, PREVIEWER, Reply, Request};
pub use self::process::{Home, Process, waypost};
pub use self::terminal::{Printed, Terminal};

/// `scripts/check-api` looks for this in the log and the data folder.
pub const PASSWORD: &str = "a password to keep out of storage";
/// Set, it makes [`TestApp::any`] keep its tables in DynamoDB.
pub const ON_DYNAMODB: &str = "WAYPOST_TEST_DYNAMODB";

pub struct TestApp {
    pub admin: Client,
    local: Option<Local>,
}

/// What only a server in this process has.
pub struct Local {
    pub app: App,
    pub db: Db,
    pub clock: Clock,
    faults: Option<Faults>,
    pub pipeline: Pipeline,
    pub data: Arc<TempDir>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

impl Local {
    /// Does now what the server does on its timers.
    pub async fn sweep(&self) {
        self.app.jobs.remove_lapsed().await.unwrap();
        self.app.jobs.run_due().await.unwrap();
        self.app.upkeep.run().await.unwrap();
    }

    pub fn faults(&self) -> &Faults {
        self.faults.as_ref().expect("this test needs TestApp::on_dynamodb")
    }
}

impl TestApp {
    /// The deployment in `WAYPOST_TEST_URL`, which other tests share, or else a new `serve`.
    /// Either way, the test's forwarding headers are believed.
    pub async fn any() -> Self {
        match std::env::var("WAYPOST_TEST_URL") {
            Ok(url) => {
                let key = std::env::var("WAYPOST_TEST_KEY").expect("WAYPOST_TEST_KEY goes with WAYPOST_TEST_URL");
                let origin_secret = std::env::var("WAYPOST_TEST_ORIGIN_SECRET").ok();
                Self { admin: Client::new(&url, origin_secret).with_key(&key), local: None }
            }
            Err(_) => {
                let faults = std::env::var_os(ON_DYNAMODB).map(|_| Faults::default());
                Self::start(&["--trust-proxy", "127.0.0.1"], faults).await
            }
        }
    }

    /// A new `serve` in this process, with these options and a clock that can be moved.
    pub async fn serve(arguments: &[&str]) -> Self {
        Self::start(arguments, None).await
    }

    /// The same, with its tables in an emulated DynamoDB, through the real SDK, which can be made to fail.
    pub async fn on_dynamodb() -> Self {
        Self::on_dynamodb_with(&[]).await
    }

    pub async fn on_dynamodb_with(arguments: &[&str]) -> Self {
        Self::start(arguments, Some(Faults::default())).await
    }

    async fn start(arguments: &[&str], faults: Option<Faults>) -> Self {
        let data = Arc::new(TempDir::new().unwrap());
        let fixed = ["serve", "--listen", "127.0.0.1:0", "--data", data.path().to_str().unwrap()];
        let options = Options::parse_from(fixed.iter().chain(arguments));
        let (folder, clock) = (DataFolder::open(data.path(), |_| {}).unwrap(), Clock::default());
        let db = faults.as_ref().map_or_else(|| folder.db.clone(), |faults| Emulator::default().db(faults));
        let mut server = Server::start(&options, &folder, db.clone(), clock.clone()).await.unwrap();
        if faults.is_some() {
            // Its calls would take the faults, and be counted, in the place of a test's own.
            server.upkeep_interval = std::time::Duration::from_secs(3_600);
        }

        let access = server.first_access.take().unwrap();
        let url = format!("http://{}", server.listener.local_addr().unwrap());
        let (app, pipeline, kept) = (server.app.clone(), server.pipeline.clone(), data.clone());
        let (_stop, stopped) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            server.run(async { _ = stopped.await }).await;
            drop((folder, kept));
        });
        let local = Local { app, db, clock, faults, pipeline, data, _stop };
        Self { admin: Client::new(&url, None).with_key(&access.api_key), local: Some(local) }
    }

    pub fn local(&self) -> &Local {
        self.local.as_ref().expect("this test needs TestApp::serve")
    }

    pub fn is_deployed(&self) -> bool {
        self.local.is_none()
    }

    /// Someone with no key, at an address of their own.
    pub fn visitor(&self) -> Client {
        self.admin.stranger()
    }

    /// A service account in a new team of its own.
    pub async fn member(&self) -> Client {
        self.account(json!({})).await.0
    }

    /// A service account with these further fields, and the reply that made it.
    pub async fn account(&self, mut fields: Value) -> (Client, Value) {
        fields["email"] = json!(format!("{}@example.com", unique("robot")));
        fields["service"] = json!(true);
        let user = self.admin.post("/v1/users", fields).await.expect(201);
        (self.visitor().with_key(user["apiKey"].as_str().unwrap()), user)
    }

    /// A person with these further fields, who has yet to follow their invitation. Gives its path too.
    pub async fn invite(&self, mut fields: Value) -> (Value, String) {
        if fields["email"].is_null() {
            fields["email"] = json!(format!("{}@example.com", unique("person")));
        }
        let user = self.admin.post("/v1/users", fields).await.expect(201);
        let path = invitation_path(&user);
        (user, path)
    }

    /// A person with these further fields, and a browser in which they are signed in.
    pub async fn person(&self, fields: Value) -> (Client, Value) {
        let ((user, invitation), browser) = (self.invite(fields).await, self.visitor());
        (browser.keeping_cookies(&browser.submit(&invitation, &[("password", PASSWORD)]).await), user)
    }

    /// Waits out the caches of a deployment's functions. `serve` must need no wait.
    pub async fn propagate(&self) {
        if self.is_deployed() {
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    }
}

pub fn invitation_path(user: &Value) -> String {
    let url = text(user, "inviteUrl");
    url[url.find("/dashboard").unwrap()..].to_owned()
}

#[track_caller]
pub fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_else(|| panic!("no {field} in {value}"))
}

/// A name that no other test on a shared deployment has.
pub fn unique(stem: &str) -> String {
    format!("{stem}-{}", random_base62(8).to_ascii_lowercase())
}

/// Polls until `check` gives a value. The bound only stops a test that would hang.
pub async fn eventually<T>(what: &str, check: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..600 {
        if let Some(value) = check().await {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("waited a minute for {what}");
}
