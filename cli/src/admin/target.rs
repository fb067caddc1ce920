//! Finds an installation's stores: in a data folder, or in an AWS stack.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use waypost_archive::Archive;
use waypost_domain::{BaseUrl, Clock};
use waypost_resolver::Freshness;
use waypost_service::{App, Config};
use waypost_sqlite::{FOLDER_VERSION, Sqlite};
use waypost_store::dynamodb::DynamoDb;
use waypost_store::{Db, StoreError, Table};

use crate::client::terminal;
use crate::data_folder::{self, ARCHIVE_FOLDER, DataFolder};

/// A restore into new tables is throttled until they have grown.
const AWS_ATTEMPTS: u32 = 6;

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The data folder of waypost serve
    #[arg(long, env = "WAYPOST_DATA", value_name = "DIR", default_value = "./waypost-data")]
    data: PathBuf,
    /// An AWS stack, which takes the place of any data folder. Credentials and the region are found as the AWS CLI finds them
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

pub struct Store {
    pub db: Db,
    pub archive: Archive,
    /// Keeps a server from starting on the folder.
    _folder: Option<DataFolder>,
}

impl From<DataFolder> for Store {
    fn from(folder: DataFolder) -> Self {
        Self { db: folder.db.clone(), archive: folder.archive(), _folder: Some(folder) }
    }
}

impl Store {
    /// It takes no lock.
    pub fn for_reading(folder: &Path) -> Self {
        let (db, archive) = (Db::new(Sqlite::for_reading(folder)), Archive::folder(folder.join(ARCHIVE_FOLDER)));
        Self { db, archive, _folder: None }
    }

    pub async fn app(&self, base_url: BaseUrl) -> Result<App> {
        super::refuse_unfinished_restore(&self.db).await?;
        let config = Config::new(base_url, Freshness::SharedTable);
        Ok(App::new(self.db.clone(), self.archive.clone(), Clock::default(), config))
    }
}

impl Target {
    pub fn folder(&self) -> &Path {
        &self.data
    }

    /// For a command whose user expects an installation, and may have mistyped its folder.
    pub fn warn_if_new(&self) {
        if self.stack.is_none() && !self.data.exists() {
            terminal::warn(&format!("There is no data folder at {}, so a new one is made.", self.data.display()));
        }
    }

    /// Opening such a folder upgrades it for good.
    pub fn is_older_folder(&self) -> Result<bool> {
        Ok(self.stack.is_none() && data_folder::version_of(&self.data)?.is_some_and(|found| found < FOLDER_VERSION))
    }

    pub async fn open_to_write(&self) -> Result<Store> {
        if let Some(stack) = self.stack().await? {
            return Ok(stack);
        }
        Ok(DataFolder::open(&self.data, terminal::warn)?.into())
    }

    /// Only this ever looks for AWS credentials.
    pub async fn stack(&self) -> Result<Option<Store>> {
        let Some(stack) = &self.stack else { return Ok(None) };
        let loader = aws_config::defaults(BehaviorVersion::latest()).http_client(waypost_aws::http_client());
        let config = loader.retry_config(RetryConfig::standard().with_max_attempts(AWS_ATTEMPTS)).load().await;
        let region = config.region().context("no AWS region is set: set AWS_REGION, or a profile with one")?;
        let client = aws_sdk_dynamodb::Client::new(&config);
        let account =
            account_of(&client, stack).await.with_context(|| format!("cannot reach the stack {stack} in {region}"))?;
        let archive = Archive::s3(s3_client(&config), format!("{stack}-archive-{account}-{region}"));
        Ok(Some(Store { db: Db::new(DynamoDb::new(client, stack)), archive, _folder: None }))
    }
}

/// Read from a table's ARN, which also shows that the stack is there.
async fn account_of(client: &aws_sdk_dynamodb::Client, stack: &str) -> Result<String> {
    let reply = client.describe_table().table_name(Table::Links.name(stack)).send().await.map_err(StoreError::from)?;
    let account = reply.table().and_then(|table| table.table_arn()?.split(':').nth(4));
    account.map(str::to_owned).ok_or_else(|| anyhow!("its links table has no ARN"))
}

/// An emulator has one host name for all buckets.
fn s3_client(config: &SdkConfig) -> aws_sdk_s3::Client {
    let s3 = aws_sdk_s3::config::Builder::from(config).force_path_style(config.endpoint_url().is_some());
    aws_sdk_s3::Client::from_conf(s3.build())
}
