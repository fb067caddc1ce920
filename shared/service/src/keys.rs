//! API keys: making, listing, limiting and revoking them.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use waypost_domain::invalid::one_line;
use waypost_domain::{
    Account, AccountId, Action, ApiKey, Caller, Event, KeyId, Permit, Resource, Role, Scope, TeamId, secret,
};
use waypost_store::documents::Stored;
use waypost_store::keys::new_key;

use crate::context::Context;
use crate::{Error, List, Paging, Result};

const MAX_NAME_CHARACTERS: usize = 100;
/// Keys are kept after they are revoked, so making them must not be a way to fill the table.
const NEW_KEYS_PER_MINUTE: u32 = 120;

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"name": "Newsletter", "scopes": ["keys"]}))]
pub struct NewKey {
    pub name: String,
    /// No more than the caller has.
    #[schema(min_items = 1)]
    pub scopes: Vec<Scope>,
    /// No later than the calling key's own expiry, which is the default.
    pub expires_at: Option<Timestamp>,
    /// For administrators: a service account to make the key for.
    pub account: Option<String>,
    /// A team's id or name. The key then acts in that team alone, and otherwise in all of its account's.
    pub team: Option<String>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"rateLimit": 600}))]
pub struct KeyPatch {
    /// Requests or bulk items a minute. Null gives the role's default.
    #[schema(minimum = 1, required)]
    #[serde(deserialize_with = "Option::deserialize")]
    pub rate_limit: Option<u32>,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct KeyQuery {
    /// For administrators: another account's id.
    pub account: Option<String>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Key)]
pub struct KeyView {
    pub id: KeyId,
    /// Given once, when the key is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key: Option<String>,
    pub name: String,
    pub account: AccountId,
    pub scopes: Vec<Scope>,
    /// The one team that it acts in.
    pub team: Option<TeamId>,
    pub created_at: Timestamp,
    /// The key that made this one.
    pub created_by_key: Option<KeyId>,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
    /// To the minute.
    pub last_used_at: Option<Timestamp>,
    pub rate_limit: Option<u32>,
}

impl From<ApiKey> for KeyView {
    fn from(key: ApiKey) -> Self {
        Self {
            id: key.id,
            api_key: None,
            name: key.name,
            account: key.account,
            scopes: key.scopes,
            team: key.team,
            created_at: key.created_at,
            created_by_key: key.created_by_key,
            expires_at: key.expires_at,
            revoked_at: key.revoked_at,
            last_used_at: None,
            rate_limit: key.rate_limit,
        }
    }
}

pub struct Keys {
    pub(crate) context: Arc<Context>,
}

impl Keys {
    pub async fn create_key(&self, caller: &Caller, mut new: NewKey) -> Result<KeyView> {
        let owner = new.account.as_deref().map_or(caller.account.id.clone(), AccountId::from);
        let permit = caller.permit(Action::ManageKeys, Resource::Account(&owner))?;
        let now = self.context.now();
        let account = match owner == caller.account.id {
            true => caller.account.clone(),
            false => Some(self.context.directory.named_account("account", owner.as_str()).await?)
                .filter(|account| account.service)
                .ok_or_else(|| Error::invalid("account", "must be a service account: people make their own keys"))?,
        };
        let team = match new.team.as_deref() {
            Some("") => return Err(Error::invalid("team", "must be a team's id or name")),
            Some(named) => Some(self.context.directory.team_for(caller, Action::ManageKeys, Some(named)).await?.1),
            None => caller.key_team().cloned(),
        };
        let (held, allowed) = (caller.scopes(), scopes_in(&account, team.as_ref())?);
        new.scopes.sort();
        new.scopes.dedup();
        if new.scopes.is_empty() {
            return Err(Error::invalid("scopes", "must have at least one scope"));
        }
        if let Some(scope) = new.scopes.iter().find(|scope| !held.contains(scope) || !allowed.contains(scope)) {
            return Err(Error::Forbidden(format!(
                "scopes: {scope} is more than you or the account have{}",
                if team.is_some() { " in one team" } else { "" }
            )));
        }
        let maker_expires = caller.key.as_ref().and_then(|key| key.expires_at);
        match new.expires_at {
            Some(end) if end <= now => return Err(Error::invalid("expiresAt", "must be in the future")),
            Some(end) if maker_expires.is_some_and(|latest| end > latest) => {
                return Err(Error::Forbidden("expiresAt: a key cannot outlive the key that makes it".to_owned()));
            }
            _ => {}
        }

        let secret = secret::generate("wp");
        let key = ApiKey {
            scopes: new.scopes,
            team,
            expires_at: new.expires_at,
            ..ApiKey::new(&secret, &account, one_line("name", &new.name, MAX_NAME_CHARACTERS)?, now)
        }
        .made_by(caller);
        self.context.limit(&format!("new-key#{}", caller.account.id), NEW_KEYS_PER_MINUTE, 1).await?;
        self.context.commit(&permit, Event::KeyCreated(key.clone()), new_key(&key)?).await?;
        Ok(KeyView { api_key: Some(secret), ..key.into() })
    }

