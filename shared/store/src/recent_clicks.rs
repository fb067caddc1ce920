//! Each team's latest clicks, as the counter saw them. On AWS they stand in for the minute that the archive lacks.

use std::pin::pin;

use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp};
use waypost_domain::TeamId;
use waypost_domain::secret::random_base62;

use crate::backend::Range;
use crate::format::versioned;
use crate::tables::TTL;
use crate::{Db, Key, StoreError, Table, Value, Write};

const DATA: &str = "data";
/// They are needed for a minute, unless the archive is failing.
const LIFETIME: SignedDuration = SignedDuration::from_hours(6);

fn of_team(team: &str) -> Range {
    Range::of(Table::Control, format!("recent#{team}"))
}

fn sort_key(time: Timestamp) -> String {
    format!("{:015}", time.as_millisecond())
}

impl Db {
    pub async fn add_recent_clicks(&self, team: &str, data: Vec<u8>, now: Timestamp) -> Result<(), StoreError> {
        let key = Key::sorted(of_team(team).partition, sort_key(now) + &random_base62(6));
        let item = versioned(key).with(DATA, Value::Bytes(data)).with(TTL, (now + LIFETIME).as_second());
        self.apply(vec![Write::put(Table::Control, item)]).await
    }

    /// What has been added from `since` on. `None` if that is more than `max_bytes`.
    pub async fn recent_clicks(
        &self,
        team: &TeamId,
        since: Timestamp,
        max_bytes: usize,
    ) -> Result<Option<Vec<Vec<u8>>>, StoreError> {
        let mut pages = pin!(self.pages(Range { above: Some(sort_key(since)), ..of_team(team.as_str()) }));
        let mut found: Vec<Vec<u8>> = Vec::new();
        while let Some(items) = pages.try_next().await? {
            for mut item in items {
                if let Some(Value::Bytes(data)) = item.take(DATA) {
                    found.push(data);
                }
            }
            if found.iter().map(Vec::len).sum::<usize>() > max_bytes {
                return Ok(None);
            }
        }
        Ok(Some(found))
    }

    /// For an erasure, which cannot wait for TTL.
    pub async fn forget_recent_clicks(&self, team: &TeamId, before: Timestamp) -> Result<(), StoreError> {
        self.delete_range(Range { below: Some(sort_key(before)), ..of_team(team.as_str()) }).await
    }
}
