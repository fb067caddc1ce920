//! `waypost serve`: every handler and every consumer in one process.

mod api_threads;
mod connections;
mod demo;
mod dispatch;
mod options;
mod stalls;
mod viewers;

use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinHandle;
use waypost_click_pipeline::{Pipeline, Worker};
use waypost_domain::Clock;
use waypost_service::App;
use waypost_service::accounts::setup::FirstAccess;
use waypost_sqlite::Sqlite;
use waypost_store::Db;

use self::dispatch::Dispatcher;
pub use self::options::Options;
use self::viewers::Viewers;
use crate::admin::refuse_unfinished_work;
use crate::data_folder::DataFolder;

/// Retention is counted in days.
const SWEEP_INTERVAL: Duration = Duration::from_secs(10 * 60);
const JOBS_INTERVAL: Duration = Duration::from_secs(15);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(2);
/// A stop indexes the last clicks for this long, so that it leaves no inbox that could be lost.
const LAST_INDEXING: Duration = Duration::from_secs(2);
/// A database of up to this size is read through before serving. A larger one would delay the start, and waits.
const EXAMINED_AT_START_BYTES: u64 = 16 << 20;
const FIRST_EXAMINATION: Duration = Duration::from_secs(10 * 60);
const EXAMINATION_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);

pub async fn run(options: Options) -> anyhow::Result<()> {
    // With a full disk the log can fail too, and that must not bring the server down.
    tracing_subscriber::fmt().json().flatten_event(true).log_internal_errors(false).with_writer(std::io::stderr).init();
    // Unhandled, this would end the process at a file size limit. Handled, the write fails as on a full disk.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let folder = DataFolder::open(&options.data, |progress| tracing::info!("{progress}"))?;
    folder.sqlite.examine(EXAMINED_AT_START_BYTES);
    let examiner = examine_daily(folder.sqlite.clone())?;
    // Only from here, so that Ctrl-C still ends an upgrade and leaves the folder as it was.
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let server = Server::start(&options, &folder, folder.db.clone(), Clock::default()).await?;
    println!("{}", welcome(&server, options.admin_key.is_some()));
    server
        .run(async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        })
        .await;
    examiner.stop_unless_busy();
    Ok(())
}

/// Bound to its port and set up, but not yet answering.
pub struct Server {
    pub app: App,
    pub pipeline: Pipeline,
    pub listener: TcpListener,
    /// Set on the first start.
    pub first_access: Option<FirstAccess>,
    pub upkeep_interval: Duration,
    db: Db,
    viewers: Viewers,
    /// No click has been lost since then, so a repair can tell how much of a later link's `maxClicks` is spent.
    saved_since: Timestamp,
}

impl Server {
    /// `db` is the folder's tables, or DynamoDB's in a test.
    pub async fn start(options: &Options, folder: &DataFolder, db: Db, clock: Clock) -> anyhow::Result<Self> {
        refuse_unfinished_work(&db).await?;
        let listener = TcpListener::bind(options.listen).await;
        let listener = listener.with_context(|| format!("cannot listen on {}", options.listen))?;
        let viewers = Viewers::new(options)?;
        let app = App::new(db.clone(), folder.archive(), clock.clone(), options.config(listener.local_addr()?)?);
        app.domains.remember_base_host().await?;
        if let Err(error) = app.upkeep.prepare().await {
            tracing::warn!(?error, "the archive's index cannot be read");
        }
        let saved_since = db.every_click_saved_since().await.ok().flatten().unwrap_or(clock.now());
        // On a full disk this fails, and so does every visit that a click limit would have to count.
        _ = db.note_unsaved_clicks().await;
        let pipeline = Pipeline::start(&folder.path, app.ledgers().clone(), app.click_index().clone(), clock);
        let pipeline = pipeline.context("cannot open the click log")?;
        // Last, since the key is shown only once: nothing may fail between making it and printing it.
        let first_access = app.accounts.set_up(options.admin_key.clone()).await?;
        if options.demo {
            demo::offer(&app, &pipeline, first_access.as_ref()).await;
        }
        Ok(Self { app, pipeline, listener, first_access, upkeep_interval: UPKEEP_INTERVAL, db, viewers, saved_since })
    }

