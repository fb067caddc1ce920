//! `waypost shorten`.

use std::io::{self, IsTerminal};

use serde_json::{Value, json};

use super::api::{Api, Connection};
use super::failure::{Failure, Result, conclude_many, describe};
use super::link_options::{LinkOptions, warn_about};
use super::terminal::{self, plain};

/// At the longest destination, this many still fit one request.
const URLS_A_REQUEST: usize = 250;

/// The words that say where a URL came from, the URL, and a preset.
type Wanted<'a> = (&'a String, &'a String, Option<&'a String>);

/// Make short links
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost shorten https://example.com/a/long/page
  waypost shorten https://example.com/sale --alias spring-sale --tag promo --expires 30d
  waypost shorten https://example.com/sale --utm-campaign spring --preset newsletter --preset instagram
  waypost shorten < urls.txt")]
pub struct Shorten {
    /// Where the links lead. Without any, or with -, they are read from standard input, one a line
    #[arg(value_name = "URL")]
    urls: Vec<String>,
    /// The link's name, in place of a generated code
    #[arg(long, visible_alias = "custom-alias", conflicts_with = "unguessable")]
    alias: Option<String>,
    /// Generate a code too long to guess, for a personal link
    #[arg(long)]
    unguessable: bool,
    /// The domain to make it on
    #[arg(long)]
    domain: Option<String>,
    /// One of your teams, by id or name
    #[arg(long)]
    team: Option<String>,
    /// One of the team's presets of campaign fields. Repeat it to make a link for each
    #[arg(long = "preset", value_name = "NAME")]
    presets: Vec<String>,
    /// Print the team's open link with the same destination and settings, if it has one, and make none
    #[arg(long)]
    reuse_existing: bool,
    #[command(flatten)]
    link: LinkOptions,
    #[command(flatten)]
    connection: Connection,
}

impl Shorten {
    pub async fn run(self) -> Result {
        let api = self.connection.open()?;
        let reads_input = self.urls.is_empty() || self.urls == ["-"];
        if self.urls.is_empty() && io::stdin().is_terminal() {
            return Err(Failure::Usage("give a URL to shorten, or pipe some in, one a line".into()));
        }
        let urls =
            if reads_input { read_input()? } else { self.urls.iter().map(|url| (url.clone(), url.clone())).collect() };
        let presets: Vec<Option<&String>> =
            self.presets.iter().map(Some).chain(self.presets.is_empty().then_some(None)).collect();
        let links: Vec<Wanted> =
            urls.iter().flat_map(|(source, url)| presets.iter().map(move |preset| (source, url, *preset))).collect();
        match &links[..] {
            [] => Err(Failure::Usage("standard input has no URLs".into())),
            [wanted] if !reads_input || self.alias.is_some() => {
                let link: Value = api.json(api.post_once(&["urls"]).json(&self.body(wanted))).await?;
                warn_about(&link);
                Ok(if self.connection.json {
                    terminal::say_json(&link)
                } else {
                    terminal::say(plain(&link["shortUrl"]))
                }?)
            }
            _ if self.alias.is_some() => {
                Err(Failure::Usage("--alias names one link, so give one URL and at most one preset".into()))
            }
            _ => self.shorten_all(&api, &links).await,
        }
    }

    async fn shorten_all(&self, api: &Api, urls: &[Wanted<'_>]) -> Result {
        let mut answers = Vec::new();
        let mut refused = 0;
        let sent = async {
            for chunk in urls.chunks(URLS_A_REQUEST) {
                let items: Vec<Value> = chunk.iter().map(|wanted| self.body(wanted)).collect();
                let answer: Value = api.json(api.post_once(&["urls", "bulk"]).json(&json!({"items": items}))).await?;
                for ((source, ..), item) in chunk.iter().zip(answer["items"].as_array().into_iter().flatten()) {
                    if item["shortUrl"].is_null() {
                        refused += 1;
                        terminal::warn(&format!("{source}: {}", describe(item)));
                    } else if !self.connection.json {
                        terminal::say(plain(&item["shortUrl"])).or_else(ignore_closed_pipe)?;
                    }
                    warn_about(item);
                    answers.extend(self.connection.json.then(|| item.clone()));
                }
            }
            Ok::<_, Failure>(())
        }
        .await;
        conclude_many(self.connection.json.then_some(answers), sent, refused, urls.len())
    }

    fn body(&self, (_, url, preset): &Wanted) -> Value {
        let mut body = self.link.fields();
        body["longUrl"] = url.as_str().into();
        for (field, value) in
            [("customAlias", &self.alias), ("domain", &self.domain), ("team", &self.team), ("preset", &preset.cloned())]
        {
            if let Some(value) = value {
                body[field] = value.as_str().into();
            }
        }
        for (field, is_set) in [("unguessable", self.unguessable), ("reuseExisting", self.reuse_existing)] {
            if is_set {
                body[field] = true.into();
            }
        }
        body
    }
}

/// Each URL, after the words that say where it came from.
fn read_input() -> Result<Vec<(String, String)>> {
    let text = io::read_to_string(waypost_link_files::decode_text(io::stdin()))
        .map_err(|error| Failure::in_file("standard input".as_ref(), error))?;
    let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    Ok(lines.map(|(index, line)| (format!("line {}", index + 1), line.trim().to_owned())).collect())
}

/// The rest of the links are made even if nobody is reading any more.
fn ignore_closed_pipe(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
}
