//! An item's attributes as bytes: a byte that says how they are packed, postcard, and a checksum.

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use waypost_store::{Item, Key, Value};

use crate::error::Failure;

const PLAIN: u8 = 0;
const LZ4: u8 = 1;

/// Text that documents are likely to have, so that even a short one packs well. Stored rows point into it, so it must
/// never change. Another one needs a first byte of its own.
const DICTIONARY: &[u8] = br#"anyCase pointsTo listExternal {"pointer":{"link":"lnk_Ki9","name":{"text":"","kind":"custom"}}}
,"externalId":"","expiresAt":"20?utm_source=&utm_medium=&utm_campaign=.html{"link":{"id":"lnk_Ki9","domain":"*","code":{"text":"","kind":"generated"},"team":"team_","kind":"imported"},"team":"team_","createdBy":"usr_","createdAt":"202Z","version":1,"settings":{"longUrl":"https://www.","title":"","tags":[""]},"importedClicks":0}}.com/"#;
/// The names that follow a document, each as postcard writes it with its length and its value's kind.
const NAMES: &[u8] =
    b"\x06format\x01\x02\x09listOrder\x00 001\x08listTeam\x00\x13team_\x0asearchText\x00\x07writeId\x00\x0c";

static WHOLE_DICTIONARY: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| [DICTIONARY, NAMES].concat());

pub fn encode(item: &Item) -> Vec<u8> {
    let mut bytes = pack(item);
    bytes.extend(checksum(&item.key, &bytes));
    bytes
}

/// SQLite has none of its own, and one flipped bit could change a destination. With the key in it, a damaged index
/// cannot lead to another link's row either.
fn checksum(key: &Key, bytes: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    [key.partition.as_bytes(), key.sort.as_bytes(), bytes].into_iter().for_each(|part| hasher.update(part));
    hasher.finalize().to_le_bytes()
}

fn pack(item: &Item) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(item.bytes() + 32);
    bytes.push(PLAIN);
    postcard::to_extend(item.attributes(), &mut bytes).expect("attributes are plain data");
    // The other items are small, or already dense.
    if !item.attributes().iter().any(|(_, value)| matches!(value, Value::Document(_))) {
        return bytes;
    }
    [&[LZ4][..], &compress_prepend_size_with_dict(&bytes[1..], &WHOLE_DICTIONARY)].concat()
}

pub fn decode(key: Key, bytes: &[u8]) -> Result<Item, Failure> {
    let sound = bytes.split_last_chunk().filter(|(packed, stated)| checksum(&key, packed) == **stated);
    let attributes = match sound.and_then(|(packed, _)| packed.split_first()) {
        Some((&PLAIN, plain)) => postcard::from_bytes(plain).ok(),
        Some((&LZ4, packed)) => decompress_size_prepended_with_dict(packed, &WHOLE_DICTIONARY)
            .ok()
            .and_then(|plain| postcard::from_bytes(&plain).ok()),
        _ => None,
    };
    attributes.map(|attributes| Item::of(key, attributes)).ok_or(Failure::Row)
}
