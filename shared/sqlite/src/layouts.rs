//! How each released version lays out its rows, and reading all of them, past any damage.

use rusqlite::{Connection, Row};
use waypost_store::dynamodb::attributes::to_item;
use waypost_store::{Item, Table};

use crate::error::Failure;
use crate::reading;
use crate::schema::{self, FOLDER_VERSION};

/// After a bad page, reading goes on in steps that grow by this share of the rows passed over.
const SKIP_DIVISOR: i64 = 64;

pub struct Layout {
    pub version: u32,
    table_name: fn(Table) -> String,
    columns: &'static str,
    item: fn(&Row) -> Result<Item, Failure>,
}

pub const PRESENT: &Layout = &Layout {
    version: FOLDER_VERSION,
    table_name: |table| table.suffix().to_owned(),
    columns: "pk, sk, item",
    item: reading::item,
};

/// The files of dynoxide, which have each item as DynamoDB's JSON.
const FORMAT_1: &Layout = &Layout {
    version: 1,
    table_name: |table| table.name("waypost"),
    columns: "item_json",
    item: |row| {
        let attributes = serde_json::from_str::<serde_dynamo::Item>(&row.get::<_, String>(0)?).ok();
        attributes.and_then(|attributes| to_item(attributes.into()).ok()).ok_or(Failure::Row)
    },
};

impl Layout {
    pub fn of(connection: &Connection) -> Result<&'static Self, Failure> {
        let version = schema::version_of(connection)?.unwrap_or(FOLDER_VERSION);
        let known = [PRESENT, FORMAT_1].into_iter().find(|layout| layout.version == version);
        known
            .ok_or_else(|| Failure::Structure(format!("it has format version {version}, which this build cannot read")))
    }

    /// A first start of format 1 that was stopped early can have left some tables unmade.
    fn name_of(&self, connection: &Connection, table: Table) -> Result<Option<String>, Failure> {
        let name = (self.table_name)(table);
        Ok((self.version == FOLDER_VERSION || connection.table_exists(None, name.as_str())?).then_some(name))
    }

    pub fn count(&self, connection: &Connection, table: Table) -> Result<u64, Failure> {
        let Some(name) = self.name_of(connection, table)? else { return Ok(0) };
        Ok(connection.query_row(&format!("SELECT count(*) FROM \"{name}\""), [], |row| row.get(0))?)
    }

    /// Gives `each` every item, and every piece of damage in the place of those that it hides. It uses no index.
    pub fn read(
        &self,
        connection: &Connection,
        table: Table,
        mut each: impl FnMut(Result<Item, Failure>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let Some(name) = self.name_of(connection, table)? else { return Ok(()) };
        let query = format!("SELECT {}, rowid FROM \"{name}\" WHERE rowid > ? ORDER BY rowid", self.columns);
        let mut statement = connection.prepare(&query)?;
        let (number_column, mut last_read, mut resume_after) = (statement.column_count() - 1, 0_i64, Some(0_i64));
        while let Some(mut after) = resume_after {
            let mut rows = statement.query([after])?;
            let failure = loop {
                match rows.next() {
                    Ok(Some(row)) => {
                        after = after.max(row.get(number_column)?);
                        last_read = after;
                        each((self.item)(row))?;
                    }
                    Ok(None) => return Ok(()),
                    Err(error) => break Failure::from(error),
                }
            };
            if !failure.is_damage() {
                return Err(failure);
            }
            each(Err(failure))?;
            resume_after = after.checked_add(1 + (after - last_read) / SKIP_DIVISOR);
        }
        Ok(())
    }
}
