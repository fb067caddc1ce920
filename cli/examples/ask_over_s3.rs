//! Answers each path on its input as a function would, with a data folder's tables and an archive that is behind
//! S3's protocol: `ask_over_s3 DATA < paths`. The benchmark counts the requests that this takes.

use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, ensure};
use axum::body::Body;
use tower::ServiceExt;
use waypost_archive::Archive;
use waypost_domain::Clock;
use waypost_redirect::Viewer;
use waypost_resolver::Freshness;
use waypost_service::{App, Config};
use waypost_sqlite::Sqlite;
use waypost_store::Db;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let data = std::env::args().nth(1).context("usage: ask_over_s3 DATA < paths")?;
    let (aws, key) = (waypost_aws::Aws::from_environment()?, waypost_aws::variable("WAYPOST_KEY")?);
    let s3 =
        aws_sdk_s3::config::Builder::from(&aws.config(waypost_aws::RetryPolicy::BACKGROUND)).force_path_style(true);
    let archive = Archive::s3(aws_sdk_s3::Client::from_conf(s3.build()), "archive");
    let config = Config::new("http://localhost".parse().map_err(anyhow::Error::msg)?, Freshness::SharedTable);
    let app = App::new(Db::new(Sqlite::open(Path::new(&data))?), archive, Clock::default(), config);
    let router = waypost_api::mount(app, waypost_api::routes::all());
    for path in std::io::stdin().lines() {
        let request = http::Request::get(path?).header("authorization", format!("Bearer {key}"));
        let request = request.extension(Viewer::direct(Ipv4Addr::LOCALHOST.into())).body(Body::empty())?;
        let status = router.clone().oneshot(request).await?.status();
        ensure!(status.is_success(), "the answer was {status}");
        println!("answered");
    }
    Ok(())
}
