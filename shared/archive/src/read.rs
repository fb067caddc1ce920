//! Reads a Parquet file by its footer and one row group at a time, fetching only those bytes.

use std::ops::{Range, RangeInclusive};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::column::reader::{get_column_reader, get_typed_column_reader};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};
use parquet::file::statistics::Statistics;
use waypost_click_batch::{Batch, Row, Text};

use crate::blocking::blocking;
use crate::listing::Object;
use crate::objects::Objects;
use crate::schema::{COLUMNS, Column, FORMAT_KEY, FORMAT_VERSION, LINK, SCHEMA, TIME};
use crate::{Archive, ArchiveError, ClickFile, checksums};

/// Holds the footer of the largest file, and the whole of a small one, so that either takes one request.
const TAIL_BYTES: u64 = 64 * 1_024;

pub struct OpenFile<'a> {
    objects: &'a Objects,
    key: &'a str,
    tail: Slice,
    pub groups: Vec<RowGroupMetaData>,
    /// One for each group, if the file has them.
    checksums: Vec<String>,
}

/// Part of a file, addressed by the whole file's offsets.
#[derive(Clone)]
struct Slice {
    start: u64,
    bytes: Bytes,
}

impl Archive {
    pub async fn read(&self, file: &ClickFile) -> Result<Batch, ArchiveError> {
        let mut batch = Batch::default();
        self.read_into(file, &mut batch).await.map(|()| batch)
    }

    pub async fn read_into(&self, file: &ClickFile, batch: &mut Batch) -> Result<(), ArchiveError> {
        OpenFile::open(&self.0, &file.object).await?.read_all(batch).await
    }

    /// Fails if these bytes, which [`Archive::walk`] gave, are a damaged file of clicks.
    pub async fn verify(&self, key: &str, bytes: Bytes) -> Result<(), ArchiveError> {
        if !key.ends_with(".parquet") {
            return Ok(());
        }
        let object = Object { key: key.to_owned(), size: bytes.len() as u64 };
        OpenFile::with_tail(&self.0, &object, Slice { start: 0, bytes }).await?.read_all(&mut Batch::default()).await
    }
}

impl<'a> OpenFile<'a> {
    pub async fn open(objects: &'a Objects, object: &'a Object) -> Result<Self, ArchiveError> {
        let (key, start) = (&object.key, object.size.saturating_sub(TAIL_BYTES));
        Self::with_tail(objects, object, Slice { start, bytes: objects.get(key, start..object.size).await? }).await
    }

    async fn with_tail(objects: &'a Objects, object: &'a Object, tail: Slice) -> Result<Self, ArchiveError> {
        let key = &object.key;
        let ending = tail.bytes.last_chunk::<FOOTER_SIZE>().and_then(|ending| FooterTail::try_new(ending).ok());
        let ending = ending.ok_or_else(|| ArchiveError::damaged(key, "it is cut short"))?;
        let end = object.size - FOOTER_SIZE as u64;

        let mut file = Self { objects, key, tail, groups: Vec::new(), checksums: Vec::new() };
        let footer = file.fetch(end.saturating_sub(ending.metadata_length() as u64)..end).await?;
        guarded(key, || file.read_footer(&footer.bytes))?;
        Ok(file)
    }

    fn read_footer(&mut self, footer: &[u8]) -> Result<(), ParquetError> {
        let has_checksums = footer.windows(checksums::KEY.len()).any(|text| text == checksums::KEY.as_bytes());
        if has_checksums && !self.key.contains(&checksums::of(footer)) {
            return Err(damaged("its footer does not match its name"));
        }
        let metadata = ParquetMetaDataReader::decode_metadata(footer)?;
        let value_of = |key: &str| {
            let mut pairs = metadata.file_metadata().key_value_metadata().into_iter().flatten();
            pairs.find(|pair| pair.key == key).and_then(|pair| pair.value.as_deref())
        };
        if value_of(FORMAT_KEY) != Some(FORMAT_VERSION) || metadata.file_metadata().schema() != &**SCHEMA {
            return Err(damaged(&format!("this build reads only format version {FORMAT_VERSION}")));
        }
        self.checksums = value_of(checksums::KEY).unwrap_or_default().split_whitespace().map(Into::into).collect();
        self.groups = metadata.into_builder().take_row_groups();
        Ok(())
    }

    /// Adds the rows of the group at `place` to `batch`: those of `link`, or all. After a failure it has no new row.
    pub async fn read(&self, place: usize, link: Option<&str>, batch: &mut Batch) -> Result<(), ArchiveError> {
        let metadata = self.groups[place].clone();
        let extent =
            checksums::extent(&metadata).ok_or_else(|| ArchiveError::damaged(self.key, "it has no offsets"))?;
        let group = Group { bytes: self.fetch(extent).await?.into(), metadata };
        let (key, link, checksum) = (self.key.to_owned(), link.map(str::to_owned), self.checksums.get(place).cloned());
        let mut taken = std::mem::take(batch);
        let decode = move || {
            let outcome = guarded(&key, || match checksum {
                Some(stated) if stated != checksums::of(&group.bytes.bytes) => Err(damaged("a checksum is wrong")),
                _ => group.decode(link.as_deref(), &mut taken),
            });
            (taken, outcome)
        };
        let outcome;
        (*batch, outcome) = blocking(decode).await?;
        outcome
    }

