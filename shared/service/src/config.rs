//! An installation's settings.

use std::sync::Arc;

use ipnet::IpNet;
use jiff::{SignedDuration, Timestamp};
use waypost_domain::site::Blocklist;
use waypost_domain::{BaseUrl, Link};
use waypost_resolver::Freshness;

use crate::{Provider, WebRisk};

const TWO_YEARS: SignedDuration = SignedDuration::from_hours(731 * 24);
/// About 10 s of scanning. docs/performance.md has the rate.
pub const LOCAL_QUESTION_LIMIT: u64 = 1_000_000_000;

#[derive(Clone)]
pub struct Config {
    pub base_url: BaseUrl,
    pub freshness: Freshness,
    /// A response cannot be sent before all of it is made, as behind API Gateway.
    pub buffers_responses: bool,
    /// Anyone may create plain links.
    pub anonymous: bool,
    /// How long an expired or deleted link is kept before it is erased.
    pub link_retention: SignedDuration,
    pub click_retention: SignedDuration,
    /// The most clicks that one question may have to go through.
    pub question_limit: u64,
    /// Blocked besides what administrators block through the API.
    pub blocklist: Arc<Blocklist>,
    /// A visit can come with its country.
    pub knows_places: bool,
    /// Looks for destinations that have stopped answering.
    pub checks_links: bool,
    /// Private addresses that calls to users' URLs may reach.
    pub private_targets: Vec<IpNet>,
    /// Whose pages may call the API.
    pub cors_origins: Vec<BaseUrl>,
    pub web_risk: Option<WebRisk>,
    pub single_sign_on: Option<Provider>,
}

impl Config {
    pub fn new(base_url: BaseUrl, freshness: Freshness) -> Self {
        Self {
            base_url,
            freshness,
            buffers_responses: false,
            anonymous: false,
            link_retention: TWO_YEARS,
            click_retention: TWO_YEARS,
            question_limit: LOCAL_QUESTION_LIMIT,
            blocklist: Arc::default(),
            knows_places: true,
            checks_links: false,
            private_targets: Vec::new(),
            cors_origins: Vec::new(),
            web_risk: None,
            single_sign_on: None,
        }
    }

    pub(crate) fn is_sole_writer(&self) -> bool {
        self.freshness == Freshness::SoleWriter
    }

    /// Clicks from before this are no longer kept one by one.
    pub(crate) fn oldest_kept_click(&self, now: Timestamp) -> Timestamp {
        now.checked_sub(self.click_retention).unwrap_or(Timestamp::MIN).max(Timestamp::UNIX_EPOCH)
    }

    /// When a link is due to be erased, if ever.
    pub(crate) fn retention_ends(&self, link: &Link) -> Option<Timestamp> {
        link.ends_at()?.checked_add(self.link_retention).ok()
    }
}
