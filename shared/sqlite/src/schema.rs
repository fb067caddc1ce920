//! The SQL tables, and the statements that are the same for every item.
//!
//! A row has an item's key, its encoded attributes, and a copy of each attribute that an index orders by. An index
//! holds only those, so a link is stored once.

use std::sync::LazyLock;

use rusqlite::Connection;
use waypost_store::Table;
use waypost_store::tables::TTL;

/// The SQLite files in a data folder. Stats have their own, so that counting never holds up a create.
pub const FILES: [&str; 2] = ["tables.db", "stats.db"];

/// Places in [`FILES`].
pub const TABLES: usize = 0;
pub const STATS: usize = 1;

/// Of a data folder. Each SQLite file states its own too, since an upgrade replaces them one at a time.
pub const FOLDER_VERSION: u32 = 2;

/// Its place in [`crate::FILES`].
pub fn file_of(table: Table) -> usize {
    if table == Table::Stats { STATS } else { TABLES }
}

pub fn tables_in(file: usize) -> impl Iterator<Item = Table> {
    Table::ALL.into_iter().filter(move |table| file_of(*table) == file)
}

/// `None` for a file that has no tables yet.
pub fn version_of(connection: &Connection) -> rusqlite::Result<Option<u32>> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let has_tables = connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
    // Version 1 did not state it.
    Ok(has_tables.then_some(version.max(1)))
}

pub fn create(connection: &Connection, file: usize) -> rusqlite::Result<()> {
    let mut script = format!("BEGIN; {}", crate::commits::SCHEMA);
    for table in tables_in(file) {
        let name = table.suffix();
        let copies: String = statements(table).copied.iter().map(|column| format!(", {column}")).collect();
        script += &format!(
            "CREATE TABLE {name} (pk TEXT NOT NULL, sk TEXT NOT NULL{copies}, item BLOB NOT NULL, UNIQUE (pk, sk));"
        );
        if table.has_ttl() {
            script += &format!("CREATE INDEX {name}_{TTL} ON {name} ({TTL}) WHERE {TTL} IS NOT NULL;");
        }
        for index in table.indexes() {
            let (partition, sort) = (index.partition_key, index.sort_key);
            script += &format!(
                "CREATE INDEX \"{}\" ON {name} ({partition}, {sort}) WHERE {partition} IS NOT NULL;",
                index.name
            );
        }
    }
    connection.execute_batch(&format!("{script} PRAGMA user_version = {FOLDER_VERSION}; COMMIT;"))
}

pub struct Statements {
    /// The attributes that have columns of their own, in the order in which `put` takes them after the item.
    pub copied: Vec<&'static str>,
    pub get: String,
    pub put: String,
    pub delete: String,
}

pub fn statements(table: Table) -> &'static Statements {
    static ALL: LazyLock<[Statements; Table::ALL.len()]> = LazyLock::new(|| Table::ALL.map(Statements::of));
    &ALL[table as usize]
}

impl Statements {
    fn of(table: Table) -> Self {
        let name = table.suffix();
        let mut copied: Vec<_> =
            table.indexes().iter().flat_map(|index| [index.partition_key, index.sort_key]).collect();
        copied.extend(table.has_ttl().then_some(TTL));
        copied.sort_unstable();
        copied.dedup();
        let columns: Vec<&str> = ["item"].into_iter().chain(copied.iter().copied()).collect();
        let replacements: Vec<String> = columns.iter().map(|column| format!("{column} = excluded.{column}")).collect();
        Self {
            get: format!("SELECT item FROM {name} WHERE pk = ? AND sk = ?"),
            put: format!(
                "INSERT OR FAIL INTO {name} (pk, sk, {}) VALUES (?, ?{}) ON CONFLICT DO UPDATE SET {}",
                columns.join(", "),
                ", ?".repeat(columns.len()),
                replacements.join(", ")
            ),
            delete: format!("DELETE FROM {name} WHERE pk = ? AND sk = ?"),
            copied,
        }
    }
}
