//! Edits, deletes and restores links.

use waypost_domain::link::ChangeKind;
use waypost_domain::{Action, Caller, Link};

use super::save::check_forwarding;
use super::{Idempotency, LinkAddress, LinkPatch, LinkView, Links, Revised, check_edit};
use crate::{Error, Result};

impl Links {
    pub async fn edit_link(
        &self,
        caller: &Caller,
        address: &LinkAddress,
        patch: &LinkPatch,
        key: Option<&Idempotency>,
    ) -> Result<LinkView> {
        let edit = self.change_link(caller, Action::EditLink, address, |link| async move {
            let mut revised = self.patched(caller, link, patch).await?;
            revised.with.extend(key.map(|key| self.receipt(key, &revised.link.id)).transpose()?);
            Ok(revised)
        });
        self.once(caller, Action::EditLink, key, edit).await
    }

    /// Deleting a deleted link changes nothing.
    pub async fn delete_link(&self, caller: &Caller, address: &LinkAddress) -> Result<LinkView> {
        self.change_link(caller, Action::EditLink, address, |mut link| async {
            link.deleted_at.get_or_insert(self.context.now());
            Ok(Revised::new(ChangeKind::Deleted, link))
        })
        .await
    }

    pub async fn restore_link(&self, caller: &Caller, address: &LinkAddress) -> Result<LinkView> {
        self.change_link(caller, Action::EditLink, address, |link| async move {
            Ok(Revised::new(ChangeKind::Restored, Link { deleted_at: None, ..link }))
        })
        .await
    }

    async fn patched(&self, caller: &Caller, mut link: Link, patch: &LinkPatch) -> Result<Revised> {
        match patch.version {
            Some(version) if version != link.version => return Err(Error::StaleVersion { current: link.version }),
            None if !patch.only_retags() => return Err(Error::VersionRequired),
            _ => {}
        }
        if link.deleted_at.is_some() {
            return Err(Error::Conflict("this link is deleted: restore it first".to_owned()));
        }

        let mut settings = link.settings.clone();
        self.apply(caller, patch, &mut settings).await?;
        if let Some(texts) = &patch.extra_aliases {
            let (texts, current) = (texts.as_deref().unwrap_or_default(), &link.settings.extra_aliases);
            settings.extra_aliases = self.extra_aliases(caller, &link.domain, Some(&link.code), current, texts).await?;
        }
        self.number_routes(&link, &mut settings).await?;
        check_edit(&link.settings, &settings)?;
        let screened = self.screen(&settings, Some(&link.settings)).await?;
        link.settings = settings;
        check_forwarding(&link)?;
        Ok(Revised { screened, ..Revised::new(ChangeKind::Edited, link) })
    }
}
