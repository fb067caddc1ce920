//! The partition that every process keeps a snapshot of: host names, domains and the blocklist.

use serde::{Deserialize, Serialize};
use waypost_domain::DomainKey;
use waypost_domain::secret::VisitorKey;
use waypost_domain::site::{BlockedHost, HostName, ShortDomain};

use crate::backend::{Action, Range};
use crate::documents::Document;
use crate::format::{decode, encode};
use crate::write::Revision;
use crate::{Db, Key, StoreError, Table, Write, check_format};

/// Its id. Every change to the partition writes it again, so one small read tells whether a snapshot is current.
const STAMP: &str = "stamp";
/// On the stamp: the latest changes, if they were all to the blocklist. A snapshot that is no older than the first
/// needs nothing else.
const TRAIL: &str = "trail";
/// Every uncached redirect reads the stamp, and DynamoDB charges for each 4 KB.
const MAX_TRAIL_CHANGES: usize = 10;
const BLOCKED: &str = "blocked#";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SiteEntry {
    Stamp,
    VisitorKey(VisitorKey),
    Host(HostName),
    Domain(ShortDomain),
    Blocked(BlockedHost),
}

impl SiteEntry {
    pub fn domain_id(domain: &DomainKey) -> String {
        format!("domain#{domain}")
    }

    pub fn host_id(host: &str) -> String {
        format!("host#{host}")
    }

    pub fn blocked_id(host: &str) -> String {
        format!("{BLOCKED}{host}")
    }
}

impl Document for SiteEntry {
    const PARTITION: &str = "site";

    fn id(&self) -> String {
        match self {
            SiteEntry::Stamp => STAMP.to_owned(),
            SiteEntry::VisitorKey(_) => "visitor-key".to_owned(),
            SiteEntry::Host(name) => Self::host_id(&name.host),
            SiteEntry::Domain(domain) => Self::domain_id(&domain.key),
            SiteEntry::Blocked(blocked) => Self::blocked_id(&blocked.host),
        }
    }
}

/// The partition as it was read. The stamp is `None` until the installation is set up.
pub struct SiteEntries {
    pub stamp: Option<Revision>,
    pub entries: Vec<SiteEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BlocklistChange {
    /// The stamp that it replaced.
    after: Revision,
    pub host: String,
    pub is_blocked: bool,
}

/// The stamp as it was read.
#[derive(Default)]
pub struct Stamp {
    pub revision: Option<Revision>,
    trail: Vec<BlocklistChange>,
}

impl Stamp {
    /// What brings a snapshot up to date, in order. `None` if the whole partition must be read.
    pub fn changes_since(&self, known: &Option<Revision>) -> Option<&[BlocklistChange]> {
        let first = self.trail.iter().position(|change| Some(&change.after) == known.as_ref());
        if self.revision == *known { Some(&[]) } else { Some(&self.trail[first?..]) }
    }
}

impl Db {
    pub async fn site_stamp(&self) -> Result<Stamp, StoreError> {
        let Some(item) = self.get(Table::Control, &Key::sorted(SiteEntry::PARTITION, STAMP)).await? else {
            return Ok(Stamp::default());
        };
        check_format(&item)?;
        let trail = item.text(TRAIL).map(serde_json::from_str).transpose()?.unwrap_or_default();
        Ok(Stamp { revision: Some(Revision::of(&item)), trail })
    }

    /// The stamp that goes with these writes to the partition, if they are one change to the blocklist. It is refused
    /// if another change comes first.
    pub(crate) async fn stamp_with_trail(&self, writes: &[&Write]) -> Result<Option<Write>, StoreError> {
        let [Write { action, .. }] = writes else { return Ok(None) };
        let Some(host) = action.key().sort.strip_prefix(BLOCKED) else { return Ok(None) };
        let Stamp { revision: Some(after), mut trail } = self.site_stamp().await? else { return Ok(None) };
        let is_blocked = matches!(action, Action::Put(_));
        trail.push(BlocklistChange { after: after.clone(), host: host.to_owned(), is_blocked });
        let trail = serde_json::to_string(&trail[trail.len().saturating_sub(MAX_TRAIL_CHANGES)..])?;
        let stamp = encode(Key::sorted(SiteEntry::PARTITION, STAMP), &SiteEntry::Stamp)?.with(TRAIL, trail);
        Ok(Some(Write::put(Table::Control, stamp).if_unchanged(&after)))
    }

    pub async fn site_entries(&self) -> Result<SiteEntries, StoreError> {
        let mut site = SiteEntries { stamp: None, entries: Vec::new() };
        // The stamp sorts after everything that changes, so reading backwards meets it first. A change
        // made during the read then leaves an old stamp, and is picked up by the next check.
        let backwards = Range { is_descending: true, ..Range::of(Table::Control, SiteEntry::PARTITION) };
        for item in self.whole_range(backwards).await? {
            match decode(&item)? {
                SiteEntry::Stamp => site.stamp = Some(Revision::of(&item)),
                entry => site.entries.push(entry),
            }
        }
        Ok(site)
    }
}
