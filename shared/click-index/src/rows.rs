//! One team's clicks in memory, each with its name in every dimension.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use waypost_analytics::{Dimension, SEPARATOR};
use waypost_click_batch::{Batch, Field, Text, Texts};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Row {
    #[serde(with = "postcard::fixint::le")]
    pub id: u64,
    pub at_ms: i64,
    #[serde(with = "postcard::fixint::le")]
    pub visitor: u64,
    /// By [`Dimension`].
    pub names: [Text; Dimension::ALL.len()],
}

impl Row {
    pub fn is_bot(&self) -> bool {
        self.names[Dimension::Bot as usize] != Text::EMPTY
    }

    /// No two clicks share it.
    pub fn identity(&self) -> (u64, i64) {
        (self.id, self.at_ms)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rows {
    pub rows: Vec<Row>,
    pub texts: Texts,
}

impl Rows {
    pub fn by_team(batch: &Batch) -> Vec<(String, Self)> {
        let of_team = |(team, places): (&str, &[u32])| {
            let mut rows = Self::default();
            rows.add_clicks(batch, places.iter().map(|place| &batch.rows[*place as usize]));
            (team.to_owned(), rows)
        };
        batch.group_by(Field::Team).iter(batch).map(of_team).collect()
    }

    pub fn add_clicks<'a>(&mut self, batch: &Batch, clicks: impl Iterator<Item = &'a waypost_click_batch::Row>) {
        let (mut known, mut scratch) = (Dimension::ALL.map(|_| HashMap::<[Text; 2], Text>::default()), String::new());
        for click in clicks {
            let names = Dimension::ALL.map(|dimension| {
                let Some(field) = dimension.field() else {
                    return self.texts.intern(dimension.name(batch, click, &mut scratch));
                };
                // One link's "variant 1" has nothing to do with another's.
                let is_links_own = dimension == Dimension::Route && batch.text(click[field]).contains(' ');
                let qualifier = match dimension {
                    Dimension::City => click[Field::Country],
                    _ if is_links_own => click[Field::Link],
                    _ => Text::EMPTY,
                };
                *known[dimension as usize].entry([click[field], qualifier]).or_insert_with(|| {
                    let name = dimension.name(batch, click, &mut scratch);
                    match is_links_own {
                        true => self.texts.intern(&format!("{name}{SEPARATOR}{}", batch.text(qualifier))),
                        false => self.texts.intern(name),
                    }
                })
            });
            self.rows.push(Row { id: click.id, at_ms: click.at_ms, visitor: click.visitor, names });
        }
    }

    pub fn append(&mut self, other: &Self, is_kept: impl Fn(&Row) -> bool) {
        let mut known = vec![None; other.texts.iter().len()];
        let mut own =
            |text: Text| *known[text.position()].get_or_insert_with(|| self.texts.intern(other.texts.get(text)));
        let kept = other.rows.iter().filter(|row| is_kept(row));
        self.rows.extend(kept.map(|row| Row { names: row.names.map(&mut own), ..*row }));
    }

    pub fn name(&self, row: &Row, dimension: Dimension) -> &str {
        self.texts.get(row.names[dimension as usize])
    }

    pub fn drop_repeats(&mut self) {
        let mut seen = HashSet::with_capacity_and_hasher(self.rows.len(), Default::default());
        self.rows.retain(|row| seen.insert(row.identity()));
    }
}
