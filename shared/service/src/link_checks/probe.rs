//! Asks one destination whether it is there.

use std::error::Error as _;

use reqwest::header::LOCATION;
use url::Url;
use waypost_domain::Site;
use waypost_domain::destination::Destination;

use crate::outbound::{CallError, GuardedClient};

const MAX_REDIRECTS: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sign {
    /// Also a site that turns robots away, and one that cannot be asked. A false alarm is worse than none.
    NotDead,
    Dead(String),
}

/// A GET, since many sites answer HEAD wrongly. No body is read.
pub async fn probe(client: &GuardedClient, site: &Site, destination: &Destination) -> Sign {
    let mut next = Url::parse(destination.as_str()).ok();
    for _ in 0..=MAX_REDIRECTS {
        // A visit to one of our own links would be a click, and could spend it.
        let is_askable =
            |url: &Url| matches!(url.scheme(), "http" | "https") && site.domain_of(url.authority()).is_none();
        let Some(url) = next.take().filter(is_askable) else { break };
        let response = match client.get(url.clone()).await {
            Ok(response) => response,
            Err(CallError::Failed(error)) if error.is_connect() => {
                let cause = std::iter::successors(error.source(), |error| (*error).source()).last();
                return Sign::Dead(format!("cannot be reached: {}", cause.unwrap_or(&error)));
            }
            // Some sites keep a robot waiting, or hang up on it.
            Err(CallError::Failed(_) | CallError::Forbidden) => break,
        };
        match response.status().as_u16() {
            300..400 => next = response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok()),
            // 503 is left out, because several large sites give it to robots.
            status @ (404 | 410 | 500 | 502 | 504 | 521..=526 | 530) => return Sign::Dead(format!("answers {status}")),
            _ => break,
        }
    }
    Sign::NotDead
}
