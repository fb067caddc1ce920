//! The apps' schemes that a destination may have.

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;
use waypost_domain::scheme::{is_built_in, parse_scheme};
use waypost_domain::{Action, Caller, Event, Resource};
use waypost_store::documents::{delete, put};
use waypost_store::team_defaults::AllowedScheme;

use super::Domains;
use crate::{Error, List, Paging, Result};

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scheme {
    pub scheme: String,
    pub created_at: Timestamp,
}

impl From<AllowedScheme> for Scheme {
    fn from(AllowedScheme { scheme, at }: AllowedScheme) -> Self {
        Self { scheme, created_at: at }
    }
}

impl Domains {
    pub async fn schemes(&self, caller: &Caller, paging: &Paging) -> Result<List<Scheme>> {
        caller.permit(Action::Read, Resource::Any)?;
        Ok(List::of(self.context.page::<AllowedScheme>(paging, |_| true).await?, Scheme::from))
    }

    pub async fn allow_scheme(&self, caller: &Caller, scheme: &str) -> Result<Scheme> {
        let permit = caller.permit(Action::ManageDomains, Resource::Any)?;
        let allowed = AllowedScheme { scheme: parse_scheme("scheme", scheme)?, at: self.context.now() };
        if is_built_in(&allowed.scheme) || matches!(&*allowed.scheme, "http" | "https") {
            return Err(Error::invalid("scheme", "is always allowed, and needs no entry"));
        }
        self.context.commit(&permit, Event::SchemeAllowed(allowed.scheme.clone()), [put(&allowed)?]).await?;
        Ok(allowed.into())
    }

    /// The links that have it go on working.
    pub async fn withdraw_scheme(&self, caller: &Caller, scheme: &str) -> Result<()> {
        let permit = caller.permit(Action::ManageDomains, Resource::Any)?;
        let scheme = parse_scheme("scheme", scheme)?;
        self.context
            .db
            .document::<AllowedScheme>(&scheme)
            .await?
            .ok_or(Error::NotFound("that scheme is not listed"))?;
        self.context.commit(&permit, Event::SchemeWithdrawn(scheme.clone()), [delete::<AllowedScheme>(&scheme)]).await
    }

    pub(crate) async fn require_scheme(&self, field: &str, scheme: &str) -> Result<()> {
        if is_built_in(scheme) || self.context.db.document::<AllowedScheme>(scheme).await?.is_some() {
            return Ok(());
        }
        let cause = format!("must be an http:// or https:// URL, unless an administrator allows the scheme {scheme}:");
        Err(Error::invalid(field, cause))
    }
}
