//! The changes that make and revise a link, and the rules that each must pass. Every writer of links uses these.

use std::collections::HashSet;
use std::sync::Arc;

use waypost_domain::link::{ChangeKind, HistoryRecord};
use waypost_domain::{Action, Caller, Event, Link, LinkId, Name, NameKey, Permit, Screened, Settings, TeamId};
use waypost_store::documents::Stored;
use waypost_store::link_writes::LinkWrites;
use waypost_store::links::Record;
use waypost_store::{Change, Conflict, Write};

use super::{LinkAddress, LinkView, Links, StoredLink};
use crate::context::MAX_ATTEMPTS;
use crate::{Error, Result};

/// A link as it should now be.
pub(crate) struct Revised {
    pub link: Link,
    pub kind: ChangeKind,
    pub screened: Screened,
    /// For the audit log.
    pub reason: Option<String>,
    /// Further writes for the same transaction.
    pub with: Vec<Write>,
}

impl Revised {
    pub fn new(kind: ChangeKind, link: Link) -> Self {
        Self { link, kind, screened: Screened::Passed, reason: None, with: Vec::new() }
    }
}

/// Whether a link's settings may become `after`.
pub(crate) fn check_edit(before: &Settings, after: &Settings) -> Result<()> {
    if let Some(field) = before.permanent_change(after) {
        return Err(Error::Conflict(format!(
            "{field}: cannot change on a 301 link, because browsers have cached where it leads. Make a new link."
        )));
    }
    Ok(after.check()?)
}

pub(super) fn check_forwarding(link: &Link) -> Result<()> {
    if link.settings.forward_path && !link.names().any(Name::can_forward) {
        return Err(Error::invalid("forwardPath", "needs a name without / or &"));
    }
    Ok(())
}

impl Links {
    /// Whether a link may be made: its settings, its domain and its destinations.
    pub(crate) async fn check_new(&self, link: &Link) -> Result<Screened> {
        link.settings.check()?;
        check_forwarding(link)?;
        let site = self.context.site().await?;
        let domain = site.domains.get(&link.domain);
        if domain.is_some_and(|domain| domain.retired) {
            return Err(Error::invalid("domain", "is retired, and takes no new links"));
        }
        if link.names().any(|name| domain.and_then(|domain| domain.association_file(name.as_str())).is_some()) {
            return Err(Error::invalid("code", "is where the domain serves an app's association file"));
        }
        if site.domain_of(site.host_of(&link.domain)).is_some_and(|served| served != link.domain) {
            return Err(Error::Conflict("domain: the base URL's host is a domain with links of its own".to_owned()));
        }
        // An imported link that was taken down leads nowhere, and its name must stay taken.
        if link.takedown.is_some() { Ok(Screened::Passed) } else { self.screen(&link.settings, None).await }
    }

    /// A name of the link may take the place of the preview page of one of `neighbours`.
    pub(crate) async fn creation(
        &self,
        permit: &Permit,
        link: &Arc<Link>,
        screened: Screened,
        neighbours: &HashSet<NameKey>,
    ) -> Result<Change> {
        self.domains.note_link_on(permit, &link.domain).await?;
        let event = Event::LinkCreated { link: link.clone(), screened };
        Ok(self.context.change(permit, event)?.with_link(LinkWrites::create(link, neighbours)?))
    }

    /// The link's next version, and the change that writes it with its history.
    pub(crate) fn revision(
        &self,
        permit: &Permit,
        stored: &StoredLink,
        revised: Revised,
    ) -> Result<(Arc<Link>, Change)> {
        let (Revised { mut link, kind, screened, reason, with }, before) = (revised, &stored.value);
        link.forget_old_verdicts();
        let link = Arc::new(Link { version: before.version + 1, ..link });
        let history = HistoryRecord {
            version: link.version,
            at: self.context.now(),
            kind,
            account: permit.actor().map(|actor| actor.account.clone()),
            key: permit.actor().and_then(|actor| actor.key.clone()),
            fields: before.settings.fields_changed_in(&link.settings).map(str::to_owned).collect(),
            before: before.settings.clone(),
            left_team: (before.team != link.team).then(|| before.team.clone()),
        };
        let change = self.context.change(permit, Event::LinkChanged { link: link.clone(), kind, screened, reason })?;
        let writes = LinkWrites::update(stored, &link, &history)?;
        Ok((link, change.with_link(writes).with(with)))
    }

    /// `revise` gets a copy of the link as stored. It runs again if someone else's change lands first.
    pub(crate) async fn change_link<Revising: Future<Output = Result<Revised>>>(
        &self,
        caller: &Caller,
        action: Action,
        address: &LinkAddress,
        revise: impl Fn(Link) -> Revising,
    ) -> Result<LinkView> {
        for _ in 0..MAX_ATTEMPTS {
            let (permit, stored) = self.find_link(caller, action, address).await?;
            let revised = revise(Link::clone(&stored.value)).await?;
            // An edit always makes a version, so that of simultaneous edits to one version exactly one succeeds.
            if revised.link == *stored.value && revised.kind != ChangeKind::Edited {
                return self.view(&stored.value).await;
            }
            let (link, change) = self.revision(&permit, &stored, revised)?;
            match self.context.try_commit(change).await? {
                Ok(()) => return self.view(&link).await,
                Err(Conflict::NameTaken(name)) => {
                    return Err(self.alias_taken(&link.domain, "extraAliases", &name).await);
                }
                Err(Conflict::Stale | Conflict::Exists) => {}
            }
        }
        Err(Error::contended())
    }

    /// Edits one of a team's links, unless `edit` leaves it as it is. Says whether it did.
    pub(super) async fn amend_link(
        &self,
        permit: &Permit,
        team: &TeamId,
        id: &LinkId,
        edit: impl Fn(&mut Link),
    ) -> Result<bool> {
        for _ in 0..MAX_ATTEMPTS {
            let found = self.named_record(&id.into()).await?;
            let Some(Stored { value: Record::Link(before), revision }) = found else { return Ok(false) };
            let mut link = Link::clone(&before);
            edit(&mut link);
            if link.team != *team || link == *before {
                return Ok(false);
            }
            let stored = Stored { value: before, revision };
            let (_, change) = self.revision(permit, &stored, Revised::new(ChangeKind::Edited, link))?;
            if self.context.try_commit(change).await?.is_ok() {
                return Ok(true);
            }
        }
        Err(Error::contended())
    }
}