    /// Serves until `stop`, then finishes the requests in hand and saves every click.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let Self { app, pipeline, listener, upkeep_interval, db, viewers, saved_since, .. } = self;
        let upkeep = keep_up(app.clone(), upkeep_interval);
        let upkeep = upkeep.inspect_err(|error| tracing::error!(%error, "cannot start the upkeep"));
        let timers =
            [api_threads::THREADS.spawn(sweep(app.clone())), api_threads::THREADS.spawn(run_jobs(app.clone()))];
        connections::serve(listener, Dispatcher::new(&app, db.clone(), viewers, pipeline.clone()), stop).await;
        timers.iter().for_each(JoinHandle::abort);
        _ = tokio::task::spawn_blocking(|| Worker::stop_all(upkeep.into_iter().collect())).await;
        pipeline.shutdown().await;
        if !pipeline.has_lost_clicks() {
            _ = db.note_every_click_saved(saved_since).await;
        }
        // If this fails, the next start does it.
        _ = app.upkeep.index_new_clicks(LAST_INDEXING).await;
    }
}

/// Damage to an index hides rows without failing any read, so only this finds it.
fn examine_daily(sqlite: Sqlite) -> std::io::Result<Worker> {
    Worker::spawn_in_background("examiner", async move |ticks| {
        let mut wait = FIRST_EXAMINATION;
        while tokio::time::timeout(wait, ticks.stopped()).await.is_err() {
            sqlite.examine(u64::MAX);
            wait = EXAMINATION_INTERVAL;
        }
    })
}

/// Each of its steps is safe to interrupt, so a stop does not wait for one.
fn keep_up(app: App, interval: Duration) -> std::io::Result<Worker> {
    Worker::spawn_in_background("upkeep", async move |ticks| {
        let runs = async {
            loop {
                tokio::time::sleep(interval).await;
                if let Err(error) = app.upkeep.run().await {
                    tracing::error!(?error, "the archive, its index or the catalog is not up to date");
                    tokio::time::sleep(JOBS_INTERVAL).await;
                }
            }
        };
        tokio::select! {
            () = ticks.stopped() => {}
            _ = runs => {}
        }
    })
}

async fn sweep(app: App) {
    loop {
        if let Err(error) = app.jobs.remove_lapsed().await {
            tracing::warn!(?error, "the sweep stopped early");
        }
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

async fn run_jobs(app: App) {
    loop {
        if let Err(error) = app.jobs.run_due().await {
            tracing::warn!(?error, "not every job that was due could be run");
        }
        tokio::time::sleep(JOBS_INTERVAL).await;
    }
}

/// Goes to standard output, apart from the log, because it can hold the key.
fn welcome(server: &Server, key_was_given: bool) -> String {
    let url = &server.app.config().base_url;
    let listening = server.listener.local_addr().map(|address| address.to_string()).unwrap_or_default();
    let running = format!("Waypost is running at {url} and listening on {listening}");
    let Some(FirstAccess { api_key, invite_url, .. }) = &server.first_access else {
        return format!("{running}\nDashboard: {url}/dashboard");
    };
    let (about_key, key) = match key_was_given {
        true => ("The administrator's API key is the one that you gave.".to_owned(), "$WAYPOST_ADMIN_KEY"),
        false => (format!("The administrator's API key, shown only this once:\n\n  {api_key}"), api_key.as_str()),
    };
    format!(
        "{running}\n\n\
         Set the administrator's password, and open the dashboard:\n\n  {invite_url}\n\n\
         {about_key}\n\n\
         Make a link:\n\n  \
         curl {url}/v1/urls -H \"Authorization: Bearer {key}\" -H 'Content-Type: application/json' \
         -d '{{\"longUrl\": \"https://example.com/\"}}'\n"
    )
}
