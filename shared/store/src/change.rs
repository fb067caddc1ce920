//! The one way to write a link, an account or a domain: a permit, an event, and one transaction.

use std::collections::HashSet;
use std::time::Instant;

use jiff::Timestamp;
use waypost_domain::secret::random_base62;
use waypost_domain::{Account, ApiKey, Event, Name, NameKey, Permit};

use crate::backend::Action;
use crate::change_notes::{Place, SLOW_CREATE, notes};
use crate::documents::{Document, put};
use crate::link_writes::LinkWrites;
use crate::records::{AuditRecord, SignIn};
use crate::site::SiteEntry;
use crate::{Db, StoreError, Table, Write};

/// Half of DynamoDB's limit for a transaction, since an item's size is only estimated.
const MAX_TRANSACTION_BYTES: usize = 2_000_000;

/// Writes that land together or not at all.
#[derive(Debug)]
#[must_use]
pub struct Change {
    /// Each with the conflict that its refusal means.
    writes: Vec<(Write, Conflict)>,
    /// Where its link stood and stands.
    places: Vec<Place>,
    makes_link: bool,
    now: Timestamp,
}

/// Why nothing was written: the first write that was refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conflict {
    NameTaken(Name),
    /// Something that had to be new is there already.
    Exists,
    /// Something is no longer as it was read.
    Stale,
}

/// What a process may hold a copy of, that a change writes.
#[derive(Debug, Default)]
pub struct Touched {
    pub names: Vec<NameKey>,
    pub site: bool,
    pub callers: bool,
}

impl Change {
    /// Starts with the event's entry in the audit log, if it has one.
    pub fn new(permit: &Permit, event: &Event, now: Timestamp) -> Result<Self, StoreError> {
        let empty = Self { writes: Vec::new(), places: Vec::new(), makes_link: false, now };
        Ok(empty.with(audit_entry(permit, event, now, || audit_id(now))?))
    }

    pub fn with(mut self, writes: impl IntoIterator<Item = Write>) -> Self {
        for write in writes {
            let conflict = if write.needs_absence() { Conflict::Exists } else { Conflict::Stale };
            self.writes.push((write, conflict));
        }
        self
    }

    pub fn with_link(mut self, link: LinkWrites) -> Self {
        let conflict = |name: Option<Name>| name.map_or(Conflict::Stale, Conflict::NameTaken);
        self.writes.extend(link.writes.into_iter().map(|(write, name)| (write, conflict(name))));
        self.places.extend(link.places);
        self.makes_link = link.is_new;
        self
    }

    pub fn note_touched(&self, touched: &mut Touched) {
        touched.names.extend(self.names().map(NameKey::from_stored));
        touched.site |= self.writes_to(SiteEntry::PARTITION).next().is_some();
        // Nothing that is new can be in a cache of callers.
        let mut credentials = [Account::PARTITION, ApiKey::PARTITION, SignIn::PARTITION].into_iter();
        touched.callers |= credentials.any(|partition| self.writes_to(partition).any(|write| !write.needs_absence()));
    }

    fn writes(&self) -> impl Iterator<Item = &Write> {
        self.writes.iter().map(|(write, _)| write)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.writes().filter(|write| write.table == Table::Links).map(|write| write.action.key().partition.as_str())
    }

    fn writes_to(&self, partition: &str) -> impl Iterator<Item = &Write> {
        self.writes().filter(move |write| {
            write.table == Table::Control
                && write.action.key().partition == partition
                && !matches!(write.action, Action::Check(_))
        })
    }
}

/// Changes to links that are committed many to a transaction, and share one entry in the audit log.
pub struct Changes<Summary> {
    pub each: Vec<Change>,
    pub permit: Permit,
    /// The event of this many changes. Each transaction rewrites its entry, which so is exact after any crash.
    pub summary: Summary,
    pub now: Timestamp,
}

