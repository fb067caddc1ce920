//! Writes a batch as one Parquet file for each hour, sorted by link and time.

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, KeyValue};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use waypost_click_batch::{Batch, Field, Row, Text};

use crate::layout::{ClickFile, Hour, UNREADABLE};
use crate::schema::{COLUMNS, Column, FORMAT_KEY, FORMAT_VERSION, LINK, SCHEMA, TIME};
use crate::{Archive, ArchiveError, checksums};

/// A search for one link reads whole row groups, so they are far smaller than is usual.
const GROUP_ROWS: usize = 8_192;

impl Archive {
    /// It encodes on the calling thread.
    pub async fn store(&self, batch: &Batch) -> Result<(), ArchiveError> {
        self.write_files(batch).await.map(drop)
    }

    /// Keeps records that are not clicks, one to a line in hexadecimal, for someone to look at.
    pub async fn set_aside(&self, now: Timestamp, records: &[&[u8]]) -> Result<(), ArchiveError> {
        if records.is_empty() {
            return Ok(());
        }
        let lines: String = records.iter().map(|record| hex::encode(record) + "\n").collect();
        let prefix = Hour::containing(now.as_millisecond()).prefix(UNREADABLE);
        self.0.put(&format!("{prefix}{}.hex", checksums::of(lines.as_bytes())), lines.into()).await
    }

    /// Returns each file's key.
    pub(crate) async fn write_files(&self, batch: &Batch) -> Result<Vec<String>, ArchiveError> {
        let mut texts: Vec<ByteArray> = batch.texts().map(ByteArray::from).collect();
        // An empty Vec points nowhere, and glibc's AVX-512 memcmp is so slow on that as to take a third of the time.
        texts[Text::EMPTY.position()] = Bytes::from_static(&b" "[..0]).into();
        let mut keys = Vec::new();
        for (hour, rows) in sorted_by_hour(batch) {
            let (bytes, checksum) = encode(&rows, &texts)
                .map_err(|error| ArchiveError::Unavailable(format!("cannot encode a file: {error}")))?;
            let key = ClickFile::key(hour, &rows, &checksum);
            self.0.put(&key, bytes).await?;
            keys.push(key);
        }
        Ok(keys)
    }
}

/// Without repeats.
fn sorted_by_hour(batch: &Batch) -> BTreeMap<Hour, Vec<&Row>> {
    let mut hours = BTreeMap::<Hour, Vec<&Row>>::new();
    for (_, positions) in batch.group_by(Field::Link).iter(batch) {
        let mut rows: Vec<&Row> = positions.iter().map(|position| &batch.rows[*position as usize]).collect();
        rows.sort_by_key(|row| (row.at_ms, row.id));
        rows.dedup_by_key(|row| (row.at_ms, row.id));
        rows.into_iter().for_each(|row| hours.entry(Hour::containing(row.at_ms)).or_default().push(row));
    }
    hours
}

/// Gives the file, and the checksum for its name.
fn encode(rows: &[&Row], texts: &[ByteArray]) -> Result<(Vec<u8>, String), ParquetError> {
    let mut file = SerializedFileWriter::new(Vec::new(), SCHEMA.clone(), properties().into())?;
    for rows in rows.chunks(GROUP_ROWS) {
        // Copied together, because every column then reads them from the cache.
        let rows: Vec<Row> = rows.iter().map(|row| **row).collect();
        let mut group = file.next_row_group()?;
        for (_, column) in COLUMNS {
            let mut writer = group.next_column()?.expect("the schema is made from the same columns");
            write_column(&mut writer, column, &rows, texts)?;
            writer.close()?;
        }
        group.close()?;
    }
    file.flush()?;
    let extents = file.flushed_row_groups().iter().filter_map(checksums::extent);
    let sums: Vec<_> = extents.map(|at| checksums::of(&file.inner()[at.start as usize..at.end as usize])).collect();
    file.append_key_value_metadata(KeyValue::new(checksums::KEY.into(), sums.join(" ")));
    let bytes = file.into_inner()?;
    let end = bytes.len() - FOOTER_SIZE;
    let checksum = checksums::of(&bytes[end - FooterTail::try_from(&bytes[end..])?.metadata_length()..end]);
    Ok((bytes, checksum))
}

fn write_column(
    writer: &mut SerializedColumnWriter,
    column: Column,
    rows: &[Row],
    texts: &[ByteArray],
) -> Result<usize, ParquetError> {
    let mut write_numbers = |number: fn(&Row) -> i64| {
        writer.typed::<Int64Type>().write_batch(&rows.iter().map(number).collect::<Vec<_>>(), None, None)
    };
    match column {
        Column::Id => write_numbers(|row| row.id.cast_signed()),
        Column::Time => write_numbers(|row| row.at_ms),
        Column::Visitor => write_numbers(|row| row.visitor.cast_signed()),
        Column::Qr => {
            writer.typed::<BoolType>().write_batch(&rows.iter().map(|row| row.qr).collect::<Vec<_>>(), None, None)
        }
        Column::Text(field) => {
            let values: Vec<_> = rows.iter().map(|row| texts[row[field].position()].clone()).collect();
            writer.typed::<ByteArrayType>().write_batch(&values, None, None)
        }
    }
}

fn properties() -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_key_value_metadata(Some(vec![KeyValue::new(FORMAT_KEY.into(), FORMAT_VERSION.to_owned())]))
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_offset_index_disabled(true)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_statistics_truncate_length(None);
    for position in [LINK, TIME] {
        properties = properties.set_column_statistics_enabled(COLUMNS[position].0.into(), EnabledStatistics::Chunk);
    }
    for (name, column) in COLUMNS {
        if matches!(column, Column::Id | Column::Time | Column::Visitor) {
            properties = properties.set_column_dictionary_enabled(name.into(), false);
        }
    }
    properties.set_column_encoding(COLUMNS[TIME].0.into(), Encoding::DELTA_BINARY_PACKED).build()
}
