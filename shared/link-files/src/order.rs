//! The order in which a file's rows are sent.
//!
//! A name is refused if a visit to it already reaches another link: `sale.` or `sale+` while `sale` exists,
//! `SALE-2024` beside the alias `sale-2024`, or `docs/a` beside a `docs` that forwards paths. So that one file can hold
//! both, the name that would fall back goes first.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use waypost_domain::spelling::{PREVIEW_MARK, sheddable_marks};

use crate::read::TextRow;
use crate::short_links::ShortLink;
use crate::{Field, Layout};

/// Each turn reads the file again, so names with more marks than this share one.
const MAX_MARKS: usize = 6;
/// Bounds the memory for names that end in `+`. Further ones still go before their stems.
const MAX_STEMS: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SendOrder {
    Punctuated(Reverse<usize>),
    /// `sale`, straight after `sale+`. Seeing both in one request, the server takes `sale+` even if an earlier import
    /// of the file has brought `sale`.
    Stem,
    Exact,
    Alias,
}

#[derive(Debug, Clone, Default)]
pub struct Order {
    turns: BTreeSet<SendOrder>,
    stems: HashSet<String>,
}

impl Order {
    pub fn note(&mut self, row: &TextRow, links: &[ShortLink]) {
        self.turns.insert(self.turn_of(row, links));
        for stem in links.iter().filter_map(|link| link.name.strip_suffix(PREVIEW_MARK)) {
            if self.stems.len() < MAX_STEMS {
                self.stems.insert(stem.to_owned());
                self.turns.insert(SendOrder::Stem);
            }
        }
    }

    pub fn turns(&self) -> impl Iterator<Item = SendOrder> {
        self.turns.iter().copied()
    }

    pub fn turn_of(&self, row: &TextRow, links: &[ShortLink]) -> SendOrder {
        let kinds = [row.cell(Field::AliasType), row.cell(Field::ExtraAliasTypes)];
        let is_alias = row.columns.layout == Layout::Waypost && !kinds.iter().any(|kind| kind.contains("imported"));
        let may_be_forwarded = |name: &str| row.columns.layout == Layout::Waypost && name.contains('/');
        match links.iter().map(|link| sheddable_marks(&link.name) + usize::from(may_be_forwarded(&link.name))).max() {
            Some(marks @ 1..) => SendOrder::Punctuated(Reverse(marks.min(MAX_MARKS))),
            _ if is_alias => SendOrder::Alias,
            _ if links.iter().any(|link| self.stems.contains(&link.name)) => SendOrder::Stem,
            _ => SendOrder::Exact,
        }
    }
}
