//! The reads, on one connection. They block.

use rusqlite::{Connection, Row, Rows, params_from_iter};
use waypost_store::backend::{Items, PAGE_BYTES, Range, Scan};
use waypost_store::tables::{PK, SK, TTL};
use waypost_store::{Condition, Item, Key, Table};

use crate::codec;
use crate::error::Failure;
use crate::schema::statements;

pub fn get(connection: &Connection, table: Table, key: Key) -> Result<Option<Item>, Failure> {
    let mut statement = connection.prepare_cached(&statements(table).get)?;
    let mut rows = statement.query((&key.partition, &key.sort))?;
    rows.next()?.map(|row| codec::decode(key, blob(row, 0)?)).transpose()
}

pub fn get_many(connection: &Connection, table: Table, keys: Vec<Key>) -> Result<Vec<Option<Item>>, Failure> {
    // Outside a transaction, each statement would lock and unlock the file.
    let _snapshot = (keys.len() > 1).then(|| connection.unchecked_transaction()).transpose()?;
    keys.into_iter().map(|key| get(connection, table, key)).collect()
}

pub fn range(connection: &Connection, range: &Range) -> Result<Items<String>, Failure> {
    let (partition, sort) = range.index.map_or((PK, SK), |index| (index.partition_key, index.sort_key));
    let bounds = [(&range.above, '>'), (&range.below, '<')].into_iter().filter(|(bound, _)| bound.is_some());
    let tests: String = bounds.map(|(_, test)| format!(" AND {sort} {test} ?")).collect();
    let (table, order) = (range.table.suffix(), if range.is_descending { "DESC" } else { "ASC" });
    let query = format!("SELECT pk, sk, item FROM {table} WHERE {partition} = ?{tests} ORDER BY {sort} {order}");
    let mut statement = connection.prepare_cached(&query)?;
    let rows =
        statement.query(params_from_iter([&range.partition].into_iter().chain(&range.above).chain(&range.below)))?;
    page(rows, range.limit, range.filter.as_ref(), |item| range.position(item).to_owned())
}

pub fn scan(connection: &Connection, scan: &Scan) -> Result<Items<Key>, Failure> {
    let table = scan.table.suffix();
    let rows = match scan.lapsed_by {
        Some(_) => format!("{table} INDEXED BY {table}_{TTL} WHERE {TTL} <= ?3 AND"),
        None => format!("{table} WHERE ?3 IS NULL AND"),
    };
    let mut statement =
        connection.prepare_cached(&format!("SELECT pk, sk, item FROM {rows} (pk, sk) > (?1, ?2) ORDER BY pk, sk"))?;
    let after = scan.after.clone().unwrap_or_default();
    page(statement.query((after.partition, after.sort, scan.lapsed_by))?, scan.limit, None, |item| item.key.clone())
}

/// From a row whose first columns are `pk, sk, item`.
pub fn item(row: &Row) -> Result<Item, Failure> {
    codec::decode(Key::sorted(row.get::<_, String>(0)?, row.get::<_, String>(1)?), blob(row, 2)?)
}

fn page<Position>(
    mut rows: Rows,
    limit: Option<usize>,
    filter: Option<&Condition>,
    position: impl Fn(&Item) -> Position,
) -> Result<Items<Position>, Failure> {
    let (mut page, mut count, mut bytes) = (Items { items: Vec::new(), last: None }, 0, 0);
    while let Some(row) = rows.next()? {
        let item = item(row)?;
        (count, bytes) = (count + 1, bytes + item.bytes());
        page.last = (Some(count) == limit || bytes >= PAGE_BYTES).then(|| position(&item));
        if filter.is_none_or(|filter| filter.holds(Some(&item))) {
            page.items.push(item);
        }
        if page.last.is_some() {
            break;
        }
    }
    Ok(page)
}

fn blob<'a>(row: &'a Row, column: usize) -> rusqlite::Result<&'a [u8]> {
    Ok(row.get_ref(column)?.as_blob()?)
}