    pub async fn keys(&self, caller: &Caller, query: KeyQuery) -> Result<List<KeyView>> {
        let account = query.account.as_deref().map_or(caller.account.id.clone(), AccountId::from);
        caller.permit(Action::ManageKeys, Resource::Account(&account))?;
        let is_shown = |key: &ApiKey| caller.may(Action::ManageKeys, Resource::Key(key));
        let (cursor, limit) = Paging { limit: query.limit, cursor: query.cursor }.parse()?;
        let page = self.context.db.keys_of(&account, cursor, limit, is_shown).await?;
        let uses = self.context.db.key_uses(&page.items.iter().map(|key| &key.id).collect::<Vec<_>>()).await?;
        Ok(List::of(page, |key| KeyView { last_used_at: uses.get(&key.id).copied(), ..key.into() }))
    }

    pub async fn revoke_key(&self, caller: &Caller, id: &str) -> Result<()> {
        let (permit, mut stored) = self.find_key(caller, Action::ManageKeys, id).await?;
        stored.value.revoked_at.get_or_insert(self.context.now());
        self.context.commit(&permit, Event::KeyRevoked(stored.value.clone()), [stored.replace()?]).await
    }

    pub async fn limit_key(&self, caller: &Caller, id: &str, patch: KeyPatch) -> Result<KeyView> {
        let (permit, mut stored) = self.find_key(caller, Action::ManageAccounts, id).await?;
        if patch.rate_limit == Some(0) {
            return Err(Error::invalid("rateLimit", "must be 1 or more: to stop a key, revoke it"));
        }
        // First the keys that share its limit, so that a failure half way is mended by sending this again.
        for key in self.context.db.all_documents::<ApiKey>().await? {
            if key.counts_against.as_ref() == Some(&stored.value.id) {
                let (_, mut sharing) = self.find_key(caller, Action::ManageAccounts, key.id.as_str()).await?;
                self.save_limit(&permit, &mut sharing, patch.rate_limit).await?;
            }
        }
        stored.value.counts_against = None;
        self.save_limit(&permit, &mut stored, patch.rate_limit).await?;
        Ok(stored.value.into())
    }

    async fn save_limit(&self, permit: &Permit, stored: &mut Stored<ApiKey>, limit: Option<u32>) -> Result<()> {
        stored.value.rate_limit = limit;
        let event = Event::KeyLimited(stored.value.clone());
        self.context.commit(permit, event, [stored.replace()?]).await
    }

    /// A key that is out of the caller's reach is not found.
    async fn find_key(&self, caller: &Caller, action: Action, id: &str) -> Result<(Permit, Stored<ApiKey>)> {
        caller.permit(action, Resource::Any)?;
        let permitted =
            |stored: Stored<ApiKey>| Some((caller.permit(action, Resource::Key(&stored.value)).ok()?, stored));
        self.context.db.document(id).await?.and_then(permitted).ok_or(Error::NotFound("there is no such key"))
    }
}

/// The most that a key of the account can have, in one team or in all of them.
fn scopes_in(account: &Account, team: Option<&TeamId>) -> Result<&'static [Scope]> {
    match team.map(|team| account.role_in(team)) {
        None => Ok(account.scopes()),
        Some(_) if account.role == Role::Admin => Ok(Role::Member.scopes()),
        Some(Some(role)) => Ok(Role::from(role).scopes()),
        Some(None) => Err(Error::invalid("team", "is not one of the account's teams")),
    }
}
