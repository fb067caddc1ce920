//! The options that `shorten` and `edit` share: a link's fields.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::Serialize;
use serde_json::{Value, json};

use super::terminal::{self, plain};

#[derive(Debug, Default, clap::Args, Serialize)]
#[command(next_help_heading = "Link")]
#[serde(rename_all = "camelCase")]
pub struct LinkOptions {
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// A tag. Repeat it for more
    #[arg(long = "tag", value_name = "TAG")]
    tags: Option<Vec<String>>,
    /// Your own reference, which reports show
    #[arg(long, value_name = "ID")]
    external_id: Option<String>,
    /// A further name. Repeat it for more
    #[arg(long = "extra-alias", value_name = "NAME")]
    extra_aliases: Option<Vec<String>>,
    /// When it stops: 2031-03-01T09:00:00+01:00, 2031-03-01 (UTC) or 30d from now
    #[arg(long, visible_alias = "expires", value_name = "WHEN", value_parser = parse_time)]
    expires_at: Option<Timestamp>,
    /// When it starts to work
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    starts_at: Option<Timestamp>,
    /// Where it leads before it starts, and once it has expired or is used up
    #[arg(long, value_name = "URL")]
    fallback_url: Option<String>,
    /// How many people it lets through
    #[arg(long, value_name = "N")]
    max_clicks: Option<u64>,
    /// What visitors must type
    #[arg(long)]
    password: Option<String>,
    /// 302, or 301, after which the link can never lead elsewhere
    #[arg(long, value_name = "STATUS")]
    redirect_type: Option<u16>,
    /// Add the visitor's query to the destination
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    forward_query: Option<bool>,
    /// Rules, such as '[{"countries":["DE"],"longUrl":"https://example.de"}]'
    #[arg(long, value_name = "JSON", value_parser = parse_json)]
    rules: Option<Value>,
    /// Variants, such as '[{"weight":1,"longUrl":"https://example.com/b"}]'
    #[arg(long, value_name = "JSON", value_parser = parse_json)]
    variants: Option<Value>,
    /// Add what follows the link's name in a visit's path to the destination's
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    forward_path: Option<bool>,
    /// Keep the link checker away from its destinations
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    skip_checks: Option<bool>,
    #[command(flatten)]
    utm: UtmOptions,
    #[command(flatten)]
    preview: PreviewOptions,
}

#[derive(Debug, Default, clap::Args, Serialize)]
pub struct UtmOptions {
    /// Added to whichever web destination a visitor gets. An empty text clears it
    #[arg(long = "utm-source", value_name = "TEXT")]
    source: Option<String>,
    #[arg(long = "utm-medium", value_name = "TEXT")]
    medium: Option<String>,
    #[arg(long = "utm-campaign", value_name = "TEXT")]
    campaign: Option<String>,
    #[arg(long = "utm-term", value_name = "TEXT")]
    term: Option<String>,
    #[arg(long = "utm-content", value_name = "TEXT")]
    content: Option<String>,
}

#[derive(Debug, Default, clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct PreviewOptions {
    /// For the card that WhatsApp, Slack and the like show
    #[arg(id = "preview_title", long = "preview-title", value_name = "TEXT")]
    title: Option<String>,
    #[arg(long = "preview-description", value_name = "TEXT")]
    description: Option<String>,
    #[arg(long = "preview-image", value_name = "URL")]
    image_url: Option<String>,
}

impl LinkOptions {
    /// The options that were given, as the API spells them.
    pub fn fields(&self) -> Value {
        without_blanks(serde_json::to_value(self).expect("options are plain data"))
    }
}

fn without_blanks(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let fields = fields.into_iter().map(|(name, value)| (name, without_blanks(value)));
    fields.filter(|(_, value)| !value.is_null() && *value != json!({})).collect()
}

/// Tells of the settings that a link has to no effect.
pub fn warn_about(link: &Value) {
    for warning in link["warnings"].as_array().into_iter().flatten() {
        terminal::warn(&format!("{}: {}", plain(&link["shortUrl"]), plain(warning)));
    }
}

/// A time with an offset, a date and time in UTC, or a span from now such as `30d` or `2 weeks ago`.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
    let from_now = || {
        let now = Timestamp::from_second(Timestamp::now().as_second()).ok()?;
        let then = TimeZone::UTC.to_datetime(now).checked_add(text.parse::<Span>().ok()?).ok()?;
        TimeZone::UTC.to_timestamp(then).ok()
    };
    let time = text.parse().ok().or_else(in_utc).or_else(from_now);
    time.ok_or_else(|| "must be a time such as 2031-03-01T09:00:00+01:00, a date, or a span such as 30d".to_owned())
}

fn parse_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text)
}
