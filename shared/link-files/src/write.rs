//! Writes an export, a link at a time.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Field, Record, sheet};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[schema(as = ExportFormat)]
pub enum Format {
    Csv,
    #[default]
    Json,
}

type Column = (Field, fn(&Record) -> String);

const COLUMNS: [Column; 32] = [
    (Field::ShortUrl, |link| text(&link.short_url)),
    (Field::LongUrl, |link| link.long_url.clone()),
    (Field::Title, |link| text(&link.title)),
    (Field::Tags, |link| list(&link.tags)),
    (Field::Clicks, |link| text(&link.clicks)),
    (Field::Status, |link| text(&link.status)),
    (Field::CreatedAt, |link| text(&link.created_at)),
    (Field::ExpiresAt, |link| text(&link.expires_at)),
    (Field::ExternalId, |link| text(&link.external_id)),
    (Field::Domain, |link| text(&link.domain)),
    (Field::Code, |link| text(&link.code)),
    (Field::AliasType, |link| text(&link.alias_type)),
    (Field::ExtraAliases, |link| list(&link.extra_aliases)),
    (Field::ExtraAliasTypes, |link| list(&link.extra_alias_types)),
    (Field::RedirectType, |link| text(&link.redirect_type)),
    (Field::StartsAt, |link| text(&link.starts_at)),
    (Field::FallbackUrl, |link| text(&link.fallback_url)),
    (Field::MaxClicks, |link| text(&link.max_clicks)),
    (Field::SpentClicks, |link| text(&link.spent_clicks)),
    (Field::PasswordHash, |link| text(&link.password_hash)),
    (Field::ForwardQuery, |link| text(&link.forward_query)),
    (Field::Rules, |link| if link.rules.is_empty() { String::new() } else { json(&link.rules) }),
    (Field::Variants, |link| if link.variants.is_empty() { String::new() } else { json(&link.variants) }),
    (Field::DeletedAt, |link| text(&link.deleted_at)),
    (Field::Takedown, |link| link.takedown.as_ref().map(json).unwrap_or_default()),
    (Field::Version, |link| text(&link.version)),
    (Field::CreatedBy, |link| text(&link.created_by)),
    (Field::Team, |link| text(&link.team)),
    (Field::Utm, |link| link.utm.as_ref().map(json).unwrap_or_default()),
    (Field::ForwardPath, |link| text(&link.forward_path)),
    (Field::Preview, |link| link.preview.as_ref().map(json).unwrap_or_default()),
    (Field::SkipChecks, |link| text(&link.skip_checks)),
];

pub struct ExportWriter<W> {
    out: W,
    format: Format,
    has_links: bool,
}

impl<W: Write> ExportWriter<W> {
    pub fn start(mut out: W, format: Format) -> io::Result<Self> {
        match format {
            Format::Csv => out.write_all(&csv_part(&[], true))?,
            Format::Json => out.write_all(b"{\"links\": [")?,
        }
        Ok(Self { out, format, has_links: false })
    }

    pub fn write(&mut self, links: &[Record]) -> io::Result<()> {
        match self.format {
            Format::Csv => self.out.write_all(&csv_part(links, false)),
            Format::Json => links.iter().try_for_each(|link| {
                let separator = if std::mem::replace(&mut self.has_links, true) { ",\n" } else { "\n" };
                self.out.write_all(separator.as_bytes())?;
                Ok(serde_json::to_writer(&mut self.out, link)?)
            }),
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.format == Format::Json {
            self.out.write_all(b"\n]}\n")?;
        }
        self.out.flush()
    }
}

/// A CSV export in parts, for when each comes from its own request. Joined in order, they are the file.
pub fn csv_part(links: &[Record], is_first: bool) -> Vec<u8> {
    let mut part = if is_first { sheet::header(&COLUMNS.map(|(field, _)| field.to_string())) } else { Vec::new() };
    part.extend(sheet::rows(links.iter().map(|link| COLUMNS.map(|(_, value)| value(link)))));
    part
}

fn text(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a link's fields are plain data")
}

/// Items between bars, or a JSON array where that would not read back the same.
fn list(items: &[impl ToString]) -> String {
    let items: Vec<String> = items.iter().map(ToString::to_string).collect();
    let is_plain = |item: &String| !item.contains(['|', '[']) && item.trim() == item;
    if items.iter().all(is_plain) { items.join("|") } else { json(&items) }
}
