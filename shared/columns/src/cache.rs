//! What was read from files, or worked out from them, within one bound on memory.

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
use quick_cache::{OptionsBuilder, Weighter};

use crate::Result;

const TYPICAL_BYTES: usize = 32 << 10;
/// The rest is for what was first asked for lately. By default that is too little for one question's pages.
const SHARE_OF_OFTEN_USED: f64 = 0.8;

pub trait Cacheable: Clone + Send + Sync + 'static {
    /// About how much memory it takes.
    fn bytes(&self) -> usize;
}

impl Cacheable for Bytes {
    fn bytes(&self) -> usize {
        self.len()
    }
}

pub(crate) struct Cache(quick_cache::sync::Cache<String, Entry, ByBytes>);

#[derive(Clone)]
struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<String, Entry> for ByBytes {
    fn weight(&self, name: &String, entry: &Entry) -> u64 {
        (name.len() + entry.bytes) as u64
    }
}

impl Cache {
    /// Nothing larger than a shard is kept.
    pub fn new(bytes: usize, shards: usize) -> Self {
        let mut options = OptionsBuilder::new();
        options
            .hot_allocation(SHARE_OF_OFTEN_USED)
            .shards(shards)
            .estimated_items_capacity(bytes / TYPICAL_BYTES)
            .weight_capacity(bytes as u64);
        let options = options.build().expect("the capacity is given");
        Self(quick_cache::sync::Cache::with_options(options, ByBytes, Default::default(), Default::default()))
    }

    pub async fn get<T: Cacheable>(&self, name: &str, read: impl Future<Output = Result<T>>) -> Result<T> {
        let read = async { read.await.map(|value| Entry { bytes: value.bytes(), value: Arc::new(value) }) };
        let entry = self.0.get_or_insert_async(name, read).await?;
        Ok(entry.value.downcast_ref::<T>().expect("a name stands for one thing").clone())
    }
}
