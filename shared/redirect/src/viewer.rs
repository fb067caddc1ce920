//! Who sent a request, and from where. The address is hashed before anything is stored or logged.

use std::net::IpAddr;

use http::{HeaderMap, HeaderName};
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use waypost_domain::click::{MAX_CITY_BYTES, clip};

// A name given as text would be checked and lower-cased on every visit.
static VIEWER_ADDRESS: HeaderName = HeaderName::from_static("cloudfront-viewer-address");
static VIEWER_CITY: HeaderName = HeaderName::from_static("cloudfront-viewer-city");
static VIEWER_COUNTRY: HeaderName = HeaderName::from_static("cloudfront-viewer-country");
static FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
static FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

/// Has no `Debug`, so that it cannot end up in a log.
#[derive(Clone)]
pub struct Viewer {
    pub address: IpAddr,
    /// An upper-case ISO code, or empty.
    pub country: String,
    pub city: String,
    /// The host that a trusted proxy was asked for.
    pub forwarded_host: Option<String>,
}

impl Viewer {
    /// A peer whose headers are not believed.
    pub fn direct(peer: IpAddr) -> Self {
        Self { address: peer.to_canonical(), country: String::new(), city: String::new(), forwarded_host: None }
    }

    /// A request that a trusted proxy forwarded. `proxies` are any further trusted hops before it.
    pub fn forwarded(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> Self {
        // CloudFront sends `ip:port` with no brackets, even for IPv6.
        let from_cloudfront = || {
            let (address, _port) = header(headers, &VIEWER_ADDRESS).rsplit_once(':')?;
            address.trim_matches(['[', ']']).parse().ok()
        };
        let address = from_cloudfront().or_else(|| last_untrusted_hop(headers, proxies)).unwrap_or(peer);
        let host = header(headers, &FORWARDED_HOST).rsplit(',').next().map(str::trim).filter(|host| !host.is_empty());
        let mut viewer = Self { forwarded_host: host.map(str::to_owned), ..Self::direct(address) };
        let city = percent_decode_str(header(headers, &VIEWER_CITY)).decode_utf8_lossy();
        viewer.place(header(headers, &VIEWER_COUNTRY), &city);
        viewer
    }

    pub fn place(&mut self, country: &str, city: &str) {
        if country.len() == 2 && country.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            self.country = country.to_ascii_uppercase();
        }
        self.city = clip(city.trim(), MAX_CITY_BYTES).to_owned();
    }

    /// The host that the visitor asked for.
    pub fn host<'a>(&'a self, headers: &'a HeaderMap) -> &'a str {
        self.forwarded_host.as_deref().unwrap_or_else(|| header(headers, http::header::HOST))
    }
}

/// A header's text as far as it is UTF-8, or empty.
pub(crate) fn header(headers: &HeaderMap, name: impl http::header::AsHeaderName) -> &str {
    let bytes = headers.get(name).map_or(&[][..], |value| value.as_bytes());
    std::str::from_utf8(bytes).unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}

/// Each proxy appends its own peer, so everything to the left of the last stranger could be forged.
fn last_untrusted_hop(headers: &HeaderMap, proxies: &[IpNet]) -> Option<IpAddr> {
    let lines = headers.get_all(&FORWARDED_FOR).into_iter().rev();
    let hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut furthest = None;
    for hop in hops {
        let hop = std::str::from_utf8(hop).unwrap_or_default().trim();
        let parsed = hop.parse().or_else(|_| hop.parse().map(|socket: std::net::SocketAddr| socket.ip()));
        let Ok(address) = parsed.map(|address: IpAddr| address.to_canonical()) else { break };
        furthest = Some(address);
        if !proxies.iter().any(|network| network.contains(&address)) {
            break;
        }
    }
    furthest
}
