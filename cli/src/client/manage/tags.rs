//! `waypost tags`.

use std::path::PathBuf;

use http::Method;
use serde_json::{Value, json};

use super::console::Console;
use crate::client::api::Connection;
use crate::client::failure::{Failure, Result};
use crate::client::qr::Look;
use crate::client::terminal;

/// List, rename, merge and remove tags
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost tags list
  waypost tags rename sprng spring
  waypost tags qr spring --output spring.zip")]
pub struct Tags {
    #[command(subcommand)]
    action: Action,
    /// One of your teams, by id or name. An administrator can name any
    #[arg(long, global = true)]
    team: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the tags, each with how many links have it
    List,
    /// Give a tag another name. If that is in use, the two are merged
    Rename { tag: String, name: String },
    /// Take a tag off every link
    Remove { tag: String },
    /// Save the QR codes of a tag's links as one ZIP file
    Qr {
        tag: String,
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[arg(long, default_value = "svg", value_parser = ["svg", "png"])]
        format: String,
        #[command(flatten)]
        look: Look,
    },
}

impl Tags {
    pub async fn run(self) -> Result {
        let (console, team) = (Console::open(&self.connection)?, [("team", self.team.as_deref())]);
        let (request, done) = match &self.action {
            Action::List => return console.show_list(&console.all(&["tags"], &team).await?, &["name", "links"]),
            Action::Rename { tag, name } => {
                (console.api.request(Method::PATCH, &["tags", tag]).json(&json!({"name": name})), "Renamed.")
            }
            Action::Remove { tag } => (console.api.request(Method::DELETE, &["tags", tag]), "Removed."),
            Action::Qr { tag, output, format, look } => {
                let request = console.api.get(&["tags", tag, "qr"]).query(&team).query(&[("format", format)]);
                let file = console.api.bytes(request.query(look)).await?;
                std::fs::write(output, file).map_err(|error| Failure::in_file(output, error))?;
                return console.show(&json!({"file": output.to_string_lossy()}));
            }
        };
        // A removal that is finished has no body.
        let outcome: Value =
            serde_json::from_slice(&console.api.bytes(request.query(&team)).await?).unwrap_or(json!({}));
        Ok(match outcome["finished"].as_bool() {
            _ if self.connection.json => terminal::say_json(&outcome),
            Some(false) => terminal::say("Begun. The rest of its links are changed in the background."),
            _ => terminal::say(done),
        }?)
    }
}
