//! `waypost stats`.

use std::io::{self, Write};

use futures::future::try_join_all;
use http::Method;
use jiff::{SignedDuration, Timestamp};
use reqwest::RequestBuilder;
use serde::Serialize;
use serde_json::Value;

use super::api::{Api, Connection, items_of};
use super::chart;
use super::failure::Result;
use super::filters::{ClickFilters, LinkFilters};
use super::link_address::LinkAddress;
use super::link_options::parse_time;
use super::terminal::{self, count, plain};

const BREAKDOWNS: [(&str, &str); 5] = [
    ("topLinks", "Top links, by people"),
    ("countries", "Countries"),
    ("referrers", "Referrers"),
    ("devices", "Devices"),
    ("browsers", "Browsers"),
];
const ROWS_SHOWN: usize = 5;
const ROWS_OF_ONE_BREAKDOWN: u32 = 50;
#[rustfmt::skip]
const DIMENSIONS: [&str; 16] = [
    "tag", "domain", "link", "externalId", "utmSource", "utmMedium", "utmCampaign", "country", "city", "referrer",
    "channel", "device", "browser", "system", "source", "route",
];
/// What a link's other stats routes add to its totals. `bots` there is a list, and would replace the count.
const DETAILS: [(&str, &[&str]); 4] = [
    ("timeseries", &["points"]),
    ("geo", &["countries", "cities"]),
    ("referrers", &["referrers"]),
    ("devices", &["devices", "browsers", "systems"]),
];

/// Show a link's clicks, or the whole team's
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost stats spring-sale
  waypost stats spring-sale --from 2031-03-01 --interval week --tz Europe/Berlin
  waypost stats --tag spring --from '7d ago' --compare --by channel
  waypost stats --country DE --device mobile --by referrer
  waypost stats --by city --csv > cities.csv
  waypost stats --json | jq .clicks")]
pub struct Stats {
    /// A link's name, short URL or id. Without one, all of the team's links
    link: Option<String>,
    #[command(flatten)]
    question: Question,
    /// What one column of the chart covers
    #[arg(long, default_value = "day", value_parser = ["hour", "day", "week", "month"])]
    interval: String,
    /// Also give the same length of time before --from
    #[arg(long, requires = "from")]
    compare: bool,
    /// List people by this one thing, and nothing else
    #[arg(long, value_name = "NAME", value_parser = DIMENSIONS)]
    by: Option<String>,
    /// How many rows of --by to show [default: 50]
    #[arg(long, short = 'n', requires = "by", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Show every row of --by
    #[arg(long, requires = "by", conflicts_with = "limit")]
    all: bool,
    /// Print every row of --by as CSV
    #[arg(long, requires = "by", conflicts_with_all = ["limit", "json"])]
    csv: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    links: LinkFilters,
    #[command(flatten)]
    clicks: ClickFilters,
}

#[derive(Debug, clap::Args, Serialize)]
struct Question {
    /// A date, a time with its offset, or a span such as '7d ago'
    #[arg(long, value_name = "WHEN", value_parser = parse_bound)]
    from: Option<String>,
    /// A date, a time with its offset, or a span such as '7d ago'
    #[arg(long, value_name = "WHEN", value_parser = parse_bound)]
    to: Option<String>,
    /// The time zone whose days are meant, such as Asia/Kolkata. By default UTC
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// One of your teams, by id or name. An administrator can name any
    #[arg(long, conflicts_with = "link")]
    team: Option<String>,
}

/// A date is left to the server, which reads it in `--tz`.
fn parse_bound(text: &str) -> std::result::Result<String, String> {
    if text.parse::<jiff::Span>().is_ok() { parse_time(text).map(|time| time.to_string()) } else { Ok(text.to_owned()) }
}

impl Stats {
    pub async fn run(mut self) -> Result {
        let api = self.connection.open()?;
        let address = match &self.link {
            // With a link, --domain says which one is meant.
            Some(link) => Some(LinkAddress::find(&api, link, self.links.domain.pop().as_deref()).await?),
            None => None,
        };
        let request = |under: &[&str]| {
            let path = [&["stats"], under].concat();
            let request =
                address.as_ref().map_or_else(|| api.get(&path), |link| link.request(&api, Method::GET, &path));
            request.query(&self.question).query(&self.links.query()).query(&self.clicks.query())
        };
        let comparison = [("compare", self.compare.then_some("previous"))];
        if let Some(by) = &self.by {
            return self.say_one_breakdown(&api, request(&["breakdown"]).query(&comparison).query(&[("by", by)])).await;
        }

        let mut stats: Value = api.json(request(&[]).query(&comparison)).await?;
        // The other parts stop where the totals did, so that they add up to them.
        let end = [("to", self.question.to.is_none().then(|| end_of(&stats)).flatten())];
        let detail = |(route, _)| {
            let interval = (route == "timeseries").then_some(&self.interval);
            api.json::<Value>(request(&[route]).query(&[("interval", interval)]).query(&end))
        };
        for ((_, fields), mut detail) in DETAILS.into_iter().zip(try_join_all(DETAILS.map(detail)).await?) {
            fields.iter().for_each(|field| stats[field] = detail[field].take());
        }
        if self.connection.json {
            return Ok(terminal::say_json(&stats)?);
        }
        say_totals(&stats)?;
        say_chart(&stats["points"], &self.interval)?;
        for (field, title) in BREAKDOWNS {
            if let Some(rows) = stats[field].as_array().filter(|rows| !rows.is_empty()) {
                terminal::say(format!("\n{title}"))?;
                say_rows(&rows[..rows.len().min(ROWS_SHOWN)])?;
            }
        }
        warn_of_gaps(&stats);
        Ok(())
    }

