//! What can happen, and what each event leaves in the audit log.

use std::sync::Arc;

use crate::access::{Action, Permit};
use crate::account::TeamRole;
use crate::link::ChangeKind;
use crate::{Account, AccountId, ApiKey, DomainKey, Link, LinkId, Team, TeamId};

/// Every change to the tables is exactly one of these.
#[derive(Debug, Clone)]
pub enum Event {
    LinkCreated {
        link: Arc<Link>,
        screened: Screened,
    },
    LinkChanged {
        link: Arc<Link>,
        kind: ChangeKind,
        screened: Screened,
        reason: Option<String>,
    },
    LinkErased(LinkId),
    /// `links` is how many had it.
    ExternalIdErased {
        team: TeamId,
        links: usize,
    },
    /// The rest of a tag's renaming or removal is left to a job.
    RetagQueued(TeamId),
    /// `cause` is `None` for a destination that answers again.
    LinkChecked {
        link: LinkId,
        cause: Option<String>,
    },
    /// Its campaign presets, or the look of its QR codes.
    TeamDefaultsChanged(TeamId),
    LinksImported {
        team: TeamId,
        count: usize,
    },
    /// `None` for every team's.
    LinksExported(Option<TeamId>),
    TeamLinksMoved {
        from: TeamId,
        to: TeamId,
        count: usize,
    },

    LinkReported(LinkId),
    ReportDismissed(LinkId),
    HostBlocked {
        host: String,
        reason: String,
    },
    HostUnblocked(String),
    AliasReserved {
        alias: String,
        reason: String,
    },
    AliasReleased(String),

    DomainAdded {
        host: String,
        points_to: Option<String>,
    },
    DomainEdited(String),
    DomainRepointed {
        host: String,
        to: String,
    },
    DomainRemoved(String),
    DomainFirstUsed(DomainKey),
    /// By an import or the base URL.
    HostTied(String),
    SchemeAllowed(String),
    SchemeWithdrawn(String),

    Installed,
    AccountCreated(Account),
    AccountEdited(Account),
    AccountRemoved(Account),
    InvitationMade(Account),
    TeamCreated(Team),
    TeamRemoved(Team),
    /// `role` is `None` for someone who has left the team.
    MembershipSet {
        account: Account,
        team: TeamId,
        role: Option<TeamRole>,
    },
    KeyCreated(ApiKey),
    KeyLimited(ApiKey),
    KeyRevoked(ApiKey),

