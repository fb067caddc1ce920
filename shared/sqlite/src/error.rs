//! What can go wrong with a file.

use std::path::Path;

use rusqlite::ErrorCode;
use waypost_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a row cannot be read")]
    Row,
    /// Rows may be missing without a trace.
    #[error("{0}")]
    Structure(String),
}

impl Failure {
    /// Trying again would not help.
    pub fn is_damage(&self) -> bool {
        match self {
            Self::Io(_) => false,
            // Our statements never change, so one that SQLite cannot make sense of has met a damaged schema.
            Self::Sqlite(error) => error.sqlite_error_code().is_none_or(|code| {
                matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            }),
            Self::Row | Self::Structure(_) => true,
        }
    }

    pub fn of_file(&self, path: &Path) -> StoreError {
        if self.is_damage() {
            let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            return StoreError::Damaged { file, cause: self.to_string() };
        }
        StoreError::Unavailable(format!("{}: {self}", path.display()))
    }
}
