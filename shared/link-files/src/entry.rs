//! Reads a row's cells as a link.

use std::collections::BTreeMap;
use std::str::FromStr;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;
use waypost_domain::Invalid;
use waypost_domain::click::clip;
use waypost_domain::destination::with_parameters;
use waypost_domain::pasted::is_invisible;
use waypost_domain::targeting::{Device, RuleText, System};

use crate::cell::{http_status, is_null, parse_flag, says_nothing};
use crate::columns::Role;
use crate::dates::Reading;
use crate::heading::{is_among, simplify};
use crate::read::TextRow;
use crate::status::REWRITING;
use crate::{Field, Layout, Options, Record, Setting, parse_count};

pub const DATE_FIELDS: [Field; 4] = [Field::CreatedAt, Field::StartsAt, Field::ExpiresAt, Field::DeletedAt];

const MAX_QUOTED_BYTES: usize = 80;
const CAMPAIGN_FIELDS: [(Field, &str); 5] = [
    (Field::UtmSource, "utm_source"),
    (Field::UtmMedium, "utm_medium"),
    (Field::UtmCampaign, "utm_campaign"),
    (Field::UtmTerm, "utm_term"),
    (Field::UtmContent, "utm_content"),
];
/// In the order in which their rules are tried.
const PLATFORM_FIELDS: [(Field, &[System], &[Device]); 4] = [
    (Field::IpadUrl, &[System::Ios], &[Device::Tablet]),
    (Field::IosUrl, &[System::Ios], &[]),
    (Field::AndroidUrl, &[System::Android], &[]),
    (Field::DesktopUrl, &[], &[Device::Desktop]),
];

pub struct Cells<'a>(pub &'a TextRow<'a>);

