//! The commands that work through the HTTP API, and so the same against `serve` and AWS.

mod api;
mod chart;
mod edit;
mod erase;
mod export;
mod failure;
mod filters;
mod import;
mod import_report;
mod link_address;
mod link_options;
mod list;
mod manage;
mod qr;
mod shorten;
mod show;
mod stats;
pub mod terminal;

use std::process::ExitCode;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Shorten(shorten::Shorten),
    List(list::List),
    Show(show::Show),
    Edit(edit::Edit),
    Delete(edit::Delete),
    Restore(edit::Restore),
    Erase(erase::Erase),
    Tags(manage::Tags),
    Presets(manage::Presets),
    QrStyle(manage::QrStyle),
    Stats(stats::Stats),
    Qr(qr::Qr),
    Import(import::Import),
    Export(export::Export),
    Teams(manage::Teams),
    Users(manage::Users),
    Keys(manage::Keys),
    SignIn(manage::SignIn),
    Domains(manage::Domains),
    Schemes(manage::Schemes),
}

impl Command {
    /// Reports its own failure, on standard error.
    pub async fn run(self) -> ExitCode {
        let result = match self {
            Self::Shorten(command) => command.run().await,
            Self::List(command) => command.run().await,
            Self::Show(command) => command.run().await,
            Self::Edit(command) => command.run().await,
            Self::Delete(command) => command.run().await,
            Self::Restore(command) => command.run().await,
            Self::Erase(command) => command.run().await,
            Self::Tags(command) => command.run().await,
            Self::Presets(command) => command.run().await,
            Self::QrStyle(command) => command.run().await,
            Self::Schemes(command) => command.run().await,
            Self::Stats(command) => command.run().await,
            Self::Qr(command) => command.run().await,
            Self::Import(command) => command.run().await,
            Self::Export(command) => command.run().await,
            Self::Teams(command) => command.run().await,
            Self::Users(command) => command.run().await,
            Self::Keys(command) => command.run().await,
            Self::SignIn(command) => command.run().await,
            Self::Domains(command) => command.run().await,
        };
        result.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
    }
}
