//! Turns a request for a short URL into a response, and hands over the click.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::request::Parts;
use http::{HeaderValue, Method, Response, StatusCode};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use waypost_domain::decide::{Outcome, Redirect, Verification, decide};
use waypost_domain::further_path::FurtherPath;
use waypost_domain::site::ASSOCIATION_PATHS;
use waypost_domain::{Click, Clock, Link, Name, RedirectType, Route, Site, Status};
use waypost_passwords as passwords;
use waypost_resolver::{Found, Resolver};
use waypost_store::limiter::{Limiter, OverLimit};
use waypost_store::spending::{FormToken, Spending};
use waypost_store::{Db, StoreError};

use crate::Viewer;
use crate::pages::{self, Gate, NO_STORE};
use crate::visit::VisitRequest;

/// The password and continue forms. A password is at most 256 characters, of 12 bytes each when escaped.
pub const MAX_FORM_BYTES: usize = 8 * 1024;

/// Wrong passwords a minute for one link: from one address, and from everyone.
const GUESSES_PER_ADDRESS: u32 = 5;
const GUESSES_PER_LINK: u32 = 100;

const ROBOTS: &str = "User-agent: *\nDisallow: /dashboard/\nDisallow: /v1/\nDisallow: /api/\n";

#[derive(Debug, Clone, Default)]
pub struct RedirectConfig {
    /// `/` leads to the shortening form.
    pub anonymous: bool,
    /// Seconds for which a CDN may keep a plain link's answer. Zero forbids it.
    pub edge_cache_seconds: u32,
}

pub struct Redirector {
    db: Db,
    resolver: Arc<Resolver>,
    limiter: Limiter,
    clock: Clock,
    config: RedirectConfig,
}

/// What the handlers below need of one request.
#[derive(Clone, Copy)]
struct Asked<'a> {
    request: &'a Parts,
    viewer: &'a Viewer,
    body: &'a [u8],
    /// What follows the name of a link that forwards paths.
    path: FurtherPath<'a>,
    now: Timestamp,
}

impl Redirector {
    pub fn new(db: Db, resolver: Arc<Resolver>, clock: Clock, config: RedirectConfig) -> Self {
        Self { limiter: Limiter::new(db.clone()), db, resolver, clock, config }
    }

