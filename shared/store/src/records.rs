//! The kinds of document in the control table, and the partition and id of each.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use waypost_domain::site::HostName;
use waypost_domain::{Account, AccountId, ApiKey, KeyId, LinkId, Team, TeamId, TeamRole};

use crate::documents::{Document, delete, put};
use crate::{StoreError, Write};

impl Document for Account {
    const PARTITION: &str = "account";
    const FORMAT: u32 = 2;

    fn id(&self) -> String {
        self.id.to_string()
    }
}

impl Document for Team {
    const PARTITION: &str = "team";

    fn id(&self) -> String {
        self.id.to_string()
    }
}

impl Document for ApiKey {
    const PARTITION: &str = "key";
    const FORMAT: u32 = 2;

    fn id(&self) -> String {
        self.id.to_string()
    }
}

/// A host that is not registered, whose links were imported into a domain.
impl Document for HostName {
    const PARTITION: &str = "former-host";

    fn id(&self) -> String {
        self.host.clone()
    }
}

/// Made when a team is removed, so that the next one with its name gets another id, and none of its figures.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReusedTeamName {
    /// The id that the name gives by itself.
    pub first_id: TeamId,
    pub current_id: TeamId,
}

impl Document for ReusedTeamName {
    const PARTITION: &str = "team-name";

    fn id(&self) -> String {
        self.first_id.to_string()
    }
}

/// Keeps an email address to one account, and finds it at sign-in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EmailClaim {
    pub email: String,
    pub account: AccountId,
}

impl EmailClaim {
    pub fn of(account: &Account) -> Result<Write, StoreError> {
        Ok(put(&Self { email: account.email.clone(), account: account.id.clone() })?.if_absent())
    }

    /// Gives the account another email, and returns the writes that must go with its own.
    pub fn change(account: &mut Account, email: String) -> Result<Vec<Write>, StoreError> {
        let before = std::mem::replace(&mut account.email, email);
        Ok(if before == account.email { Vec::new() } else { vec![delete::<Self>(&before), Self::of(account)?] })
    }
}

impl Document for EmailClaim {
    const PARTITION: &str = "email";

    fn id(&self) -> String {
        self.email.clone()
    }
}

/// Keeps an identity at the single sign-on provider to one account, and finds it at sign-in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IdentityClaim {
    /// The digest of the issuer and the subject.
    pub identity: String,
    pub account: AccountId,
}

impl Document for IdentityClaim {
    const PARTITION: &str = "identity";

    fn id(&self) -> String {
        self.identity.clone()
    }
}

/// Anyone whose verified email is at this domain gets an account in the team.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MailDomain {
    pub domain: String,
    pub team: TeamId,
    pub role: TeamRole,
}

impl Document for MailDomain {
    const PARTITION: &str = "mail-domain";

    fn id(&self) -> String {
        self.domain.clone()
    }
}

/// There is one, from when an administrator first changes it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignInPolicy {
    pub passwords: bool,
}

impl SignInPolicy {
    pub const ID: &str = "sign-in";
}

impl Document for SignInPolicy {
    const PARTITION: &str = "policy";

    fn id(&self) -> String {
        Self::ID.to_owned()
    }
}

/// A signed-in browser.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignIn {
    /// Of the cookie.
    pub digest: String,
    pub account: AccountId,
    pub epoch: u64,
    pub expires_at: Timestamp,
}

impl Document for SignIn {
    const PARTITION: &str = "sign-in";

    fn id(&self) -> String {
        self.digest.clone()
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

/// An alias that an administrator keeps back, on every domain.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reservation {
    /// In lower case.
    pub alias: String,
    pub reason: String,
    pub granted_to: Option<AccountId>,
    pub created_at: Timestamp,
}

impl Document for Reservation {
    const PARTITION: &str = "reserved";

    fn id(&self) -> String {
        self.alias.clone()
    }
}

/// All open reports of one link, so that a flood of them is one entry in the queue.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub link: LinkId,
    pub short_url: String,
    /// The first few that it had when reported, since its owner can change or erase it.
    #[serde(default)]
    pub long_urls: Vec<String>,
    pub count: u64,
    /// The latest few, newest first.
    pub reasons: Vec<String>,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
}

impl Document for Report {
    const PARTITION: &str = "report";

    fn id(&self) -> String {
        self.link.to_string()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AuditRecord {
    /// Sorts by time.
    pub id: String,
    pub at: Timestamp,
    pub action: String,
    pub account: Option<AccountId>,
    /// As it was then. It goes when the account does.
    pub email: Option<String>,
    pub key: Option<KeyId>,
    pub subject: String,
    pub detail: Option<String>,
}

impl Document for AuditRecord {
    const PARTITION: &str = "audit";
    const NEWEST_FIRST: bool = true;

    fn id(&self) -> String {
        self.id.clone()
    }
}
