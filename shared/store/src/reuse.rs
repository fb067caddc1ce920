//! Which link `reuseExisting` last made for some settings. Simultaneous calls meet here, before any index has the link.

use jiff::{SignedDuration, Timestamp};
use waypost_domain::LinkId;

use crate::format::versioned;
use crate::tables::TTL;
use crate::{Condition, Db, Key, StoreError, Table, Write};

const LINK: &str = "link";
/// The catalog has the link within seconds. Until then this saves a search.
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

/// As it was read.
pub struct ReuseSlot {
    key: Key,
    pub link: Option<LinkId>,
}

impl ReuseSlot {
    /// Refused if another link has taken the slot since it was read.
    pub fn take(&self, link: &LinkId, now: Timestamp) -> Write {
        let item = versioned(self.key.clone()).with(LINK, link.as_str()).with(TTL, (now + LIFETIME).as_second());
        let is_unchanged = self.link.iter().map(|before| Condition::Equals(LINK, before.as_str().into()));
        Write::put(Table::Scratch, item).when(is_unchanged.fold(Condition::Absent, Condition::or))
    }
}

impl Db {
    pub async fn reuse_slot(&self, digest: &str) -> Result<ReuseSlot, StoreError> {
        let key = Key::new(format!("reuse#{digest}"));
        let link = self.get(Table::Scratch, &key).await?.and_then(|item| item.text(LINK).map(LinkId::from));
        Ok(ReuseSlot { key, link })
    }
}
