//! Makes links.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;

use waypost_domain::link::Maker;
use waypost_domain::{
    AccountId, Action, Caller, Destination, DomainKey, Link, Name, Permit, Principal, Resource, Screened, Settings,
    TeamId, authorize,
};
use waypost_store::Conflict;
use waypost_store::reuse::ReuseSlot;

use super::{Idempotency, LinkView, Links, NewLink};
use crate::{Error, Result};

const ANONYMOUS_CREATES_PER_MINUTE: u32 = 5;
/// At 6 billion links one draw in 600 collides, so this many in a row never do.
const MAX_DRAWS: usize = 8;

/// A link that has passed its checks.
#[derive(Clone)]
pub(super) struct Checked {
    pub link: Link,
    screened: Screened,
    /// Gives another code, unless the link's was chosen.
    pub redraw: Option<fn() -> Name>,
}

impl Links {
    pub async fn create_link(&self, caller: &Caller, mut new: NewLink, key: Option<&Idempotency>) -> Result<LinkView> {
        let (permit, team) = self.context.directory.team_for(caller, Action::CreateLink, new.team.as_deref()).await?;
        self.once(caller, Action::CreateLink, key, async {
            let mut settings = Settings::leading_to(Destination::parse_any("longUrl", &new.long_url)?);
            let reuses = new.reuse_existing == Some(true);
            if reuses && new.password.is_some() {
                // The answer would tell whether a guess at another link's password was right.
                return Err(Error::invalid("reuseExisting", "cannot go with a password"));
            }
            if let Some(name) = &new.preset {
                new.utm = Some(new.utm.take().unwrap_or_default().or(&self.preset(&team, name).await?));
            }
            let domain = self.domains.domain_key(new.domain.as_deref()).await?;
            let alias = match (&new.custom_alias, new.unguessable) {
                (Some(_), Some(true)) => return Err(Error::invalid("unguessable", "cannot go with a customAlias")),
                (Some(text), _) => Some(self.allowed_alias(caller, &domain, "customAlias", text).await?),
                (None, _) => None,
            };
            let extra = new.extra_aliases.as_deref().unwrap_or_default();
            settings.extra_aliases = self.extra_aliases(caller, &domain, alias.as_ref(), &[], extra).await?;
            let draw = if new.unguessable == Some(true) { Name::generate_unguessable } else { Name::generate };
            let (now, redraw) = (self.context.now(), alias.is_none().then_some(draw));
            self.apply(caller, &new.options(), &mut settings).await?;

            let maker = Maker { account: caller.account.id.clone(), team };
            let link = Link::new(domain, alias.unwrap_or_else(draw), settings, maker, now);
            let screened = self.check_new(&link).await?;
            let checked = Checked { link, screened, redraw };
            if reuses {
                return Box::pin(self.reuse_or_issue(caller, &permit, checked, key)).await;
            }
            self.issue(&permit, checked, key, None).await?.ok_or_else(Error::contended)
        })
        .await
    }

    /// A plain link for someone without a key, if the installation allows that.
    pub async fn create_anonymous_link(&self, address: IpAddr, new: NewLink) -> Result<LinkView> {
        if !self.context.config.anonymous {
            return Err(Error::NO_KEY);
        }
        let permit = authorize(Principal::Stranger, Action::CreateAnonymousLink, Resource::Any)?;
        if new != (NewLink { long_url: new.long_url.clone(), ..NewLink::default() }) {
            return Err(Error::Unauthenticated("without a key, only longUrl can be set"));
        }
        let settings = Settings::leading_to(Destination::parse("longUrl", &new.long_url)?);
        self.context
            .limit(&self.context.address_bucket("anonymous", address).await?, ANONYMOUS_CREATES_PER_MINUTE, 1)
            .await?;
        let maker = Maker { account: AccountId::anonymous(), team: TeamId::anonymous() };
        let link = Link::new(DomainKey::default(), Name::generate(), settings, maker, self.context.now());
        let screened = self.check_new(&link).await?;
        if screened == Screened::Deferred {
            return Err(Error::Unavailable("the destination cannot be checked for safety just now: try again later"));
        }
        let checked = Checked { link, screened, redraw: Some(Name::generate) };
        self.issue(&permit, checked, None, None).await?.ok_or_else(Error::contended)
    }

    /// `None` if a simultaneous request took the key or the slot first.
    pub(super) async fn issue(
        &self,
        permit: &Permit,
        checked: Checked,
        key: Option<&Idempotency>,
        slot: Option<&ReuseSlot>,
    ) -> Result<Option<LinkView>> {
        let Checked { link, screened, redraw } = checked;
        // Read first, so that nothing can fail between the write and its acknowledgement.
        let (site, mut link) = (self.context.site().await?, Arc::new(link));
        for _ in 0..MAX_DRAWS {
            let receipt = key.map(|key| self.receipt(key, &link.id)).transpose()?;
            let change = self.creation(permit, &link, screened, &HashSet::new()).await?.with(receipt);
            let change = change.with(slot.map(|slot| slot.take(&link.id, link.created_at)));
            match (self.context.try_commit(change).await?, redraw) {
                (Ok(()), _) => return Ok(Some(self.view_of(&link, &site, 0))),
                (Err(Conflict::NameTaken(name)), Some(draw)) if name == link.code => {
                    Arc::make_mut(&mut link).rename(draw())
                }
                (Err(Conflict::NameTaken(name)), _) => {
                    let field = if name == link.code { "customAlias" } else { "extraAliases" };
                    return Err(self.alias_taken(&link.domain, field, &name).await);
                }
                (Err(Conflict::Stale | Conflict::Exists), _) => return Ok(None),
            }
        }
        Err(Error::Unavailable("no free code was found: try again"))
    }
}
