//! `waypost show`.

use serde::Deserialize;
use serde_json::Value;
use waypost_domain::Way;

use super::api::Connection;
use super::failure::Result;
use super::link_address::OneLink;
use super::terminal::{self, plain};

/// Shown first, in this order. Any other field follows.
const LEADING_FIELDS: [&str; 7] = ["shortUrl", "longUrl", "leadsTo", "title", "status", "tags", "createdAt"];

/// Show a link
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost show spring-sale
  waypost show https://go.example.com/spring-sale --json")]
pub struct Show {
    #[command(flatten)]
    link: OneLink,
    #[command(flatten)]
    connection: Connection,
}

impl Show {
    pub async fn run(self) -> Result {
        let api = self.connection.open()?;
        say_link(&self.link.find(&api).await?.read(&api).await?, self.connection.json)
    }
}

fn say_link(link: &Value, json: bool) -> Result {
    if json {
        return Ok(terminal::say_json(link)?);
    }
    let ways = Vec::<Way>::deserialize(&link["leadsTo"]).unwrap_or_default();
    let way = |way: &Way| {
        let words = [Some(&way.route), way.name.as_ref(), way.percent().as_ref(), Some(&way.url)].map(|it| it.cloned());
        ("leadsTo".to_owned(), Value::from(words.into_iter().flatten().collect::<Vec<_>>().join("  ")))
    };
    let is_plain = matches!(&ways[..], [only] if only.url == link["longUrl"]);
    let mut fields: Vec<(String, Value)> = ways.iter().filter(|_| !is_plain).map(way).collect();
    fields.extend(link.as_object().cloned().into_iter().flatten().filter(|(name, _)| name != "leadsTo"));
    fields.sort_by_key(|(name, _)| LEADING_FIELDS.iter().position(|leading| leading == name).unwrap_or(usize::MAX));
    fields.retain(|(_, value)| *value != false && !plain(value).is_empty());
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    for (name, value) in fields {
        terminal::say(format!("{:width$}  {}", terminal::harmless(&name), plain(&value)))?;
    }
    Ok(())
}
