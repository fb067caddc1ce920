//! The keys and the shape of every stats item.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use waypost_domain::LinkId;
use waypost_store::{Condition, Item, Key, StoreError, Table, Value, Write};

use crate::calendar::{Day, Month};

/// The first byte of `data`. Postcard has no field names, so any change to a stored type needs a new one.
const FORMAT_VERSION: u8 = 1;
const VERSION: &str = "version";
const HEAD: &str = "head";
const DATA: &str = "data";

/// A team's clicks arrive on every shard at once, so they are spread over this many ledgers. Readers merge them.
pub const TEAM_LEDGERS: u64 = 8;

/// One partition of the stats table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ledger(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Period {
    Day(Day),
    Month(Month),
}

/// What a stats item holds.
#[derive(Debug, Clone)]
pub struct Entry {
    /// A head's counts its writes. A day's or a month's is that of the head that was written with it.
    pub version: u64,
    data: Vec<u8>,
}

impl Ledger {
    pub fn of_link(link: &str) -> Self {
        Self(format!("link#{link}"))
    }

    pub fn of_team(team: &str, source: u64) -> Self {
        Self(format!("team#{team}#{}", source % TEAM_LEDGERS))
    }

    /// `None` for a partition of the stats table that is no ledger.
    pub fn of_partition(partition: &str) -> Option<Self> {
        Some(Self(partition.to_owned())).filter(|ledger| ledger.link().or(ledger.team()).is_some())
    }

    pub fn link(&self) -> Option<&str> {
        self.0.strip_prefix("link#")
    }

    pub fn team(&self) -> Option<&str> {
        Some(self.0.strip_prefix("team#")?.rsplit_once('#')?.0)
    }

    pub fn head(&self) -> Key {
        self.key(HEAD.into())
    }

    pub fn period(&self, period: Period) -> Key {
        self.key(match period {
            Period::Day(day) => format!("day#{}", day.date()),
            Period::Month(Month(first)) => format!("month#{}", first.date().strftime("%Y-%m")),
        })
    }

    /// A team's imported total, or the mark that a link's is part of it.
    pub fn imported(&self) -> Key {
        self.key("imported".into())
    }

    fn key(&self, sort: String) -> Key {
        Key::sorted(&self.0, sort)
    }
}

impl Period {
    /// `None` for any other item of a ledger.
    pub fn of(key: &Key) -> Option<Self> {
        let day = |date: &str| Some(Day::containing(format!("{date}T00Z").parse::<Timestamp>().ok()?.as_millisecond()));
        match key.sort.split_once('#')? {
            ("day", date) => day(date).map(Self::Day),
            ("month", month) => day(&format!("{month}-01")).map(|first| Self::Month(Month(first))),
            _ => None,
        }
    }
}

impl Entry {
    pub fn encode(version: u64, value: &impl Serialize) -> Result<Self, StoreError> {
        // Room for a link with a few clicks, as most have.
        let mut data = Vec::with_capacity(256);
        data.push(FORMAT_VERSION);
        postcard::to_extend(value, &mut data).map_err(malformed)?;
        Ok(Self { version, data })
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, StoreError> {
        match self.data.split_first() {
            Some((&FORMAT_VERSION, data)) => postcard::from_bytes(data).map_err(malformed),
            Some((&found, _)) => Err(StoreError::NewerFormat { found: found.into(), supported: FORMAT_VERSION.into() }),
            None => Err(malformed("it is empty")),
        }
    }

    /// An item that does not exist has version 0.
    pub fn decode_or_default<T: DeserializeOwned + Default>(item: Option<Self>) -> Result<(u64, T), StoreError> {
        item.map_or_else(|| Ok(Default::default()), |item| Ok((item.version, item.decode()?)))
    }

    pub fn bytes(&self) -> usize {
        self.data.len()
    }

    pub fn put(self, key: Key) -> Write {
        let item = Item::new(key).with(DATA, Value::Bytes(self.data)).with(VERSION, self.version.cast_signed());
        Write::put(Table::Stats, item)
    }

    /// Refused unless the stored item has `version`, where 0 means that there must be none.
    pub fn replace(self, key: Key, version: u64) -> Write {
        self.put(key).when(if version == 0 {
            Condition::Absent
        } else {
            Condition::Equals(VERSION, version.cast_signed().into())
        })
    }

    pub fn of(mut item: Item) -> Result<Self, StoreError> {
        match (item.number(VERSION), item.take(DATA)) {
            (Some(version), Some(Value::Bytes(data))) => Ok(Self { version: version.cast_unsigned(), data }),
            _ => Err(malformed("it has no version or no data")),
        }
    }
}

/// Whether this is the one item of a ledger that changes with every batch of clicks.
pub fn is_head(item: &Item) -> bool {
    item.key.sort == HEAD
}

/// The link in whose ledger an item is.
pub fn link_of(key: &Key) -> Option<LinkId> {
    Ledger::of_partition(&key.partition)?.link().map(LinkId::from)
}

fn malformed(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Item(format!("a stats item is malformed: {cause}"))
}
