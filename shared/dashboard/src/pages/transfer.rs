//! Import and export. The page's script drives both, since either can take more requests than one.

use askama::Template;
use axum::body::Body;
use axum::extract::{FromRequest, Request, State};
use axum::response::IntoResponse;
use http::header::CONTENT_TYPE;
use jiff::tz::TimeZone;
use strum::VariantArray;
use waypost_api::extract::{Json, read_body};
use waypost_api::problem::Problem;
use waypost_api::routes::read_batch;
use waypost_domain::Invalid;
use waypost_link_files::{DateRules, Field, Interface, Limits, Options};
use waypost_service::App;
use waypost_service::transfer::{ExportQuery, UPLOAD_LIMITS, Upload};
use waypost_service::turns::Work;

use crate::failure::Failure;
use crate::fields::{Fields, between_commas};
use crate::page::Page;
use crate::session::Session;

/// Of headings or hosts in one setting. Each is compared with every row's.
const MAX_LISTED: usize = 100;

#[derive(Template)]
#[template(path = "transfer.html")]
struct Transfer<'a> {
    session: &'a Session,
    limits: Limits,
    fields: Vec<Field>,
}

pub async fn show(session: Session) -> Page {
    let mut fields = Field::VARIANTS.to_vec();
    fields.sort_by_key(|field| field.label());
    session.render(&Transfer { session: &session, limits: UPLOAD_LIMITS, fields })
}

/// The body is the file, and the query is the form.
pub async fn read_file(State(app): State<App>, request: Request) -> Page {
    let (session, file) = signed_in(&app, request).await?;
    let rows = async {
        let (options, from) = (options(&session.query)?, session.query.parsed("from", "a number")?.unwrap_or(0));
        let file = read_body(file, app.transfer.max_upload_bytes()).await?;
        let rows = app.transfer.read_upload(&session.caller, Upload { file, options, from }).await?;
        Ok::<_, Problem>(([(CONTENT_TYPE, "application/gzip")], rows))
    };
    Ok(rows.await.into_response())
}

/// The same as `POST /v1/imports`, for a browser that is signed in.
pub async fn import_batch(State(app): State<App>, request: Request) -> Page {
    let (session, body) = signed_in(&app, request).await?;
    let _turn = app.turns().take(&session.caller, Work::Bulk).await;
    let results = async {
        Ok::<_, Problem>(Json(app.transfer.import(&session.caller, read_batch(body).await?, Interface::Page).await?))
    };
    Ok(results.await.into_response())
}

/// For a request whose body is not a form.
async fn signed_in(app: &App, request: Request) -> Result<(Session, Body), Failure> {
    let (parts, body) = request.into_parts();
    Ok((Session::from_request(Request::from_parts(parts, Body::empty()), app).await?, body))
}

pub async fn export(session: Session) -> Page {
    let format = session.query.parsed("format", "csv or json")?;
    let query = ExportQuery { team: None, format, cursor: session.query.filled("cursor") };
    Ok(waypost_api::routes::export_page(&session.app, &session.caller, &query).await.into_response())
}

fn options(form: &Fields) -> Result<Options, Invalid> {
    let zone = TimeZone::get(form.filled("timeZone").as_deref().unwrap_or("UTC"));
    let zone = zone.map_err(|_| Invalid::new("Time zone", "must be a zone's name, such as Europe/Berlin"))?;
    Ok(Options {
        dates: DateRules { order: form.parsed("dateOrder", "dmy, mdy or ymd")?, zone },
        columns: parse_each("Columns", form.all("column"))?,
        ignore: parse_each("Columns", form.all("ignore"))?,
        domains: parse_each("Map domain", between_commas(form.get("mapDomain")))?,
        sheet: form.filled("sheet"),
        ..Options::default()
    })
}

fn parse_each<'a, T: std::str::FromStr<Err: ToString>>(
    label: &str,
    items: impl Iterator<Item = &'a str>,
) -> Result<Vec<T>, Invalid> {
    let parse = |(index, item): (usize, &str)| match index {
        ..MAX_LISTED => item.parse().map_err(|error: T::Err| Invalid::new(label, error.to_string())),
        _ => Err(Invalid::new(label, format!("is over the limit of {MAX_LISTED} items"))),
    };
    items.enumerate().map(parse).collect()
}
