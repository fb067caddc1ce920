//! The ways in which the store fails. A refused condition is an answer, and is not one of them.

use aws_sdk_dynamodb::error::{BuildError, DisplayErrorContext, ProvideErrorMetadata, SdkError};

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("a stored item cannot be read or written: {0}")]
    Item(String),
    #[error("{file} is damaged: {cause}. Run waypost admin repair")]
    Damaged { file: String, cause: String },
    #[error(
        "this data has format version {found}, and this build of Waypost reads up to version {supported}: \
         upgrade Waypost"
    )]
    NewerFormat { found: u32, supported: u32 },
}

impl StoreError {
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unavailable(_))
    }

    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Damaged { .. })
    }

    /// For whoever sent the request. The cause is for the log alone.
    pub fn public_message(&self) -> String {
        match self {
            Self::Unavailable(_) => "the store is unavailable just now: try again".into(),
            Self::Item(_) => "something stored is damaged: an administrator should run waypost admin check".into(),
            Self::Damaged { file, .. } => format!("{file} is damaged: an administrator must run waypost admin repair"),
            Self::NewerFormat { .. } => {
                "a newer version of Waypost stored this, and the server must be upgraded".into()
            }
        }
    }
}

/// For an answer that can go without the part that damage has taken.
pub fn unless_damaged<T>(outcome: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match outcome {
        Err(error) if error.is_damage() => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl<E, R> From<SdkError<E, R>> for StoreError
where
    E: std::error::Error + ProvideErrorMetadata + 'static,
    R: std::fmt::Debug,
{
    fn from(error: SdkError<E, R>) -> Self {
        Self::Unavailable(describe(&error))
    }
}

/// A failed call to any AWS service. A service error gives only its code and message: its raw response can hold a
/// stored item.
pub fn describe<E, R>(error: &SdkError<E, R>) -> String
where
    E: std::error::Error + ProvideErrorMetadata + 'static,
    R: std::fmt::Debug,
{
    match error.code() {
        Some(code) => format!("{code}: {}", error.message().unwrap_or_default()),
        None => DisplayErrorContext(error).to_string(),
    }
}

impl From<serde_dynamo::Error> for StoreError {
    fn from(error: serde_dynamo::Error) -> Self {
        Self::Item(error.to_string())
    }
}

impl From<serde_json::Error> for StoreError {
    /// The parser's own message could quote a stored secret.
    fn from(error: serde_json::Error) -> Self {
        Self::Item(format!("its document has a fault of the kind {:?} at byte {}", error.classify(), error.column()))
    }
}

impl From<BuildError> for StoreError {
    fn from(error: BuildError) -> Self {
        Self::Item(error.to_string())
    }
}
