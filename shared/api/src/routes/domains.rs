//! Domains, and apps' schemes.

use axum::extract::State;
use http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use waypost_service::domains::{DomainPatch, DomainView, NewDomain, Scheme};
use waypost_service::{App, List, Paging};

use crate::extract::{Authorized, Json, Params, Segment};
use crate::problem::Problem;

/// Add a domain, or a further host name for one
#[utoipa::path(post, path = "/v1/domains", tag = "Domains", security(("key" = ["admin"])),
    request_body = NewDomain, responses((status = 201, description = "The domain", body = DomainView)))]
pub async fn add_domain(
    State(app): State<App>,
    caller: Authorized,
    Json(body): Json<NewDomain>,
) -> Result<(StatusCode, Json<DomainView>), Problem> {
    Ok((StatusCode::CREATED, Json(app.domains.add_domain(&caller, body).await?)))
}

/// List domains, the default one first
#[utoipa::path(get, path = "/v1/domains", tag = "Domains", security(("key" = ["read"])),
    params(Paging), responses((status = 200, description = "A page of domains", body = List<DomainView>)))]
pub async fn list_domains(
    State(app): State<App>,
    caller: Authorized,
    Params(paging): Params<Paging>,
) -> Result<Json<List<DomainView>>, Problem> {
    Ok(Json(app.domains.domains(&caller, &paging).await?))
}

/// Set a domain's pages and association files, or repoint a mistaken host name
///
/// `default` names the default domain.
#[utoipa::path(patch, path = "/v1/domains/{domain}", tag = "Domains", security(("key" = ["admin"])),
    params(("domain" = String, Path)), request_body = DomainPatch,
    responses((status = 200, description = "The domain", body = DomainView)))]
pub async fn edit_domain(
    State(app): State<App>,
    caller: Authorized,
    Segment(domain): Segment,
    Json(body): Json<DomainPatch>,
) -> Result<Json<DomainView>, Problem> {
    Ok(Json(app.domains.edit_domain(&caller, &domain, body).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Removal {
    /// Forgets the host name altogether. Only for one that has never served a link, and that nothing has tied.
    purge: Option<bool>,
}

/// Retire a domain, or remove a mistaken one
///
/// A retired domain takes no new links, and its links keep working.
#[utoipa::path(delete, path = "/v1/domains/{domain}", tag = "Domains", security(("key" = ["admin"])),
    params(("domain" = String, Path), Removal), responses((status = 204, description = "Retired or removed")))]
pub async fn retire_domain(
    State(app): State<App>,
    caller: Authorized,
    Segment(domain): Segment,
    Params(Removal { purge }): Params<Removal>,
) -> Result<StatusCode, Problem> {
    if purge == Some(true) {
        app.domains.remove_domain(&caller, &domain).await?;
    } else {
        app.domains
            .edit_domain(&caller, &domain, DomainPatch { retired: Some(true), ..DomainPatch::default() })
            .await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// List the apps' schemes that a destination may have
///
/// `mailto`, `tel` and `sms` need no entry.
#[utoipa::path(get, path = "/v1/schemes", tag = "Domains", security(("key" = ["read"])),
    params(Paging), responses((status = 200, description = "A page of schemes", body = List<Scheme>)))]
pub async fn list_schemes(
    State(app): State<App>,
    caller: Authorized,
    Params(paging): Params<Paging>,
) -> Result<Json<List<Scheme>>, Problem> {
    Ok(Json(app.domains.schemes(&caller, &paging).await?))
}

/// Allow an app's scheme
///
/// One that can run code or read files is refused.
#[utoipa::path(put, path = "/v1/schemes/{scheme}", tag = "Domains", security(("key" = ["admin"])),
    params(("scheme" = String, Path)), responses((status = 200, description = "The scheme", body = Scheme)))]
pub async fn allow_scheme(
    State(app): State<App>,
    caller: Authorized,
    Segment(scheme): Segment,
) -> Result<Json<Scheme>, Problem> {
    Ok(Json(app.domains.allow_scheme(&caller, &scheme).await?))
}

/// Stop new destinations from having a scheme
///
/// The links that have it go on working.
#[utoipa::path(delete, path = "/v1/schemes/{scheme}", tag = "Domains", security(("key" = ["admin"])),
    params(("scheme" = String, Path)), responses((status = 204, description = "Withdrawn")))]
pub async fn withdraw_scheme(
    State(app): State<App>,
    caller: Authorized,
    Segment(scheme): Segment,
) -> Result<StatusCode, Problem> {
    app.domains.withdraw_scheme(&caller, &scheme).await?;
    Ok(StatusCode::NO_CONTENT)
}
