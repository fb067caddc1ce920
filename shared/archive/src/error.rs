//! Why the archive could not be read or written.

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("the archive is unavailable: {0}")]
    Unavailable(String),
    /// As a rule, because it was replaced after it was listed.
    #[error("{0} has gone from the archive")]
    Gone(String),
    #[error("{key} in the archive is damaged: {cause}. Run waypost admin repair")]
    Damaged { key: String, cause: String },
}

impl ArchiveError {
    pub(crate) fn damaged(key: &str, cause: impl ToString) -> Self {
        Self::Damaged { key: key.to_owned(), cause: cause.to_string() }
    }
}
