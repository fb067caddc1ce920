//! What a column can hold, and what people and other services call it.

use std::str::FromStr;

use serde::Serialize;
use strum::{EnumCount, VariantArray};

use crate::heading::simplify;

/// In the order in which they claim headings, so that `link` is the destination only if nothing else is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, EnumCount, VariantArray)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Field {
    LongUrl,
    ShortUrl,
    Code,
    Domain,
    AliasType,
    ExtraAliases,
    ExtraAliasTypes,
    Title,
    Tags,
    ExternalId,
    Clicks,
    CreatedAt,
    StartsAt,
    ExpiresAt,
    DeletedAt,
    RedirectType,
    FallbackUrl,
    MaxClicks,
    SpentClicks,
    PasswordHash,
    ForwardQuery,
    Rules,
    Variants,
    Utm,
    ForwardPath,
    Preview,
    SkipChecks,
    IpadUrl,
    IosUrl,
    AndroidUrl,
    DesktopUrl,
    CountryUrls,
    UtmSource,
    UtmMedium,
    UtmCampaign,
    UtmTerm,
    UtmContent,
    Takedown,
    Version,
    CreatedBy,
    Team,
    Status,
    Password,
    Banned,
    Disabled,
    Enabled,
    Pattern,
    Condition,
    Rewrite,
}

