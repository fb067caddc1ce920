//! A team's presets of campaign fields.

use axum::extract::State;
use http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;
use waypost_domain::Utm;
use waypost_service::links::presets::Preset;
use waypost_service::links::tags::OfTeam;
use waypost_service::{App, List, Paging};

use crate::extract::{Authorized, Json, Params, Query, Segment};
use crate::problem::Problem;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"utm": {"source": "newsletter", "medium": "email"}}))]
pub struct NewPreset {
    utm: Utm,
}

/// List the team's presets, by name
#[utoipa::path(get, path = "/v1/presets", tag = "Links", security(("key" = ["read"])), params(OfTeam, Paging),
    responses((status = 200, description = "A page of presets", body = List<Preset>)))]
pub async fn list_presets(
    State(app): State<App>,
    caller: Authorized,
    mut query: Query,
) -> Result<Json<List<Preset>>, Problem> {
    let OfTeam { team } = query.take(&["team"])?;
    Ok(Json(app.links.presets(&caller, team.as_deref(), &query.finish()?).await?))
}

/// Save campaign fields under a name
///
/// Links that were made with it keep the fields that they got.
#[utoipa::path(put, path = "/v1/presets/{name}", tag = "Links", security(("key" = ["write"])),
    params(("name" = String, Path, description = "In any case."), OfTeam), request_body = NewPreset,
    responses((status = 200, description = "The preset", body = Preset)))]
pub async fn save_preset(
    State(app): State<App>,
    caller: Authorized,
    Segment(name): Segment,
    Params(OfTeam { team }): Params<OfTeam>,
    Json(NewPreset { utm }): Json<NewPreset>,
) -> Result<Json<Preset>, Problem> {
    Ok(Json(app.links.save_preset(&caller, team.as_deref(), &name, &utm).await?))
}

/// Remove a preset
#[utoipa::path(delete, path = "/v1/presets/{name}", tag = "Links", security(("key" = ["write"])),
    params(("name" = String, Path, description = "In any case."), OfTeam),
    responses((status = 204, description = "Removed")))]
pub async fn remove_preset(
    State(app): State<App>,
    caller: Authorized,
    Segment(name): Segment,
    Params(OfTeam { team }): Params<OfTeam>,
) -> Result<StatusCode, Problem> {
    app.links.remove_preset(&caller, team.as_deref(), &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
