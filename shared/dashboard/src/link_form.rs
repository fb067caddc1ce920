//! The form that makes and edits a link, to and from what the service takes.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use waypost_domain::settings::{MAX_RULES_OR_VARIANTS, MAX_TAG_CHARACTERS};
use waypost_domain::targeting::{RuleText, VariantText};
use waypost_domain::{Card, Invalid, Name, RedirectType, Utm};
use waypost_service::links::presets::MAX_PRESETS;
use waypost_service::links::{LinkPatch, LinkView, NewLink, SettingsView};

use crate::fields::{Fields, between_commas};

const RULE_FIELDS: [&str; 6] = ["ruleUrl", "ruleCountries", "ruleDevices", "ruleSystems", "ruleLanguages", "ruleName"];
const VARIANT_FIELDS: [&str; 3] = ["variantUrl", "variantWeight", "variantName"];
pub const CARD_FIELDS: [&str; 3] = ["previewTitle", "previewDescription", "previewImageUrl"];
const PLAIN_FIELDS: [&str; 13] = [
    "longUrl",
    "title",
    "tags",
    "expiresAt",
    "startsAt",
    "fallbackUrl",
    "maxClicks",
    "extraAliases",
    "externalId",
    "forwardQuery",
    "permanent",
    "forwardPath",
    "skipChecks",
];
/// A tag or an imported name with a comma of its own, which a list must not be split at.
pub const WHOLE_VALUE: &str = "wholeValue";
/// More than a link has tags and names.
const MAX_WHOLE_VALUES: usize = 32;
const MAX_WHOLE_BYTES: usize = 4 * MAX_TAG_CHARACTERS;
/// More than those can have between their commas, and so enough for the service to refuse a longer list.
const MAX_ITEMS: usize = 4_000;

/// The form's fields for a link as it stands, with times in `zone`.
pub fn fields_of(link: &SettingsView, zone: &TimeZone) -> Fields {
    fn join<T: ToString>(values: &[T]) -> String {
        values.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
    }
    let local =
        |time: Option<Timestamp>| time.map(|time| zone.to_datetime(time).strftime("%Y-%m-%dT%H:%M").to_string());
    let ticked = |is_on: bool| is_on.then(|| "on".to_owned());
    let values = [
        Some(link.long_url.clone()),
        // A text input drops line breaks, which would otherwise look like an edit.
        link.title.as_ref().map(|title| title.replace(['\r', '\n'], " ")),
        Some(join(&link.tags)),
        local(link.expires_at),
        local(link.starts_at),
        link.fallback_url.clone(),
        link.max_clicks.map(|limit| limit.to_string()),
        Some(join(&link.extra_aliases)),
        link.external_id.clone(),
        ticked(link.forward_query),
        ticked(link.redirect_type == RedirectType::Permanent),
        ticked(link.forward_path),
        ticked(link.skip_checks),
    ];
    let utm = link.utm.clone().unwrap_or_default().values().map(Clone::clone);
    let Card { title, description, image_url } = link.preview.clone().unwrap_or_default();
    let values = values.into_iter().chain(utm).chain([title, description, image_url]);
    let mut fields = Fields::default();
    single_fields().zip(values).for_each(|(name, value)| fields.push(name, value.unwrap_or_default()));
    let with_commas = link.tags.iter().chain(&link.extra_aliases).filter(|value| value.contains(','));
    with_commas.for_each(|value| fields.push(WHOLE_VALUE, value));
    for rule in &link.rules {
        let row = [
            rule.long_url.clone(),
            join(&rule.countries),
            join(&rule.devices),
            join(&rule.systems),
            join(&rule.languages),
            rule.name.clone().unwrap_or_default(),
        ];
        RULE_FIELDS.into_iter().zip(row).for_each(|(name, value)| fields.push(name, value));
    }
    for variant in &link.variants {
        fields.push(VARIANT_FIELDS[0], &variant.long_url);
        fields.push(VARIANT_FIELDS[1], variant.weight);
        fields.push(VARIANT_FIELDS[2], variant.name.as_deref().unwrap_or_default());
    }
    fields
}

/// The fields for a new link like this one. Its names and its reference are its own, and its password is not known.
pub fn copy_of(link: &LinkView, zone: &TimeZone) -> Fields {
    let mut fields = fields_of(&link.settings, zone);
    ["extraAliases", "externalId"].into_iter().for_each(|name| fields.remove(name));
    fields.push("domain", &link.domain);
    if Name::as_issued(&link.code, link.alias_type).is_unguessable() {
        fields.push("unguessable", "on");
    }
    fields
}

