//! What a visitor gets: a pure function of the link, the visit and the time.

use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};

use crate::further_path::FurtherPath;
use crate::route_numbers::Numbered;
use crate::targeting::{VisitorTraits, pick_variant};
use crate::{Card, Destination, Link, RedirectType, Route, Site, Status};

/// Added to the URL in a QR code, so that scans are told apart from other clicks. It is never forwarded.
pub const QR_MARKER: &str = "_qr=1";

/// Browsers keep a 301 for ever unless told otherwise, which would defeat deletion and takedown.
const PERMANENT_CACHE: SignedDuration = SignedDuration::from_hours(24);

/// How far a visitor has shown that they are a person who may go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verification {
    /// A HEAD request, a bot, a prefetch or the preview page.
    Looking,
    /// A chat app or a social network that is making a card for the link.
    Previewing,
    Person,
    /// Sent the continue page's form.
    Confirmed,
    /// Sent the right password.
    Unlocked,
}

#[derive(Debug, Clone, Copy)]
pub struct Visit<'a> {
    pub now: Timestamp,
    pub verification: Verification,
    pub audience: VisitorTraits<'a>,
    pub visitor: u64,
    /// As sent, without the `?` and the QR marker.
    pub query: &'a str,
    pub path: FurtherPath<'a>,
    /// The link's `maxClicks` is known to be reached.
    pub used_up: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome<'a> {
    Redirect(Redirect<'a>),
    /// The link leads nowhere now. Never `Active`.
    Stopped(Status),
    ShowCard(&'a Card),
    AskPassword,
    AskToContinue,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redirect<'a> {
    pub location: Cow<'a, str>,
    pub kind: RedirectType,
    pub route: Route,
    /// One of the link's `maxClicks` must be spent before this is sent.
    pub spends: bool,
    /// How long every visitor would get this same answer, up to a day. Zero forbids caching.
    pub holds_for: SignedDuration,
}

pub fn decide<'a>(link: &'a Link, site: &Site, visit: &Visit) -> Outcome<'a> {
    let settings = &link.settings;
    if link.takedown.is_some() {
        return Outcome::Stopped(Status::TakenDown);
    }
    if link.deleted_at.is_some() {
        return Outcome::Stopped(Status::Deleted);
    }
    let (route, destination) = match (link.closed_because(visit.now, visit.used_up), &settings.fallback_url) {
        (Some(status), None) => return Outcome::Stopped(status),
        (Some(_), Some(fallback)) => (Route::Fallback, fallback),
        (None, _) => choose(link, visit),
    };
    if site.is_blocked(destination) {
        return Outcome::Stopped(Status::Blocked);
    }

    let is_open = route != Route::Fallback;
    let spends = is_open && settings.max_clicks.is_some();
    if let Some(card) = settings.preview.as_ref().filter(|_| is_open && visit.verification == Verification::Previewing)
    {
        return Outcome::ShowCard(card);
    }
    if is_open && settings.password.is_some() && visit.verification != Verification::Unlocked {
        return Outcome::AskPassword;
    }
    if spends && matches!(visit.verification, Verification::Looking | Verification::Previewing) {
        return Outcome::AskToContinue;
    }

    let holds_for = match settings.uncacheable_field() {
        Some(_) => SignedDuration::ZERO,
        // A 301 is kept only by the browser that got it, so previewers still get their card.
        None if settings.preview.is_some() && settings.redirect_type == RedirectType::Temporary => SignedDuration::ZERO,
        None => settings.expires_at.map_or(PERMANENT_CACHE, |end| visit.now.duration_until(end).min(PERMANENT_CACHE)),
    };
    let path = if settings.forward_path && is_open { visit.path } else { FurtherPath::default() };
    let location = destination.with_visitors(path, if settings.forward_query { visit.query } else { "" });
    let location = settings.add_utm(destination, location);
    Outcome::Redirect(Redirect { location, kind: settings.redirect_type, route, spends, holds_for })
}

fn choose<'a>(link: &'a Link, visit: &Visit) -> (Route, &'a Destination) {
    let settings = &link.settings;
    if let Some(index) = settings.rules.iter().position(|rule| rule.matches(&visit.audience)) {
        return (Route::Rule(settings.rules[index].number(index) - 1), &settings.rules[index].long_url);
    }
    match pick_variant(&settings.variants, &link.id, visit.visitor) {
        Some(index) => (Route::Variant(settings.variants[index].number(index) - 1), &settings.variants[index].long_url),
        None => (Route::Main, &settings.long_url),
    }
}

/// Splits the QR marker from the visitor's own query. Our codes put it first.
pub fn take_qr_marker(query: &str) -> (bool, &str) {
    match query.strip_prefix(QR_MARKER) {
        Some(rest) if rest.is_empty() || rest.starts_with('&') => (true, rest.strip_prefix('&').unwrap_or(rest)),
        _ => (false, query),
    }
}
