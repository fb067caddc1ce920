//! DynamoDB's reads. Each is consistent where it can be: a stale one could give a false 404 or accept a revoked key.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::KeysAndAttributes;

use super::DynamoDb;
use super::attributes::{Attributes, of_key, to_item};
use super::expression::Placeholders;
use crate::backend::{Items, Range, Scan};
use crate::tables::{PK, SK, TTL};
use crate::{Backoff, Condition, Item, Key, StoreError, Table};

/// DynamoDB's limit for one `BatchGetItem`.
const BATCH_GET_KEYS: usize = 100;

impl DynamoDb {
    pub(super) async fn get_item(&self, table: Table, key: &Key) -> Result<Option<Item>, StoreError> {
        let request = self.client.get_item().table_name(self.name(table)).consistent_read(true);
        request.set_key(Some(of_key(key.clone()))).send().await?.item.map(to_item).transpose()
    }

    pub(super) async fn batch_get(&self, table: Table, keys: Vec<Key>) -> Result<Vec<Option<Item>>, StoreError> {
        let name = self.name(table);
        let mut found = HashMap::new();
        for chunk in keys.chunks(BATCH_GET_KEYS) {
            let chunk = chunk.iter().cloned().map(of_key).collect();
            let mut wanted = KeysAndAttributes::builder().set_keys(Some(chunk)).consistent_read(true).build()?;
            let mut backoff = Backoff::default();
            loop {
                let reply = self.client.batch_get_item().request_items(&name, wanted).send().await?;
                let items = to_items(reply.responses.and_then(|mut tables| tables.remove(&name)))?;
                found.extend(items.into_iter().map(|item| (item.key.clone(), item)));
                let Some(rest) = reply.unprocessed_keys.and_then(|mut tables| tables.remove(&name)) else { break };
                wanted = rest;
                backoff.wait().await?;
            }
        }
        Ok(keys.iter().map(|key| found.remove(key)).collect())
    }

    pub(super) async fn query(&self, range: Range) -> Result<Items<String>, StoreError> {
        let (partition_key, sort_key) = range.index.map_or((PK, SK), |index| (index.partition_key, index.sort_key));
        let mut with = Placeholders::default();
        let mut keys = format!("{} = {}", with.path(partition_key), with.value(range.partition.as_str())?);
        let mut limit = range.limit;
        match (range.above.as_deref(), range.below.as_deref()) {
            (Some(above), Some(below)) if above >= below => return Ok(Items { items: Vec::new(), last: None }),
            // The only test of both ends takes them in, so they are read and dropped.
            (Some(above), Some(below)) => {
                keys +=
                    &format!(" AND {} BETWEEN {} AND {}", with.path(sort_key), with.value(above)?, with.value(below)?);
                limit = limit.map(|limit| limit + 1);
            }
            (Some(above), None) => keys += &format!(" AND {} > {}", with.path(sort_key), with.value(above)?),
            (None, Some(below)) => keys += &format!(" AND {} < {}", with.path(sort_key), with.value(below)?),
            (None, None) => {}
        }
        let projects = range.wants_only_keys && range.index.is_none();
        let reply = (self.client.query().table_name(self.name(range.table)))
            .set_index_name(range.index.map(|index| index.name.to_owned()))
            .set_consistent_read(range.index.is_none().then_some(true))
            .key_condition_expression(keys)
            .set_filter_expression(with.optional(range.filter.as_ref())?)
            .set_projection_expression(projects.then(|| format!("{}, {}", with.path(PK), with.path(SK))))
            .set_expression_attribute_names(with.names())
            .set_expression_attribute_values(with.values())
            .scan_index_forward(!range.is_descending)
            .set_limit(limit.map(|limit| limit as i32))
            .send()
            .await?;
        let mut items = to_items(reply.items)?;
        items.retain(|item| ![&range.above, &range.below].into_iter().flatten().any(|end| end == range.position(item)));
        let last = reply.last_evaluated_key.map(to_item).transpose()?;
        Ok(Items { items, last: last.map(|last| range.position(&last).to_owned()) })
    }

    pub(super) async fn scan_table(&self, scan: Scan) -> Result<Items<Key>, StoreError> {
        let mut with = Placeholders::default();
        let filter = scan.lapsed_by.map(|second| Condition::AtMost(TTL, second));
        let reply = (self.client.scan().table_name(self.name(scan.table)).consistent_read(true))
            .set_exclusive_start_key(scan.after.map(of_key))
            .set_filter_expression(with.optional(filter.as_ref())?)
            .set_expression_attribute_names(with.names())
            .set_expression_attribute_values(with.values())
            .set_limit(scan.limit.map(|limit| limit as i32))
            .send()
            .await?;
        let last = reply.last_evaluated_key.map(to_item).transpose()?;
        Ok(Items { items: to_items(reply.items)?, last: last.map(|last| last.key) })
    }
}

fn to_items(items: Option<Vec<Attributes>>) -> Result<Vec<Item>, StoreError> {
    items.unwrap_or_default().into_iter().map(to_item).collect()
}
