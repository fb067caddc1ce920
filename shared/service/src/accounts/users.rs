//! Accounts, as administrators manage them.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_domain::account::parse_email;
use waypost_domain::{
    Account, AccountId, Action, ApiKey, Caller, Event, KeyId, Resource, Role, Scope, Team, TeamId, TeamRole, secret,
};
use waypost_store::Write;
use waypost_store::documents::{Stored, delete, put, unchanged};
use waypost_store::keys::new_key;
use waypost_store::records::{EmailClaim, IdentityClaim};

use super::Accounts;
use crate::auth::invitation;
use crate::{Error, List, Paging, Result};

const FORGETTING_TIME: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"email": "marketing@example.com", "team": "Marketing"}))]
pub struct NewUser {
    pub email: String,
    pub role: Option<Role>,
    /// A team's id or name. A new name makes the team. Without one, the account gets a team of its own.
    pub team: Option<String>,
    /// Allows aliases of 1 to 6 characters.
    pub premium: Option<bool>,
    /// For a program: it gets a key, and cannot sign in.
    pub service: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"premium": true}))]
pub struct UserPatch {
    /// What the person signs in with.
    pub email: Option<String>,
    pub role: Option<Role>,
    /// A team's id or name. The account's links stay with the team that it leaves.
    pub team: Option<String>,
    pub premium: Option<bool>,
    /// Stops its keys and sign-ins. Its links keep working.
    pub suspended: Option<bool>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = User)]
pub struct UserView {
    pub id: AccountId,
    pub email: String,
    pub role: Role,
    /// The team of a request that names none.
    pub team: TeamId,
    /// Every team that it is in, `team` first.
    pub teams: Vec<Membership>,
    pub premium: bool,
    pub service: bool,
    pub suspended: bool,
    pub has_password: bool,
    pub has_single_sign_on: bool,
    pub created_at: Timestamp,
    /// Sets a person's password. It works once, for 7 days, and is given only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invite_url: Option<String>,
    /// A new service account's key, given once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key: Option<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Membership {
    pub team: TeamId,
    pub role: TeamRole,
}

impl From<Account> for UserView {
    fn from(account: Account) -> Self {
        let teams = account.teams().map(|(team, role)| Membership { team: team.clone(), role }).collect();
        let Account { id, email, role, team, premium, service, suspended, password, identity, created_at, .. } =
            account;
        Self {
            id,
            email,
            role,
            team,
            teams,
            premium,
            service,
            suspended,
            has_password: password.is_some(),
            has_single_sign_on: identity.is_some(),
            created_at,
            invite_url: None,
            api_key: None,
        }
    }
}

/// The caller's own account, and what their key allows.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Me {
    #[serde(flatten)]
    pub user: UserView,
    pub key: Option<KeyId>,
    pub scopes: Vec<Scope>,
    /// Requests or bulk items a minute.
    pub rate_limit: u32,
}

impl From<&Caller> for Me {
    fn from(caller: &Caller) -> Self {
        let user = UserView { team: caller.team.clone(), ..caller.account.clone().into() };
        Self { user, key: caller.key_id(), scopes: caller.scopes(), rate_limit: caller.rate_limit() }
    }
}

impl Accounts {
    pub async fn create_user(&self, caller: &Caller, new: NewUser) -> Result<UserView> {
        let permit = caller.permit(Action::ManageAccounts, Resource::Any)?;
        let (mut account, mut writes) = self.new_account(&new).await?;
        let (mut invite_url, mut api_key) = (None, None);
        if account.service {
            let secret = api_key.insert(secret::generate("wp"));
            let mut key = ApiKey::new(secret, &account, "First key".to_owned(), account.created_at);
            match account.role {
                Role::Viewer => key.scopes = vec![Scope::Read],
                Role::Member => {}
                Role::Admin => key.scopes = caller.scopes(),
            }
            writes.extend(new_key(&key.made_by(caller))?);
        } else {
            invite_url = Some(invitation::make(&self.context, &mut account));
        }
        writes.push(put(&account)?.if_absent());
        let change = self.context.change(&permit, Event::AccountCreated(account.clone()))?.with(writes);
        self.context.try_commit(change).await?.map_err(Error::of_account_conflict)?;
        Ok(UserView { invite_url, api_key, ..account.into() })
    }

    pub async fn users(&self, caller: &Caller, paging: &Paging) -> Result<List<UserView>> {
        caller.permit(Action::ManageAccounts, Resource::Any)?;
        Ok(List::of(self.context.page::<Account>(paging, |_| true).await?, UserView::from))
    }

    pub async fn user(&self, caller: &Caller, id: &str) -> Result<UserView> {
        caller.permit(Action::ManageAccounts, Resource::Any)?;
        Ok(self.context.directory.stored_account(id).await?.value.into())
    }

