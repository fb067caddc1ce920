//! Imports and exports.

use axum::body::Body;
use axum::extract::State;
use axum::response::{AppendHeaders, IntoResponse, Response};
use http::header::CONTENT_TYPE;
use serde::Deserialize;
use serde::de::IgnoredAny;
use waypost_domain::Caller;
use waypost_link_files::batch::{ImportBatch, ImportResults};
use waypost_link_files::{Format, Interface, Record, csv_part};
use waypost_service::links::bulk::check_count;
use waypost_service::transfer::ExportQuery;
use waypost_service::{App, List};

use crate::extract::{Authorized, Json, MAX_BODY_BYTES, Params, parse_json, read_body};
use crate::problem::Problem;

/// Import up to 1,000 links
///
/// Each gets its own result, and sending a batch again makes nothing twice. Names outside the caller's tier, and click
/// totals, need an administrator. `waypost import` reads a file into these batches.
#[utoipa::path(post, path = "/v1/imports", tag = "Import and export", security(("key" = ["create"])),
    request_body = ImportBatch, responses((status = 200, description = "Each link's result", body = ImportResults)))]
pub async fn import_links(
    State(app): State<App>,
    caller: Authorized,
    body: Body,
) -> Result<Json<ImportResults>, Problem> {
    let caller = caller.in_turn(&app).await;
    Ok(Json(app.transfer.import(&caller, read_batch(body).await?, Interface::Command).await?))
}

pub async fn read_batch(body: Body) -> Result<ImportBatch, Problem> {
    let body = read_body(body, MAX_BODY_BYTES).await?;
    check_count(parse_json::<Counted>(&body)?.items.len())?;
    Ok(parse_json(&body)?)
}

/// A parsed link takes 30 times the bytes of an empty one, so they are counted first.
#[derive(Deserialize)]
struct Counted {
    #[serde(default)]
    items: Vec<IgnoredAny>,
}

/// Export links with every field and their click totals
///
/// A page can be short or empty and still have a next one.
#[utoipa::path(get, path = "/v1/export", tag = "Import and export", security(("key" = ["read"])), params(ExportQuery),
    responses((status = 200, description = "A page of links",
        headers(("X-Next-Cursor" = String, description = "The next page's cursor, unless this is the last")),
        content((List<Record> = "application/json"), (String = "text/csv")))))]
pub async fn export_links(
    State(app): State<App>,
    caller: Authorized,
    Params(query): Params<ExportQuery>,
) -> Result<Response, Problem> {
    export_page(&app, &caller, &query).await
}

pub async fn export_page(app: &App, caller: &Caller, query: &ExportQuery) -> Result<Response, Problem> {
    let page = app.transfer.export(caller, query).await?;
    let next = AppendHeaders(page.next_cursor.clone().map(|cursor| ("x-next-cursor", cursor)));
    Ok(match query.format.unwrap_or_default() {
        Format::Json => (next, Json(page)).into_response(),
        Format::Csv => {
            let part = csv_part(&page.items, query.cursor.as_deref().is_none_or(str::is_empty));
            (next, [(CONTENT_TYPE, "text/csv; charset=utf-8")], part).into_response()
        }
    })
}
