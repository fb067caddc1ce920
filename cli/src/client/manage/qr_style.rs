//! `waypost qr-style`.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use serde_json::{Value, json};

use super::console::Console;
use crate::client::api::Connection;
use crate::client::failure::{Failure, Result};

/// Show or set the team's colours and logo for QR codes
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost qr-style
  waypost qr-style --color 1a2b6d --logo logo.png")]
pub struct QrStyle {
    /// Such as 1a2b6d. It must be much darker than the background
    #[arg(long, value_name = "HEX")]
    color: Option<String>,
    #[arg(long, value_name = "HEX")]
    background: Option<String>,
    /// A PNG of up to 100 KB
    #[arg(long, value_name = "FILE")]
    logo: Option<PathBuf>,
    #[arg(long, conflicts_with = "logo")]
    remove_logo: bool,
    /// One of your teams, by id or name. An administrator can name any
    #[arg(long)]
    team: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

impl QrStyle {
    pub async fn run(self) -> Result {
        let console = Console::open(&self.connection)?;
        let mut patch = json!({"color": self.color, "background": self.background});
        if let Some(path) = &self.logo {
            patch["logo"] = STANDARD.encode(std::fs::read(path).map_err(|error| Failure::in_file(path, error))?).into();
        } else if self.remove_logo {
            patch["logo"] = Value::Null;
        }
        let request = match patch == json!({"color": null, "background": null}) {
            true => console.api.get(&["qr-style"]),
            false => console.api.request(Method::PATCH, &["qr-style"]).json(&patch),
        };
        console.show(&console.api.json(request.query(&[("team", &self.team)])).await?)
    }
}