    /// Calls `record` if, and only if, the response is a redirect or a card that counts.
    pub async fn handle(
        &self,
        request: &Parts,
        viewer: &Viewer,
        body: &[u8],
        record: impl FnOnce(&Click),
    ) -> Response<Bytes> {
        let asked = Asked { request, viewer, body, path: FurtherPath::default(), now: self.clock.now() };
        let mut response = self.route(&asked, record).await.unwrap_or_else(|error| {
            tracing::error!(%error, "cannot answer a visit");
            if !error.may_pass() {
                return pages::refusal(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "This link cannot be read. Its owner's log says why.",
                );
            }
            let mut page = pages::unavailable();
            page.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("5"));
            page
        });
        if request.method == Method::HEAD {
            *response.body_mut() = Bytes::new();
        }
        response
    }

    async fn route(&self, asked: &Asked<'_>, record: impl FnOnce(&Click)) -> Result<Response<Bytes>, StoreError> {
        let Asked { request, viewer, now, .. } = *asked;
        if !matches!(request.method, Method::GET | Method::HEAD | Method::POST) {
            return Ok(wrong_method());
        }
        let path = request.uri.path();
        let path = percent_decode_str(path.strip_prefix('/').unwrap_or(path)).decode_utf8_lossy();
        match &*path {
            "robots.txt" => return Ok(fixed("text/plain", ROBOTS)),
            "favicon.ico" => return Ok(fixed("image/svg+xml", pages::ICON_SVG)),
            _ => {}
        }

        let host = viewer.host(&request.headers);
        let (site, found) = self.resolver.resolve(host, &path, now).await?;
        if let Some(file) = association_file(&site, host, &path, &found) {
            return Ok(file);
        }
        let is_previewed = found.is_previewed_by(&path);
        Ok(match found {
            Found::Link { link, name } if is_previewed => pages::preview(&site, &link, name.as_ref(), now),
            Found::Link { link, name } => self.visit(asked, &site, &link, name.as_ref(), record).await?,
            Found::Forwarder { link, name } => match FurtherPath::of(request.uri.path()) {
                Some(path) => {
                    Box::pin(self.visit(&Asked { path, ..*asked }, &site, &link, name.as_ref(), record)).await?
                }
                None => pages::unknown(),
            },
            Found::Retired(link) if link.takedown.is_some() => pages::stopped(Status::TakenDown),
            Found::Retired(_) => pages::stopped(Status::Deleted),
            Found::Erased(tombstone) => pages::stopped(tombstone.status),
            Found::Nothing => self.no_link(&site, host, &path),
        })
    }

    fn no_link(&self, site: &Site, host: &str, path: &str) -> Response<Bytes> {
        let domain = site.domains.get(&site.domain_of(host).unwrap_or_default());
        let configured =
            domain.and_then(|domain| if path.is_empty() { &domain.home_url } else { &domain.not_found_url }.as_ref());
        let location = match configured.filter(|destination| !site.is_blocked(destination)) {
            Some(destination) => destination.as_str(),
            None if !path.is_empty() => return pages::unknown(),
            None if self.config.anonymous => "/dashboard/shorten",
            None => "/dashboard",
        };
        redirect_to(location, StatusCode::FOUND, NO_STORE)
    }

    async fn visit(
        &self,
        asked: &Asked<'_>,
        site: &Site,
        link: &Link,
        name: Option<&Name>,
        record: impl FnOnce(&Click),
    ) -> Result<Response<Bytes>, StoreError> {
        let Asked { request, viewer, now, path, .. } = *asked;
        let (is_post, settings) = (request.method == Method::POST, &link.settings);
        let [referrer, token] =
            ["referrer", "token"].map(|field| if is_post { form_field(asked.body, field) } else { String::new() });
        let token = FormToken::of(&token);
        let mut arrival = VisitRequest::read(request, viewer, site, link, now);
        arrival.visit.path = path;
        let short_url = || match (site.short_url(&link.domain, name.unwrap_or(&link.code)), path.as_str()) {
            (url, "") => url,
            (url, path) => format!("{url}/{path}"),
        };

        // A page spends no click, so it must look to learn that none is left.
        if let Some(limit) = settings.max_clicks
            && !matches!(decide(link, site, &arrival.visit), Outcome::Redirect(_) | Outcome::Stopped(_))
        {
            arrival.visit.used_up = Box::pin(self.db.is_used_up(&link.id, limit, token.as_ref(), now)).await?;
        }
        if is_post {
            if settings.password.is_none() && settings.max_clicks.is_none() && settings.preview.is_none() {
                // The owner may have lifted the limit while its page was open, so start the visit again.
                let query = request.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
                return Ok(redirect_to(&(short_url() + &query), StatusCode::SEE_OTHER, NO_STORE));
            }
            arrival.confirm(Verification::Confirmed, &referrer);
            if decide(link, site, &arrival.visit) == Outcome::AskPassword {
                match Box::pin(self.try_password(asked, site, link)).await? {
                    Ok(true) => arrival.confirm(Verification::Unlocked, &referrer),
                    Ok(false) => return Ok(pages::gate(Gate::WrongPassword, arrival.referrer())),
                    Err(over) => return Ok(pages::gate(Gate::TooManyGuesses(over), arrival.referrer())),
                }
            }
        }

        let (mut outcome, mut counts) = (decide(link, site, &arrival.visit), request.method != Method::HEAD);
        if let (Outcome::Redirect(Redirect { spends: true, .. }), Some(limit)) = (&outcome, settings.max_clicks) {
            match Box::pin(self.db.spend_click(&link.id, limit, token.as_ref(), now)).await? {
                Spending::Spent => {}
                Spending::Repeated => counts = false,
                Spending::UsedUp => {
                    arrival.visit.used_up = true;
                    outcome = decide(link, site, &arrival.visit);
                }
            }
        } else if let (Outcome::Redirect(_), Some(token)) = (&outcome, &token) {
            // If the store fails, the visit goes on and counts.
            counts = !matches!(Box::pin(self.limiter.take(&token.bucket(&link.id), 1, 1, now)).await, Ok(Err(_)));
        }

        let (route, response) = match outcome {
            Outcome::Stopped(status) => return Ok(pages::stopped(status)),
            Outcome::AskPassword => return Ok(pages::gate(Gate::Password, arrival.referrer())),
            Outcome::AskToContinue => return Ok(pages::gate(Gate::Continue, arrival.referrer())),
            Outcome::ShowCard(card) => {
                (Route::Main, pages::card(card, short_url(), settings.password.is_some(), arrival.referrer()))
            }
            Outcome::Redirect(redirect) => (redirect.route, self.send_on(&redirect, is_post)),
        };
        if counts {
            record(&arrival.click(name, route));
        }
        Ok(response)
    }

    async fn try_password(
        &self,
        asked: &Asked<'_>,
        site: &Site,
        link: &Link,
    ) -> Result<Result<bool, OverLimit>, StoreError> {
        let Some(hash) = &link.settings.password else { return Ok(Ok(true)) };
        let network = site.visitor_key.network(asked.viewer.address);
        let limits = [
            (format!("guess#{}#{network:x}", link.id), GUESSES_PER_ADDRESS),
            (format!("guess#{}", link.id), GUESSES_PER_LINK),
        ];
        let password = form_field(asked.body, "password");
        self.limiter.guard_guess(&limits, asked.now, passwords::matches(hash, &password)).await
    }

    fn send_on(&self, redirect: &Redirect, is_post: bool) -> Response<Bytes> {
        let seconds = redirect.holds_for.as_secs();
        // A CDN starts its count when the answer arrives, and may round it up, so each takes a second off.
        let edge_seconds = (seconds - 2).min(self.config.edge_cache_seconds.into());
        let cache_control = |text: String| HeaderValue::try_from(text).unwrap_or(NO_STORE);
        let (status, cache_control) = match redirect.kind {
            _ if is_post => (StatusCode::SEE_OTHER, NO_STORE),
            RedirectType::Permanent => {
                (StatusCode::MOVED_PERMANENTLY, cache_control(format!("private, max-age={seconds}")))
            }
            RedirectType::Temporary if edge_seconds > 0 => {
                (StatusCode::FOUND, cache_control(format!("max-age=0, s-maxage={edge_seconds}, stale-if-error=0")))
            }
            RedirectType::Temporary => (StatusCode::FOUND, NO_STORE),
        };
        redirect_to(&redirect.location, status, cache_control)
    }
}