    pub async fn edit_user(&self, caller: &Caller, id: &str, patch: UserPatch) -> Result<UserView> {
        let permit = caller.permit(Action::ManageAccounts, Resource::Any)?;
        let mut stored = self.context.directory.stored_account(id).await?;
        let (account, mut writes, mut invite_url) = (&mut stored.value, Vec::new(), None);
        if patch.role.is_some_and(|role| role != Role::Admin) || patch.suspended == Some(true) {
            writes.push(self.stay_administrator(caller, id).await?);
        }
        if let Some(email) = patch.email.as_deref().filter(|email| *email != account.email) {
            let email = parse_email(email, account.service)?;
            // A link that is still open may have gone to the wrong address.
            if email != account.email && account.invitation.is_some() {
                invite_url = Some(invitation::make(&self.context, account));
            }
            writes.extend(EmailClaim::change(account, email)?);
        }
        if let Some(team) = &patch.team {
            account.move_to(self.context.directory.team_to_join(team, &mut writes).await?);
        }
        account.role = patch.role.unwrap_or(account.role);
        account.premium = patch.premium.unwrap_or(account.premium);
        account.suspended = patch.suspended.unwrap_or(account.suspended);
        if account.suspended {
            account.sign_in_epoch += 1;
            (account.invitation, invite_url) = (None, None);
        }
        let event = Event::AccountEdited(account.clone());
        let change = self.context.change(&permit, event)?.with([stored.replace()?]).with(writes);
        self.context.try_commit(change).await?.map_err(Error::of_account_conflict)?;
        Ok(UserView { invite_url, ..stored.value.into() })
    }

    /// Its keys and sign-ins stop, and its emails leave the audit log. Its links stay with the team, and keep working.
    pub async fn delete_user(&self, caller: &Caller, id: &str) -> Result<()> {
        let permit = caller.permit(Action::ManageAccounts, Resource::Any)?;
        let stay = self.stay_administrator(caller, id).await?;
        let Stored { value: account, revision } = self.context.directory.stored_account(id).await?;
        let mut writes =
            vec![delete::<Account>(id).if_unchanged(&revision), delete::<EmailClaim>(&account.email), stay];
        writes.extend(account.identity.as_deref().map(delete::<IdentityClaim>));
        self.context.commit(&permit, Event::AccountRemoved(account), writes).await?;
        // A job makes sure of it, however long the log is.
        _ = tokio::time::timeout(FORGETTING_TIME, self.context.db.forget_emails(&id.into())).await;
        Ok(())
    }

    /// A new link that sets the person's password. Any earlier one stops working.
    pub async fn reset_user(&self, caller: &Caller, id: &str) -> Result<UserView> {
        let permit = caller.permit(Action::ManageAccounts, Resource::Any)?;
        let mut stored = self.context.directory.stored_account(id).await?;
        if stored.value.service {
            return Err(Error::Conflict("a service account has no password: make it a new key".to_owned()));
        }
        let invite_url = Some(invitation::make(&self.context, &mut stored.value));
        let event = Event::InvitationMade(stored.value.clone());
        self.context.commit(&permit, event, [stored.replace()?]).await?;
        Ok(UserView { invite_url, ..stored.value.into() })
    }

    /// Unbinds the person's identity at the provider, and signs them out of every browser.
    pub async fn remove_identity(&self, caller: &Caller, id: &str) -> Result<()> {
        let permit = caller.permit(Action::ManageAccounts, Resource::Any)?;
        let mut stored = self.context.directory.stored_account(id).await?;
        let identity = stored.value.identity.take().ok_or(Error::NotFound("the account has no single sign-on"))?;
        stored.value.sign_in_epoch += 1;
        let writes = [stored.replace()?, delete::<IdentityClaim>(&identity)];
        self.context.commit(&permit, Event::IdentityRemoved(stored.value), writes).await
    }

    /// The email of an account that the caller has met, in a link or its history.
    pub async fn email_of(&self, account: &AccountId) -> Result<Option<String>> {
        Ok(self.context.db.document::<Account>(account.as_str()).await?.map(|stored| stored.value.email))
    }

    /// A write that holds only while the caller is an administrator. With it, ending another's access leaves one.
    async fn stay_administrator(&self, caller: &Caller, other: &str) -> Result<Write> {
        if caller.account.id.as_str() == other {
            return Err(Error::Conflict("you cannot demote, suspend or remove your own account".to_owned()));
        }
        let own = self.context.db.document::<Account>(caller.account.id.as_str()).await?;
        let own = own.filter(|own| own.value.role == Role::Admin && !own.value.suspended);
        let own = own.ok_or_else(|| Error::Forbidden("you are no longer an administrator".to_owned()))?;
        Ok(unchanged(&own))
    }

    /// An account, and the writes that must go with its own.
    pub(super) async fn new_account(&self, new: &NewUser) -> Result<(Account, Vec<Write>)> {
        let (service, now, mut writes) = (new.service.unwrap_or_default(), self.context.now(), Vec::new());
        let email = parse_email(&new.email, service)?;
        let team = match &new.team {
            Some(team) => self.context.directory.team_to_join(team, &mut writes).await?,
            None => {
                let own = Team { id: TeamId::generate(), name: email.clone(), created_at: now };
                writes.push(put(&own)?);
                own.id
            }
        };
        let premium = new.premium.unwrap_or_default();
        let account = Account { premium, service, ..Account::new(email, new.role.unwrap_or_default(), team, now) };
        writes.push(EmailClaim::of(&account)?);
        Ok((account, writes))
    }
}
