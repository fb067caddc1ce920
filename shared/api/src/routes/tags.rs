//! A team's tags.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use waypost_service::links::tags::{OfTeam, Retagged, Tag, TagPatch};
use waypost_service::{App, List, Paging};

use crate::extract::{Authorized, Json, Params, Query, Segment};
use crate::problem::Problem;

/// List the team's tags, by name
#[utoipa::path(get, path = "/v1/tags", tag = "Links", security(("key" = ["read"])), params(OfTeam, Paging),
    responses((status = 200, description = "A page of tags", body = List<Tag>)))]
pub async fn list_tags(
    State(app): State<App>,
    caller: Authorized,
    mut query: Query,
) -> Result<Json<List<Tag>>, Problem> {
    let OfTeam { team } = query.take(&["team"])?;
    Ok(Json(app.links.tags(&caller, team.as_deref(), &query.finish()?).await?))
}

/// Rename a tag, or merge it into another
#[utoipa::path(patch, path = "/v1/tags/{tag}", tag = "Links", security(("key" = ["write"])),
    params(("tag" = String, Path, description = "In any case."), OfTeam), request_body = TagPatch,
    responses((status = 200, description = "Every link is changed", body = Retagged),
        (status = 202, description = "The rest are changed in the background", body = Retagged)))]
pub async fn rename_tag(
    State(app): State<App>,
    caller: Authorized,
    Segment(tag): Segment,
    Params(OfTeam { team }): Params<OfTeam>,
    Json(TagPatch { name }): Json<TagPatch>,
) -> Result<(StatusCode, Json<Retagged>), Problem> {
    let outcome = app.links.change_tag(&caller, team.as_deref(), &tag, Some(&name)).await?;
    Ok((if outcome.finished { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(outcome)))
}

/// Take a tag off every link
#[utoipa::path(delete, path = "/v1/tags/{tag}", tag = "Links", security(("key" = ["write"])),
    params(("tag" = String, Path, description = "In any case."), OfTeam),
    responses((status = 204, description = "Every link is changed"),
        (status = 202, description = "The rest are changed in the background", body = Retagged)))]
pub async fn remove_tag(
    State(app): State<App>,
    caller: Authorized,
    Segment(tag): Segment,
    Params(OfTeam { team }): Params<OfTeam>,
) -> Result<Response, Problem> {
    let outcome = app.links.change_tag(&caller, team.as_deref(), &tag, None).await?;
    Ok(if outcome.finished {
        StatusCode::NO_CONTENT.into_response()
    } else {
        (StatusCode::ACCEPTED, Json(outcome)).into_response()
    })
}
