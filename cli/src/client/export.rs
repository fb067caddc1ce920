//! `waypost export`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};
use waypost_link_files::{ExportWriter, Format, Record};
use waypost_service::List;

use super::api::{Api, Connection};
use super::failure::{Failure, Result};
use super::terminal::{self, count};
use crate::whole_file::WholeFile;

/// Write every link to a file that `waypost import` reads back whole
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost export > links.csv
  waypost export --output links.json")]
pub struct Export {
    /// The file, which appears only once it is complete. By default, standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// csv or json. By default json with --json or for a .json file, and otherwise csv
    #[arg(long)]
    format: Option<Format>,
    /// Only this team's links, by id or name. By default an administrator gets every team's
    #[arg(long)]
    team: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

impl Export {
    pub async fn run(self) -> Result {
        let api = self.connection.open()?;
        let Some(path) = self.output.as_deref().filter(|path| path.as_os_str() != "-") else {
            let format = self.format.unwrap_or(if self.connection.json { Format::Json } else { Format::Csv });
            return self.write(&api, io::stdout(), format, ProgressBar::hidden()).await.map(drop);
        };
        let by_name = path.extension().and_then(|extension| extension.to_str()?.parse().ok());
        let format = self.format.or(by_name).unwrap_or(if self.connection.json { Format::Json } else { Format::Csv });
        let mut file = WholeFile::create(path).map_err(|error| Failure::in_file(path, error))?;
        let style = ProgressStyle::with_template("{spinner} {human_pos} links").expect("the template is valid");
        let links = self.write(&api, &mut file, format, ProgressBar::no_length().with_style(style)).await?;
        file.finish().map_err(|error| Failure::in_file(path, error))?;
        if self.connection.json {
            terminal::say_json(&serde_json::json!({"links": links, "file": path.to_string_lossy()}))?;
        } else {
            terminal::warn(&format!("Wrote {} links to {}.", count(links), path.display()));
        }
        Ok(())
    }

    async fn write(&self, api: &Api, out: impl Write, format: Format, progress: ProgressBar) -> Result<u64> {
        let fetch = |cursor: Option<String>| {
            let request = api.get(&["export"]).query(&[("team", &self.team), ("cursor", &cursor)]);
            let api = api.clone();
            tokio::spawn(async move { api.json::<List<Record>>(request).await })
        };
        // Nothing is written before the first answer, so a refusal leaves no header that could pass for no links.
        let mut page = fetch(None).await.map_err(io::Error::from)??;
        let mut writer = ExportWriter::start(BufWriter::new(out), format)?;
        let mut lacks_totals = false;
        loop {
            lacks_totals |= page.items.iter().any(|link| link.clicks.is_none());
            // The server makes the next page while this one is written.
            let next = page.next_cursor.map(|cursor| fetch(Some(cursor)));
            writer.write(&page.items)?;
            progress.inc(page.items.len() as u64);
            let Some(next) = next else { break };
            page = next.await.map_err(io::Error::from)??;
        }
        writer.finish()?;
        progress.finish_and_clear();
        if lacks_totals {
            terminal::warn("The click totals are left out, since the counts are damaged: run waypost admin repair.");
        }
        Ok(progress.position())
    }
}
