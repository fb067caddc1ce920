//! Edge caching: which redirects are left to CloudFront's real-time logs, and how a log line becomes a click.
//!
//! A redirect that may be cached carries a mark, which is logged for it and for every copy served from the cache.
//! The function counts only redirects without the mark, and the consumers only lines with it.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use lambda_http::http::header::{CACHE_CONTROL, CONTENT_TYPE, REFERER, USER_AGENT};
use lambda_http::http::request::Parts;
use lambda_http::http::{HeaderMap, HeaderValue, Request};
use percent_encoding::percent_decode_str;
use siphasher::sip::SipHasher13;
use waypost_domain::{Click, Clock, Route, Site};
use waypost_redirect::Viewer;
use waypost_redirect::pages::NO_STORE;
use waypost_redirect::visit::VisitRequest;
use waypost_resolver::{Found, Resolver};
use waypost_store::StoreError;

/// CloudFront sends `on` once its real-time logs are.
const EDGE_LOGS_HEADER: &str = "x-waypost-edge-logs";
/// `Content-Type` is the only response header of our choosing that the logs hold, and a 302 has no other use for it.
const MARK: &str = "application/x-waypost-click";
const LOOKUPS_AT_ONCE: usize = 32;

/// Marks a cacheable redirect if the logs can count it, and otherwise makes it uncacheable. Says whether it marked it.
pub fn leave_to_logs(request: &HeaderMap, prefetch: bool, response: &mut HeaderMap) -> bool {
    let cache_control = response.get(CACHE_CONTROL).and_then(|value| value.to_str().ok());
    if !cache_control.is_some_and(|directives| directives.contains("s-maxage")) {
        return false;
    }
    // No log field shows a prefetch.
    let logs_can_count = !prefetch && request.get(EDGE_LOGS_HEADER).is_some_and(|value| value == "on");
    if logs_can_count {
        response.insert(CONTENT_TYPE, HeaderValue::from_static(MARK));
    } else {
        response.insert(CACHE_CONTROL, NO_STORE);
    }
    logs_can_count
}

/// What one record of the log stream comes to.
pub enum Line {
    /// An encoded click.
    Click(Vec<u8>),
    /// Some other request, a redirect that the function counted, or a visit to a link that has since been erased.
    NotCounted,
    Unreadable,
}

/// A marked redirect, as the log gives it.
struct LoggedVisit {
    /// From CloudFront's request id, so that a line makes the same click however often it is delivered.
    id: u64,
    at: Timestamp,
    host: String,
    name: String,
    request: Parts,
    viewer: Viewer,
}

pub struct EdgeLogs {
    pub resolver: Resolver,
    pub clock: Clock,
}

impl EdgeLogs {
    /// One line for each record, in order.
    pub async fn read(&self, records: &[&[u8]]) -> Result<Vec<Line>, StoreError> {
        // Checked for each batch, so that it knows the domain of every line in it.
        let site = self.resolver.reload_site(self.clock.now()).await?;
        let lines: Vec<_> = records.iter().map(|record| self.read_line(&site, record)).collect();
        stream::iter(lines).buffered(LOOKUPS_AT_ONCE).try_collect().await
    }

    async fn read_line(&self, site: &Arc<Site>, record: &[u8]) -> Result<Line, StoreError> {
        let visit = match parse(&String::from_utf8_lossy(record)) {
            Ok(visit) => visit,
            Err(line) => return Ok(line),
        };
        let domain = site.domain_of(&visit.host).unwrap_or_default();
        let (link, name) = match self.resolver.find(&domain, &visit.name, self.clock.now()).await {
            Ok(Found::Link { link, name } | Found::Forwarder { link, name }) => (link, name),
            Ok(Found::Retired(link)) => (link, None),
            Ok(Found::Erased(_)) => return Ok(Line::NotCounted),
            // No name is ever freed, so this one was misread. Neither case would go better on a second try.
            Ok(Found::Nothing) | Err(StoreError::Item(_)) => return Ok(Line::Unreadable),
            Err(error) => return Err(error),
        };
        let arrival = VisitRequest::read(&visit.request, &visit.viewer, site, &link, visit.at);
        let mut encoded = Vec::new();
        Click { id: visit.id, ..arrival.click(name.as_ref(), Route::Main) }.encode_into(&mut encoded);
        Ok(Line::Click(encoded))
    }
}

/// The error is what a line that is no visit comes to.
fn parse(line: &str) -> Result<LoggedVisit, Line> {
    let fields: Vec<_> = line.trim_end_matches(['\r', '\n']).split('\t').collect();
    // The fields of `infra/edge.yaml`, in the order of CloudFront's documentation.
    let [timestamp, address, status, method, host, target, request_id, user_agent, referer, content_type, country] =
        fields[..]
    else {
        return Err(Line::Unreadable);
    };
    if (status, method, decode(content_type).as_str()) != ("302", "GET", MARK) {
        return Err(Line::NotCounted);
    }

    // The log escapes the URL's own escapes. Unlike in standard logs, this field includes the query.
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let name = decode(&decode(path)).strip_prefix('/').ok_or(Line::Unreadable)?.to_owned();
    let (mut request, ()) = Request::new(()).into_parts();
    // Visitors choose these three, so a bad one is dropped and the click is kept.
    request.uri = format!("/?{query}").parse().unwrap_or_default();
    for (header, value) in [(USER_AGENT, user_agent), (REFERER, referer)] {
        request.headers.extend(HeaderValue::try_from(decode(value)).ok().map(|value| (header, value)));
    }
    let mut viewer = Viewer::direct(address.parse().map_err(|_| Line::Unreadable)?);
    viewer.place(country, "");
    let at = timestamp
        .parse()
        .ok()
        .and_then(|seconds: f64| Timestamp::from_millisecond((seconds * 1_000.0).round() as i64).ok());
    let at = at.ok_or(Line::Unreadable)?;
    let id = SipHasher13::new().hash(request_id.as_bytes());
    Ok(LoggedVisit { id, at, host: host.to_owned(), name, request, viewer })
}

/// A field with no value is a hyphen.
fn decode(field: &str) -> String {
    if field == "-" { String::new() } else { percent_decode_str(field).decode_utf8_lossy().into_owned() }
}
