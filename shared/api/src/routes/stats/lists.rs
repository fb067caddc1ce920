//! Breakdowns, raw clicks and the per-link report, each as a list or as CSV.

use axum::body::Body;
use axum::extract::State;
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures::TryStreamExt;
use http::{HeaderMap, header};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use waypost_service::links::LinkFilters;
use waypost_service::links::tags::OfTeam;
use waypost_service::search::{LinkQuery, Report};
use waypost_service::stats::{Breakdown, By, ClickFilters, Csv, OlderClicks, Question, RawClick, When};
use waypost_service::{App, List, Paging};

use super::query::{Comparison, StatsRequest};
use crate::extract::{Authorized, Json, Query};
use crate::problem::Problem;
use crate::routes::links::Code;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ByDimension {
    #[param(inline, example = "country")]
    by: By,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InFormat {
    /// For CSV, send `format=csv` or `Accept: text/csv`. Without `limit` it has every row.
    /// With `limit` it is one page, and `X-Next-Cursor` has the next `cursor`.
    #[param(inline)]
    format: Option<ListFormat>,
}

#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ListFormat {
    Json,
    Csv,
}

/// Break a link's people down by any one dimension
#[utoipa::path(get, path = "/v1/urls/{code}/stats/breakdown", tag = "Stats", security(("key" = ["read"])),
    params(Code, ByDimension, When, LinkFilters, ClickFilters, Comparison, Paging, InFormat),
    responses((status = 200, description = "A row for each name",
        content((Breakdown = "application/json"), (String = "text/csv")))))]
pub async fn get_link_breakdown(headers: HeaderMap, asked: StatsRequest) -> Result<Response, Problem> {
    let mut asked = asked.compared()?;
    let (as_csv, ByDimension { by }) = (wants_csv(&mut asked.rest, &headers)?, asked.rest.take(&["by"])?);
    let (paging, StatsRequest { app, caller, subject, question, .. }) = (asked.finish()?, &asked);
    Ok(match as_csv {
        true => download("breakdown", app.stats.breakdown_csv(caller, subject, question, by, &paging).await?),
        false => Json(app.stats.breakdown(caller, subject, question, by, &paging).await?).into_response(),
    })
}

/// Break the team's people down by any one dimension
#[utoipa::path(get, path = "/v1/stats/breakdown", tag = "Stats", security(("key" = ["read"])),
    params(OfTeam, ByDimension, When, LinkFilters, ClickFilters, Comparison, Paging, InFormat),
    responses((status = 200, description = "A row for each name",
        content((Breakdown = "application/json"), (String = "text/csv")))))]
pub async fn get_team_breakdown(headers: HeaderMap, asked: StatsRequest) -> Result<Response, Problem> {
    get_link_breakdown(headers, asked).await
}

/// List a link's raw clicks, newest first
#[utoipa::path(get, path = "/v1/urls/{code}/clicks", tag = "Stats", security(("key" = ["read"])),
    params(Code, When, LinkFilters, ClickFilters, Paging, InFormat),
    responses((status = 200, description = "The clicks",
        content((List<RawClick> = "application/json"), (String = "text/csv")))))]
pub async fn list_clicks(headers: HeaderMap, mut asked: StatsRequest) -> Result<Response, Problem> {
    let as_csv = wants_csv(&mut asked.rest, &headers)?;
    let (paging, StatsRequest { app, caller, subject, question, .. }) = (asked.finish()?, &asked);
    Ok(match as_csv {
        true => download("clicks", app.stats.clicks_csv(caller, subject, question, &paging).await?),
        false => Json(app.stats.clicks(caller, subject, question, &paging).await?).into_response(),
    })
}

/// List the totals of each of the team's links
#[utoipa::path(get, path = "/v1/stats/links", tag = "Stats", security(("key" = ["read"])),
    params(When, LinkQuery, LinkFilters, ClickFilters, InFormat),
    responses((status = 200, description = "A row for each link",
        content((Report = "application/json"), (String = "text/csv")))))]
pub async fn list_link_totals(
    State(app): State<App>,
    caller: Authorized,
    headers: HeaderMap,
    mut query: Query,
) -> Result<Response, Problem> {
    let as_csv = wants_csv(&mut query, &headers)?;
    let question =
        Question { when: query.take(When::NAMES)?, clicks: query.take(ClickFilters::NAMES)?, ..Question::default() };
    let links = query.finish_as_links()?;
    Ok(match as_csv {
        true => download("links", app.search.report_csv(&caller, &links, &question).await?),
        false => Json(app.search.report(&caller, &links, &question).await?).into_response(),
    })
}

/// Sends it as the file `{name}.csv`.
pub fn download(name: &'static str, csv: Csv) -> Response {
    let disposition = format!("attachment; filename=\"{name}.csv\"");
    let headers = [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, &disposition)];
    let older_clicks = csv.coverage.and_then(|coverage| coverage.older_clicks);
    let about = [
        csv.next_cursor.map(|cursor| ("x-next-cursor", cursor)),
        csv.coverage.map(|coverage| ("x-as-of", coverage.as_of.to_string())),
        older_clicks.map(|OlderClicks { before, are }| ("x-older-clicks", format!("{are} before {before}"))),
    ];
    let body = csv.body.inspect_err(|error| tracing::error!(?error, "a download was aborted"));
    (headers, AppendHeaders(about.into_iter().flatten()), Body::from_stream(body)).into_response()
}

fn wants_csv(query: &mut Query, headers: &HeaderMap) -> Result<bool, Problem> {
    let accepts_csv = headers.get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/csv"));
    Ok(query.take::<InFormat>(&["format"])?.format.map_or(accepts_csv, |format| format == ListFormat::Csv))
}
