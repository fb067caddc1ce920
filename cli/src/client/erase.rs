//! `waypost erase`.

use http::Method;
use serde_json::{Value, json};

use super::api::Connection;
use super::failure::Result;
use super::terminal::{self, count};

/// Erase an external id, and who made its clicks. Its links go on redirecting, and totals stay
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost erase --external-id customer-17")]
pub struct Erase {
    /// Your own reference for the person
    #[arg(long, value_name = "ID")]
    external_id: String,
    /// One of your teams, by id or name. An administrator can name any
    #[arg(long)]
    team: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

impl Erase {
    pub async fn run(self) -> Result {
        let (api, mut links) = (self.connection.open()?, 0);
        let erasure = json!({"externalId": self.external_id, "team": self.team});
        loop {
            let erased: Value = api.json(api.request(Method::POST, &["erasures"]).json(&erasure)).await?;
            links += erased["links"].as_u64().unwrap_or_default();
            if erased["more"] != true {
                break;
            }
        }
        Ok(match self.connection.json {
            true => terminal::say_json(&json!({"links": links})),
            false => terminal::say(format!("Links that had it: {}. Its clicks are erased within a day.", count(links))),
        }?)
    }
}
