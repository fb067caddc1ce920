//! Single links.

use axum::Extension;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::{ETAG, IF_MATCH, LOCATION};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use waypost_domain::Caller;
use waypost_redirect::Viewer;
use waypost_service::links::aliases::{AliasCheck, AliasQuery};
use waypost_service::links::erasure::{Erased, NewErasure};
use waypost_service::links::{HistoryEntry, Idempotency, LinkAddress, LinkFilters, LinkPatch, LinkView, NewLink};
use waypost_service::search::LinkQuery;
use waypost_service::{App, Error, List, Paging};

use crate::extract::{
    Address, Authorized, Json, MAX_BODY_BYTES, MAX_PUBLIC_BODY_BYTES, OnDomain, Params, Query, Segment, parse_json,
    read_body,
};
use crate::problem::Problem;

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes the parameter")]
pub struct Code {
    /// Any of the link's names, or its id.
    code: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it only describes the parameter")]
pub struct IdempotencyKey {
    /// For 24 hours, the same request with the same key makes nothing twice.
    #[param(rename = "Idempotency-Key", nullable = false)]
    key: Option<String>,
}

/// `operation` keeps a key that was used on one route from being replayed on another.
pub fn idempotency(
    caller: &Caller,
    headers: &HeaderMap,
    operation: &str,
    body: &[u8],
) -> Result<Option<Idempotency>, Error> {
    let key = headers.get("idempotency-key");
    key.map(|key| Idempotency::new(caller, key.as_bytes(), &[operation.as_bytes(), body])).transpose()
}

fn with_etag(link: LinkView) -> Response {
    ([(ETAG, format!("\"{}\"", link.version))], Json(link)).into_response()
}

/// Create a link
///
/// Where anonymous creation is on, a request with no key may send `longUrl` alone.
#[utoipa::path(post, path = "/v1/urls", tag = "Links", security(("key" = ["create"])),
    params(IdempotencyKey), request_body = NewLink,
    responses(
        (status = 201, description = "The link", body = LinkView),
        (status = 200, description = "The link that `reuseExisting` found", body = LinkView),
        (status = 409, description = "The alias is taken or reserved. `suggestions` are free."),
        (status = 422, description = "The `Idempotency-Key` was used with a different request."),
    ))]
pub async fn create_link(
    State(app): State<App>,
    caller: Option<Authorized>,
    Extension(viewer): Extension<Viewer>,
    request: Request,
) -> Result<Response, Problem> {
    let (parts, body) = request.into_parts();
    let body = read_body(body, if caller.is_some() { MAX_BODY_BYTES } else { MAX_PUBLIC_BODY_BYTES }).await?;
    let new = parse_json(&body)?;
    let link = match caller {
        Some(caller) => {
            app.links.create_link(&caller, new, idempotency(&caller, &parts.headers, "create", &body)?.as_ref()).await?
        }
        None => app.links.create_anonymous_link(viewer.address, new).await?,
    };
    let status = if link.reused { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, [(LOCATION, format!("/v1/urls/{}", link.id))], with_etag(link)).into_response())
}

/// Create a link, as `POST /v1/urls` does
#[utoipa::path(post, path = "/api/urls", tag = "Links", security(("key" = ["create"])),
    params(IdempotencyKey), request_body = NewLink,
    responses((status = 201, description = "The link", body = LinkView),
        (status = 200, description = "The link that `reuseExisting` found", body = LinkView)))]
pub async fn create_link_at_api(
    app: State<App>,
    caller: Option<Authorized>,
    viewer: Extension<Viewer>,
    request: Request,
) -> Result<Response, Problem> {
    create_link(app, caller, viewer, request).await
}

/// List, search or sort the team's links
#[utoipa::path(get, path = "/v1/urls", tag = "Links", security(("key" = ["read"])), params(LinkQuery, LinkFilters),
    responses((status = 200, description = "A page of links", body = List<LinkView>)))]
pub async fn list_links(
    State(app): State<App>,
    caller: Authorized,
    query: Query,
) -> Result<Json<List<LinkView>>, Problem> {
    Ok(Json(app.search.links(&caller, &query.finish_as_links()?).await?))
}

/// Get a link
#[utoipa::path(get, path = "/v1/urls/{code}", tag = "Links", security(("key" = ["read"])), params(Code, OnDomain),
    responses((status = 200, description = "The link, with its version as the `ETag`", body = LinkView)))]
pub async fn get_link(
    State(app): State<App>,
    caller: Authorized,
    Address(address): Address,
) -> Result<Response, Problem> {
    Ok(with_etag(app.links.link(&caller, &address).await?))
}

/// Edit a link
#[utoipa::path(patch, path = "/v1/urls/{code}", tag = "Links", security(("key" = ["write"])), request_body = LinkPatch,
    params(Code, OnDomain, ("If-Match" = Option<String>, Header, nullable = false, description = "The `ETag` last read")),
    responses(
        (status = 200, description = "The link", body = LinkView),
        (status = 409, description = "`version` is stale, a name is taken, or the edit would repoint a 301."),
        (status = 412, description = "`If-Match` is stale."),
        (status = 428, description = "There is neither `version` nor `If-Match`."),
    ))]