impl Db {
    pub async fn commit(&self, change: Change) -> Result<Result<(), Conflict>, StoreError> {
        let site_writes: Vec<_> = change.writes_to(SiteEntry::PARTITION).collect();
        if let Some(stamp) = self.stamp_with_trail(&site_writes).await?
            && self.write(change.writes().cloned().chain([stamp]).collect()).await?.is_ok()
        {
            return Ok(Ok(()));
        }
        let stamp = site_writes.first().map(|_| put(&SiteEntry::Stamp)).transpose()?;
        let notes = notes(&change.places, change.now)?;
        let is_at_end = |place: &Place| place.created_at.duration_until(change.now) <= SLOW_CREATE;
        let needs_none = change.makes_link && change.places.iter().all(is_at_end) && !self.creates.is_due_a_note();
        let (with_it, if_slow) = if needs_none { (Vec::new(), notes) } else { (notes, Vec::new()) };
        let (writes, mut conflicts): (Vec<_>, Vec<_>) = change.with(stamp).with(with_it).writes.into_iter().unzip();
        let started = Instant::now();
        let outcome = self.write(writes).await;
        if started.elapsed() > SLOW_CREATE.unsigned_abs() {
            // The caller must hear how the create went, whatever becomes of this.
            _ = self.apply_each(if_slow).await;
        }
        Ok(outcome?.map_err(|refused| conflicts.swap_remove(refused.0[0])))
    }

    /// Commits in order, and says of each change whether it was made.
    /// A sync to disk, or a round trip, is shared by a whole transaction of them.
    pub async fn commit_each(&self, changes: Changes<impl Fn(usize) -> Event>) -> Result<Vec<bool>, StoreError> {
        let Changes { each, permit, summary, now } = changes;
        let (id, mut made) = (audit_id(now), Vec::<bool>::new());
        for group in transactions(&each, self.max_transaction_writes() - 1) {
            let first = made.len();
            made.resize(first + group.len(), true);
            // One refused change cancels the transaction, so the others are then sent again without it.
            while made[first..].contains(&true) {
                let left = (first..).zip(group).filter(|(index, _)| made[*index]);
                let (owners, mut writes): (Vec<usize>, Vec<Write>) =
                    left.flat_map(|(index, change)| change.writes().map(move |write| (index, write.clone()))).unzip();
                let count = made.iter().filter(|is_made| **is_made).count();
                writes.extend(audit_entry(&permit, &summary(count), now, || id.clone())?);
                writes.extend(notes(group.iter().flat_map(|change| &change.places), now)?);
                match self.write(writes).await? {
                    Ok(()) => break,
                    Err(refused) => refused.0.into_iter().for_each(|position| made[owners[position]] = false),
                }
            }
        }
        Ok(made)
    }
}

/// Cuts the changes into runs that each fit a transaction, which may touch an item only once.
fn transactions(changes: &[Change], max_writes: usize) -> Vec<&[Change]> {
    let (mut runs, mut start) = (Vec::new(), 0);
    let (mut names, mut teams, mut writes, mut bytes) = (HashSet::new(), HashSet::new(), 0, 0);
    for (index, change) in changes.iter().enumerate() {
        let its_bytes: usize = change.writes().map(Write::bytes).sum();
        // Each team takes one more write, for its note.
        if writes + change.writes.len() + teams.len() + change.places.len() > max_writes
            || bytes + its_bytes > MAX_TRANSACTION_BYTES
            || change.names().any(|name| names.contains(name))
        {
            runs.push(&changes[start..index]);
            (start, writes, bytes) = (index, 0, 0);
            names.clear();
            teams.clear();
        }
        names.extend(change.names());
        teams.extend(change.places.iter().map(|place| &place.team));
        writes += change.writes.len();
        bytes += its_bytes;
    }
    runs.push(&changes[start..]);
    runs
}

/// Sorts by time.
fn audit_id(now: Timestamp) -> String {
    format!("{:015}#{}", now.as_millisecond(), random_base62(8))
}

fn audit_entry(
    permit: &Permit,
    event: &Event,
    at: Timestamp,
    id: impl FnOnce() -> String,
) -> Result<Option<Write>, StoreError> {
    assert!(event.is_covered_by(permit), "a permit to {:?} does not cover this event", permit.action());
    let Some(note) = event.audit_note(permit) else { return Ok(None) };
    let actor = permit.actor();
    let record = AuditRecord {
        id: id(),
        at,
        action: note.action.to_owned(),
        account: actor.map(|actor| actor.account.clone()),
        email: actor.map(|actor| actor.email.clone()),
        key: actor.and_then(|actor| actor.key.clone()),
        subject: note.subject,
        detail: note.detail,
    };
    put(&record).map(Some)
}
