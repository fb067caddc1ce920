//! Which links are wanted, as tests of a chunk's columns.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use waypost_domain::{Link, LinkDigest, Site, Status};
use waypost_store::listing::Stretch;

use crate::chunk::{Attribute, column, flag, likeness_digest, milliseconds, tags_in};
use crate::words::words_of;

/// Stands for a value that a link lacks.
pub const NONE: &str = "(none)";

type Test<T> = Arc<dyn Fn(&T) -> bool + Send + Sync>;

/// A link must pass all of it.
#[derive(Clone, Default)]
pub struct Filter {
    pub within: Stretch,
    pub(crate) labels: Vec<(Attribute, Test<str>)>,
    pub(crate) numbers: Vec<(usize, Test<u64>)>,
    pub(crate) words: Vec<String>,
}

impl Filter {
    /// It must have one of the values, unless there are none. Tags match in any case.
    pub fn any_of(&mut self, attribute: Attribute, values: impl IntoIterator<Item = impl ToString>) {
        let fold = |value: String| if attribute == Attribute::Tags { value.to_lowercase() } else { value };
        let values: HashSet<String> = values.into_iter().map(|value| fold(value.to_string())).collect();
        if !values.is_empty() {
            let test = move |label: &str| match attribute {
                _ if label.is_empty() => values.contains(NONE),
                Attribute::Tags => tags_in(label).any(|tag| values.contains(&tag.to_lowercase())),
                _ => values.contains(label),
            };
            self.labels.push((attribute, Arc::new(test)));
        }
    }

    /// To this, [`NONE`] is a tag like any other.
    pub fn with_tag(&mut self, tag: &str) {
        self.any_of(Attribute::Tags, [tag]);
        self.labels.push((Attribute::Tags, Arc::new(|label| !label.is_empty())));
    }

    /// It must have every word of the text, in any order, case and accent.
    pub fn search(&mut self, text: &str) {
        self.words = words_of(text);
    }

    pub fn one_of(&mut self, links: HashSet<LinkDigest>) {
        self.numbers.push((column::DIGEST, Arc::new(move |link| links.contains(link))));
    }

    pub fn deleted(&mut self, is_deleted: bool) {
        self.flag(flag::DELETED, is_deleted);
    }

    pub fn taken_down(&mut self, is_taken_down: bool) {
        self.flag(flag::TAKEN_DOWN, is_taken_down);
    }

    pub fn broken(&mut self, is_broken: bool) {
        self.flag(flag::BROKEN, is_broken);
    }

    /// Leaves out nearly every link that could not stand for this one.
    pub fn like(&mut self, link: &Link) {
        let wanted = likeness_digest(link);
        self.numbers.push((column::LIKENESS, Arc::new(move |digest| *digest == wanted)));
    }

    pub fn with_history(&mut self) {
        self.flag(flag::HAS_HISTORY, true);
    }

    /// Leaves out most links that lack the status, and none that has it. Only a link itself can tell for certain.
    pub fn may_have(&mut self, status: Status, site: Arc<Site>, now: Timestamp) {
        let now = milliseconds(now);
        let mut time =
            |column, test: fn(u64, u64) -> bool| self.numbers.push((column, Arc::new(move |at| test(*at, now))));
        match status {
            Status::Active => {
                time(column::STARTS_AT, |start, now| start <= now);
                time(column::EXPIRES_AT, |end, now| end == 0 || now <= end);
            }
            Status::Scheduled => time(column::STARTS_AT, |start, now| now <= start),
            Status::Expired => time(column::EXPIRES_AT, |end, now| end != 0 && end <= now),
            Status::UsedUp => self.flag(flag::HAS_MAX_CLICKS, true),
            Status::Blocked => {
                self.labels
                    .push((Attribute::Hosts, Arc::new(move |hosts| tags_in(hosts).any(|it| site.blocks_host(it)))));
            }
            Status::Deleted | Status::TakenDown => {}
        }
        self.taken_down(status == Status::TakenDown);
        // A link that was taken down may also be deleted.
        if status != Status::TakenDown {
            self.deleted(status == Status::Deleted);
        }
    }

    fn flag(&mut self, flag: u64, is_set: bool) {
        self.numbers.push((column::FLAGS, Arc::new(move |flags| (flags & flag != 0) == is_set)));
    }
}