/// One for each preset that is ticked, or one with none.
pub fn new_links(form: &Fields) -> Result<Vec<NewLink>, Invalid> {
    let (link, presets) = (new_link(form)?, Vec::from_iter(form.all("preset").take(MAX_PRESETS)));
    if presets.len() > 1 && (form.has("customAlias") || form.has("extraAliases")) {
        return Err(Invalid::new("customAlias", "names one link, so leave it out or tick one preset"));
    }
    let with_preset = |name: &&str| NewLink { preset: Some((*name).to_owned()), ..link.clone() };
    Ok(if presets.is_empty() { vec![link] } else { presets.iter().map(with_preset).collect() })
}

fn new_link(form: &Fields) -> Result<NewLink, Invalid> {
    let mut blank = Fields::default();
    form.all(WHOLE_VALUE).for_each(|value| blank.push(WHOLE_VALUE, value));
    let options = patch(form, &blank)?;
    Ok(NewLink {
        long_url: form.text("longUrl"),
        custom_alias: form.filled("customAlias"),
        unguessable: Some(form.has("unguessable")),
        domain: form.filled("domain"),
        team: form.filled("team"),
        expires_at: options.expires_at.flatten(),
        redirect_type: options.redirect_type.flatten(),
        title: options.title.flatten(),
        tags: options.tags.flatten(),
        external_id: options.external_id.flatten(),
        extra_aliases: options.extra_aliases.flatten(),
        starts_at: options.starts_at.flatten(),
        fallback_url: options.fallback_url.flatten(),
        max_clicks: options.max_clicks.flatten(),
        password: options.password.flatten(),
        forward_query: options.forward_query.flatten(),
        rules: options.rules.flatten(),
        variants: options.variants.flatten(),
        utm: options.utm.flatten(),
        preset: None,
        forward_path: options.forward_path.flatten(),
        preview: options.preview.flatten(),
        skip_checks: options.skip_checks.flatten(),
        reuse_existing: Some(form.has("reuseExisting")),
    })
}

/// Only what differs from `shown`, so that a value which the form cannot hold exactly is left as it is.
pub fn patch(form: &Fields, shown: &Fields) -> Result<LinkPatch, Invalid> {
    let changed = |name: &str| form.get(name) != shown.get(name);
    let text = |name: &str| changed(name).then(|| form.filled(name));
    let time = |name: &str| changed(name).then(|| moment(form, name)).transpose();
    let words = |name: &str| changed(name).then(|| Some(words(form.get(name), shown)));
    let permanence = if form.has("permanent") { RedirectType::Permanent } else { RedirectType::Temporary };
    let password = Some(form.text("password")).filter(|password| !password.is_empty());
    let ticked = |name: &str| changed(name).then_some(Some(form.has(name)));
    let [title, description, image_url] = CARD_FIELDS.map(|name| form.filled(name));
    let (rules, variants) = (rule_rows(form), variant_rows(form));
    Ok(LinkPatch {
        version: form.parsed("version", "a number")?,
        long_url: changed("longUrl").then(|| form.text("longUrl")),
        expires_at: time("expiresAt")?,
        redirect_type: changed("permanent").then_some(Some(permanence)),
        title: text("title"),
        tags: words("tags"),
        external_id: text("externalId"),
        extra_aliases: words("extraAliases"),
        starts_at: time("startsAt")?,
        fallback_url: text("fallbackUrl"),
        max_clicks: changed("maxClicks").then(|| form.parsed("maxClicks", "a whole number")).transpose()?,
        password: (password.is_some() || form.has("removePassword")).then_some(password),
        forward_query: ticked("forwardQuery"),
        forward_path: ticked("forwardPath"),
        skip_checks: ticked("skipChecks"),
        utm: Utm::PARAMETERS.into_iter().any(changed).then(|| Some(utm_of(form))),
        preview: CARD_FIELDS.into_iter().any(changed).then_some(Some(Card { title, description, image_url })),
        rules: (rules != rule_rows(shown))
            .then(|| rules.iter().map(rule).collect::<Result<_, _>>().map(Some))
            .transpose()?,
        variants: (variants != variant_rows(shown))
            .then(|| variants.iter().map(variant).collect::<Result<_, _>>().map(Some))
            .transpose()?,
        ..LinkPatch::default()
    })
}

