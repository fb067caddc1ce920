//! A link, and what is left of one once it has been erased.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::click::clip;
use crate::settings::is_default;
use crate::{AccountId, Destination, DomainKey, KeyId, LinkId, Name, NameKey, Settings, Site, TeamId};

/// Stored as it is serialised here.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    pub id: LinkId,
    pub domain: DomainKey,
    /// The first name. It never changes.
    pub code: Name,
    pub team: TeamId,
    pub created_by: AccountId,
    pub created_at: Timestamp,
    pub version: u64,
    pub settings: Settings,
    /// Set on a link that an import made: the total that it brought from the other service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub imported_clicks: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deleted_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub takedown: Option<Takedown>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub broken: Vec<DeadDestination>,
}

/// A destination that the link checker has found dead.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DeadDestination {
    /// Its first 500 bytes.
    pub url: String,
    pub cause: String,
    pub since: Timestamp,
}

impl DeadDestination {
    /// A link has no room for a second copy of each destination.
    pub fn url_of(destination: &Destination) -> &str {
        clip(destination.as_str(), 500)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Takedown {
    pub reason: String,
    pub at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::EnumString, strum::VariantArray)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Status {
    Active,
    /// Before `startsAt`.
    Scheduled,
    Expired,
    /// `maxClicks` visits have been let through.
    UsedUp,
    Deleted,
    /// A destination is on the blocklist.
    Blocked,
    TakenDown,
}

impl Link {
    pub fn new(domain: DomainKey, code: Name, settings: Settings, maker: Maker, created_at: Timestamp) -> Self {
        Self {
            id: LinkId::of(&NameKey::new(&domain, code.as_str())),
            domain,
            code,
            team: maker.team,
            created_by: maker.account,
            created_at,
            version: 1,
            settings,
            imported_clicks: None,
            deleted_at: None,
            takedown: None,
            broken: Vec::new(),
        }
    }

    /// Only for a link that has not been stored yet.
    pub fn rename(&mut self, code: Name) {
        self.code = code;
        self.id = LinkId::of(&self.key());
    }

    pub fn key(&self) -> NameKey {
        NameKey::new(&self.domain, self.code.as_str())
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        std::iter::once(&self.code).chain(&self.settings.extra_aliases)
    }

    pub fn has_name(&self, name: &Name) -> bool {
        self.names().any(|own| own.same_as(name))
    }

    /// The destinations that the link checker may visit. It could spend a one-time URL, so it keeps away from any link
    /// that may be for one person.
    pub fn checked_destinations(&self) -> impl Iterator<Item = &Destination> {
        let settings = &self.settings;
        let is_personal = self.names().any(Name::is_unguessable)
            || settings.external_id.is_some()
            || settings.password.is_some()
            || settings.max_clicks.is_some();
        let is_checked = !is_personal && !settings.skip_checks && self.deleted_at.is_none() && self.takedown.is_none();
        settings.visited_destinations().filter(move |destination| is_checked && destination.is_web())
    }

    /// Drops the verdicts on destinations that are no longer checked.
    pub fn forget_old_verdicts(&mut self) {
        let mut broken = std::mem::take(&mut self.broken);
        broken.retain(|dead| self.checked_destinations().any(|url| DeadDestination::url_of(url) == dead.url));
        self.broken = broken;
    }

    /// The same for two links that differ only in their first name, and so could stand for each other.
    pub fn likeness(&self) -> impl Serialize + PartialEq + use<> {
        let mut settings = self.settings.clone();
        settings.tags = settings.tags.iter().map(|tag| tag.to_lowercase()).collect();
        settings.tags.sort();
        settings.rules.iter_mut().for_each(|rule| rule.number = None);
        settings.variants.iter_mut().for_each(|variant| variant.number = None);
        (self.domain.clone(), self.code.is_unguessable(), settings)
    }

    pub fn is_expired(&self, now: Timestamp) -> bool {
        self.settings.expires_at.is_some_and(|end| now >= end)
    }

    pub fn is_scheduled(&self, now: Timestamp) -> bool {
        self.settings.starts_at.is_some_and(|start| now < start)
    }

    /// `spent` is how many visits `maxClicks` has let through.
    pub fn status(&self, site: &Site, spent: u64, now: Timestamp) -> Status {
        if self.takedown.is_some() {
            Status::TakenDown
        } else if self.deleted_at.is_some() {
            Status::Deleted
        } else if self.settings.destinations().any(|(_, destination)| site.is_blocked(destination)) {
            Status::Blocked
        } else {
            self.closed_because(now, self.settings.max_clicks.is_some_and(|limit| spent >= limit))
                .unwrap_or(Status::Active)
        }
    }

    /// Why the link leads only to its fallback now, if that is so.
    pub fn closed_because(&self, now: Timestamp, limit_is_reached: bool) -> Option<Status> {
        if self.is_scheduled(now) {
            Some(Status::Scheduled)
        } else if self.is_expired(now) {
            Some(Status::Expired)
        } else {
            (limit_is_reached && self.settings.max_clicks.is_some()).then_some(Status::UsedUp)
        }
    }

    /// When the link stopped, or will stop, leading anywhere. Retention runs from then.
    pub fn ends_at(&self) -> Option<Timestamp> {
        self.deleted_at.or(self.settings.expires_at.filter(|_| self.settings.fallback_url.is_none()))
    }
}

/// Who a new link is made by, and for.
#[derive(Debug, Clone)]
pub struct Maker {
    pub account: AccountId,
    pub team: TeamId,
}

/// Holds an erased link's name for good, so that no stranger can ever take over a printed URL.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tombstone {
    pub id: LinkId,
    pub code: Name,
    pub team: TeamId,
    /// What visitors are told: `Deleted`, `Expired` or `TakenDown`.
    pub status: Status,
}

impl Tombstone {
    pub fn of(link: &Link, status: Status) -> Self {
        let status = if link.takedown.is_some() { Status::TakenDown } else { status };
        Self { id: link.id.clone(), code: link.code.clone(), team: link.team.clone(), status }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "title_case")]
pub enum ChangeKind {
    Edited,
    Deleted,
    Restored,
    TakenDown,
    Reinstated,
    Moved,
}

/// One entry of a link's history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryRecord {
    /// The version that this change made.
    pub version: u64,
    pub at: Timestamp,
    pub kind: ChangeKind,
    pub account: Option<AccountId>,
    pub key: Option<KeyId>,
    /// The names of the fields that differ from `before`.
    pub fields: Vec<String>,
    pub before: Settings,
    /// The team that a move took the link from. Format 1 did not keep it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub left_team: Option<TeamId>,
}
