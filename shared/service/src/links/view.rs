//! Links and their history as callers see them. No password hash gets this far.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_domain::link::{ChangeKind, DeadDestination, HistoryRecord, Takedown};
use waypost_domain::targeting::{RuleText, VariantText};
use waypost_domain::{
    AccountId, AliasType, Card, KeyId, Link, LinkId, RedirectType, Settings, Site, Status, TeamId, Utm, Way,
};

use super::Links;
use crate::Result;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Link)]
pub struct LinkView {
    pub id: LinkId,
    /// The first name.
    pub code: String,
    pub short_url: String,
    pub domain: String,
    pub alias_type: AliasType,
    pub status: Status,
    pub version: u64,
    pub created_at: Timestamp,
    pub created_by: AccountId,
    pub team: TeamId,
    #[serde(flatten)]
    pub settings: SettingsView,
    /// How many of `maxClicks` are gone.
    pub spent_clicks: Option<u64>,
    /// The total that an import brought from another service.
    pub imported_clicks: Option<u64>,
    pub takedown: Option<Takedown>,
    /// Where its visitors really go.
    #[serde(default)]
    pub leads_to: Vec<Way>,
    /// The destinations that the link checker has found dead.
    #[serde(default)]
    pub broken: Vec<DeadDestination>,
    /// Settings that have no effect, in words.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Only when `reuseExisting` found this link, and so made none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
}

pub const NO_PLACES: &str = "Visitors' countries are not known here, so no rule with countries can match. The server \
                             needs --geoip, or a CDN and --trust-proxy.";

impl LinkView {
    /// Roughly what its text takes.
    pub(crate) fn bytes(&self, link: &Link) -> usize {
        link.settings.heap_bytes() + self.leads_to.iter().map(|way| way.url.len()).sum::<usize>()
    }
}

impl Links {
    /// `spent` is how many visits `maxClicks` has let through.
    pub(super) fn view_of(&self, link: &Link, site: &Site, spent: u64) -> LinkView {
        let settings = &link.settings;
        let warnings = [
            (!settings.visited_destinations().any(|url| *url == settings.long_url))
                .then_some("No visitor goes to the link's own destination, because its variants take that place."),
            (!self.context.config.knows_places && settings.rules.iter().any(|rule| !rule.countries.is_empty()))
                .then_some(NO_PLACES),
        ];
        LinkView {
            id: link.id.clone(),
            code: link.code.as_str().to_owned(),
            short_url: site.short_url(&link.domain, &link.code),
            domain: site.host_of(&link.domain).to_owned(),
            alias_type: link.code.kind(),
            status: link.status(site, spent, self.context.now()),
            version: link.version,
            created_at: link.created_at,
            created_by: link.created_by.clone(),
            team: link.team.clone(),
            settings: SettingsView::from(&link.settings),
            spent_clicks: link.settings.max_clicks.map(|_| spent),
            imported_clicks: link.imported_clicks,
            takedown: link.takedown.clone(),
            leads_to: settings.ways(),
            broken: link.broken.clone(),
            warnings: warnings.into_iter().flatten().map(str::to_owned).collect(),
            reused: false,
        }
    }

    pub(crate) async fn view(&self, link: &Arc<Link>) -> Result<LinkView> {
        Ok(self.views(std::slice::from_ref(link)).await?.remove(0))
    }

    /// The links must differ.
    pub(crate) async fn views(&self, links: &[Arc<Link>]) -> Result<Vec<LinkView>> {
        let (site, spent) = (self.context.site().await?, self.context.db.shown_spent_clicks(links).await?);
        Ok(links.iter().zip(spent).map(|(link, spent)| self.view_of(link, &site, spent)).collect())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = LinkSettings)]
pub struct SettingsView {
    pub long_url: String,
    pub redirect_type: RedirectType,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub external_id: Option<String>,
    pub extra_aliases: Vec<String>,
    pub starts_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    pub fallback_url: Option<String>,
    pub max_clicks: Option<u64>,
    pub has_password: bool,
    pub forward_query: bool,
    pub rules: Vec<RuleText>,
    pub variants: Vec<VariantText>,
    pub utm: Option<Utm>,
    #[serde(default)]
    pub forward_path: bool,
    pub preview: Option<Card>,
    #[serde(default)]
    pub skip_checks: bool,
}

impl From<&Settings> for SettingsView {
    fn from(settings: &Settings) -> Self {
        Self {
            long_url: settings.long_url.as_str().to_owned(),
            redirect_type: settings.redirect_type,
            title: settings.title.clone(),
            tags: settings.tags.clone(),
            external_id: settings.external_id.clone(),
            extra_aliases: settings.extra_aliases.iter().map(|name| name.as_str().to_owned()).collect(),
            starts_at: settings.starts_at,
            expires_at: settings.expires_at,
            fallback_url: settings.fallback_url.clone().map(String::from),
            max_clicks: settings.max_clicks,
            has_password: settings.password.is_some(),
            forward_query: settings.forward_query,
            rules: settings.rules.iter().map(RuleText::from).collect(),
            variants: settings.variants.iter().map(VariantText::from).collect(),
            utm: settings.utm.as_deref().cloned(),
            forward_path: settings.forward_path,
            preview: settings.preview.as_deref().cloned(),
            skip_checks: settings.skip_checks,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct HistoryEntry {
    /// The version that this change made.
    pub version: u64,
    pub time: Timestamp,
    pub action: ChangeKind,
    /// Null for what the system did.
    pub account: Option<AccountId>,
    /// Null for what was done in the dashboard.
    pub key: Option<KeyId>,
    /// Which fields changed.
    pub fields: Vec<String>,
    pub before: SettingsView,
}

impl From<HistoryRecord> for HistoryEntry {
    fn from(HistoryRecord { version, at, kind, account, key, fields, before, .. }: HistoryRecord) -> Self {
        Self { version, time: at, action: kind, account, key, fields, before: SettingsView::from(&before) }
    }
}
