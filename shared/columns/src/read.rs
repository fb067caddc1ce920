//! Reads a file's head, and then only the pages that are wanted.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Cacheable, Error, Files, Numbers, PAGE_VALUES, Result, TextList, unseal};

/// Up to this size, one request for a whole file costs less than several for its parts.
const SMALL_FILE_BYTES: u64 = 256 << 10;
/// Likewise, a gap of this many pages is read rather than stepped over.
const MAX_GAP_PAGES: usize = 4;

/// All that is needed to open a file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileRef {
    pub key: String,
    pub size: u64,
    pub(crate) head_start: u64,
    pub(crate) checksum: u32,
    #[serde(skip)]
    pub(crate) unsaved: Option<Bytes>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Page {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) checksum: u32,
    pub values: usize,
    /// In a page of numbers.
    pub least: u64,
    pub most: u64,
}

#[derive(Clone)]
struct Contents {
    columns: Arc<Vec<Vec<Page>>>,
    whole: Option<Bytes>,
}

impl Cacheable for Contents {
    fn bytes(&self) -> usize {
        let head: usize = self.columns.iter().map(|pages| size_of_val(pages) + size_of_val(&pages[..])).sum();
        head + self.whole.as_ref().map_or(0, Bytes::len)
    }
}

pub struct OpenFile {
    files: Files,
    key: Arc<str>,
    contents: Contents,
}

/// A column, with some or all of its pages. It is a mistake to ask for one that was not read.
#[derive(Default)]
pub struct Column {
    key: Arc<str>,
    pages: Vec<(Page, Option<Bytes>)>,
}

impl FileRef {
    pub fn is_saved(&self) -> bool {
        self.unsaved.is_none()
    }

    fn contents(&self, head: &[u8], whole: Option<Bytes>) -> Result<Contents> {
        Ok(Contents { columns: Arc::new(unseal(&self.key, head)?), whole })
    }
}

impl Files {
    pub async fn open(&self, file: &FileRef) -> Result<OpenFile> {
        let (key, size, head_start) = (&file.key, file.size as usize, file.head_start as usize);
        let read = async {
            if file.size > SMALL_FILE_BYTES {
                // Unsealing checks it.
                return file.contents(&self.part(key, head_start..size, |_| true).await?, None);
            }
            let whole = self.part(key, 0..size, |bytes| crc32fast::hash(bytes) == file.checksum).await?;
            file.contents(&whole.slice(head_start..), Some(whole))
        };
        let contents = match &file.unsaved {
            Some(whole) => file.contents(&whole[head_start..], Some(whole.clone()))?,
            None => self.cached(key, Box::pin(read)).await?,
        };
        Ok(OpenFile { files: self.clone(), key: key.as_str().into(), contents })
    }
}

impl OpenFile {
    pub fn pages(&self, column: usize) -> &[Page] {
        self.contents.columns.get(column).map_or(&[], Vec::as_slice)
    }

    pub async fn column(&self, column: usize) -> Result<Column> {
        self.read(column, &(0..self.pages(column).len()).collect::<Vec<_>>()).await
    }

    /// `wanted` is the pages' places in the column, in order.
    pub async fn read(&self, column: usize, wanted: &[usize]) -> Result<Column> {
        let all = self.pages(column);
        let runs: Vec<_> = wanted.chunk_by(|one, next| next - one <= MAX_GAP_PAGES + 1).collect();
        let reads: Vec<_> = runs.iter().map(|run| self.run(&all[run[0]..=run[run.len() - 1]])).collect();
        let mut pages: Vec<_> = all.iter().map(|page| (*page, None)).collect();
        for (run, bytes) in runs.iter().zip(try_join_all(reads).await?) {
            let start = all[run[0]].start;
            run.iter().for_each(|at| pages[*at].1 = Some(bytes.slice(all[*at].start - start..all[*at].end - start)));
        }
        Ok(Column { key: self.key.clone(), pages })
    }

    async fn run(&self, pages: &[Page]) -> Result<Bytes> {
        let (start, end) = (pages[0].start, pages[pages.len() - 1].end);
        let is_sound = |bytes: &[u8]| {
            pages.iter().all(|page| crc32fast::hash(&bytes[page.start - start..page.end - start]) == page.checksum)
        };
        match &self.contents.whole {
            Some(whole) => Ok(whole.slice(start..end)),
            None if start == end => Ok(Bytes::new()),
            None => {
                let read = Box::pin(self.files.part(&self.key, start..end, is_sound));
                self.files.cached(&format!("{} {start} {end}", self.key), read).await
            }
        }
    }
}

impl Column {
    /// How many values it has, in all of its pages.
    pub fn values(&self) -> usize {
        self.pages.iter().map(|(page, _)| page.values).sum()
    }

    #[inline]
    pub fn numbers(&self, page: usize) -> Numbers<'_> {
        let (Page { least, values, .. }, bytes) = (self.pages[page].0, self.bytes(page));
        Numbers { least, width: bytes.len() / values, bytes }
    }

    #[inline]
    pub fn number(&self, place: usize) -> u64 {
        self.numbers(place / PAGE_VALUES).get((place % PAGE_VALUES) as u16)
    }

    pub fn page_of_numbers(&self, page: usize) -> Vec<u64> {
        let mut numbers = Vec::new();
        self.numbers(page).append_to(&mut numbers, self.pages[page].0.values);
        numbers
    }

    /// A number's place in a page whose numbers rise.
    pub fn find_in_order(&self, page: usize, number: u64) -> Option<usize> {
        let (numbers, values) = (self.numbers(page), self.pages[page].0.values);
        Some(numbers.count_below(values, number))
            .filter(|place| *place < values && numbers.get(*place as u16) == number)
    }

    pub fn all_numbers(&self) -> Vec<u64> {
        let mut numbers = Vec::with_capacity(self.values());
        (0..self.pages.len()).for_each(|at| self.numbers(at).append_to(&mut numbers, self.pages[at].0.values));
        numbers
    }

    pub fn texts(&self, page: usize) -> Result<TextList> {
        unseal(&self.key, self.bytes(page))
    }

    pub fn each_text(&self, mut visit: impl FnMut(&str)) -> Result<()> {
        (0..self.pages.len()).try_for_each(|page| self.texts(page).map(|texts| texts.iter().for_each(&mut visit)))
    }

    pub fn value<T: DeserializeOwned>(&self) -> Result<T> {
        if self.pages.is_empty() { Err(Error::Damaged(self.key.to_string())) } else { unseal(&self.key, self.bytes(0)) }
    }

    #[inline]
    fn bytes(&self, page: usize) -> &[u8] {
        self.pages[page].1.as_deref().expect("the page was read")
    }
}
