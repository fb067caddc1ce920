//! Writes a file of columns.

use serde::Serialize;
use waypost_domain::secret::random_base62;

use crate::{FileRef, Numbers, PAGE_VALUES, Page, TextList, seal};

/// A column is known by a number of its user's choosing. One that is never written is empty.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    columns: Vec<Vec<Page>>,
}

impl Writer {
    pub fn numbers(&mut self, column: usize, values: impl IntoIterator<Item = u64>) {
        for page in values.into_iter().collect::<Vec<_>>().chunks(PAGE_VALUES) {
            let bounds = page.iter().fold((u64::MAX, 0), |(least, most), value| (least.min(*value), most.max(*value)));
            let start = self.bytes.len();
            Numbers::encode(page, bounds.0, bounds.1, &mut self.bytes);
            self.end_page(column, start, page.len(), bounds);
        }
    }

    pub fn texts<'a>(&mut self, column: usize, texts: impl IntoIterator<Item = &'a str>) {
        for page in texts.into_iter().collect::<Vec<_>>().chunks(PAGE_VALUES) {
            let mut list = TextList::default();
            page.iter().for_each(|text| list.push(text));
            self.sealed_page(column, &list, page.len());
        }
    }

    pub fn value(&mut self, column: usize, value: &impl Serialize) {
        self.sealed_page(column, value, 1);
    }

    /// The file has a name of its own under `folder`, and is in memory until it is saved.
    pub fn finish(mut self, folder: &str) -> FileRef {
        let head_start = self.bytes.len() as u64;
        self.bytes.extend(seal(&self.columns));
        FileRef {
            key: format!("{folder}{}.columns", random_base62(16)),
            size: self.bytes.len() as u64,
            head_start,
            checksum: crc32fast::hash(&self.bytes),
            unsaved: Some(self.bytes.into()),
        }
    }

    fn sealed_page(&mut self, column: usize, value: &impl Serialize, values: usize) {
        let start = self.bytes.len();
        self.bytes.extend(seal(value));
        self.end_page(column, start, values, (0, 0));
    }

    fn end_page(&mut self, column: usize, start: usize, values: usize, (least, most): (u64, u64)) {
        self.columns.resize(self.columns.len().max(column + 1), Vec::new());
        let checksum = crc32fast::hash(&self.bytes[start..]);
        self.columns[column].push(Page { start, end: self.bytes.len(), checksum, values, least, most });
    }
}
