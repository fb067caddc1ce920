//! `waypost domains`.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use http::Method;
use serde_json::{Value, json};

use super::console::Console;
use crate::client::api::Connection;
use crate::client::failure::{Failure, Result};

/// List and add domains, and correct a mistaken one
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost domains add go.example.com
  waypost domains repoint links.example.com --points-to go.example.com")]
pub struct Domains {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the domains
    List,
    /// Add a domain, or a further host name for one
    Add {
        host: String,
        /// The domain whose links it serves, or "default". Without it, the host has links of its own
        #[arg(long, value_name = "DOMAIN")]
        points_to: Option<String>,
    },
    /// Change what a host name serves, if it has never served a link
    Repoint {
        host: String,
        /// The domain whose links it serves, or "default". Without it, the host has links of its own
        #[arg(long, value_name = "DOMAIN")]
        points_to: Option<String>,
    },
    /// Set the files that let phones open a domain's links in an app. A file that holds null removes one
    Apps {
        /// A domain, or "default"
        host: String,
        /// The apple-app-site-association file
        #[arg(long, value_name = "FILE", required_unless_present = "android")]
        apple: Option<PathBuf>,
        /// The assetlinks.json file
        #[arg(long, value_name = "FILE")]
        android: Option<PathBuf>,
    },
    /// Forget a host name, if it has never served a link
    Remove { host: String },
}

impl Domains {
    pub async fn run(self) -> Result {
        let console = Console::open(&self.connection)?;
        match self.action {
            Action::List => console
                .show_list(&console.all(&["domains"], &[]).await?, &["domain", "isDefault", "otherHosts", "retired"]),
            Action::Add { host, points_to } => console
                .show(&console.send(Method::POST, &["domains"], json!({"domain": host, "pointsTo": points_to})).await?),
            Action::Repoint { host, points_to } => {
                console.show(&console.send(Method::PATCH, &["domains", &host], json!({"pointsTo": points_to})).await?)
            }
            Action::Apps { host, apple, android } => {
                let mut patch = json!({});
                for (field, path) in [("appleAppSiteAssociation", apple), ("assetLinks", android)] {
                    if let Some(path) = path {
                        patch[field] = read_json(&path).map_err(|error| Failure::in_file(&path, error))?;
                    }
                }
                console.confirm(&console.send(Method::PATCH, &["domains", &host], patch).await?, "Saved.")
            }
            Action::Remove { host } => console.remove(&["domains", &host], &[("purge", "true")], "Removed.").await,
        }
    }
}

fn read_json(path: &Path) -> io::Result<Value> {
    Ok(serde_json::from_str(&io::read_to_string(waypost_link_files::decode_text(File::open(path)?))?)?)
}