pub async fn edit_link(
    State(app): State<App>,
    caller: Authorized,
    Address(address): Address,
    headers: HeaderMap,
    Json(mut patch): Json<LinkPatch>,
) -> Result<Response, Problem> {
    let matched = if_match(&headers)?;
    if matched.zip(patch.version).is_some_and(|(header, body)| header != body) {
        return Err(Problem::new(StatusCode::PRECONDITION_FAILED, "If-Match: differs from the version in the body"));
    }
    patch.version = patch.version.or(matched);
    match app.links.edit_link(&caller, &address, &patch, None).await {
        Err(stale @ Error::StaleVersion { .. }) if matched.is_some() => {
            Err(Problem::new(StatusCode::PRECONDITION_FAILED, stale.to_string()))
        }
        edited => Ok(with_etag(edited?)),
    }
}

/// A CDN that compresses a reply makes its `ETag` weak, so `W/` is accepted.
fn if_match(headers: &HeaderMap) -> Result<Option<u64>, Problem> {
    let Some(header) = headers.get(IF_MATCH) else { return Ok(None) };
    let version = header.to_str().unwrap_or_default().trim_start_matches("W/").trim_matches('"').parse();
    let refusal =
        |_| Problem::new(StatusCode::PRECONDITION_FAILED, "If-Match: must be the one ETag that you last read");
    version.map(Some).map_err(refusal)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Deletion {
    domain: Option<String>,
    /// Also erases the destination, history and stats, for good.
    purge: Option<bool>,
}

/// Delete a link
///
/// Its names are never issued again.
#[utoipa::path(delete, path = "/v1/urls/{code}", tag = "Links", security(("key" = ["write"])), params(Code, Deletion),
    responses((status = 204, description = "Deleted")))]
pub async fn delete_link(
    State(app): State<App>,
    caller: Authorized,
    Segment(code): Segment,
    Params(Deletion { domain, purge }): Params<Deletion>,
) -> Result<StatusCode, Problem> {
    let address = LinkAddress { code, domain };
    match purge {
        Some(true) => app.links.purge_link(&caller, &address).await?,
        _ => _ = app.links.delete_link(&caller, &address).await?,
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Bring back a deleted link
#[utoipa::path(post, path = "/v1/urls/{code}/restore", tag = "Links", security(("key" = ["write"])), params(Code, OnDomain),
    responses((status = 200, description = "The link", body = LinkView)))]
pub async fn restore_link(
    State(app): State<App>,
    caller: Authorized,
    Address(address): Address,
) -> Result<Response, Problem> {
    Ok(with_etag(app.links.restore_link(&caller, &address).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct HistoryQuery {
    domain: Option<String>,
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List a link's changes, newest first
#[utoipa::path(get, path = "/v1/urls/{code}/history", tag = "Links", security(("key" = ["read"])), params(Code, HistoryQuery),
    responses((status = 200, description = "A page of changes", body = List<HistoryEntry>)))]
pub async fn get_history(
    State(app): State<App>,
    caller: Authorized,
    Segment(code): Segment,
    Params(HistoryQuery { domain, limit, cursor }): Params<HistoryQuery>,
) -> Result<Json<List<HistoryEntry>>, Problem> {
    Ok(Json(app.links.history(&caller, &LinkAddress { code, domain }, &Paging { limit, cursor }).await?))
}

/// Check whether an alias is available
#[utoipa::path(get, path = "/v1/alias/check", tag = "Links", security(("key" = ["read"]), ("key" = ["create"])),
    params(AliasQuery), responses((status = 200, description = "The answer", body = AliasCheck)))]
pub async fn check_alias(
    State(app): State<App>,
    caller: Authorized,
    Params(query): Params<AliasQuery>,
) -> Result<Json<AliasCheck>, Problem> {
    Ok(Json(app.links.check_alias(&caller, &query).await?))
}

/// Check an alias, as `GET /v1/alias/check` does
#[utoipa::path(get, path = "/api/v1/alias/check", tag = "Links", security(("key" = ["read"]), ("key" = ["create"])),
    params(AliasQuery), responses((status = 200, description = "The answer", body = AliasCheck)))]
pub async fn check_alias_at_api(
    app: State<App>,
    caller: Authorized,
    query: Params<AliasQuery>,
) -> Result<Json<AliasCheck>, Problem> {
    check_alias(app, caller, query).await
}

/// Erase an external id, and who made its clicks
///
/// Its links lose it and go on redirecting. Within a day their clicks so far lose their cities, visitors and user
/// agents, and so does any other click that carries it. Totals stay.
#[utoipa::path(post, path = "/v1/erasures", tag = "Links", security(("key" = ["write"])), request_body = NewErasure,
    responses((status = 202, description = "The erasure has begun", body = Erased)))]
pub async fn erase_external_id(
    State(app): State<App>,
    caller: Authorized,
    Json(new): Json<NewErasure>,
) -> Result<(StatusCode, Json<Erased>), Problem> {
    Ok((StatusCode::ACCEPTED, Json(app.links.erase_external_id(&caller, &new).await?)))
}