impl Cells<'_> {
    /// Everything but the names, which [`Self::short_links`] gives, and what was changed to keep the link.
    pub fn record(&self, options: &Options) -> Result<(Record, Vec<String>), Invalid> {
        let mut changes = Vec::new();
        let redirect_type = self.redirect_type(&mut changes)?;
        let title = if self.is_ours() { Some(self.0.cell(Field::Title)) } else { self.text(Field::Title) };
        let alias_types = self.list(Field::ExtraAliasTypes).into_iter().map(|kind| parse_lower_case(&kind));
        let max_clicks = self.count(Field::MaxClicks)?;
        let forwards_queries = self.0.columns.layout.forwards_queries().then_some(true);
        let mut record = Record {
            long_url: self.destination()?,
            alias_type: self.read(Field::AliasType, "a type of name", parse_lower_case)?,
            extra_alias_types: (alias_types.collect::<Option<_>>())
                .ok_or_else(|| self.refusal(Field::ExtraAliasTypes, "is not a list of types of name"))?,
            title: title.filter(|title| !title.is_empty()).map(str::to_owned),
            tags: self.list(Field::Tags),
            external_id: self.text(Field::ExternalId).map(str::to_owned),
            clicks: self.count(Field::Clicks)?,
            created_at: self.date(Field::CreatedAt, options)?,
            starts_at: self.date(Field::StartsAt, options)?,
            expires_at: self.date(Field::ExpiresAt, options)?,
            deleted_at: self.date(Field::DeletedAt, options)?,
            redirect_type,
            fallback_url: self.value(Field::FallbackUrl).map(str::to_owned),
            max_clicks,
            spent_clicks: if max_clicks.is_some() { self.spent_clicks()? } else { None },
            password_hash: self.text(Field::PasswordHash).map(str::to_owned),
            forward_query: self.read(Field::ForwardQuery, "true or false", parse_flag)?.or(forwards_queries),
            rules: self.rules()?,
            variants: self.json(Field::Variants)?.unwrap_or_default(),
            utm: self.json(Field::Utm)?,
            forward_path: self.read(Field::ForwardPath, "true or false", parse_flag)?,
            preview: self.json(Field::Preview)?,
            skip_checks: self.read(Field::SkipChecks, "true or false", parse_flag)?,
            takedown: self.json(Field::Takedown)?,
            version: self.count(Field::Version)?,
            created_by: self.text(Field::CreatedBy).map(Into::into),
            ..Record::default()
        };
        changes.extend(record.fit_minor_fields());
        Ok((record, changes))
    }

    fn destination(&self) -> Result<String, Invalid> {
        let url = self.text(Field::LongUrl).ok_or_else(|| Invalid::new("longUrl", "is missing"))?;
        let columns = self.0.columns;
        let further = columns.roles().filter(|(_, role)| *role == Role::Parameter);
        let further: Vec<(String, &str)> =
            further.map(|(at, _)| (columns.name(at).to_lowercase(), self.0.cell_at(at).trim())).collect();
        let usual = CAMPAIGN_FIELDS.iter().filter_map(|(field, name)| Some((*name, self.value(*field)?)));
        let further = further.iter().map(|(name, text)| (name.as_str(), *text)).filter(|(_, text)| !says_nothing(text));
        Ok(with_parameters(url, usual.chain(further)))
    }

    fn redirect_type(&self, changes: &mut Vec<String>) -> Result<Option<u16>, Invalid> {
        let is_status = |text: &&str| http_status(text).is_some();
        let (field, text) = match (self.value(Field::RedirectType), self.value(Field::Status).filter(is_status)) {
            (Some(text), _) => (Field::RedirectType, text),
            (None, Some(text)) => (Field::Status, text),
            (None, None) => return Ok(None),
        };
        let word = simplify(text);
        match parse_count(text.trim_end_matches('!')) {
            Some(status @ (300..=303 | 307 | 308)) => Ok(Some(status as u16)),
            Some(100..600) => Err(self.refusal(field, "is a rewrite or an error page, and a link can only redirect")),
            _ if REWRITING.is_in(text) => Err(self.refusal(field, "is a rewrite, and a link can only redirect")),
            _ if is_among(&word, "permanent permanentredirect movedpermanently") => Ok(Some(301)),
            _ if is_among(&word, "temporary temporaryredirect found") => Ok(Some(302)),
            _ => {
                changes.push(self.refusal(field, "became 302").to_string());
                Ok(Some(302))
            }
        }
    }

    /// The clicks count against the limit even if the user left their total out, or a used-up link would open again.
    fn spent_clicks(&self) -> Result<Option<u64>, Invalid> {
        let columns = self.0.columns;
        let is_total = |at| is_among(&simplify(&columns.name(at)), Field::Clicks.headings());
        let ignored = columns.roles().find(|&(at, role)| role == Role::Ignored && is_total(at));
        let ignored = ignored.and_then(|(at, _)| parse_count(self.0.cell_at(at)));
        Ok(self.count(Field::SpentClicks)?.or(self.count(Field::Clicks)?).or(ignored))
    }

    /// Our own, or those that stand for another service's destinations by platform and by country.
    fn rules(&self) -> Result<Vec<RuleText>, Invalid> {
        let mut rules: Vec<RuleText> = self.json(Field::Rules)?.unwrap_or_default();
        for (field, systems, devices) in PLATFORM_FIELDS {
            rules.extend(self.value(field).map(|url| RuleText {
                long_url: url.to_owned(),
                systems: systems.to_vec(),
                devices: devices.to_vec(),
                ..RuleText::default()
            }));
        }
        let mut by_url: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (country, url) in self.json::<BTreeMap<String, String>>(Field::CountryUrls)?.unwrap_or_default() {
            by_url.entry(url).or_default().push(country);
        }
        rules.extend(by_url.into_iter().map(|(long_url, countries)| RuleText {
            long_url,
            countries,
            ..RuleText::default()
        }));
        Ok(rules)
    }

    /// A cell that says something: not empty, and not a word for "nothing".
    pub fn value(&self, field: Field) -> Option<&str> {
        self.text(field).filter(|text| !says_nothing(text))
    }

    /// A cell that is neither empty nor null.
    pub fn text(&self, field: Field) -> Option<&str> {
        let cell = self.0.cell(field);
        let text = if self.is_ours() { cell.trim() } else { cell.trim_matches(is_invisible) };
        (!text.is_empty() && !self.is_null(text)).then_some(text)
    }

    fn is_null(&self, text: &str) -> bool {
        !self.is_ours() && !self.0.columns.has_real_nulls && is_null(text)
    }

    pub fn is_ours(&self) -> bool {
        self.0.columns.layout == Layout::Waypost
    }

    pub fn refusal(&self, field: Field, cause: &str) -> Invalid {
        Invalid::new(field.to_string(), format!("{:?} {cause}", clip(self.0.cell(field).trim(), MAX_QUOTED_BYTES)))
    }

    fn read<T>(&self, field: Field, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Invalid> {
        let read = |text| parse(text).ok_or_else(|| self.refusal(field, &format!("is not {what}")));
        self.value(field).map(read).transpose()
    }

    fn count(&self, field: Field) -> Result<Option<u64>, Invalid> {
        self.read(field, "a whole number", parse_count)
    }

    pub fn date(&self, field: Field, options: &Options) -> Result<Option<Timestamp>, Invalid> {
        match self.value(field).filter(|text| !matches!(*text, "0" | "0.0")).map(|text| options.dates.read(text)) {
            None => Ok(None),
            Some(Reading::Certain(time) | Reading::Telling(time, _)) => Ok(Some(time)),
            Some(Reading::Ambiguous) => {
                let setting = options.interface.name(Setting::DateOrder);
                Err(self.refusal(field, &format!("can be read two ways: settle it with {setting}")))
            }
            Some(Reading::Unreadable) => Err(self.refusal(field, "is not a date, such as 2024-12-31 23:00:00+01:00")),
        }
    }

    fn json<T: DeserializeOwned>(&self, field: Field) -> Result<Option<T>, Invalid> {
        let read =
            |text| serde_json::from_str(text).map_err(|error| self.refusal(field, &format!("is wrong: {error}")));
        self.value(field).map(read).transpose()
    }

    /// A JSON or Postgres array, or items between bars, semicolons or commas.
    pub fn list(&self, field: Field) -> Vec<String> {
        let Some(text) = self.text(field) else { return Vec::new() };
        if let Some(Ok(items)) = text.starts_with('[').then(|| serde_json::from_str::<Vec<Value>>(text)) {
            // Dub's tags are objects with a name.
            let items = items.iter().map(|item| item.get("name").unwrap_or(item)).filter(|item| !item.is_null());
            return items.map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned)).collect();
        }
        let array = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).filter(|_| !self.is_ours());
        let items: Vec<String> = match array {
            Some(items) => {
                let mut reader =
                    csv::ReaderBuilder::new().has_headers(false).escape(Some(b'\\')).from_reader(items.as_bytes());
                reader.records().next().and_then(Result::ok).iter().flatten().map(str::to_owned).collect()
            }
            None => {
                let has_bars = text.contains('|') || matches!(self.0.columns.layout, Layout::Waypost | Layout::Shlink);
                let separators: &[char] = if has_bars { &['|'] } else { &[',', ';', '\n'] };
                text.split(separators).map(|item| item.trim().to_owned()).collect()
            }
        };
        items.into_iter().filter(|item| !item.is_empty() && !self.is_null(item)).collect()
    }
}

fn parse_lower_case<T: FromStr>(text: &str) -> Option<T> {
    text.to_lowercase().parse().ok()
}
