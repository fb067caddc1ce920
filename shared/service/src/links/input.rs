//! What callers send to make or change a link, and how it becomes settings.

use jiff::Timestamp;
use serde::Deserialize;
use utoipa::ToSchema;
use waypost_domain::settings::{parse_external_id, parse_rules, parse_tags, parse_title, parse_variants};
use waypost_domain::targeting::{RuleText, VariantText};
use waypost_domain::{Caller, Card, Destination, Invalid, RedirectType, Settings, Utm};
use waypost_passwords as passwords;

use super::Links;
use crate::fields::given;
use crate::turns::Work;

/// A link's password is shared, and often a PIN. The limit on guesses is what protects it.
const MIN_LINK_PASSWORD_CHARACTERS: usize = 1;

#[derive(Debug, Clone, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"longUrl": "https://example.com/spring", "tags": ["spring"]}))]
pub struct NewLink {
    /// Up to 8,000 bytes. Without a scheme, `https://` is added. `mailto:`, `tel:`, `sms:` and listed apps work too.
    pub long_url: String,
    /// 8 to 30 letters, digits and hyphens, or 1 to 6 for a premium account.
    pub custom_alias: Option<String>,
    /// Makes a 16-character code, for a personal link.
    pub unguessable: Option<bool>,
    /// A registered domain. The default one if absent.
    pub domain: Option<String>,
    /// The id or name of one of your teams. Your own `team` if absent.
    pub team: Option<String>,
    pub expires_at: Option<Timestamp>,
    pub redirect_type: Option<RedirectType>,
    pub title: Option<String>,
    pub tags: Option<Vec<String>>,
    /// Your own reference. It appears in reports and raw clicks.
    pub external_id: Option<String>,
    /// Further names that share the destination and the stats.
    pub extra_aliases: Option<Vec<String>>,
    pub starts_at: Option<Timestamp>,
    /// Where the link leads while it is not yet live, expired or used up.
    pub fallback_url: Option<String>,
    #[schema(minimum = 1)]
    pub max_clicks: Option<u64>,
    pub password: Option<String>,
    /// Adds the visitor's query to the destination's.
    pub forward_query: Option<bool>,
    /// The first that matches wins.
    pub rules: Option<Vec<RuleText>>,
    /// Take the place of `longUrl` for visitors whom no rule matches.
    pub variants: Option<Vec<VariantText>>,
    pub utm: Option<Utm>,
    /// One of the team's presets, which fills the fields that `utm` leaves out.
    pub preset: Option<String>,
    /// Adds what follows the link's name in a visit's path to the destination's.
    pub forward_path: Option<bool>,
    pub preview: Option<Card>,
    /// Keeps the link checker away from its destinations.
    pub skip_checks: Option<bool>,
    /// If the team has an open link with the same domain, destination and settings, the answer is that link.
    pub reuse_existing: Option<bool>,
}

/// Only the fields that are present change, and `null` clears one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schema(example = json!({"version": 1, "title": "Spring sale"}))]
pub struct LinkPatch {
    /// The version last read. Not needed with `If-Match`, or for `addTags` and `removeTags` alone.
    pub version: Option<u64>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub long_url: Option<String>,
    #[serde(deserialize_with = "given")]
    pub expires_at: Option<Option<Timestamp>>,
    #[serde(deserialize_with = "given")]
    pub redirect_type: Option<Option<RedirectType>>,
    #[serde(deserialize_with = "given")]
    pub title: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub tags: Option<Option<Vec<String>>>,
    pub add_tags: Option<Vec<String>>,
    pub remove_tags: Option<Vec<String>>,
    #[serde(deserialize_with = "given")]
    pub external_id: Option<Option<String>>,
    /// The whole list. A name left out is retired, and never freed.
    #[serde(deserialize_with = "given")]
    pub extra_aliases: Option<Option<Vec<String>>>,
    #[serde(deserialize_with = "given")]
    pub starts_at: Option<Option<Timestamp>>,
    #[serde(deserialize_with = "given")]
    pub fallback_url: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub max_clicks: Option<Option<u64>>,
    #[serde(deserialize_with = "given")]
    pub password: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    pub forward_query: Option<Option<bool>>,
    #[serde(deserialize_with = "given")]
    pub rules: Option<Option<Vec<RuleText>>>,
    #[serde(deserialize_with = "given")]
    pub variants: Option<Option<Vec<VariantText>>>,
    /// All five fields: one that is left out is cleared.
    #[serde(deserialize_with = "given")]
    pub utm: Option<Option<Utm>>,
    #[serde(deserialize_with = "given")]
    pub forward_path: Option<Option<bool>>,
    #[serde(deserialize_with = "given")]
    pub preview: Option<Option<Card>>,
    #[serde(deserialize_with = "given")]
    pub skip_checks: Option<Option<bool>>,
}

