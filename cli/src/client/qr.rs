//! `waypost qr`.

use std::path::PathBuf;

use http::Method;
use serde::Serialize;
use serde_json::json;

use super::api::Connection;
use super::failure::{Failure, Result};
use super::link_address::OneLink;
use super::terminal::{self, plain};

/// Show a link's QR code, or save it
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost qr spring-sale
  waypost qr spring-sale --output poster.svg
  waypost qr spring-sale --output poster.png --size 2048 --logo

For a whole tag, see waypost tags qr. For the team's colours and logo, see waypost qr-style.")]
pub struct Qr {
    #[command(flatten)]
    link: OneLink,
    /// Save it as a .svg or .png file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    look: Look,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, clap::Args, Serialize)]
pub struct Look {
    /// A PNG's greatest width
    #[arg(long, value_name = "PIXELS")]
    size: Option<u32>,
    /// In place of the team's, such as 1a2b6d
    #[arg(long, value_name = "HEX")]
    color: Option<String>,
    #[arg(long, value_name = "HEX")]
    background: Option<String>,
    /// Put the team's logo in the middle
    #[arg(long)]
    logo: bool,
}

impl Qr {
    pub async fn run(self) -> Result {
        let api = self.connection.open()?;
        let address = self.link.find(&api).await?;
        let short_url = plain(&address.read(&api).await?["shortUrl"]);
        let image = |format: &str| {
            api.bytes(address.request(&api, Method::GET, &["qr"]).query(&[("format", format)]).query(&self.look))
        };

        if let Some(path) = &self.output {
            let format = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            if format != "svg" && format != "png" {
                return Err(Failure::Usage("--output must end in .svg or .png".into()));
            }
            std::fs::write(path, image(&format).await?).map_err(|error| Failure::in_file(path, error))?;
            if self.connection.json {
                terminal::say_json(&json!({"shortUrl": short_url, "file": path.to_string_lossy()}))?;
            }
        } else if self.connection.json {
            let svg = image("svg").await?;
            terminal::say_json(&json!({"shortUrl": short_url, "svg": String::from_utf8_lossy(&svg)}))?;
        } else {
            let code =
                waypost_service::qr::encode(&short_url, false).map_err(|error| Failure::Usage(error.to_string()))?;
            terminal::say(format!("{}\n{short_url}", code.to_str()))?;
        }
        Ok(())
    }
}
