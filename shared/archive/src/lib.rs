//! Raw clicks as Parquet files, in S3 or a folder.
//!
//! A file never changes. A batch that is delivered again can leave a click in two files, so every reader drops
//! repeats.

mod blocking;
mod checksums;
mod copy;
mod error;
mod folder;
mod layout;
mod listing;
mod losses;
mod maintain;
mod objects;
mod read;
mod s3;
mod schema;
mod search;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

pub use blocking::blocking;
pub use copy::FileWalk;
pub use error::ArchiveError;
pub use layout::{ClickFile, Hour};
pub use listing::{Listing, Object};
pub use objects::Objects;
pub use search::{Found, Position, RawClick, Search};

#[derive(Debug, Clone)]
pub struct Archive(Arc<Objects>);

impl Archive {
    /// The folder is made when the first file is written.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Objects::Folder(folder::Folder(path.into()))))
    }

    pub fn s3(client: aws_sdk_s3::Client, bucket: impl Into<String>) -> Self {
        Self(Arc::new(Objects::S3(s3::Bucket { client, name: bucket.into() })))
    }

    /// For what is derived from the archive and kept beside it.
    pub fn objects(&self) -> &Objects {
        &self.0
    }
}
