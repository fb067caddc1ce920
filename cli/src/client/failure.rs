//! How a client command fails, and the exit status that tells a script which way.

use std::io;
use std::process::ExitCode;

use http::StatusCode;
use serde_json::{Value, json};

use super::terminal::{self, plain};

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error("{}", describe(.problem))]
    Problem { status: StatusCode, problem: Value },
    #[error("{0}")]
    Unreachable(String),
    /// Each refusal has been reported already.
    #[error("{refused} of {of} were refused")]
    SomeRefused { refused: u64, of: u64 },
    #[error("{path}: {cause}")]
    File { path: String, cause: String },
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Failure {
    pub fn in_file(path: &std::path::Path, cause: impl ToString) -> Self {
        Self::File { path: path.display().to_string(), cause: cause.to_string() }
    }

    pub fn report(self) -> ExitCode {
        let status = match &self {
            // The reader has what it wanted, as `head` does.
            Self::Io(error) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
            Self::Usage(_) => 2,
            Self::Problem { status, .. } => match status.as_u16() {
                401 | 403 => 3,
                404 => 4,
                429 | 500.. => 5,
                _ => 1,
            },
            Self::Unreachable(_) => 5,
            Self::SomeRefused { .. } | Self::File { .. } | Self::Io(_) => 1,
        };
        terminal::warn(&format!("error: {self}"));
        if let Self::Problem { problem, .. } = &self {
            problem["athenaQuery"].as_str().into_iter().flat_map(str::lines).for_each(terminal::warn);
        }
        ExitCode::from(status)
    }
}

/// A problem document as a sentence.
pub fn describe(problem: &Value) -> String {
    let mut text = plain(&problem["detail"]);
    if problem["suggestions"].as_array().is_some_and(|free| !free.is_empty()) {
        text += &format!(" (free: {})", plain(&problem["suggestions"]));
    }
    match problem["status"].as_u64() {
        Some(401) => text += " (set WAYPOST_KEY, or pass --key)",
        Some(500..) => text += &format!(" (request {})", plain(&problem["requestId"])),
        _ => {}
    }
    text
}

/// Ends a command on `total` links. With `--json`, the answers so far are printed even if it was `stopped` part-way.
pub fn conclude_many(json_answers: Option<Vec<Value>>, stopped: Result, refused: u64, total: usize) -> Result {
    let said = json_answers.map_or(Ok(()), |answers| terminal::say_json(&json!({"items": answers})));
    stopped?;
    if refused > 0 { Err(Failure::SomeRefused { refused, of: total as u64 }) } else { Ok(said?) }
}
