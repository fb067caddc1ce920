//! What every page is rendered within: who is looking, what they sent, and what came of it.

use std::net::IpAddr;

use askama::Template;
use axum::extract::{FromRequest, Request};
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use http::StatusCode;
use http::header::{RETRY_AFTER, SET_COOKIE};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use waypost_api::extract::{MAX_PUBLIC_BODY_BYTES, read_body};
use waypost_api::problem::Problem;
use waypost_domain::Invalid;
use waypost_redirect::Viewer;
use waypost_service::{App, Error, Paging};

use crate::cookies::{self, Cookies};
use crate::failure::Failure;
use crate::fields::Fields;

pub const ROWS_PER_PAGE: usize = 25;

pub type Page = Result<Response, Failure>;

/// A request for a page that anyone may see.
pub struct PageRequest {
    pub app: App,
    pub address: IpAddr,
    pub cookies: Cookies,
    pub zone: TimeZone,
    pub path: String,
    pub query: Fields,
    pub form: Fields,
    /// Why the form was refused.
    pub problem: Option<Problem>,
    /// A label and a value that is shown only this once.
    pub secret: Option<(String, String)>,
}

impl PageRequest {
    pub async fn read(request: Request, app: &App, max_body_bytes: usize) -> Result<Self, Failure> {
        let (parts, body) = request.into_parts();
        let viewer = parts.extensions.get::<Viewer>().ok_or(Error::Unavailable("the host gave no viewer"))?;
        let cookies = Cookies::of(&parts.headers);
        Ok(Self {
            app: app.clone(),
            address: viewer.address,
            zone: TimeZone::get(cookies.get(cookies::ZONE)).unwrap_or(TimeZone::UTC),
            cookies,
            path: parts.uri.path().to_owned(),
            query: Fields::parse(parts.uri.query().unwrap_or_default().as_bytes()),
            form: Fields::parse(&read_body(body, max_body_bytes).await.map_err(Failure::Problem)?),
            problem: None,
            secret: None,
        })
    }

    /// The page is then shown again, with the cause and with what was typed.
    pub fn refuse(&mut self, error: Error) {
        self.problem = Some(error.into());
    }

    pub fn render(&self, page: &impl Template) -> Page {
        let html = Html(page.render().map_err(|_| Error::Unavailable("the page could not be made"))?);
        let mut response = (self.problem.as_ref().map_or(StatusCode::OK, Problem::status), html).into_response();
        let retry = self.problem.as_ref().and_then(|problem| problem.retry_after_seconds);
        response.headers_mut().extend(retry.map(|seconds| (RETRY_AFTER, seconds.into())));
        Ok(response)
    }

    /// The form has done its work, so the page is shown with a fresh one.
    pub fn reveal(&mut self, note: &str, secret: Option<String>) {
        self.secret = secret.map(|secret| (note.to_owned(), secret));
        self.form = Fields::default();
    }

    /// Goes back to this page, which then shows the notice called `done`.
    pub fn done(&self, done: &str) -> Page {
        go_to(&format!("{}?done={done}", self.path))
    }

    /// Only fixed words, so that a crafted link cannot put its own on our page.
    pub fn notice(&self) -> Option<&'static str> {
        match self.query.get("done") {
            _ if self.problem.is_some() || self.secret.is_some() => None,
            "saved" => Some("Saved."),
            "removed" => Some("Removed."),
            "restored" => Some("The link is back."),
            "erased" => Some("The link is erased. Its names stay taken."),
            "revoked" => Some("The key is revoked."),
            "taken-down" => Some("The link is taken down. Visitors now see a warning."),
            "password" => Some("Your password is changed, and other browsers are signed out."),
            "connected" => Some("Single sign-on is connected."),
            "retagging" => Some("The tag has many links. The rest are being changed in the background."),
            "moved" => Some("The links are moved."),
            "moved-some" => Some("1,000 links are moved. Move again for the rest."),
            _ => None,
        }
    }

    /// `None` signs the browser out.
    pub fn go_with_cookie(&self, location: &str, cookie: Option<&str>) -> Page {
        self.with_cookie(cookies::SIGN_IN, cookie, go_to(location))
    }

    /// `None` removes it.
    pub fn with_cookie(&self, kind: cookies::Kind, value: Option<&str>, page: Page) -> Page {
        Ok((AppendHeaders([(SET_COOKIE, kind.header(value, &self.app.config().base_url))]), page?).into_response())
    }

    pub fn paging(&self) -> Paging {
        Paging { limit: Some(ROWS_PER_PAGE), cursor: self.query.filled("cursor") }
    }

    /// This page's URL with one parameter changed, and back at its first rows.
    pub fn url_with(&self, name: &str, value: impl ToString) -> String {
        let mut query = self.query.clone();
        ["cursor", "done", "made", "deleted", "duplicate", name].into_iter().for_each(|name| query.remove(name));
        query.push(name, value);
        format!("{}?{}", self.path, query.encode())
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    pub fn date(&self, time: &Timestamp) -> String {
        self.zone.to_datetime(*time).strftime("%-d %b %Y").to_string()
    }

    pub fn time(&self, time: &Timestamp) -> String {
        self.zone.to_datetime(*time).strftime("%-d %b %Y, %H:%M").to_string()
    }
}

impl FromRequest<App> for PageRequest {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        Self::read(request, app, MAX_PUBLIC_BODY_BYTES).await
    }
}

pub fn go_to(location: &str) -> Page {
    Ok(Redirect::to(location).into_response())
}

pub fn unknown_action() -> Error {
    Invalid::new("do", "is not something that this page does").into()
}
