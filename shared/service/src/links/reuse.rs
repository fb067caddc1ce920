//! `reuseExisting`: answers a create with a link that the team has already.

use std::sync::Arc;

use waypost_catalog::Filter;
use waypost_domain::secret::digest;
use waypost_domain::{Caller, Link, LinkId, Permit, Status};
use waypost_store::listing::id_at;

use super::create::Checked;
use super::{Idempotency, LinkAddress, LinkView, Links};
use crate::context::MAX_ATTEMPTS;
use crate::error::again_if_replaced;
use crate::turns::Work;
use crate::{Error, Result};

/// Bounds the memory of a fetch, since a link can be 360 KB.
const LINKS_AT_ONCE: usize = 32;

impl Links {
    pub(super) async fn reuse_or_issue(
        &self,
        caller: &Caller,
        permit: &Permit,
        checked: Checked,
        key: Option<&Idempotency>,
    ) -> Result<LinkView> {
        let wanted = &checked.link;
        if checked.redraw.is_none() {
            // The alias itself lets only one of several simultaneous calls through.
            return match self.issue(permit, checked.clone(), key, None).await {
                Err(taken @ Error::Alias { .. }) => self.link_under_alias(wanted).await?.ok_or(taken),
                issued => issued?.ok_or_else(Error::contended),
            };
        }
        let likeness = digest(serde_json::to_vec(&(&wanted.team, wanted.likeness())).expect("a link is plain data"));
        for attempt in 0..MAX_ATTEMPTS {
            let slot = self.context.db.reuse_slot(&likeness).await?;
            let mut found = self.first_like(wanted, slot.link.as_slice()).await?;
            if found.is_none() && attempt == 0 {
                let _turn = self.context.turns.take(caller, Work::Reading).await;
                found = again_if_replaced(|| self.oldest_like(wanted)).await?;
            }
            if found.is_none() {
                found = match self.issue(permit, checked.clone(), key, Some(&slot)).await {
                    // A simultaneous call that took the slot has taken the further names too.
                    Err(Error::Alias { .. }) if self.context.db.reuse_slot(&likeness).await?.link != slot.link => None,
                    issued => issued?,
                };
            }
            if let Some(link) = found {
                return Ok(link);
            }
        }
        Err(Error::contended())
    }

    async fn link_under_alias(&self, wanted: &Link) -> Result<Option<LinkView>> {
        let domain = (!wanted.domain.is_default()).then(|| wanted.domain.to_string());
        let named = self.named_record(&LinkAddress { code: wanted.code.as_str().to_owned(), domain }).await?;
        self.first_like(wanted, named.map(|stored| stored.value.link_id().clone()).as_slice()).await
    }

    async fn oldest_like(&self, wanted: &Link) -> Result<Option<LinkView>> {
        let (catalog, mut filter) =
            (self.context.catalog.open(&wanted.team, self.context.now()).await?, Filter::default());
        self.check_size(&catalog, &filter.within)?;
        filter.like(wanted);
        filter.deleted(false);
        for some in catalog.all(filter).await?.rchunks(LINKS_AT_ONCE) {
            let ids: Vec<LinkId> = catalog.positions(some).await?.iter().rev().map(|at| id_at(at).into()).collect();
            if let Some(link) = self.first_like(wanted, &ids).await? {
                return Ok(Some(link));
            }
        }
        Ok(None)
    }

    /// A link that has yet to start counts as open, or each retry would make another.
    async fn first_like(&self, wanted: &Link, ids: &[LinkId]) -> Result<Option<LinkView>> {
        let mut links: Vec<Arc<Link>> = self.context.db.links(ids).await?;
        links.retain(|link| link.team == wanted.team && link.likeness() == wanted.likeness());
        let is_open = |link: &LinkView| matches!(link.status, Status::Active | Status::Scheduled);
        Ok(self.views(&links).await?.into_iter().find(is_open).map(|link| LinkView { reused: true, ..link }))
    }
}