impl Field {
    /// Best first, as [`simplify`] spells them.
    pub(crate) fn headings(self) -> &'static str {
        match self {
            Field::LongUrl => {
                "longurl destinationurl originalurl targeturl longlink destinationlink originallink redirecturl \
                 fullurl finalurl destination target url urls link links website"
            }
            Field::ShortUrl => "shorturl shortlink bitlink shortenedurl shortenedlink link url",
            Field::Code => {
                "shortcode customalias alias slug customslug keyword backhalf slashtag shortid shortkey shortpath \
                 shortslug urlcode urlslug linkcode linkslug code key"
            }
            Field::Domain => "domain shortdomain",
            Field::AliasType => "aliastype",
            Field::ExtraAliases => "extraaliases customlink customlinks custombitlinks custombitlink aliases",
            Field::ExtraAliasTypes => "extraaliastypes",
            Field::Title => "title linktitle pagetitle name description comment",
            Field::Tags => "tags tag labels",
            Field::ExternalId => "externalid",
            Field::Clicks => {
                "clicks totalclicks clickcount engagements totalengagements visits visitcount visitscount \
                 visitssummarytotal totalvisits hits"
            }
            Field::CreatedAt => "createdat datecreated created createdon createddate creationdate timestamp",
            Field::StartsAt => "startsat validsince metavalidsince validfrom activefrom",
            Field::ExpiresAt => {
                "expiresat expirein expireat expiredat expires expireson expiry expirydate expirytime expiredate \
                 expiration expirationat expirationdate expirationtime validuntil metavaliduntil validto activeuntil"
            }
            Field::DeletedAt => "deletedat",
            Field::RedirectType => "redirecttype redirectcode statuscode httpstatus httpcode",
            Field::FallbackUrl => "fallbackurl expiredurl expireurl expirationurl",
            Field::MaxClicks => "maxclicks maxvisits metamaxvisits maxhits clickslimit clicklimit visitlimit",
            Field::SpentClicks => "spentclicks",
            Field::PasswordHash => "passwordhash",
            Field::ForwardQuery => "forwardquery redirectwithquery",
            Field::Rules => "rules",
            Field::Variants => "variants",
            Field::Utm => "utm",
            Field::ForwardPath => "forwardpath",
            Field::Preview => "preview",
            Field::SkipChecks => "skipchecks",
            Field::IpadUrl => "ipadurl",
            Field::DesktopUrl => "desktopurl",
            Field::IosUrl => "iosurl iphoneurl",
            Field::AndroidUrl => "androidurl",
            Field::CountryUrls => "countryurls",
            Field::UtmSource => "utmsource",
            Field::UtmMedium => "utmmedium",
            Field::UtmCampaign => "utmcampaign",
            Field::UtmTerm => "utmterm",
            Field::UtmContent => "utmcontent",
            Field::Takedown => "takedown",
            Field::Version => "version",
            Field::CreatedBy => "createdby",
            Field::Team => "team",
            Field::Status => "status",
            Field::Password => "password haspassword secretkey passwordprotected",
            Field::Banned => "banned isbanned blocked isblocked suspended issuspended",
            Field::Disabled => "disabled isdisabled disabledat inactive deleted isdeleted",
            Field::Enabled => "enabled isenabled active isactive",
            Field::Pattern => "regex isregex wildcard iswildcard",
            Field::Condition => "condition conditions hasredirectrules has missing",
            Field::Rewrite => "rewrite cloaking cloaked",
        }
    }

    /// What the dashboard calls it.
    pub fn label(self) -> &'static str {
        match self {
            Field::LongUrl => "Destination",
            Field::ShortUrl => "Short URL",
            Field::Code => "Short name",
            Field::Domain => "Domain",
            Field::AliasType => "Type of name",
            Field::ExtraAliases => "Further names",
            Field::ExtraAliasTypes => "Types of further names",
            Field::Title => "Title",
            Field::Tags => "Tags",
            Field::ExternalId => "External id",
            Field::Clicks => "Clicks",
            Field::CreatedAt => "Created",
            Field::StartsAt => "Starts",
            Field::ExpiresAt => "Expires",
            Field::DeletedAt => "Deleted on",
            Field::RedirectType => "Redirect type",
            Field::FallbackUrl => "Fallback URL",
            Field::MaxClicks => "Click limit",
            Field::SpentClicks => "Clicks used of the limit",
            Field::PasswordHash => "Password hash",
            Field::ForwardQuery => "Forward the query",
            Field::Rules => "Rules",
            Field::Variants => "Variants",
            Field::Utm => "Campaign fields, as JSON",
            Field::ForwardPath => "Forward the path",
            Field::Preview => "Preview card, as JSON",
            Field::SkipChecks => "Never check the destination",
            Field::IpadUrl => "Destination on iPad",
            Field::DesktopUrl => "Destination on desktops",
            Field::IosUrl => "Destination on iOS",
            Field::AndroidUrl => "Destination on Android",
            Field::CountryUrls => "Destinations by country",
            Field::UtmSource => "Campaign source",
            Field::UtmMedium => "Campaign medium",
            Field::UtmCampaign => "Campaign name",
            Field::UtmTerm => "Campaign term",
            Field::UtmContent => "Campaign content",
            Field::Takedown => "Takedown",
            Field::Version => "Version",
            Field::CreatedBy => "Created by",
            Field::Team => "Team",
            Field::Status => "Status",
            Field::Password => "Had a password",
            Field::Banned => "Was banned",
            Field::Disabled => "Was switched off",
            Field::Enabled => "Was switched on",
            Field::Pattern => "Is a pattern",
            Field::Condition => "Has a condition",
            Field::Rewrite => "Is a rewrite",
        }
    }

    /// Elsewhere a column with this name means something else.
    pub(crate) fn is_only_ours(self) -> bool {
        matches!(self, Field::Version | Field::CreatedBy | Field::Team | Field::Takedown | Field::Utm | Field::Preview)
    }

    /// It only says whether a row may be imported, so several columns can hold it.
    pub(crate) fn is_gate(self) -> bool {
        self as usize >= Field::Status as usize
    }

    pub(crate) fn is_address(self) -> bool {
        matches!(self, Field::LongUrl | Field::ShortUrl | Field::Code)
    }
}

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wanted = simplify(text);
        let field = Field::VARIANTS.iter().find(|field| simplify(&field.to_string()) == wanted);
        field.copied().ok_or_else(|| {
            let fields: Vec<String> = Field::VARIANTS.iter().map(Field::to_string).collect();
            format!("{text:?} is not one of the fields: {}", fields.join(", "))
        })
    }
}
