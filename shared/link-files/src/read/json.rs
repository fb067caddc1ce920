//! JSON: an array of links, an object that wraps one, several of those in a row, a link on each line, or
//! phpMyAdmin's list of tables.

use std::fmt;
use std::io::BufRead;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use waypost_domain::click::clip;

use super::lines::{Lines, Progress};
use super::{EachRow, TextRow};
use crate::Place;
use crate::columns::Columns;
use crate::heading::simplify;
use crate::{Field, FileError, Options};

/// The keys under which services put their list.
const WRAPPERS: [&str; 7] = ["redirects", "links", "data", "items", "shorturls", "urls", "results"];
/// The keys of the objects that phpMyAdmin puts around its rows.
const FRAME_KEYS: [&str; 5] = ["type", "version", "comment", "name", "database"];
/// Objects that are one value. The members of any other are columns of their own, as in `meta.maxVisits`.
const WHOLE_OBJECTS: [&str; 2] = ["takedown", "geo"];
/// A prefix is repeated for each member under it.
const MAX_PREFIX_BYTES: usize = 50;

pub fn rows(text: impl BufRead, options: &Options, each: EachRow) -> Result<(), FileError> {
    let progress = Progress::default();
    let mut parser = serde_json::Deserializer::from_reader(Lines::new(text, &progress));
    let columns = Columns::recognise(&[], options);
    let mut links = Links { options, progress: &progress, each, columns, table: None, count: 0, stopped: false };
    // `end` fails while there is more than white space left.
    while parser.end().is_err() {
        match (&mut links).deserialize(&mut parser) {
            Err(_) if links.stopped => break,
            result => result.map_err(|error| progress.overrun().unwrap_or(FileError::Json(error)))?,
        }
    }
    Ok(())
}

struct Links<'a> {
    options: &'a Options,
    progress: &'a Progress,
    each: EachRow<'a>,
    /// The last link's, since the next usually has the same keys.
    columns: Columns,
    /// The table whose rows are being read.
    table: Option<String>,
    count: u64,
    stopped: bool,
}

impl Links<'_> {
    /// Turns a link into cells, and recognises its keys.
    fn cells_of(&mut self, link: Value) -> Vec<String> {
        let mut members = match link {
            Value::Object(members) => members,
            url => Map::from_iter([(Field::LongUrl.to_string(), url)]),
        };
        let (mut keys, mut cells) = (Vec::new(), Vec::new());
        if members.contains_key(&Field::AliasType.to_string()) {
            // In our own export, these are one value each.
            let own = members
                .iter_mut()
                .filter(|(key, value)| matches!(key.as_str(), "utm" | "preview") && value.is_object());
            own.for_each(|(_, value)| *value = value.to_string().into());
        }
        flatten("", members, &mut keys, &mut cells);
        if keys != self.columns.headings || self.table != self.columns.table {
            self.columns = Columns::recognise(&keys, self.options);
            (self.columns.table, self.columns.has_real_nulls) = (self.table.clone(), true);
        }
        cells
    }

    fn offer<E: de::Error>(&mut self, line: u64, link: Value) -> Result<(), E> {
        let cells = &self.cells_of(link);
        self.count += 1;
        self.progress.start_row();
        let place = Place { line, item: Some(self.count) };
        self.stopped = (self.each)(TextRow { place, columns: &self.columns, cells, fault: None }).is_break();
        if self.stopped { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

fn flatten(prefix: &str, members: Map<String, Value>, keys: &mut Vec<String>, cells: &mut Vec<String>) {
    for (key, value) in members {
        match value {
            Value::Object(inner) if prefix.len() < MAX_PREFIX_BYTES && !WHOLE_OBJECTS.contains(&key.as_str()) => {
                flatten(&format!("{prefix}{}.", clip(&key, MAX_PREFIX_BYTES)), inner, keys, cells);
            }
            value => {
                keys.push(if prefix.is_empty() { key } else { format!("{prefix}{key}") });
                cells.push(text_of(value));
            }
        }
    }
}

fn text_of(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

impl<'de> DeserializeSeed<'de> for &mut Links<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Links<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of links")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(Item(&mut *self))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let line = self.progress.line();
        let mut members = Map::new();
        let mut is_wrapper = false;
        while let Some(key) = object.next_key::<String>()? {
            // YOURLS numbers its links as link_1, link_2 and so on.
            let is_numbered = key.strip_prefix("link_").is_some_and(|number| number.parse::<u64>().is_ok());
            if is_numbered || WRAPPERS.contains(&simplify(&key).as_str()) {
                is_wrapper = true;
                object.next_value_seed(&mut *self)?;
            } else {
                members.insert(key, object.next_value()?);
            }
        }
        if is_wrapper {
            return Ok(());
        }
        self.offer(line, members.into())
    }
}

/// One item of a list: a link, a bare URL, or a part of phpMyAdmin's export.
struct Item<'a, 'b>(&'a mut Links<'b>);

impl<'de> DeserializeSeed<'de> for Item<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Item<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a link, as an object or a URL")
    }

    fn visit_str<E: de::Error>(self, url: &str) -> Result<(), E> {
        self.0.offer(self.0.progress.line(), url.into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.visit_str("")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let Item(links) = self;
        let line = links.progress.line();
        let mut members = Map::new();
        let text = |members: &Map<String, Value>, key| members.get(key).and_then(Value::as_str).map(str::to_owned);
        while let Some(key) = object.next_key::<String>()? {
            // A table can be of any size, so its rows are read one at a time.
            if key == "data" && matches!(text(&members, "type").as_deref(), Some("table" | "raw")) {
                let name = [text(&members, "database"), text(&members, "name")].into_iter().flatten();
                (links.table, links.count) = (Some(name.collect::<Vec<_>>().join(".")), 0);
                object.next_value_seed(&mut *links)?;
                links.table = None;
            } else {
                members.insert(key, object.next_value()?);
            }
        }
        let is_frame = members.keys().all(|key| FRAME_KEYS.contains(&key.as_str())) && members.contains_key("type");
        if is_frame { Ok(()) } else { links.offer(line, members.into()) }
    }
}