fn redirect_to(location: &str, status: StatusCode, cache_control: HeaderValue) -> Response<Bytes> {
    let Ok(location) = HeaderValue::from_str(location) else { return pages::unavailable() };
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = status;
    response.headers_mut().insert(LOCATION, location);
    response.headers_mut().insert(CACHE_CONTROL, cache_control);
    response
}

/// Phones follow no redirect to these, so one that is not set is a plain 404. A link of the same name comes first.
fn association_file(site: &Site, host: &str, path: &str, found: &Found) -> Option<Response<Bytes>> {
    if !ASSOCIATION_PATHS.contains(&path) || matches!(found, Found::Link { link, .. } if link.deleted_at.is_none()) {
        return None;
    }
    let domain = site.domains.get(&site.domain_of(host).unwrap_or_default());
    let file = domain.and_then(|domain| domain.association_file(path));
    let Some(file) = file else { return matches!(found, Found::Nothing).then(pages::unknown) };
    let mut response = Response::new(Bytes::copy_from_slice(file.as_bytes()));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.headers_mut().insert(CACHE_CONTROL, NO_STORE);
    Some(response)
}

fn fixed(content_type: &'static str, body: &'static str) -> Response<Bytes> {
    let mut response = Response::new(Bytes::from_static(body.as_bytes()));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("max-age=86400"));
    response
}

fn wrong_method() -> Response<Bytes> {
    let mut response = pages::refusal(StatusCode::METHOD_NOT_ALLOWED, "A short link answers only GET, HEAD and POST.");
    response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD, POST"));
    response
}

fn form_field(body: &[u8], name: &str) -> String {
    form_urlencoded::parse(body).find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
}
