//! `waypost schemes`.

use http::Method;

use super::console::Console;
use crate::client::api::Connection;
use crate::client::failure::Result;

/// List and allow the apps' schemes that a destination may have
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  waypost schemes allow spotify")]
pub struct Schemes {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List them. mailto, tel and sms need no entry
    List,
    /// Allow one
    Allow { scheme: String },
    /// Stop new destinations from having one. The links that have it go on working
    Withdraw { scheme: String },
}

impl Schemes {
    pub async fn run(self) -> Result {
        let console = Console::open(&self.connection)?;
        match &self.action {
            Action::List => console.show_list(&console.all(&["schemes"], &[]).await?, &["scheme", "createdAt"]),
            Action::Allow { scheme } => {
                console.show(&console.api.json(console.api.request(Method::PUT, &["schemes", scheme])).await?)
            }
            Action::Withdraw { scheme } => console.remove(&["schemes", scheme], &[], "Withdrawn.").await,
        }
    }
}
