//! How numbers, statuses and errors read on a page.

pub use waypost_domain::destination::without_scheme;
use waypost_domain::{Status, Way};

/// The labels on the forms, for the field names that the service's errors start with.
const LABELS: [(&str, &str); 31] = [
    ("longUrl", "The destination"),
    ("customAlias", "The alias"),
    ("extraAliases", "The list of further names"),
    ("expiresAt", "The expiry"),
    ("startsAt", "The start"),
    ("fallbackUrl", "The fallback"),
    ("maxClicks", "The click limit"),
    ("externalId", "Your reference"),
    ("redirectType", "The redirect type"),
    ("forwardQuery", "Forwarding the query"),
    ("forwardPath", "Forwarding the path"),
    ("skipChecks", "Skipping checks"),
    ("reuseExisting", "Reusing a link"),
    ("utm", "The campaign"),
    ("preview", "The preview card"),
    ("preview.imageUrl", "The card’s picture"),
    ("color", "The colour"),
    ("appleAppSiteAssociation", "The file for Apple"),
    ("assetLinks", "The file for Android"),
    ("shortUrl", "The short link"),
    ("homeUrl", "The home page"),
    ("notFoundUrl", "The not-found page"),
    ("pointsTo", "The domain to serve"),
    ("grantedTo", "The account"),
    ("rateLimit", "The limit"),
    ("toTeam", "The new team"),
    ("tags", "The list of tags"),
    ("rules", "The list of rules"),
    ("variants", "The list of variants"),
    ("scopes", "The list of scopes"),
    ("email", "That email"),
];

/// With a comma between thousands.
pub fn count(number: &u64) -> String {
    let digits = number.to_string();
    let groups: Vec<&str> = digits.as_bytes().rchunks(3).rev().filter_map(|group| str::from_utf8(group).ok()).collect();
    groups.join(",")
}

pub fn clicks(number: &u64) -> String {
    format!("{} click{}", count(number), if *number == 1 { "" } else { "s" })
}

/// Where a link's visitors go, on one line.
pub fn ways(ways: &[Way]) -> String {
    Way::summary(ways)
}

pub fn status(status: &Status) -> &'static str {
    match status {
        Status::Active => "Active",
        Status::Scheduled => "Scheduled",
        Status::Expired => "Expired",
        Status::UsedUp => "Used up",
        Status::Deleted => "Deleted",
        Status::Blocked => "Blocked",
        Status::TakenDown => "Taken down",
    }
}

pub fn label(field: &str) -> String {
    LABELS
        .iter()
        .find(|(name, _)| *name == field)
        .map_or_else(|| format!("The {field}"), |(_, label)| (*label).to_owned())
}

/// An API error's detail as a sentence.
pub fn sentence(detail: &str) -> String {
    let labelled = detail.split_once(": ").and_then(|(field, cause)| {
        field
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'.')
            .then(|| format!("{} {cause}", label(field)))
    });
    format!("{}.", capitalised(labelled.as_deref().unwrap_or(detail).trim_end_matches('.')))
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
