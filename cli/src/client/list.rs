//! `waypost list`.

use comfy_table::ColumnConstraint;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use waypost_domain::Way;

use super::api::{Connection, items_of};
use super::failure::Result;
use super::filters::LinkFilters;
use super::link_options::parse_time;
use super::terminal::{self, plain};

/// List, search or sort the team's links
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost list --tag promo --status active
  waypost list 'spring catalogue'
  waypost list --sort clicks -n 10
  waypost list --clicked false --created-to '30d ago'
  waypost list --all --json | jq -r '.items[].shortUrl'")]
pub struct List {
    #[command(flatten)]
    filter: Filter,
    /// How many to show
    #[arg(long, short = 'n', default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Show all that match
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on from an earlier answer's nextCursor
    #[arg(long)]
    cursor: Option<String>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    links: LinkFilters,
}

#[derive(Debug, clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct Filter {
    /// Words to look for in names, titles, tags and destinations
    #[arg(value_name = "TEXT")]
    q: Option<String>,
    /// The newest first, or those with the most people
    #[arg(long, value_parser = ["newest", "clicks"])]
    sort: Option<String>,
    /// Only links that a person has clicked, or that none has
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    clicked: Option<bool>,
    /// Only links with a destination that the link checker has found dead
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    broken: bool,
    /// active, scheduled, expired, usedUp, deleted, blocked or takenDown
    #[arg(long)]
    status: Option<String>,
    /// generated, custom, premium or imported
    #[arg(long, value_name = "TYPE")]
    alias_type: Option<String>,
    /// Only links that this account made, by id or email
    #[arg(long, value_name = "ACCOUNT")]
    created_by: Option<String>,
    /// A time, a date, or a span such as '7d ago'
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    created_from: Option<Timestamp>,
    /// A time, a date, or a span such as '7d ago'
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    created_to: Option<Timestamp>,
    /// One of your teams, by id or name. An administrator can name any
    #[arg(long)]
    team: Option<String>,
}

impl List {
    pub async fn run(self) -> Result {
        let api = self.connection.open()?;
        let wanted = if self.all { usize::MAX } else { self.limit as usize };
        let list =
            api.pages(api.get(&["urls"]).query(&self.filter).query(&self.links.query()), wanted, self.cursor).await?;
        if self.connection.json {
            return Ok(terminal::say_json(&list)?);
        }
        let links = items_of(&list);
        if links.is_empty() {
            terminal::warn("No links match.");
            return Ok(());
        }
        terminal::say_table(table_of(links))?;
        if !list["nextCursor"].is_null() {
            terminal::warn("There may be more: use --limit or --all.");
        }
        Ok(())
    }
}

fn table_of(links: &[Value]) -> comfy_table::Table {
    let mut table = terminal::table();
    table.set_header(["SHORT URL", "STATUS", "CREATED", "DESTINATION", "TITLE"]);
    for link in links {
        let day: String = plain(&link["createdAt"]).chars().take("2031-03-01".len()).collect();
        let [short, mut status, long, title] =
            ["shortUrl", "status", "longUrl", "title"].map(|field| plain(&link[field]));
        if !link["broken"][0].is_null() {
            status.push_str(", broken");
        }
        let long = if link["leadsTo"][1].is_null() && link["variants"][0].is_null() {
            link["leadsTo"][0].get("url").map_or(long, plain)
        } else {
            terminal::harmless(&Way::summary(&Vec::deserialize(&link["leadsTo"]).unwrap_or_default())).to_string()
        };
        table.add_row([short, status, day, long, title]);
    }
    table.row_iter_mut().for_each(|row| _ = row.max_height(1));
    // A short URL that was cut could not be copied.
    table.set_constraints([ColumnConstraint::ContentWidth; 3]);
    table
}
