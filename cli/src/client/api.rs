//! Calls the HTTP API, and tries again when that is safe and could help.

use std::time::Duration;

use http::header::{AUTHORIZATION, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::{Client, RequestBuilder, Response, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use waypost_domain::secret::random_base62;

use super::failure::{Failure, Result};
use super::terminal;

const ITEMS_A_REQUEST: usize = 1_000;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Twice what a function on AWS may take.
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ATTEMPTS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// Limits are by the minute. A longer wait is the user's to choose.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// The options of every client command.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Where Waypost is
    #[arg(long, env = "WAYPOST_URL", default_value = "http://127.0.0.1:8080", global = true)]
    url: String,
    /// An API key. The variable is safer: other users can see a command's arguments
    #[arg(long, env = "WAYPOST_KEY", hide_env_values = true, global = true)]
    key: Option<String>,
    /// Print JSON, for scripts
    #[arg(long, help_heading = None, global = true)]
    pub json: bool,
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection").field("url", &self.url).finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    base: Url,
}

impl Connection {
    pub fn open(&self) -> Result<Api> {
        let base = Url::parse(self.url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or_else(|| {
            Failure::Usage(format!("WAYPOST_URL or --url must start with http:// or https://, and is {:?}", self.url))
        })?;
        let mut headers = HeaderMap::new();
        if let Some(key) = self.key.as_deref().map(str::trim).filter(|key| !key.is_empty()) {
            let mut bearer = HeaderValue::try_from(format!("Bearer {key}"))
                .map_err(|_| Failure::Usage("WAYPOST_KEY or --key has a character that no key has".into()))?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let client = waypost_service::http_client()
            .user_agent(concat!("waypost/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        // Plain HTTP needs no roots, which a small container may not have.
        let client = if base.scheme() == "http" { client.tls_certs_only([]) } else { client };
        Ok(Api { client: client.build().map_err(|error| unreachable(&base, error))?, base })
    }
}

impl Api {
    /// Each segment is percent-encoded.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().push("v1").extend(segments);
        self.client.request(method, url)
    }

    pub fn get(&self, segments: &[&str]) -> RequestBuilder {
        self.request(Method::GET, segments)
    }

    /// A POST that makes nothing twice, however often it is sent.
    pub fn post_once(&self, segments: &[&str]) -> RequestBuilder {
        self.request(Method::POST, segments).header("idempotency-key", random_base62(24))
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        serde_json::from_slice(&self.bytes(request).await?)
            .map_err(|error| Failure::Unreachable(format!("{} did not answer as Waypost does: {error}", self.base)))
    }

    /// Follows a list from `cursor` until it has `wanted` items. Gives the last page, with the items of them all.
    pub async fn pages(&self, request: RequestBuilder, wanted: usize, mut cursor: Option<String>) -> Result<Value> {
        let mut items = Vec::new();
        loop {
            let again = request.try_clone().expect("no request has a streamed body");
            let limit = ITEMS_A_REQUEST.min(wanted - items.len());
            let mut page: Value = self.json(again.query(&[("limit", limit)]).query(&[("cursor", cursor)])).await?;
            items.extend(page["items"].as_array_mut().into_iter().flat_map(std::mem::take));
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if cursor.is_none() || items.len() >= wanted {
                page["items"] = items.into();
                return Ok(page);
            }
        }
    }

    pub async fn bytes(&self, request: RequestBuilder) -> Result<bytes::Bytes> {
        let request = request.build().map_err(|error| Failure::Usage(error.to_string()))?;
        // An edit whose reply was lost would be refused as stale the second time, though it had worked.
        let is_repeatable = request.method() == Method::GET || request.headers().contains_key("idempotency-key");
        for attempt in 1.. {
            let again = request.try_clone().expect("no request has a streamed body");
            let backoff = FIRST_PAUSE * (1 << (attempt - 1));
            let (failure, pause) = match self.client.execute(again).await {
                Ok(response) if response.status().is_success() => match response.bytes().await {
                    Ok(body) => return Ok(body),
                    Err(error) => (unreachable(&self.base, error), is_repeatable.then_some(backoff)),
                },
                Ok(response) => {
                    let status = response.status();
                    let may_pass =
                        status == StatusCode::TOO_MANY_REQUESTS || (status.is_server_error() && is_repeatable);
                    let pause = may_pass.then(|| retry_after(&response).unwrap_or(backoff));
                    (self.problem_in(response).await, pause)
                }
                Err(error) => {
                    // A refused first connection is nearly always a wrong address, so it is reported at once.
                    let may_pass = is_repeatable && !(error.is_connect() && attempt == 1);
                    (unreachable(&self.base, error), may_pass.then_some(backoff))
                }
            };
            match pause.filter(|pause| attempt < MAX_ATTEMPTS && *pause <= LONGEST_PAUSE) {
                None => return Err(failure),
                Some(pause) => {
                    terminal::warn(&format!("{failure}; trying again in {:.1} s", pause.as_secs_f32()));
                    tokio::time::sleep(pause).await;
                }
            }
        }
        unreachable!("the attempts are bounded")
    }

    async fn problem_in(&self, response: Response) -> Failure {
        let status = response.status();
        let moved = response.headers().get(LOCATION).and_then(|to| to.to_str().ok()).map(|to| format!(", to {to}"));
        let problem = response.json::<Value>().await.ok().filter(|problem| problem["detail"].is_string());
        let foreign = || json!({"detail": format!("{} answered {status}{}", self.base, moved.unwrap_or_default())});
        Failure::Problem { status, problem: problem.unwrap_or_else(foreign) }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    Some(Duration::from_secs(response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?))
}

fn unreachable(base: &Url, error: reqwest::Error) -> Failure {
    let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
    Failure::Unreachable(format!("cannot reach Waypost at {base}: {cause}"))
}

pub fn items_of(list: &Value) -> &[Value] {
    list["items"].as_array().map_or(&[], Vec::as_slice)
}