    /// After a failure, `batch` has the rows of the groups before it.
    pub async fn read_all(&self, batch: &mut Batch) -> Result<(), ArchiveError> {
        for place in 0..self.groups.len() {
            self.read(place, None, batch).await?;
        }
        Ok(())
    }

    async fn fetch(&self, range: Range<u64>) -> Result<Slice, ArchiveError> {
        let bytes = match self.tail.get_bytes(range.start, (range.end - range.start) as usize) {
            Ok(bytes) => bytes,
            Err(_) => self.objects.get(self.key, range.clone()).await?,
        };
        Ok(Slice { start: range.start, bytes })
    }
}

/// Whether the group's statistics allow a click on `link` within `times_ms`.
pub fn may_hold(group: &RowGroupMetaData, link: &str, times_ms: &RangeInclusive<i64>) -> bool {
    let links = group.column(LINK).statistics().and_then(|bounds| bounds.min_bytes_opt().zip(bounds.max_bytes_opt()));
    let times = match group.column(TIME).statistics() {
        Some(Statistics::Int64(bounds)) => bounds.min_opt().zip(bounds.max_opt()),
        _ => None,
    };
    links.is_none_or(|(least, most)| (least..=most).contains(&link.as_bytes()))
        && times.is_none_or(|(first, last)| first <= times_ms.end() && times_ms.start() <= last)
}

struct Group {
    bytes: Arc<Slice>,
    metadata: RowGroupMetaData,
}

impl Group {
    fn decode(&self, link: Option<&str>, batch: &mut Batch) -> Result<(), ParquetError> {
        let mut wanted = 0..self.metadata.num_rows() as usize;
        if let Some(link) = link.map(str::as_bytes) {
            let links = self.values::<ByteArrayType>(LINK, &wanted)?;
            wanted = links.partition_point(|id| id.data() < link)..links.partition_point(|id| id.data() <= link);
        }
        if wanted.is_empty() {
            return Ok(());
        }
        let mut rows = vec![Row::default(); wanted.len()];
        for (position, (_, column)) in COLUMNS.into_iter().enumerate() {
            let numbers = || self.values::<Int64Type>(position, &wanted);
            let rows = rows.iter_mut();
            match column {
                Column::Id => rows.zip(numbers()?).for_each(|(row, id)| row.id = id.cast_unsigned()),
                Column::Time => rows.zip(numbers()?).for_each(|(row, ms)| row.at_ms = ms),
                Column::Visitor => rows.zip(numbers()?).for_each(|(row, hash)| row.visitor = hash.cast_unsigned()),
                Column::Qr => rows.zip(self.values::<BoolType>(position, &wanted)?).for_each(|(row, qr)| row.qr = qr),
                Column::Text(field) => {
                    let texts = intern(&self.values::<ByteArrayType>(position, &wanted)?, batch)?;
                    rows.zip(texts).for_each(|(row, text)| row[field] = text);
                }
            }
        }
        batch.rows.extend(rows);
        Ok(())
    }

    fn values<T: DataType>(&self, position: usize, rows: &Range<usize>) -> Result<Vec<T::T>, ParquetError> {
        let column = self.metadata.column(position);
        let pages = SerializedPageReader::new(self.bytes.clone(), column, self.metadata.num_rows() as usize, None)?;
        let mut reader = get_typed_column_reader::<T>(get_column_reader(column.column_descr_ptr(), Box::new(pages)));
        let mut values = Vec::with_capacity(rows.len());
        reader.skip_records(rows.start)?;
        reader.read_records(rows.len(), None, None, &mut values)?;
        if values.len() == rows.len() { Ok(values) } else { Err(damaged("a column is too short")) }
    }
}

fn intern(values: &[ByteArray], batch: &mut Batch) -> Result<Vec<Text>, ParquetError> {
    values.iter().map(|value| Ok(batch.intern(value.as_utf8()?))).collect()
}

/// In a file that has no checksums, damage can reach the decoder, which then can panic.
fn guarded(key: &str, decode: impl FnOnce() -> Result<(), ParquetError>) -> Result<(), ArchiveError> {
    let outcome = catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(damaged("it cannot be decoded")));
    outcome.map_err(|error| match error {
        ParquetError::General(cause) => ArchiveError::damaged(key, cause),
        error => ArchiveError::damaged(key, error),
    })
}

fn damaged(cause: &str) -> ParquetError {
    ParquetError::General(cause.into())
}

impl Length for Slice {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Slice {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.get_bytes(start, self.len().saturating_sub(start) as usize).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let offset = start.checked_sub(self.start).ok_or_else(|| damaged("an offset is out of range"))?;
        self.bytes.get_bytes(offset, length)
    }
}
