//! Objects in an S3 bucket.

use std::ops::Range;

use aws_sdk_s3::Client;
use aws_sdk_s3::error::{DisplayErrorContext, ProvideErrorMetadata, SdkError};
use bytes::Bytes;

use crate::ArchiveError;
use crate::listing::{Listing, Object};

#[derive(Debug)]
pub struct Bucket {
    pub client: Client,
    pub name: String,
}

impl<E: std::error::Error + ProvideErrorMetadata + 'static> From<SdkError<E>> for ArchiveError {
    fn from(error: SdkError<E>) -> Self {
        match error.code() {
            Some(code) => Self::Unavailable(format!("{code}: {}", error.message().unwrap_or_default())),
            None => Self::Unavailable(DisplayErrorContext(&error).to_string()),
        }
    }
}

impl Bucket {
    pub async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), ArchiveError> {
        self.client.put_object().bucket(&self.name).key(key).body(bytes.into()).send().await?;
        Ok(())
    }

    pub async fn get(&self, key: &str, range: Option<Range<u64>>) -> Result<Bytes, ArchiveError> {
        let range = range.map(|range| format!("bytes={}-{}", range.start, range.end.saturating_sub(1)));
        let reply = self.client.get_object().bucket(&self.name).key(key).set_range(range).send().await;
        let reply = match reply {
            Err(error) if error.code() == Some("NoSuchKey") => return Err(ArchiveError::Gone(key.to_owned())),
            Err(error) if error.code() == Some("InvalidRange") => return Ok(Bytes::new()),
            reply => reply?,
        };
        let body = reply.body.collect().await.map_err(|error| ArchiveError::Unavailable(error.to_string()))?;
        Ok(body.into_bytes())
    }

    pub async fn list(&self, prefix: &str) -> Result<Listing, ArchiveError> {
        let request = self.client.list_objects_v2().bucket(&self.name).prefix(prefix).delimiter("/");
        let mut listing = Listing::default();
        for page in request.into_paginator().send().try_collect().await? {
            let objects = page.contents.into_iter().flatten();
            listing.objects.extend(objects.filter_map(|it| Some(Object { key: it.key?, size: it.size? as u64 })));
            listing.prefixes.extend(page.common_prefixes.into_iter().flatten().filter_map(|common| common.prefix));
        }
        Ok(listing)
    }

    pub async fn delete(&self, key: &str) -> Result<(), ArchiveError> {
        self.client.delete_object().bucket(&self.name).key(key).send().await?;
        Ok(())
    }
}
