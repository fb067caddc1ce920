//! The variables that `template.yaml` sets, and the clients and settings that are made from them.

use std::fmt::Display;
use std::str::FromStr;

use jiff::SignedDuration;
use lambda_runtime::Error;
use waypost_archive::Archive;
use waypost_aws::{Aws, RetryPolicy, variable};
use waypost_domain::{BaseUrl, Clock};
use waypost_resolver::Freshness;
use waypost_service::{App, Config, GOOGLE_ENDPOINT, Provider, WebRisk};
use waypost_store::Db;
use waypost_store::dynamodb::DynamoDb;

use crate::telemetry::Metrics;

/// What every function is given. A variable that only one needs is read by that function.
#[derive(Clone)]
pub struct Environment {
    pub aws: Aws,
    pub clock: Clock,
    pub metrics: Metrics,
    /// `None` when it is the distribution's own name, which only a request can tell.
    pub base_url: Option<BaseUrl>,
    pub anonymous: bool,
    click_retention: SignedDuration,
    question_limit: u64,
    link_retention: SignedDuration,
    cors_origins: Vec<BaseUrl>,
    single_sign_on: Option<Provider>,
    stack: String,
    bucket: String,
}

impl Environment {
    pub fn read() -> Result<Self, Error> {
        let days = |name| parsed::<u16>(name).map(|days| SignedDuration::from_hours(24 * i64::from(days)));
        let (stack, clock) = (variable("WAYPOST_STACK")?, Clock::default());
        Ok(Self {
            aws: Aws::from_environment()?,
            metrics: Metrics { stack: stack.clone(), clock: clock.clone() },
            base_url: variable("WAYPOST_BASE_URL").is_ok().then(|| parsed("WAYPOST_BASE_URL")).transpose()?,
            anonymous: parsed("WAYPOST_ANONYMOUS")?,
            click_retention: days("WAYPOST_CLICK_RETENTION_DAYS")?,
            question_limit: parsed("WAYPOST_QUESTION_LIMIT")?,
            link_retention: days("WAYPOST_LINK_RETENTION_DAYS")?,
            cors_origins: cors_origins()?,
            single_sign_on: provider()?,
            bucket: variable("WAYPOST_BUCKET")?,
            stack,
            clock,
        })
    }

    pub fn db(&self, retries: RetryPolicy) -> Db {
        Db::new(DynamoDb::new(aws_sdk_dynamodb::Client::new(&self.aws.config(retries)), &self.stack))
    }

    pub fn archive(&self, retries: RetryPolicy) -> Archive {
        let shared = self.aws.config(retries);
        // An emulator has no host name for each bucket.
        let config = aws_sdk_s3::config::Builder::from(&shared).force_path_style(shared.endpoint_url().is_some());
        Archive::s3(aws_sdk_s3::Client::from_conf(config.build()), &self.bucket)
    }

    pub fn app(&self, base_url: BaseUrl, retries: RetryPolicy) -> App {
        let web_risk_url = variable("WAYPOST_WEB_RISK_URL").unwrap_or_else(|_| GOOGLE_ENDPOINT.to_owned());
        let config = Config {
            buffers_responses: true,
            anonymous: self.anonymous,
            link_retention: self.link_retention,
            click_retention: self.click_retention,
            question_limit: self.question_limit,
            checks_links: parsed("WAYPOST_CHECK_LINKS").unwrap_or(false),
            private_targets: parsed("WAYPOST_ALLOW_PRIVATE_TARGETS").into_iter().collect(),
            cors_origins: self.cors_origins.clone(),
            web_risk: variable("WAYPOST_WEB_RISK_KEY").ok().map(|key| WebRisk::new(&web_risk_url, key)),
            single_sign_on: self.single_sign_on.clone(),
            ..Config::new(base_url, Freshness::SharedTable)
        };
        App::new(self.db(retries), self.archive(retries), self.clock.clone(), config)
    }

    /// Background functions show no short URL to anyone, so they can do without the real one.
    pub fn background_base_url(&self) -> BaseUrl {
        self.base_url.clone().unwrap_or_else(|| "https://unknown.invalid".parse().expect("a valid base URL"))
    }
}

fn cors_origins() -> Result<Vec<BaseUrl>, Error> {
    let Ok(origins) = variable("WAYPOST_CORS_ORIGINS") else { return Ok(Vec::new()) };
    let parse = |origin: &str| origin.parse().map_err(|cause| format!("each of CorsOrigins {cause}").into());
    origins.split(',').map(parse).collect()
}

fn provider() -> Result<Option<Provider>, Error> {
    let Ok(issuer) = variable("WAYPOST_OIDC_ISSUER") else { return Ok(None) };
    let provider =
        Provider::new(&issuer, &variable("WAYPOST_OIDC_CLIENT_ID")?, variable("WAYPOST_OIDC_CLIENT_SECRET").ok());
    Ok(Some(provider.map_err(|cause| format!("the OidcIssuer parameter {cause}"))?))
}

pub fn parsed<T: FromStr<Err: Display>>(name: &'static str) -> Result<T, Error> {
    variable(name)?.parse().map_err(|cause| format!("{name}: {cause}").into())
}
