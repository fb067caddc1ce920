//! One link as it moves between installations: what an export gives, and an import takes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_domain::link::Takedown;
use waypost_domain::secret::PasswordHash;
use waypost_domain::settings::{parse_external_id, parse_rules, parse_tags, parse_title, parse_variants};
use waypost_domain::targeting::{RuleText, VariantText};
use waypost_domain::{
    AccountId, AliasType, Card, Destination, Invalid, Link, Name, RedirectType, Settings, Site, Status, TeamId, Utm,
};

/// Stands for a password's hash in an export made with a key that cannot edit links.
const WITHHELD: &str = "withheld";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = TransferredLink)]
pub struct Record {
    /// For people to read. An import goes by `domain` and `code`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_url: Option<String>,
    pub long_url: String,
    /// A registered host name. The default domain if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// Without one, the link gets a generated code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// `imported` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias_type: Option<AliasType>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_aliases: Vec<String>,
    /// The type of each extra alias, in the same order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_alias_types: Vec<AliasType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    /// The total so far, whether measured or imported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clicks: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted_at: Option<Timestamp>,
    /// 302 or 301. An import takes 303, 307 and 308 as 302.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirect_type: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_clicks: Option<u64>,
    /// How much of `maxClicks` is used. `clicks` if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent_clicks: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forward_query: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleText>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<VariantText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utm: Option<Utm>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forward_path: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Card>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_checks: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub takedown: Option<Takedown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_by: Option<AccountId>,
    /// For people to read. An import chooses the team.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<TeamId>,
    /// For people to read. It follows from the other fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

impl Record {
    /// `measured` is the clicks counted here, if known, and `spent` the visits that `maxClicks` has let through.
    pub fn of(link: &Link, site: &Site, measured: Option<u64>, spent: u64, now: Timestamp) -> Self {
        // Taken apart whole, so that a new setting cannot be left out of exports unnoticed.
        let Settings {
            long_url,
            redirect_type,
            title,
            tags,
            external_id,
            extra_aliases,
            starts_at,
            expires_at,
            fallback_url,
            max_clicks,
            password,
            forward_query,
            rules,
            variants,
            utm,
            forward_path,
            preview,
            skip_checks,
        } = link.settings.clone();
        Self {
            short_url: Some(site.short_url(&link.domain, &link.code)),
            long_url: long_url.into(),
            domain: (!link.domain.is_default()).then(|| link.domain.to_string()),
            code: Some(link.code.as_str().to_owned()),
            alias_type: Some(link.code.kind()),
            extra_aliases: extra_aliases.iter().map(|name| name.as_str().to_owned()).collect(),
            extra_alias_types: extra_aliases.iter().map(Name::kind).collect(),
            title,
            tags,
            external_id,
            clicks: measured.map(|measured| measured.saturating_add(link.imported_clicks.unwrap_or(0))),
            created_at: Some(link.created_at),
            starts_at,
            expires_at,
            deleted_at: link.deleted_at,
            redirect_type: Some(redirect_type.into()),
            fallback_url: fallback_url.map(String::from),
            max_clicks,
            spent_clicks: max_clicks.map(|_| spent),
            password_hash: password.map(|hash| hash.as_str().to_owned()),
            forward_query: Some(forward_query),
            rules: rules.iter().map(RuleText::from).collect(),
            variants: variants.iter().map(VariantText::from).collect(),
            utm: utm.map(|utm| *utm),
            forward_path: forward_path.then_some(true),
            preview: preview.map(|card| *card),
            skip_checks: skip_checks.then_some(true),
            takedown: link.takedown.clone(),
            version: Some(link.version),
            created_by: Some(link.created_by.clone()),
            team: Some(link.team.clone()),
            status: Some(link.status(site, spent, now)),
        }
    }

    /// Still shows that there is a password, so that no import opens the link by mistake.
    pub fn withhold_password(&mut self) {
        if let Some(hash) = &mut self.password_hash {
            WITHHELD.clone_into(hash);
        }
    }

    pub fn json_bytes(&self) -> usize {
        serde_json::to_vec(self).map_or(0, |json| json.len())
    }

    /// Each name with its type, the first one first.
    pub fn names(&self) -> impl Iterator<Item = (&str, AliasType)> {
        let kinds = self.extra_alias_types.iter().copied().chain(std::iter::repeat(AliasType::Imported));
        let first = self.code.as_deref().map(|code| (code, self.alias_type.unwrap_or(AliasType::Imported)));
        first.into_iter().chain(self.extra_aliases.iter().map(String::as_str).zip(kinds))
    }

    /// Checked as a new link's are, except that it may have expired. The caller has checked the names.
    pub fn settings(&self, extra_aliases: Vec<Name>) -> Result<Settings, Invalid> {
        if self.password_hash.as_deref() == Some(WITHHELD) {
            return Err(Invalid::new("passwordHash", "was withheld: export again with a key that has the write scope"));
        }
        let redirect_type = self.redirect_type.map_or(Ok(RedirectType::default()), RedirectType::try_from);
        let settings = Settings {
            long_url: Destination::parse_any("longUrl", &self.long_url)?,
            redirect_type: redirect_type.map_err(|cause| Invalid::new("redirectType", cause))?,
            title: self.title.as_deref().map(parse_title).transpose()?.flatten(),
            tags: parse_tags(&self.tags)?,
            external_id: self.external_id.as_deref().map(parse_external_id).transpose()?,
            extra_aliases,
            starts_at: self.starts_at,
            expires_at: self.expires_at,
            fallback_url: self
                .fallback_url
                .as_deref()
                .map(|url| Destination::parse_any("fallbackUrl", url))
                .transpose()?,
            max_clicks: self.max_clicks,
            password: self.password_hash.as_deref().map(|phc| PasswordHash::parse("passwordHash", phc)).transpose()?,
            forward_query: self.forward_query.unwrap_or(false),
            rules: parse_rules(&self.rules)?,
            variants: parse_variants(&self.variants)?,
            utm: self.utm.as_ref().map_or(Ok(None), Utm::checked)?,
            forward_path: self.forward_path.unwrap_or(false),
            preview: self.preview.as_ref().map_or(Ok(None), Card::checked)?,
            skip_checks: self.skip_checks.unwrap_or(false),
        };
        settings.check()?;
        Ok(settings)
    }
}