impl NewLink {
    /// A new link is a bare one with this patch applied, so that one piece of code checks both.
    pub(super) fn options(self) -> LinkPatch {
        LinkPatch {
            expires_at: Some(self.expires_at),
            redirect_type: Some(self.redirect_type),
            title: Some(self.title),
            tags: Some(self.tags),
            external_id: Some(self.external_id),
            extra_aliases: Some(self.extra_aliases),
            starts_at: Some(self.starts_at),
            fallback_url: Some(self.fallback_url),
            max_clicks: Some(self.max_clicks),
            password: Some(self.password),
            forward_query: Some(self.forward_query),
            rules: Some(self.rules),
            variants: Some(self.variants),
            utm: Some(self.utm),
            forward_path: Some(self.forward_path),
            preview: Some(self.preview),
            skip_checks: Some(self.skip_checks),
            ..LinkPatch::default()
        }
    }
}

impl LinkPatch {
    /// Adding and removing tags overwrites nobody's work, so it needs no version.
    pub(super) fn only_retags(&self) -> bool {
        let retag = Self { add_tags: self.add_tags.clone(), remove_tags: self.remove_tags.clone(), ..Self::default() };
        *self == retag && retag != Self::default()
    }

    /// Applies everything but the password and `extra_aliases`.
    fn apply(&self, settings: &mut Settings, now: Timestamp) -> Result<(), Invalid> {
        if let Some(url) = &self.long_url {
            settings.long_url = Destination::parse_any("longUrl", url)?;
        }
        if let Some(Some(end)) = self.expires_at
            && end <= now
            && settings.expires_at != Some(end)
        {
            return Err(Invalid::new("expiresAt", "must be in the future"));
        }
        if self.starts_at.flatten().is_some_and(|start| start < Timestamp::UNIX_EPOCH) {
            return Err(Invalid::new("startsAt", "must be in 1970 or later"));
        }
        set(&mut settings.expires_at, &self.expires_at, |end| Ok(Some(*end)))?;
        set(&mut settings.starts_at, &self.starts_at, |start| Ok(Some(*start)))?;
        set(&mut settings.redirect_type, &self.redirect_type, |kind| Ok(*kind))?;
        set(&mut settings.title, &self.title, |title| parse_title(title))?;
        set(&mut settings.tags, &self.tags, |tags| parse_tags(tags))?;
        set(&mut settings.external_id, &self.external_id, |id| parse_external_id(id).map(Some))?;
        set(&mut settings.fallback_url, &self.fallback_url, |url| {
            Destination::parse_any("fallbackUrl", url).map(Some)
        })?;
        set(&mut settings.max_clicks, &self.max_clicks, |limit| Ok(Some(*limit)))?;
        set(&mut settings.forward_query, &self.forward_query, |forward| Ok(*forward))?;
        set(&mut settings.rules, &self.rules, |rules| parse_rules(rules))?;
        set(&mut settings.variants, &self.variants, |variants| parse_variants(variants))?;
        set(&mut settings.utm, &self.utm, Utm::checked)?;
        set(&mut settings.forward_path, &self.forward_path, |forward| Ok(*forward))?;
        set(&mut settings.preview, &self.preview, Card::checked)?;
        set(&mut settings.skip_checks, &self.skip_checks, |skip| Ok(*skip))?;

        if let Some(removed) = &self.remove_tags {
            let removed = parse_tags(removed)?;
            settings.tags.retain(|tag| !removed.iter().any(|gone| gone.to_lowercase() == tag.to_lowercase()));
        }
        if let Some(added) = &self.add_tags {
            settings.tags = parse_tags(&[&settings.tags[..], added].concat())?;
        }
        Ok(())
    }
}

impl Links {
    /// Applies everything but `extra_aliases`, which depends on the link's names.
    pub(super) async fn apply(
        &self,
        caller: &Caller,
        patch: &LinkPatch,
        settings: &mut Settings,
    ) -> Result<(), Invalid> {
        patch.apply(settings, self.context.now())?;
        match &patch.password {
            Some(Some(password)) => {
                let _turn = self.context.turns.take(caller, Work::Hashing).await;
                settings.password = Some(passwords::hash("password", password, MIN_LINK_PASSWORD_CHARACTERS).await?);
            }
            Some(None) => settings.password = None,
            None => {}
        }
        Ok(())
    }
}

/// Leaves the field if the change is absent, clears it on `null`, and otherwise parses the new value.
fn set<Field: Default, Given>(
    field: &mut Field,
    change: &Option<Option<Given>>,
    parse: impl FnOnce(&Given) -> Result<Field, Invalid>,
) -> Result<(), Invalid> {
    if let Some(change) = change {
        *field = change.as_ref().map(parse).transpose()?.unwrap_or_default();
    }
    Ok(())
}
