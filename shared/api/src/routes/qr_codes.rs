//! QR codes, and a team's style for them.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use utoipa::ToSchema;
use waypost_service::App;
use waypost_service::links::LinkAddress;
use waypost_service::links::tags::OfTeam;
use waypost_service::qr::{QrFile, QrOptions, QrStyle, QrStylePatch};

use super::links::Code;
use crate::extract::{Authorized, Json, OnDomain, Params, Query, Segment};
use crate::problem::Problem;

/// A file's bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Binary(());

pub fn qr_response(file: QrFile) -> Response {
    ([(CONTENT_TYPE, file.content_type), (CONTENT_DISPOSITION, &file.disposition())], file.bytes).into_response()
}

/// Get a link's QR code
#[utoipa::path(get, path = "/v1/urls/{code}/qr", tag = "Links", security(("key" = ["read"])),
    params(Code, OnDomain, QrOptions),
    responses((status = 200, description = "The image", content((String = "image/svg+xml"), (Binary = "image/png")))))]
pub async fn get_qr_code(
    State(app): State<App>,
    caller: Authorized,
    Segment(code): Segment,
    mut query: Query,
) -> Result<Response, Problem> {
    let OnDomain { domain } = query.take(&["domain"])?;
    Ok(qr_response(app.qr_codes.of_link(&caller, &LinkAddress { code, domain }, &query.finish()?).await?))
}

/// Get the QR codes of a tag's links, as one ZIP file
#[utoipa::path(get, path = "/v1/tags/{tag}/qr", tag = "Links", security(("key" = ["read"])),
    params(("tag" = String, Path, description = "In any case."), OfTeam, QrOptions),
    responses((status = 200, description = "A file for each link, named for it", content((Binary = "application/zip")))))]
pub async fn get_tag_qr_codes(
    State(app): State<App>,
    caller: Authorized,
    Segment(tag): Segment,
    mut query: Query,
) -> Result<Response, Problem> {
    let OfTeam { team } = query.take(&["team"])?;
    Ok(qr_response(app.qr_codes.of_tag(&caller, team.as_deref(), &tag, &query.finish()?).await?))
}

/// Get the team's colours for QR codes
#[utoipa::path(get, path = "/v1/qr-style", tag = "Links", security(("key" = ["read"])), params(OfTeam),
    responses((status = 200, description = "The style", body = QrStyle)))]
pub async fn get_qr_style(
    State(app): State<App>,
    caller: Authorized,
    Params(OfTeam { team }): Params<OfTeam>,
) -> Result<Json<QrStyle>, Problem> {
    Ok(Json(app.qr_codes.style(&caller, team.as_deref()).await?))
}

/// Set the team's colours and logo for QR codes
#[utoipa::path(patch, path = "/v1/qr-style", tag = "Links", security(("key" = ["write"])), params(OfTeam),
    request_body = QrStylePatch, responses((status = 200, description = "The style", body = QrStyle)))]
pub async fn edit_qr_style(
    State(app): State<App>,
    caller: Authorized,
    Params(OfTeam { team }): Params<OfTeam>,
    Json(patch): Json<QrStylePatch>,
) -> Result<Json<QrStyle>, Problem> {
    Ok(Json(app.qr_codes.set_style(&caller, team.as_deref(), patch).await?))
}
