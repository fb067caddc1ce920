//! Sets up an installation, and lets its operator back in. Whoever calls these has the store itself.

use waypost_domain::secret::{self, VisitorKey};
use waypost_domain::{Account, Action, ApiKey, Event, Principal, Resource, Role, authorize};
use waypost_store::Change;
use waypost_store::documents::put;
use waypost_store::keys::new_key;
use waypost_store::site::SiteEntry;

use super::Accounts;
use super::users::NewUser;
use crate::auth::invitation::{self, FIRST_ADMIN_EMAIL};
use crate::{Error, Result};

const FIRST_TEAM: &str = "Main";
const MIN_KEY_CHARACTERS: usize = 32;

pub struct FirstAccess {
    pub email: String,
    pub api_key: String,
    /// Sets the administrator's password.
    pub invite_url: String,
}

impl Accounts {
    /// Makes the first administrator, with `key` or a generated one. Gives `None` if there already is an account.
    pub async fn set_up(&self, key: Option<String>) -> Result<Option<FirstAccess>> {
        if !self.context.db.documents::<Account>(None, 1, |_| true).await?.items.is_empty() {
            return Ok(None);
        }
        if key.as_ref().is_some_and(|key| key.len() < MIN_KEY_CHARACTERS || !key.bytes().all(|b| b.is_ascii_graphic()))
        {
            return Err(Error::invalid("--admin-key", "must be 32 or more ASCII characters, with no spaces"));
        }
        let permit = authorize(Principal::System, Action::Operate, Resource::Any)?;
        let visitor_key = put(&SiteEntry::VisitorKey(VisitorKey::generate()))?.if_absent();
        // Refused if an earlier attempt got this far, and then that key stands.
        _ = self.context.try_commit(self.context.change(&permit, Event::Installed)?.with([visitor_key])).await?;
        let first = NewUser {
            email: FIRST_ADMIN_EMAIL.to_owned(),
            role: Some(Role::Admin),
            team: Some(FIRST_TEAM.to_owned()),
            ..NewUser::default()
        };
        let (mut account, writes) = self.new_account(&first).await?;
        let (access, change) = self.grant_access(&mut account, key)?;
        self.context.commit_change(change.with(writes).with([put(&account)?])).await?;
        Ok(Some(access))
    }

    /// A new key and password link for the administrator with this email, or else the oldest.
    /// Sets the installation up if nothing has.
    pub async fn recover_access(&self, email: Option<&str>) -> Result<FirstAccess> {
        if let Some(access) = self.set_up(None).await? {
            return Ok(access);
        }
        let admins = self.context.db.all_documents::<Account>().await?.into_iter().filter(|account| {
            account.role == Role::Admin && email.is_none_or(|email| account.email == email.to_lowercase())
        });
        let chosen = admins.min_by_key(|account| (account.suspended, account.service, account.created_at));
        let chosen = chosen.ok_or(Error::NotFound("there is no such administrator"))?;
        let mut stored = self.context.directory.stored_account(chosen.id.as_str()).await?;
        stored.value.suspended = false;
        let (access, change) = self.grant_access(&mut stored.value, None)?;
        self.context.commit_change(change.with([stored.replace()?])).await?;
        Ok(access)
    }

    /// The account must be saved with the change.
    fn grant_access(&self, account: &mut Account, key: Option<String>) -> Result<(FirstAccess, Change)> {
        let permit = authorize(Principal::System, Action::Operate, Resource::Any)?;
        let api_key = key.unwrap_or_else(|| secret::generate("wp"));
        let stored = ApiKey::new(&api_key, account, "Made on the command line".to_owned(), self.context.now());
        let change = self.context.change(&permit, Event::KeyCreated(stored.clone()))?.with(new_key(&stored)?);
        let invite_url = invitation::make(&self.context, account);
        account.invitation_is_rescue = true;
        Ok((FirstAccess { email: account.email.clone(), api_key, invite_url }, change))
    }
}
