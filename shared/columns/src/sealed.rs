//! A value as bytes that show any damage: a format version, postcard within LZ4, and a checksum.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Postcard has no field names, so any change to a sealed type or to the layout of a file needs a new one.
const FORMAT_VERSION: u8 = 2;

pub fn seal(value: &impl Serialize) -> Vec<u8> {
    let plain = postcard::to_vec(value).expect("what is sealed is plain data");
    let mut bytes = [&[FORMAT_VERSION][..], &lz4_flex::block::compress_prepend_size(&plain)].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// `name` says where the bytes came from.
pub fn unseal<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    let value = || {
        let (body, checksum) = bytes.split_last_chunk()?;
        let packed =
            body.strip_prefix(&[FORMAT_VERSION]).filter(|_| crc32fast::hash(body).to_le_bytes() == *checksum)?;
        postcard::from_bytes(&lz4_flex::block::decompress_size_prepended(packed).ok()?).ok()
    };
    value().ok_or_else(|| Error::Damaged(name.to_owned()))
}
