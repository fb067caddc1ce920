//! `waypost presets`.

use http::Method;
use serde_json::json;

use super::console::Console;
use crate::client::api::Connection;
use crate::client::failure::Result;
use crate::client::link_options::UtmOptions;

/// List, save and remove the team's presets of campaign fields
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost presets save newsletter --utm-source newsletter --utm-medium email
  waypost shorten https://example.com/sale --preset newsletter")]
pub struct Presets {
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
    /// List the presets
    List,
    /// Save a preset, in place of any with that name
    Save {
        name: String,
        #[command(flatten)]
        utm: UtmOptions,
    },
    /// Remove a preset. Its links keep their fields
    Remove { name: String },
}

impl Presets {
    pub async fn run(self) -> Result {
        let (console, team) = (Console::open(&self.connection)?, self.team.as_deref());
        match &self.action {
            Action::List => console.show_list(&console.all(&["presets"], &[("team", team)]).await?, &["name", "utm"]),
            Action::Save { name, utm } => {
                let request = console.api.request(Method::PUT, &["presets", name]).query(&[("team", team)]);
                console.show(&console.api.json(request.json(&json!({"utm": utm}))).await?)
            }
            Action::Remove { name } => {
                console.remove(&["presets", name], team.map(|team| ("team", team)).as_slice(), "Removed.").await
            }
        }
    }
}