/// The link as it now stands, with what this person changed on top: saving that undoes nobody else's edit.
pub fn rebase(form: &Fields, shown: &Fields, mut current: Fields) -> Fields {
    let mut changed: Vec<&str> = single_fields().filter(|name| form.get(name) != shown.get(name)).collect();
    changed.extend(RULE_FIELDS.iter().filter(|_| rule_rows(form) != rule_rows(shown)));
    changed.extend(VARIANT_FIELDS.iter().filter(|_| variant_rows(form) != variant_rows(shown)));
    for name in changed.into_iter().chain(["password", "removePassword"]) {
        current.remove(name);
        form.all(name).for_each(|value| current.push(name, value));
    }
    current
}

pub fn utm_of(form: &Fields) -> Utm {
    Utm::of(Utm::PARAMETERS.map(|name| form.filled(name)))
}

pub fn rule_rows(form: &Fields) -> Vec<[&str; 6]> {
    rows(form, RULE_FIELDS)
}

pub fn variant_rows(form: &Fields) -> Vec<[&str; 3]> {
    rows(form, VARIANT_FIELDS)
}

/// Whether any of a folded section's fields is filled in, so that it should be open.
pub fn has_any(form: &Fields, names: &str) -> bool {
    names.split(' ').any(|name| form.has(name))
}

/// A date or a local time, in the zone that the form was shown in.
pub fn moment(form: &Fields, name: &str) -> Result<Option<Timestamp>, Invalid> {
    let zone = TimeZone::get(form.get("tz")).unwrap_or(TimeZone::UTC);
    let local = form.parsed::<DateTime>(name, "a date and time")?;
    local.map(|local| zone.to_timestamp(local).map_err(|_| Invalid::new(name, "is out of range"))).transpose()
}

/// Those that are not in rows.
fn single_fields() -> impl Iterator<Item = &'static str> {
    PLAIN_FIELDS.into_iter().chain(Utm::PARAMETERS).chain(CARD_FIELDS)
}

/// The rows that are not blank. One past the limit is enough for the service to refuse them.
fn rows<'a, const N: usize>(form: &'a Fields, names: [&str; N]) -> Vec<[&'a str; N]> {
    let columns = names.map(|name| form.all(name).collect::<Vec<_>>());
    let row = |index: usize| columns.each_ref().map(|column| column.get(index).map_or("", |cell| cell.trim()));
    (0..columns[0].len())
        .map(row)
        .filter(|row| row.iter().any(|cell| !cell.is_empty()))
        .take(MAX_RULES_OR_VARIANTS + 1)
        .collect()
}

fn rule(&[url, countries, devices, systems, languages, name]: &[&str; 6]) -> Result<RuleText, Invalid> {
    Ok(RuleText {
        long_url: url.to_owned(),
        countries: list("rules", countries, "codes")?,
        devices: list("rules", devices, "mobile, tablet or desktop")?,
        systems: list("rules", systems, "iOS, Android, Windows, macOS, Linux or ChromeOS")?,
        languages: list("rules", languages, "tags")?,
        name: Some(name.to_owned()),
        number: None,
    })
}

fn variant(&[url, weight, name]: &[&str; 3]) -> Result<VariantText, Invalid> {
    let weight = if weight.is_empty() { Ok(1) } else { weight.parse() };
    Ok(VariantText {
        long_url: url.to_owned(),
        weight: weight.map_err(|_| Invalid::new("weight", "must be a whole number"))?,
        name: Some(name.to_owned()),
        number: None,
    })
}

fn words(text: &str, shown: &Fields) -> Vec<String> {
    let wholes: Vec<(&str, Vec<&str>)> = shown
        .all(WHOLE_VALUE)
        .filter(|whole| whole.len() <= MAX_WHOLE_BYTES)
        .take(MAX_WHOLE_VALUES)
        .map(|whole| (whole, between_commas(whole).collect()))
        .collect();
    let items: Vec<&str> = between_commas(text).take(MAX_ITEMS).collect();
    let (mut words, mut rest) = (Vec::new(), &items[..]);
    while let Some(first) = rest.first() {
        let whole = wholes.iter().find(|(_, parts)| !parts.is_empty() && rest.starts_with(parts));
        let (word, taken) = whole.map_or((*first, 1), |(whole, parts)| (*whole, parts.len()));
        words.push(word.to_owned());
        rest = &rest[taken..];
    }
    words
}

fn list<T: FromStr>(field: &str, text: &str, expected: &str) -> Result<Vec<T>, Invalid> {
    between_commas(text)
        .map(|word| word.parse().map_err(|_| Invalid::new(field, format!("{word} is not one of {expected}"))))
        .collect()
}

/// With an empty row at the end to type in.
pub fn with_blank<const N: usize>(mut rows: Vec<[&str; N]>) -> Vec<[&str; N]> {
    rows.push([""; N]);
    rows
}
