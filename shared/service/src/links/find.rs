//! Finds a link for a caller, with the permit for what they mean to do.

use std::sync::Arc;

use waypost_domain::access::Denial;
use waypost_domain::name::MAX_NAME_BYTES;
use waypost_domain::spelling::other_spellings;
use waypost_domain::{Action, Caller, Link, LinkId, NameKey, Permit, Resource};
use waypost_store::documents::Stored;
use waypost_store::links::Record;

use super::{HistoryEntry, LinkAddress, LinkView, Links, StoredLink};
use crate::{Error, List, Paging, Result};

pub(super) const NO_SUCH_LINK: Error = Error::NotFound("there is no such link");
/// Longer than any id, and well inside DynamoDB's limit for a key.
const MAX_ADDRESS_BYTES: usize = 4 * MAX_NAME_BYTES;

impl Links {
    pub async fn link(&self, caller: &Caller, address: &LinkAddress) -> Result<LinkView> {
        self.view(&self.readable_link(caller, address).await?).await
    }

    /// Newest first.
    pub async fn history(&self, caller: &Caller, address: &LinkAddress, paging: &Paging) -> Result<List<HistoryEntry>> {
        let link = self.readable_link(caller, address).await?;
        let (cursor, limit) = paging.parse()?;
        Ok(List::of(self.context.db.history(&link.id, cursor, limit).await?, HistoryEntry::from))
    }

    pub async fn readable_link(&self, caller: &Caller, address: &LinkAddress) -> Result<Arc<Link>> {
        Ok(self.find_link(caller, Action::Read, address).await?.1.value)
    }

    /// Reads past the cache. Another team's link is not found.
    pub(crate) async fn find_link(
        &self,
        caller: &Caller,
        action: Action,
        address: &LinkAddress,
    ) -> Result<(Permit, StoredLink)> {
        match self.find_record(caller, action, address).await? {
            (permit, Stored { value: Record::Link(link), revision }) => Ok((permit, Stored { value: link, revision })),
            _ => Err(Error::NotFound("this link was erased, and its name stays taken")),
        }
    }

    /// A link or its tombstone.
    pub(super) async fn find_record(
        &self,
        caller: &Caller,
        action: Action,
        address: &LinkAddress,
    ) -> Result<(Permit, Stored<Record>)> {
        caller.permit(action, Resource::Any)?;
        let mut found = self.named_record(address).await?.ok_or(NO_SUCH_LINK)?;
        if let Record::Pointer { link, name } = found.value {
            found = self.context.db.record(&link.key().ok_or(NO_SUCH_LINK)?).await?.ok_or(NO_SUCH_LINK)?;
            if matches!(&found.value, Record::Link(link) if !link.has_name(&name)) {
                return Err(NO_SUCH_LINK);
            }
        }
        let resource = match &found.value {
            Record::Link(link) => Resource::Link(link),
            Record::Tombstone(tombstone) => Resource::Team(&tombstone.team),
            Record::Pointer { .. } => return Err(NO_SUCH_LINK),
        };
        match caller.permit(action, resource) {
            Err(Denial::OtherTeam) => Err(NO_SUCH_LINK),
            permit => Ok((permit?, found)),
        }
    }

    /// Matches case as a visit does. It trims no punctuation, since a guess must never be edited or deleted.
    pub(super) async fn named_record(&self, address: &LinkAddress) -> Result<Option<Stored<Record>>> {
        let code = address.code.as_str();
        if code.len() > MAX_ADDRESS_BYTES {
            return Ok(None);
        }
        if let Some(key) = LinkId::from(code).key() {
            return Ok(self.context.db.record(&key).await?);
        }
        let domain = self.domains.domain_key(address.domain.as_deref()).await?;
        if let Some(exact) = self.context.db.record(&NameKey::new(&domain, code)).await? {
            return Ok(Some(exact));
        }
        let Some(lower) = other_spellings(code).into_iter().find(|other| other.text.eq_ignore_ascii_case(code)) else {
            return Ok(None);
        };
        let found = self.context.db.record(&NameKey::new(&domain, &lower.text)).await?;
        Ok(found.filter(|stored| stored.value.name().matches_any_case()))
    }
}