    async fn say_one_breakdown(&self, api: &Api, request: RequestBuilder) -> Result {
        if self.csv {
            let first_row = request.try_clone().expect("it has no body").query(&[("limit", 1)]);
            warn_of_gaps(&api.json(first_row).await?);
            return Ok(io::stdout().write_all(&api.bytes(request.query(&[("format", "csv")])).await?)?);
        }
        let wanted = if self.all { u32::MAX } else { self.limit.unwrap_or(ROWS_OF_ONE_BREAKDOWN) };
        let breakdown = api.pages(request, wanted as usize, None).await?;
        if self.connection.json {
            return Ok(terminal::say_json(&breakdown)?);
        }
        match items_of(&breakdown) {
            [] => terminal::warn("No people match."),
            rows => say_rows(rows)?,
        }
        if !breakdown["nextCursor"].is_null() {
            terminal::warn("There are more: use --limit or --all.");
        }
        warn_of_gaps(&breakdown);
        Ok(())
    }
}

/// Just after the last click that the totals can have.
fn end_of(totals: &Value) -> Option<Timestamp> {
    let times =
        ["asOf", "lastClickAt"].into_iter().filter_map(|field| totals[field].as_str()?.parse::<Timestamp>().ok());
    times.max().map(|last| last + SignedDuration::from_millis(1))
}

fn warn_of_gaps(answer: &Value) {
    if answer["summarized"] == true {
        terminal::warn("There are too many clicks to go through, so the lists come from daily summaries.");
    }
    let treatment = match answer["olderClicks"]["are"].as_str() {
        None => return,
        Some("leftOut") => "left out",
        Some(_) => "taken in whole UTC days",
    };
    terminal::warn(&format!(
        "Clicks before {} are past retention, and {treatment}.",
        plain(&answer["olderClicks"]["before"])
    ));
}

/// Such as `was 80, +25%`.
fn change(now: u64, before: u64) -> String {
    let percent = (before > 0).then(|| format!(", {:+.0}%", (now as f64 / before as f64 - 1.0) * 100.0));
    format!("was {}{}", count(before), percent.unwrap_or_default())
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn say_totals(stats: &Value) -> Result {
    let [clicks, people, bots, imported, unique, today] =
        ["clicks", "people", "bots", "imported", "uniqueVisitors", "today"].map(|field| count(number(&stats[field])));
    let imported = if imported == "0" { String::new() } else { format!(", {imported} imported") };
    terminal::say(format!("Clicks           {clicks} ({people} by people, {bots} by bots{imported})"))?;
    terminal::say(format!("Unique visitors  {unique}\nToday            {today}"))?;
    if !stats["lastClickAt"].is_null() {
        terminal::say(format!("Last click       {}", plain(&stats["lastClickAt"])))?;
    }
    if !stats["previous"].is_null() {
        let [clicks, people, unique] =
            ["clicks", "people", "uniqueVisitors"].map(|it| change(number(&stats[it]), number(&stats["previous"][it])));
        let from = plain(&stats["previous"]["from"]);
        terminal::say(format!("\nAgainst the period from {from}\nClicks           {clicks}"))?;
        terminal::say(format!("People           {people}\nUnique visitors  {unique}"))?;
    }
    Ok(())
}

fn say_chart(points: &Value, interval: &str) -> Result {
    let points = points.as_array().map_or(&[][..], Vec::as_slice);
    let counts: Vec<u64> = points.iter().map(|point| number(&point["clicks"])).collect();
    let Some(most) = counts.iter().copied().max().filter(|most| *most > 0) else { return Ok(()) };
    let heading = format!("By {interval} from {}, at most {}", plain(&points[0]["start"]), count(most));
    Ok(terminal::say(format!("\n{heading}\n{}", chart::sparkline(&counts)))?)
}

fn say_rows(rows: &[Value]) -> Result {
    // A top link's `clicks` takes in its bots.
    let people =
        |row: &Value| row.get("people").map_or(number(&row["clicks"]), |it| number(it) + number(&row["imported"]));
    let most = rows.iter().map(people).max().unwrap_or_default().max(1);
    let mut table = terminal::table();
    for row in rows {
        let name = match (plain(&row["name"]), row.get("shortUrl").map(plain), row.get("country").map(plain)) {
            (name, Some(url), _) if name.starts_with("rule ") || name.starts_with("variant ") => {
                format!("{name} of {url}")
            }
            (_, Some(url), _) => url,
            (name, None, Some(country)) => format!("{name}, {country}"),
            (name, None, None) => name,
        };
        let before = row["previous"].as_u64().map(|before| change(people(row), before));
        table.add_row(
            [name, count(people(row)), chart::bar(people(row), most)].into_iter().chain(before).collect::<Vec<_>>(),
        );
    }
    table.column_mut(1).into_iter().for_each(|column| column.set_cell_alignment(comfy_table::CellAlignment::Right));
    Ok(terminal::say_table(table)?)
}
