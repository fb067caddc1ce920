//! Requests to erase what identifies people, and the erasing of it from history and the audit log.

use std::collections::HashSet;
use std::pin::pin;

use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use waypost_domain::link::HistoryRecord;
use waypost_domain::secret::{digest, random_base62};
use waypost_domain::{AccountId, LinkId, TeamId};

use crate::backend::Range;
use crate::documents::{Document, put};
use crate::format::{decode, encode};
use crate::links::history_partition;
use crate::records::AuditRecord;
use crate::write::Revision;
use crate::{Db, StoreError, Table, Write};

/// A click can wait for 14 days in the spill queue, and for 7 more in the stream.
const LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Clicks that were on their way can still reach the ledgers, so an erasure is carried out again after this.
const SECOND_PASS: SignedDuration = SignedDuration::from_hours(1);
const REMOVED_EMAIL: &str = "(removed)";

/// Clicks whose visitors are to be forgotten. It is kept for as long as one of them can still arrive.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    id: String,
    at: Timestamp,
    /// The clicks of these links, and those that carry this external id.
    pub links: Vec<LinkId>,
    pub external_id: Option<ExternalIdDigest>,
    /// Later clicks are left alone.
    pub until: Timestamp,
    /// The teams whose figures can have such clicks. `None` for any.
    pub teams: Option<Vec<TeamId>>,
    /// When the stored clicks are next to be searched, if ever.
    pub due: Option<Timestamp>,
}

/// Recognises one team's external id without holding it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ExternalIdDigest {
    pub team: TeamId,
    digest: String,
}

impl ExternalIdDigest {
    pub fn of(team: &str, external_id: &str) -> Self {
        Self { team: team.into(), digest: digest(format!("{team}#{external_id}")) }
    }
}

impl Erasure {
    pub fn of_links(links: Vec<LinkId>, teams: Option<Vec<TeamId>>, at: Timestamp) -> Self {
        Self { id: random_base62(12), at, links, external_id: None, until: Timestamp::MAX, teams, due: Some(at) }
    }

    pub fn is_new(&self) -> bool {
        self.due == Some(self.at)
    }
}

impl Document for Erasure {
    const PARTITION: &str = "erasure";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.due.is_none().then(|| self.at + LIFETIME)
    }
}

impl Db {
    /// Notes a search of the stored clicks that began at `started`.
    pub async fn note_carried_out(&self, erasures: &[Erasure], started: Timestamp) -> Result<(), StoreError> {
        let noted = |erasure: &Erasure| {
            put(&Erasure { due: Some(erasure.at + SECOND_PASS).filter(|due| started < *due), ..erasure.clone() })
        };
        for erasure in erasures {
            self.apply(vec![noted(erasure)?]).await?;
        }
        Ok(())
    }

    /// Takes external ids out of the history of one of `team`'s links.
    pub async fn forget_external_ids(
        &self,
        team: &TeamId,
        link: &LinkId,
        erased: &[ExternalIdDigest],
    ) -> Result<(), StoreError> {
        let is_erased = |id: &mut String| erased.contains(&ExternalIdDigest::of(team.as_str(), id));
        self.amend(&history_partition(link), |change: &mut HistoryRecord| {
            change.before.external_id.take_if(is_erased).is_some()
        })
        .await
    }

    /// Takes every email that an account has had out of the audit log. Its entries stay, under its id.
    pub async fn forget_emails(&self, account: &AccountId) -> Result<(), StoreError> {
        let mut emails = HashSet::new();
        let mut pages = pin!(self.pages(Range::of(Table::Control, AuditRecord::PARTITION)));
        while let Some(items) = pages.try_next().await? {
            for entry in items.iter().map(decode::<AuditRecord>) {
                let entry = entry?;
                emails.extend(entry.email.filter(|_| entry.account.as_ref() == Some(account)));
                // An entry about an account has its email first.
                let detail = entry.detail.filter(|_| entry.subject == account.as_str()).unwrap_or_default();
                let first_word = detail.split(' ').next().filter(|word| word.contains('@'));
                emails.extend(first_word.map(|word| word.trim_end_matches(':').to_owned()));
            }
        }
        // The entries that tell which emails were its own go last, in case this has to start again.
        for is_last in [false, true] {
            self.amend(AuditRecord::PARTITION, |entry: &mut AuditRecord| {
                let (was_actor, was_subject) =
                    (entry.account.as_ref() == Some(account), entry.subject == account.as_str());
                // Another account may have had the same email, before or since.
                let is_due = if was_subject { is_last } else { !AccountId::is_shape_of(&entry.subject) };
                let was_named = entry.detail.as_mut().is_some_and(|detail| is_due && without_emails(detail, &emails));
                was_named | (was_actor && is_last && entry.email.take().is_some())
            })
            .await?;
        }
        Ok(())
    }

    /// Writes back each value in the partition that `change` says it has changed.
    async fn amend<T: Serialize + DeserializeOwned>(
        &self,
        partition: &str,
        change: impl Fn(&mut T) -> bool,
    ) -> Result<(), StoreError> {
        let mut pages = pin!(self.pages(Range::of(Table::Control, partition)));
        while let Some(items) = pages.try_next().await? {
            let mut writes = Vec::new();
            for item in items {
                let mut value = decode(&item)?;
                if change(&mut value) {
                    let revision = Revision::of(&item);
                    writes.push(Write::put(Table::Control, encode(item.key, &value)?).if_unchanged(&revision));
                }
            }
            for some in writes.chunks(self.max_transaction_writes()) {
                let overtaken = |_| StoreError::Unavailable("an item changed while it was being amended".to_owned());
                self.write(some.to_vec()).await?.map_err(overtaken)?;
            }
        }
        Ok(())
    }
}

/// Says whether the text had one.
fn without_emails(text: &mut String, emails: &HashSet<String>) -> bool {
    let cleaned = text.split(' ').map(|word| {
        let email = word.trim_matches(|c: char| "<>(),.:;\"".contains(c));
        if emails.contains(&email.to_lowercase()) { word.replace(email, REMOVED_EMAIL) } else { word.to_owned() }
    });
    let cleaned = cleaned.collect::<Vec<_>>().join(" ");
    std::mem::replace(text, cleaned) != *text
}