    SignedIn {
        account: AccountId,
        by_single_sign_on: bool,
    },
    SignInRefused(AccountId),
    SignedOut,
    SignedOutEverywhere(Account),
    PasswordSet(AccountId),
    IdentityBound(Account),
    IdentityRemoved(Account),
    PasswordsAllowed(bool),
    MailDomainOpened {
        domain: String,
        team: TeamId,
        role: TeamRole,
    },
    MailDomainClosed(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Screened {
    Passed,
    /// Web Risk did not answer, so the link must be checked again later.
    Deferred,
}

pub struct AuditNote {
    pub action: &'static str,
    pub subject: String,
    pub detail: Option<String>,
}

impl Event {
    /// A permit for one action commits no other's event.
    pub fn is_covered_by(&self, permit: &Permit) -> bool {
        let actions: &[Action] = match self {
            Self::LinkCreated { .. } => &[Action::CreateLink, Action::CreateAnonymousLink],
            Self::DomainFirstUsed(_) => &[Action::CreateLink, Action::CreateAnonymousLink, Action::ManageDomains],
            Self::LinksImported { .. } => &[Action::CreateLink],
            Self::LinksExported(_) => &[Action::Read],
            Self::LinkChanged { kind: ChangeKind::Edited | ChangeKind::Deleted | ChangeKind::Restored, .. }
            | Self::LinkErased(_)
            | Self::ExternalIdErased { .. }
            | Self::TeamDefaultsChanged(_)
            | Self::RetagQueued(_) => &[Action::EditLink],
            Self::LinkChanged { kind: ChangeKind::TakenDown | ChangeKind::Reinstated | ChangeKind::Moved, .. }
            | Self::TeamLinksMoved { .. }
            | Self::ReportDismissed(_)
            | Self::HostBlocked { .. }
            | Self::HostUnblocked(_)
            | Self::AliasReserved { .. }
            | Self::AliasReleased(_) => &[Action::Moderate],
            Self::LinkReported(_) => &[Action::ReportLink],
            Self::DomainAdded { .. }
            | Self::DomainEdited(_)
            | Self::DomainRepointed { .. }
            | Self::DomainRemoved(_)
            | Self::SchemeAllowed(_)
            | Self::SchemeWithdrawn(_)
            | Self::HostTied(_) => &[Action::ManageDomains],
            Self::Installed | Self::LinkChecked { .. } => &[],
            // By an administrator, or at a first sign-in from an open mail domain.
            Self::AccountCreated(_) => &[Action::ManageAccounts, Action::SignIn],
            Self::AccountEdited(_)
            | Self::AccountRemoved(_)
            | Self::InvitationMade(_)
            | Self::TeamCreated(_)
            | Self::TeamRemoved(_)
            | Self::MembershipSet { .. }
            | Self::KeyLimited(_)
            | Self::IdentityRemoved(_)
            | Self::PasswordsAllowed(_)
            | Self::MailDomainOpened { .. }
            | Self::MailDomainClosed(_) => &[Action::ManageAccounts],
            Self::KeyCreated(_) | Self::KeyRevoked(_) => &[Action::ManageKeys],
            Self::SignedOutEverywhere(_) => &[Action::EndSignIns],
            Self::SignedIn { .. }
            | Self::SignInRefused(_)
            | Self::SignedOut
            | Self::PasswordSet(_)
            | Self::IdentityBound(_) => &[Action::SignIn],
        };
        permit.action() == Action::Operate || actions.contains(&permit.action())
    }

    /// A team's everyday work on its own links is in their history, and not in the audit log.
    pub fn audit_note(&self, permit: &Permit) -> Option<AuditNote> {
        fn note(action: &'static str, subject: impl ToString, detail: impl Into<Option<String>>) -> Option<AuditNote> {
            Some(AuditNote { action, subject: subject.to_string(), detail: detail.into() })
        }
        let about = |action, account: &Account| note(action, &account.id, account.email.clone());
        match self {
            Self::LinkCreated { .. }
            | Self::LinkReported(_)
            | Self::DomainFirstUsed(_)
            | Self::HostTied(_)
            | Self::Installed
            | Self::SignedOut => None,
            Self::LinkChanged { link, kind, reason, .. } => match kind {
                ChangeKind::Edited | ChangeKind::Deleted | ChangeKind::Restored => {
                    note("link.change", &link.id, format!("{kind} another team's link"))
                        .filter(|_| permit.is_outsiders())
                }
                ChangeKind::TakenDown => note("link.takedown", &link.id, reason.clone()),
                ChangeKind::Reinstated => note("link.reinstate", &link.id, reason.clone()),
                // A whole team's move has one entry, and gives no reason for each link.
                ChangeKind::Moved => note("link.move", &link.id, reason.clone()?),
            },
            // Erasing at the end of retention is nobody's deed.
            Self::LinkErased(link) => permit.actor().and(note("link.purge", link, None)),
            Self::ExternalIdErased { team, links } => note("externalId.erase", team, format!("{links} links")),
            Self::RetagQueued(team) => note("tag.change", team, None).filter(|_| permit.is_outsiders()),
            Self::LinkChecked { link, cause: Some(cause) } => note("link.broken", link, cause.clone()),
            Self::LinkChecked { link, cause: None } => note("link.recovered", link, None),
            Self::TeamDefaultsChanged(team) => note("team.defaults", team, None).filter(|_| permit.is_outsiders()),
            Self::LinksImported { team, count } => note("links.import", team, format!("{count} links")),
            Self::LinksExported(team) => note("links.export", team.as_ref().map_or("every team", TeamId::as_str), None),
            Self::TeamLinksMoved { from, to, count } => note("team.moveLinks", from, format!("{count} links to {to}")),

            Self::ReportDismissed(link) => note("report.dismiss", link, None),
            Self::HostBlocked { host, reason } => note("blocklist.add", host, reason.clone()),
            Self::HostUnblocked(host) => note("blocklist.remove", host, None),
            Self::AliasReserved { alias, reason } => note("alias.reserve", alias, reason.clone()),
            Self::AliasReleased(alias) => note("alias.release", alias, None),

            Self::DomainAdded { host, points_to } => note("domain.add", host, points_to.clone()),
            Self::DomainEdited(host) => note("domain.edit", host, None),
            Self::DomainRepointed { host, to } => note("domain.repoint", host, format!("to {to}")),
            Self::DomainRemoved(host) => note("domain.remove", host, None),
            Self::SchemeAllowed(scheme) => note("scheme.allow", scheme, None),
            Self::SchemeWithdrawn(scheme) => note("scheme.withdraw", scheme, None),

            Self::AccountCreated(Account { id, email, role, .. }) => {
                note("user.create", id, format!("{email} as {role}"))
            }
            Self::AccountEdited(Account { id, email, role, team, premium, suspended, .. }) => {
                note("user.edit", id, format!("{email}: {role} in {team}, premium {premium}, suspended {suspended}"))
            }
            Self::AccountRemoved(account) => note("user.delete", &account.id, None),
            Self::InvitationMade(account) => about("user.reset", account),
            Self::TeamCreated(team) => note("team.create", &team.id, team.name.clone()),
            // A team of one's own is named after someone whose email has since been taken out of the log.
            Self::TeamRemoved(Team { id, name, .. }) => {
                note("team.delete", id, (!name.contains('@')).then(|| name.clone()))
            }
            Self::MembershipSet { account: Account { id, email, .. }, team, role } => match role {
                Some(role) => note("team.join", id, format!("{email}: {role} in {team}")),
                None => note("team.leave", id, format!("{email}: left {team}")),
            },
            Self::KeyCreated(key) => note("key.create", &key.id, key.name.clone()),
            Self::KeyLimited(key) => note("key.limit", &key.id, key.name.clone()),
            Self::KeyRevoked(key) => note("key.revoke", &key.id, key.name.clone()),

            Self::SignedIn { account, by_single_sign_on } => {
                note("signIn", account, by_single_sign_on.then(|| "by single sign-on".to_owned()))
            }
            Self::SignInRefused(account) => note("signIn.refused", account, None),
            Self::SignedOutEverywhere(account) => about("user.signOut", account),
            Self::PasswordSet(account) => note("password.set", account, None),
            Self::IdentityBound(account) => about("identity.bind", account),
            Self::IdentityRemoved(account) => about("identity.remove", account),
            Self::PasswordsAllowed(allowed) => note("passwords.switch", if *allowed { "on" } else { "off" }, None),
            Self::MailDomainOpened { domain, team, role } => {
                note("mailDomain.open", domain, format!("as {role} in {team}"))
            }
            Self::MailDomainClosed(domain) => note("mailDomain.close", domain, None),
        }
    }
}
