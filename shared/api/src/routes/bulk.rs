//! Up to 1,000 links in one request.

use std::collections::BTreeMap;

use axum::body::{Body, Bytes};
use axum::extract::State;
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};
use waypost_domain::Invalid;
use waypost_service::links::bulk::{Items, check_count};
use waypost_service::links::{LinkAddress, LinkPatch, LinkView, NewLink};
use waypost_service::{App, Error};

use super::links::{IdempotencyKey, idempotency};
use crate::extract::{Authorized, Json, MAX_BODY_BYTES, parse_json, read_body};
use crate::problem::Problem;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Bulk<T> {
    #[schema(max_items = 1000)]
    items: Vec<T>,
}

#[derive(Serialize, ToSchema)]
pub struct BulkResults {
    /// In the order sent. A problem has a numeric `status`, and a link an `id`.
    items: Vec<BulkResult>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum BulkResult {
    Link(Box<LinkView>),
    Problem(Problem),
}

/// Names a link by `id`, or by `code` and `domain`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"code": "spring-sale"}))]
pub struct Target {
    id: Option<String>,
    code: Option<String>,
    domain: Option<String>,
}

/// A target's fields and a patch's, in one object.
pub struct TargetedPatch;

impl ToSchema for TargetedPatch {}

impl PartialSchema for TargetedPatch {
    fn schema() -> RefOr<Schema> {
        let mut schema = LinkPatch::schema();
        if let (RefOr::T(Schema::Object(patch)), RefOr::T(Schema::Object(target))) = (&mut schema, Target::schema()) {
            patch.properties.extend(target.properties);
            patch.example = Some(json!({"code": "spring-sale", "addTags": ["spring"]}));
        }
        schema
    }
}

/// Create many links
///
/// Each item counts against the rate limit. A retry with the same `Idempotency-Key` resumes.
#[utoipa::path(post, path = "/v1/urls/bulk", tag = "Links", security(("key" = ["create"])),
    params(IdempotencyKey), request_body = Bulk<NewLink>,
    responses((status = 200, description = "A link or a problem for each item", body = BulkResults)))]
pub async fn create_links(
    State(app): State<App>,
    caller: Authorized,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<BulkResults>, Problem> {
    let caller = caller.in_turn(&app).await;
    let body = read_body(body, MAX_BODY_BYTES).await?;
    let key = idempotency(&caller, &headers, "bulk create", &body)?;
    let items = parse_items(body, |item| parse_json(item)).await?;
    Ok(present(app.links.create_links(&caller, items, key.as_ref()).await?))
}

/// Edit or tag many links
#[utoipa::path(patch, path = "/v1/urls/bulk", tag = "Links", security(("key" = ["write"])),
    params(IdempotencyKey), request_body = Bulk<TargetedPatch>,
    responses((status = 200, description = "A link or a problem for each item", body = BulkResults)))]
pub async fn edit_links(
    State(app): State<App>,
    caller: Authorized,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<BulkResults>, Problem> {
    let caller = caller.in_turn(&app).await;
    let body = read_body(body, MAX_BODY_BYTES).await?;
    let key = idempotency(&caller, &headers, "bulk edit", &body)?;
    Ok(present(app.links.edit_links(&caller, parse_items(body, parse_targeted_patch).await?, key.as_ref()).await?))
}

/// Delete many links
#[utoipa::path(post, path = "/v1/urls/bulk/delete", tag = "Links", security(("key" = ["write"])), request_body = Bulk<Target>,
    responses((status = 200, description = "A link or a problem for each item", body = BulkResults)))]
pub async fn delete_links(
    State(app): State<App>,
    caller: Authorized,
    body: Body,
) -> Result<Json<BulkResults>, Problem> {
    let caller = caller.in_turn(&app).await;
    let body = read_body(body, MAX_BODY_BYTES).await?;
    Ok(present(app.links.delete_links(&caller, parse_items(body, parse_target).await?).await?))
}

/// Parses each item alone, so that one bad item does not refuse the rest.
async fn parse_items<T: Send + 'static>(
    body: Bytes,
    parse: fn(&[u8]) -> Result<T, Invalid>,
) -> Result<Items<T>, Error> {
    // Megabytes of it would hold up every other request on this thread.
    let parsing = tokio::task::spawn_blocking(move || {
        let Bulk::<&RawValue> { items } = parse_json(&body)?;
        check_count(items.len())?;
        Ok(items.into_iter().map(|item| Ok(parse(item.get().as_bytes())?)).collect())
    });
    parsing.await.map_err(|_| Invalid::new("body", "cannot be read"))?
}

fn parse_target(item: &[u8]) -> Result<LinkAddress, Invalid> {
    match parse_json(item)? {
        Target { id: Some(code), code: None, domain } | Target { id: None, code: Some(code), domain } => {
            Ok(LinkAddress { code, domain })
        }
        _ => Err(Invalid::new("code", "each item needs either a code or an id")),
    }
}

fn parse_targeted_patch(item: &[u8]) -> Result<(LinkAddress, LinkPatch), Invalid> {
    // The values stay text, since as a tree they could take a hundred times the room.
    let fields: BTreeMap<String, &RawValue> = parse_json(item)?;
    let (target, patch) = fields.into_iter().partition(|(name, _)| matches!(&**name, "id" | "code" | "domain"));
    let text = |fields: BTreeMap<_, _>| serde_json::to_vec(&fields).unwrap_or_default();
    Ok((parse_target(&text(target))?, parse_json(&text(patch))?))
}

fn present(results: Items<LinkView>) -> Json<BulkResults> {
    let item = |result: waypost_service::Result<LinkView>| match result {
        Ok(link) => BulkResult::Link(Box::new(link)),
        Err(error) => BulkResult::Problem(error.into()),
    };
    Json(BulkResults { items: results.into_iter().map(item).collect() })
}
