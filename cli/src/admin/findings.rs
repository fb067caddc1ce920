//! What a check or a repair has to tell.

use std::fmt;

use serde::Serialize;

use crate::client::terminal;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Damaged,
    Repaired,
    /// It cannot be brought back.
    Lost,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub state: State,
    /// A file or folder, a table, a link or a team.
    pub place: String,
    pub detail: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&terminal::harmless(&format!("{:?}: {}: {}.", self.state, self.place, self.detail)))
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    pub findings: Vec<Finding>,
}

impl Findings {
    pub fn add(&mut self, state: State, place: impl ToString, detail: impl ToString) {
        self.findings.push(Finding { state, place: place.to_string(), detail: detail.to_string() });
    }

    pub fn losses(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.state == State::Lost)
    }

    pub fn print(&self, as_json: bool) -> std::io::Result<()> {
        match as_json {
            true => terminal::say_json(self),
            false if self.findings.is_empty() => terminal::say("Nothing is damaged."),
            false => self.findings.iter().try_for_each(|finding| terminal::say(finding.to_string())),
        }
    }
}
