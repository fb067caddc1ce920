//! Shows any damage to a file, though only a part of it is read. Its name has the checksum of its footer, and the
//! footer has those of the row groups.

use std::ops::Range;

use parquet::file::metadata::RowGroupMetaData;
use siphasher::sip::SipHasher13;

/// The key in a file's metadata. The first release wrote none.
pub const KEY: &str = "waypost.checksums";

pub fn of(bytes: &[u8]) -> String {
    format!("{:016x}", SipHasher13::new().hash(bytes))
}

/// Where a group lies in its file. `None` if its metadata makes no sense.
pub fn extent(group: &RowGroupMetaData) -> Option<Range<u64>> {
    let extents = group.columns().iter().map(|column| {
        let start = u64::try_from(column.dictionary_page_offset().unwrap_or(column.data_page_offset())).ok()?;
        Some(start..start + u64::try_from(column.compressed_size()).ok()?)
    });
    extents
        .reduce(|one, other| one.zip(other).map(|(one, other)| one.start.min(other.start)..one.end.max(other.end)))?
}
