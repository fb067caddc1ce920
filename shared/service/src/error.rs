//! Why an operation was refused. Each message is written for the caller.

use futures::future::BoxFuture;
use waypost_archive::ArchiveError;
use waypost_domain::Invalid;
use waypost_domain::access::Denial;
use waypost_oidc::ProviderError;
use waypost_store::limiter::OverLimit;
use waypost_store::{Conflict, StoreError};

use crate::context::MAX_ATTEMPTS;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(&'static str),
    #[error("{0}")]
    Conflict(String),
    #[error("{problem}")]
    Alias { refusal: AliasRefusal, problem: Invalid, suggestions: Vec<String> },
    #[error("version: send the version that you last read, in the body or in If-Match")]
    VersionRequired,
    #[error("version: someone else changed this link first, and it is now at version {current}")]
    StaleVersion { current: u64 },
    #[error("Idempotency-Key: was already used with a different request")]
    KeyReused,
    #[error("over the rate limit of {} a minute: try again in {} s", .0.limit, .0.retry_after_seconds)]
    RateLimited(OverLimit),
    #[error("items: is more than this key's whole rate limit of {0} a minute: send fewer at a time")]
    TooManyItems(u32),
    #[error("{0}")]
    Unavailable(&'static str),
    #[error("{cause}")]
    TooLarge { cause: String, athena_query: Option<String> },
    #[error("the clicks and links are still being indexed: try again in a few minutes")]
    NotIndexed,
    /// As a rule the file was replaced while it was being read, and [`again_if_replaced`] starts again.
    #[error("{0} has gone from the archive")]
    Replaced(String),
    /// The cause is for the log alone.
    #[error("{}", .0.public_message())]
    Store(#[from] StoreError),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AliasRefusal {
    Taken,
    Reserved,
    Malformed,
    NeedsPremium,
}

impl From<Denial> for Error {
    fn from(denial: Denial) -> Self {
        Self::Forbidden(denial.to_string())
    }
}

impl From<ProviderError> for Error {
    fn from(error: ProviderError) -> Self {
        tracing::warn!(%error, "a single sign-on failed");
        match error {
            ProviderError::Unavailable(_) => Self::Unavailable(
                "the single sign-on provider cannot be reached, or is set up wrongly: the log says which",
            ),
            ProviderError::Refused(_) => Self::Unauthenticated(
                "the provider did not confirm this sign-in: try again. If it goes on, the log has the cause",
            ),
        }
    }
}

impl From<ArchiveError> for Error {
    fn from(error: ArchiveError) -> Self {
        match error {
            ArchiveError::Damaged { key, cause } => Self::damaged(&key, cause),
            error => Self::Store(StoreError::Unavailable(error.to_string())),
        }
    }
}

impl From<waypost_columns::Error> for Error {
    fn from(error: waypost_columns::Error) -> Self {
        use waypost_columns::Error::{Archive, Behind, Damaged, Store};
        match error {
            Archive(ArchiveError::Gone(key)) => Self::Replaced(key),
            Archive(error) => error.into(),
            Store(error) => error.into(),
            Damaged(key) => Self::damaged(&key, "it is missing, fails its checksum, or is from a newer version"),
            Behind => Self::NotIndexed,
        }
    }
}

/// Starts `read` again whenever the upkeep replaces a file under it, which seldom happens twice running.
pub(crate) fn again_if_replaced<'a, T: Send, Read: Future<Output = Result<T>> + Send>(
    read: impl Fn() -> Read + Send + 'a,
) -> BoxFuture<'a, Result<T>> {
    Box::pin(async move {
        let mut gone = Vec::new();
        loop {
            match read().await {
                Err(Error::Replaced(key)) if gone.contains(&key) => return Err(Error::damaged(&key, "it is missing")),
                Err(Error::Replaced(key)) if gone.len() < MAX_ATTEMPTS => gone.push(key),
                outcome => return outcome,
            }
        }
    })
}

impl Error {
    pub const NO_KEY: Self = Self::Unauthenticated("send an API key, as Authorization: Bearer KEY");

    /// A file that is kept in or beside the archive.
    fn damaged(key: &str, cause: impl Into<String>) -> Self {
        Self::Store(StoreError::Damaged { file: format!("archive/{key}"), cause: cause.into() })
    }

    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_damage())
    }

    pub(crate) fn invalid(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Invalid(Invalid::new(field, cause))
    }

    /// For a name that was in the path, where a wrong one is not a bad field but a missing thing.
    pub(crate) fn or_missing(self, message: &'static str) -> Self {
        if matches!(self, Self::Invalid(_)) { Self::NotFound(message) } else { self }
    }

    /// For a change to an account, whose only claim that can be refused is to an email.
    pub(crate) fn of_account_conflict(conflict: Conflict) -> Self {
        match conflict {
            Conflict::Exists => Self::Conflict("email: already has an account".to_owned()),
            Conflict::Stale | Conflict::NameTaken(_) => Self::contended(),
        }
    }

    /// For a change that kept losing to simultaneous ones.
    pub(crate) fn contended() -> Self {
        Self::Conflict("it was changed by someone else at the same moment: try again".to_owned())
    }
}
