//! Which clicks a question is about, and where a segment has them.

use std::sync::Arc;

use waypost_analytics::{Dimension, TimeRange};
use waypost_columns::{Column, OpenFile, PAGE_VALUES, Page, Result};
use waypost_domain::LinkDigest;

use crate::segment::column;

pub type NameTest = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// A click must meet all of it. Cheap to clone.
#[derive(Clone, Default)]
pub struct Selection {
    pub range: TimeRange,
    /// In rising order. `None` for every link.
    links: Option<Arc<[LinkDigest]>>,
    pub names: Vec<(Dimension, NameTest)>,
}

impl Selection {
    pub fn of_links(self, links: impl IntoIterator<Item = LinkDigest>) -> Self {
        let mut links: Vec<_> = links.into_iter().collect();
        links.sort_unstable();
        links.dedup();
        Self { links: Some(links.into()), ..self }
    }

    pub fn within(&self, range: TimeRange) -> Self {
        Self { range, ..self.clone() }
    }

    pub fn is_unfiltered(&self) -> bool {
        self.links.is_none() && self.names.is_empty()
    }

    pub fn links(&self) -> Option<&[LinkDigest]> {
        self.links.as_deref()
    }
}

/// Where a segment has some links.
pub struct LinkPlaces {
    /// With the pages that can hold them.
    pub digests: Column,
    /// Their codes, in order.
    pub codes: Vec<usize>,
    /// The pages that can hold their clicks, in order.
    pub pages: Vec<usize>,
}

impl LinkPlaces {
    /// `links` must be in rising order.
    pub async fn find(file: &OpenFile, links: &[LinkDigest]) -> Result<Self> {
        let digest_pages = pages_with(file.pages(column::LINK_DIGESTS), links);
        let digests = file.read(column::LINK_DIGESTS, &digest_pages).await?;
        let mut codes = Vec::new();
        for page in digest_pages {
            if let [link] = links {
                codes.extend(digests.find_in_order(page, *link).map(|place| (page * PAGE_VALUES + place) as u64));
                continue;
            }
            let held = digests.page_of_numbers(page);
            let (mut place, mut wanted) = (0, links.partition_point(|link| *link < held[0]));
            // Both are in order. Each step moves past the lesser, with no branch on which that is.
            while place < held.len() && wanted < links.len() {
                let (one, other) = (held[place], links[wanted]);
                if one == other {
                    codes.push((page * PAGE_VALUES + place) as u64);
                }
                (place, wanted) = (place + usize::from(one <= other), wanted + usize::from(other < one));
            }
        }
        let pages = pages_with(file.pages(column::codes(Dimension::Link)), &codes);
        Ok(Self { digests, codes: codes.into_iter().map(|code| code as usize).collect(), pages })
    }
}

/// The pages whose bounds allow one of `numbers`, which are in rising order.
fn pages_with(pages: &[Page], numbers: &[u64]) -> Vec<usize> {
    let allows = |page: &Page| {
        numbers.get(numbers.partition_point(|number| *number < page.least)).is_some_and(|next| *next <= page.most)
    };
    (0..pages.len()).filter(|place| allows(&pages[*place])).collect()
}
