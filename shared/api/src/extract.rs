//! Reads the caller, the path, the query and the body. Every refusal is a problem document that names the cause.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, OptionalFromRequestParts, Path, Request};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::request::Parts;
use http::{StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use waypost_domain::{Caller, Invalid};
use waypost_service::links::{LinkAddress, LinkFilters};
use waypost_service::search::LinkQuery;
use waypost_service::turns::{Turn, Work};
use waypost_service::{App, Error};

use crate::problem::Problem;

/// Lambda takes 6 MB an event, and base64 adds a third.
pub const MAX_BODY_BYTES: usize = 4 << 20;
/// For a request that anyone can send: room for one destination, however it is escaped.
pub const MAX_PUBLIC_BODY_BYTES: usize = 64 << 10;
/// API Gateway's own limit for a whole request. In `serve` it ends a client that stalls.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// A caller with a valid key, whose request has been counted against their rate limit.
pub struct Authorized {
    caller: Arc<Caller>,
    /// Taken before a large body is read.
    turn: Option<Turn>,
}

/// A caller with a valid key, whose request has not been counted.
pub struct Unmetered(pub Arc<Caller>);

impl Deref for Authorized {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.caller
    }
}

impl Authorized {
    /// For a request that can be heavy however short it is.
    pub async fn in_turn(mut self, app: &App) -> Self {
        if self.turn.is_none() {
            self.turn = Some(app.turns().take(&self.caller, Work::Bulk).await);
        }
        self
    }
}

impl FromRequestParts<App> for Unmetered {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let header = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        match header.and_then(|value| value.split_once(' ')) {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => {
                Ok(Self(app.auth.caller_with_key(key.trim()).await?))
            }
            _ => Err(Error::NO_KEY.into()),
        }
    }
}

impl FromRequestParts<App> for Authorized {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let Unmetered(caller) = Unmetered::from_request_parts(parts, app).await?;
        app.auth.admit(&caller).await?;
        let length = parts.headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        let may_be_large =
            length > Some(MAX_PUBLIC_BODY_BYTES) || parts.headers.contains_key(header::TRANSFER_ENCODING);
        let caller = Self { caller, turn: None };
        Ok(if may_be_large { caller.in_turn(app).await } else { caller })
    }
}

/// `None` only where anonymous creation is on and no key was sent. A wrong key is never taken for none.
impl OptionalFromRequestParts<App> for Authorized {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Option<Self>, Problem> {
        if app.config().anonymous && !parts.headers.contains_key(header::AUTHORIZATION) {
            return Ok(None);
        }
        <Self as FromRequestParts<App>>::from_request_parts(parts, app).await.map(Some)
    }
}

/// The route's one path parameter, or a tuple of several.
pub struct Segment<T = String>(pub T);

impl<State: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<State> for Segment<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &State) -> Result<Self, Problem> {
        let segment = <Path<T> as FromRequestParts<State>>::from_request_parts(parts, state).await;
        Ok(Self(segment.map_err(|_| Invalid::new("path", "is not valid UTF-8"))?.0))
    }
}

/// The query string.
pub struct Params<T>(pub T);

impl<State: Sync, T: DeserializeOwned> FromRequestParts<State> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &State) -> Result<Self, Problem> {
        Ok(Self(parse_form(parts.uri.query().unwrap_or_default().as_bytes())?))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OnDomain {
    /// The link's domain, unless it is the default one or `code` is an id.
    pub domain: Option<String>,
}

/// `{code}`, on a route whose only query parameter is `domain`.
pub struct Address(pub LinkAddress);

impl FromRequestParts<App> for Address {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let Segment(code) = Segment::from_request_parts(parts, app).await?;
        let Params(OnDomain { domain }) = Params::from_request_parts(parts, app).await?;
        Ok(Self(LinkAddress { code, domain }))
    }
}

/// A JSON object, whatever the `Content-Type`: the key is a header, so no other site's form can send a request.
pub struct Json<T>(pub T);

impl<State: Sync, T: DeserializeOwned> FromRequest<State> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &State) -> Result<Self, Problem> {
        Ok(Self(parse_json(&read_body(request.into_body(), MAX_BODY_BYTES).await?)?))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

pub async fn read_body(body: Body, max_bytes: usize) -> Result<Bytes, Problem> {
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, max_bytes).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            let limit =
                if max_bytes >> 20 > 0 { format!("{} MB", max_bytes >> 20) } else { format!("{} KB", max_bytes >> 10) };
            Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("body: is over the limit of {limit}")))
        }
        Ok(Err(_)) => Err(Invalid::new("body", "ended early").into()),
        Err(_) => Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "body: took more than 30 s to arrive")),
    }
}

pub fn parse_json<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Invalid> {
    // Serde would take an array for a struct, field by field.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Invalid::new("body", "must be a JSON object"));
    }
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut deserializer).map_err(|error| name_cause("body", &error))?;
    deserializer.end().map_err(|error| Invalid::new("body", error.to_string()))?;
    Ok(value)
}

/// Reads a query string or a form's body.
pub fn parse_form<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Invalid> {
    let deserializer = serde_html_form::Deserializer::from_bytes(bytes);
    serde_path_to_error::deserialize(deserializer).map_err(|error| name_cause("query", &error))
}

fn name_cause(whole: &str, error: &serde_path_to_error::Error<impl std::fmt::Display>) -> Invalid {
    // An error can quote what was sent, which can be megabytes.
    const MAX_QUOTED_BYTES: usize = 600;
    let clip = |text: String| waypost_domain::click::clip(&text, MAX_QUOTED_BYTES).to_owned();
    let path = error.path().to_string();
    let field = if matches!(path.as_str(), "." | "?") { whole.to_owned() } else { clip(path) };
    Invalid::new(field, clip(error.inner().to_string()))
}

/// A query string that is made of several parts: the `name=value` pairs that no part has taken yet.
#[derive(Default)]
pub struct Query(Vec<String>);

impl Query {
    pub fn of(query: &str) -> Self {
        Self(query.split('&').map(str::to_owned).collect())
    }

    pub fn take<T: DeserializeOwned>(&mut self, names: &[&str]) -> Result<T, Invalid> {
        let is_named = |pair: &mut String| names.contains(&pair.split('=').next().unwrap_or_default());
        Self(self.0.extract_if(.., is_named).collect()).finish()
    }

    /// `T` refuses the names that it does not know.
    pub fn finish<T: DeserializeOwned>(self) -> Result<T, Invalid> {
        parse_form(self.0.join("&").as_bytes())
    }

    pub fn finish_as_links(mut self) -> Result<LinkQuery, Invalid> {
        Ok(LinkQuery { filters: self.take(LinkFilters::NAMES)?, ..self.finish()? })
    }
}

impl<State: Sync> FromRequestParts<State> for Query {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &State) -> Result<Self, Problem> {
        Ok(Self::of(parts.uri.query().unwrap_or_default()))
    }
}
