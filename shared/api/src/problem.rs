//! The one place where errors become HTTP: RFC 9457 problem documents.

use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde::Serialize;
use utoipa::ToSchema;
use waypost_domain::Invalid;
use waypost_service::{AliasRefusal, Error};

use crate::request_id::request_id;

pub const PROBLEM_JSON: &str = "application/problem+json";

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    /// Always `about:blank`: the status says what kind of problem this is.
    r#type: &'static str,
    pub title: &'static str,
    pub status: u16,
    /// The field, where there is one, and the cause.
    pub detail: String,
    /// Also in the `X-Request-Id` header, and in the log.
    #[schema(value_type = String)]
    pub request_id: Box<str>,
    /// Free aliases, when the one asked for was refused.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    #[schema(required = false, value_type = Vec<String>)]
    pub suggestions: Box<[String]>,
    /// SQL for the archive that answers a question which is over the limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub athena_query: Option<Box<str>>,
    #[serde(skip)]
    pub retry_after_seconds: Option<u32>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.into(),
            request_id: request_id().into(),
            suggestions: Box::default(),
            athena_query: None,
            retry_after_seconds: None,
        }
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Invalid(_) | Error::Alias { refusal: AliasRefusal::Malformed, .. } => StatusCode::BAD_REQUEST,
            Error::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) | Error::Alias { refusal: AliasRefusal::NeedsPremium, .. } => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) | Error::Alias { .. } | Error::StaleVersion { .. } => StatusCode::CONFLICT,
            Error::KeyReused | Error::TooLarge { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            Error::VersionRequired => StatusCode::PRECONDITION_REQUIRED,
            Error::RateLimited(_) | Error::TooManyItems(_) => StatusCode::TOO_MANY_REQUESTS,
            Error::Store(cause) if !cause.may_pass() => StatusCode::INTERNAL_SERVER_ERROR,
            Error::Unavailable(_) | Error::NotIndexed | Error::Replaced(_) | Error::Store(_) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        let mut problem = Self::new(status, error.to_string());
        match error {
            Error::Alias { suggestions, .. } => problem.suggestions = suggestions.into(),
            Error::RateLimited(over) => problem.retry_after_seconds = Some(over.retry_after_seconds),
            Error::TooManyItems(_) | Error::Replaced(_) => problem.retry_after_seconds = Some(1),
            Error::NotIndexed => problem.retry_after_seconds = Some(30),
            Error::TooLarge { athena_query, .. } => problem.athena_query = athena_query.map(Into::into),
            Error::Store(cause) => {
                tracing::error!(requestId = &*problem.request_id, %cause, "the store failed");
                problem.retry_after_seconds = cause.may_pass().then_some(1);
            }
            _ => {}
        }
        problem
    }
}

impl From<Invalid> for Problem {
    fn from(invalid: Invalid) -> Self {
        Error::from(invalid).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.status(), [(CONTENT_TYPE, PROBLEM_JSON)], axum::Json(&self)).into_response();
        response.headers_mut().extend(self.retry_after_seconds.map(|seconds| (RETRY_AFTER, seconds.into())));
        if self.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
