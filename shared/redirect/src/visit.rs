//! Reads from a request what the decision and the click need.

use http::header::{ACCEPT_LANGUAGE, REFERER, USER_AGENT};
use http::request::Parts;
use http::{HeaderMap, HeaderName, Method};
use jiff::Timestamp;
use waypost_domain::click::{MAX_USER_AGENT_BYTES, clip, referrer_host};
use waypost_domain::decide::{Verification, Visit, take_qr_marker};
use waypost_domain::targeting::{VisitorTraits, preferred_language};
use waypost_domain::{Click, Link, Name, Route, Site};

use crate::Viewer;
use crate::viewer::header;

/// The standard header, and the older ones of Chrome, Safari and Firefox.
static PREFETCH_HEADERS: [HeaderName; 4] = [
    HeaderName::from_static("sec-purpose"),
    HeaderName::from_static("purpose"),
    HeaderName::from_static("x-purpose"),
    HeaderName::from_static("x-moz"),
];

/// One request for one link.
pub struct VisitRequest<'a> {
    pub visit: Visit<'a>,
    click: Click<'a>,
}

impl<'a> VisitRequest<'a> {
    pub fn read(request: &'a Parts, viewer: &'a Viewer, site: &Site, link: &'a Link, now: Timestamp) -> Self {
        let headers = &request.headers;
        let settings = &link.settings;
        let user_agent = clip(header(headers, USER_AGENT), MAX_USER_AGENT_BYTES);
        let (qr, query) = take_qr_marker(request.uri.query().unwrap_or_default());
        let visitor = site.visitor_key.visitor(viewer.address, user_agent);
        let prefetch = is_prefetch(headers);

        let mut audience = VisitorTraits { country: &viewer.country, ..VisitorTraits::default() };
        let is_looking = prefetch || request.method == Method::HEAD;
        let mut verification = if is_looking { Verification::Looking } else { Verification::Person };
        // Other links leave the user agent to the stream's consumers.
        if !settings.rules.is_empty() || settings.max_clicks.is_some() || settings.preview.is_some() {
            let agent = waypost_user_agents::classify(user_agent);
            (audience.device, audience.system) = (agent.device, agent.system);
            audience.language = preferred_language(header(headers, ACCEPT_LANGUAGE));
            if agent.bot.is_some() {
                verification = if agent.is_previewer() { Verification::Previewing } else { Verification::Looking };
            }
        }

        let click = Click {
            id: rand::random(),
            at_ms: now.as_millisecond(),
            link: link.id.as_str(),
            team: link.team.as_str(),
            name: link.code.as_str(),
            external_id: settings.external_id.as_deref().unwrap_or_default(),
            visitor,
            country: &viewer.country,
            city: &viewer.city,
            referrer: referrer_host(header(headers, REFERER)),
            user_agent,
            route: Route::Main,
            qr,
            prefetch,
            confirmed: false,
        };
        Self {
            visit: Visit { now, verification, audience, visitor, query, path: Default::default(), used_up: false },
            click,
        }
    }

    /// The visitor has sent one of our forms, which carries on where they first came from.
    pub fn confirm(&mut self, verification: Verification, referrer: &'a str) {
        self.visit.verification = verification;
        self.click = Click { confirmed: true, prefetch: false, referrer: referrer_host(referrer), ..self.click };
    }

    pub fn referrer(&self) -> &str {
        self.click.referrer
    }

    /// The click for a redirect along `route`, through a further `name` or the first.
    pub fn click(&self, name: Option<&'a Name>, route: Route) -> Click<'a> {
        Click { name: name.map_or(self.click.name, Name::as_str), route, ..self.click }
    }
}

fn is_prefetch(headers: &HeaderMap) -> bool {
    let says_so = |purpose: &str| purpose.starts_with("prefetch") || purpose.starts_with("preview");
    PREFETCH_HEADERS.iter().any(|name| says_so(header(headers, name)))
}
