//! The pages that visitors see. Each is whole in itself, and loads nothing.

use std::sync::LazyLock;

use askama::Template;
use base64::Engine;
use bytes::Bytes;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderValue, Response, StatusCode};
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use waypost_domain::secret::random_base62;
use waypost_domain::{Card, Destination, Link, Name, Site, Status, Way};
use waypost_store::limiter::OverLimit;

/// Colours, type and controls, which the dashboard builds on.
pub const THEME_CSS: &str = include_str!("../assets/theme.css");
pub const ICON_SVG: &str = include_str!("../assets/icon.svg");

pub const NO_STORE: HeaderValue = HeaderValue::from_static("private, no-store");

/// Has no `form-action`, which browsers would also apply to the redirect that follows a password.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(THEME_CSS));
    format!("default-src 'none'; style-src 'sha256-{style}'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'")
});

#[derive(Template)]
#[template(path = "notice.html")]
struct Notice<'a> {
    heading: &'a str,
    text: &'a str,
    is_warning: bool,
}

#[derive(Template)]
#[template(path = "gate.html")]
struct GateForm<'a> {
    asks_password: bool,
    error: Option<String>,
    referrer: &'a str,
    /// Tells a second tap on the button from another visit.
    token: String,
    /// With the short URL.
    card: Option<(&'a Card, String)>,
}

impl<'a> GateForm<'a> {
    fn new(asks_password: bool, referrer: &'a str) -> Self {
        Self { asks_password, error: None, referrer, token: random_base62(16), card: None }
    }
}

#[derive(Template)]
#[template(path = "preview.html")]
struct Preview {
    short_url: String,
    /// Each after its share, if it is a variant. Empty when they must not be shown.
    destinations: Vec<(Option<String>, Destination)>,
}

pub(crate) enum Gate {
    Continue,
    Password,
    WrongPassword,
    TooManyGuesses(OverLimit),
}

pub(crate) fn unknown() -> Response<Bytes> {
    let text = "No link has this address. Check it for a slip: capitals can matter.";
    render(StatusCode::NOT_FOUND, &Notice { heading: "This link is unknown", text, is_warning: false })
}

pub(crate) fn unavailable() -> Response<Bytes> {
    let text = "The link has not gone anywhere. Please try again in a moment.";
    render(
        StatusCode::SERVICE_UNAVAILABLE,
        &Notice { heading: "We cannot look this up just now", text, is_warning: false },
    )
}

/// For a request that is wrong in itself.
pub fn refusal(status: StatusCode, text: &str) -> Response<Bytes> {
    render(status, &Notice { heading: status.canonical_reason().unwrap_or("Refused"), text, is_warning: false })
}

pub(crate) fn stopped(status: Status) -> Response<Bytes> {
    let warning = "It led to a site that may steal information or harm your device. If a message sent you here, \
                   treat that message with suspicion.";
    let (heading, text) = match status {
        Status::TakenDown => ("Warning: this link was taken down", warning),
        Status::Blocked => ("Warning: this link is blocked", warning),
        Status::Deleted => ("This link was deleted", "Its owner removed it. Ask whoever gave it to you for a new one."),
        Status::Expired => {
            ("This link has expired", "It worked until a date that has passed. Its owner can extend it.")
        }
        Status::Scheduled => {
            ("This link is not live yet", "Its owner has set it to open later. Please come back then.")
        }
        Status::UsedUp => ("This link is used up", "It could be opened a limited number of times, and all are spent."),
        Status::Active => return unavailable(),
    };
    let is_warning = text == warning;
    render(if is_warning { StatusCode::GONE } else { StatusCode::NOT_FOUND }, &Notice { heading, text, is_warning })
}

pub(crate) fn gate(gate: Gate, referrer: &str) -> Response<Bytes> {
    let (status, error) = match gate {
        Gate::Continue | Gate::Password => (StatusCode::OK, None),
        Gate::WrongPassword => (StatusCode::FORBIDDEN, Some("That is not the password.".to_owned())),
        Gate::TooManyGuesses(OverLimit { retry_after_seconds, .. }) => (
            StatusCode::TOO_MANY_REQUESTS,
            Some(format!("Too many attempts. Try again in {retry_after_seconds} seconds.")),
        ),
    };
    let mut response = render(status, &GateForm { error, ..GateForm::new(!matches!(gate, Gate::Continue), referrer) });
    if let Gate::TooManyGuesses(over) = gate {
        response.headers_mut().insert(RETRY_AFTER, over.retry_after_seconds.into());
    }
    response
}

/// It has the form too, for a person who was taken for a previewer.
pub(crate) fn card(card: &Card, short_url: String, asks_password: bool, referrer: &str) -> Response<Bytes> {
    render(StatusCode::OK, &GateForm { card: Some((card, short_url)), ..GateForm::new(asks_password, referrer) })
}

pub(crate) fn preview(site: &Site, link: &Link, name: Option<&Name>, now: Timestamp) -> Response<Bytes> {
    let settings = &link.settings;
    let is_fallback = |way: &Way| way.route == "fallback";
    let mut ways = settings.ways();
    match (link.status(site, 0, now), &settings.fallback_url) {
        (Status::Scheduled, _) | (Status::Expired, Some(_)) => ways.retain(is_fallback),
        (Status::Active, _) if settings.password.is_some() || settings.max_clicks.is_some() => ways.clear(),
        (Status::Active, _) => ways.retain(|way| !is_fallback(way)),
        (status, _) => return stopped(status),
    }
    let mut seen = std::collections::HashSet::new();
    ways.retain(|way| seen.insert(way.url.clone()) || way.share.is_some());
    let shown = |way: Way| (way.percent().filter(|_| settings.variants.len() > 1), Destination::from(way.url));
    let destinations = ways.into_iter().map(shown).collect();
    render(
        StatusCode::OK,
        &Preview { short_url: site.short_url(&link.domain, name.unwrap_or(&link.code)), destinations },
    )
}

fn render(status: StatusCode, page: &impl Template) -> Response<Bytes> {
    Response::builder()
        .status(status)
        .header(CONTENT_TYPE, "text/html; charset=utf-8")
        .header(CACHE_CONTROL, NO_STORE)
        .header(CONTENT_SECURITY_POLICY, POLICY.as_str())
        .header(X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(REFERRER_POLICY, "same-origin")
        .body(page.render().expect("the templates only write strings").into())
        .expect("the headers are fixed")
}
