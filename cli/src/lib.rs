//! A URL shortener with real-time analytics.

mod admin;
pub mod client;
pub mod data_folder;
pub mod serve;
mod whole_file;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// A URL shortener with real-time analytics.
#[derive(Parser)]
#[command(name = "waypost", version)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run Waypost on this machine, with no AWS account
    Serve(Box<serve::Options>),
    #[command(flatten)]
    Client(Box<client::Command>),
    /// Reach the store itself: make a key, back up, restore, check, repair
    #[command(subcommand)]
    Admin(admin::Command),
    /// Print the script that completes commands and options in a shell
    #[command(after_help = "Example:\n  waypost completions bash > ~/.local/share/bash-completion/completions/waypost")]
    Completions { shell: clap_complete::Shell },
}

impl Arguments {
    pub async fn run(self) -> ExitCode {
        match self.command {
            Command::Serve(options) => report(serve::run(*options).await),
            Command::Client(command) => command.run().await,
            Command::Admin(command) => report(command.run().await),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "waypost", &mut script);
                report(client::terminal::say(String::from_utf8_lossy(&script).trim_end()).map_err(Into::into))
            }
        }
    }
}

fn report(outcome: anyhow::Result<()>) -> ExitCode {
    outcome.map_or_else(
        |error| {
            eprintln!("waypost: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
