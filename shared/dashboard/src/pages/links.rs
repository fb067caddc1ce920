//! The home page: making a link, and the team's list.

use askama::Template;
use axum::Json;
use axum::response::IntoResponse;
use strum::VariantArray;
use waypost_domain::{AliasType, Status};
use waypost_service::domains::DomainView;
use waypost_service::links::aliases::AliasQuery;
use waypost_service::links::{LinkAddress, LinkFilters, LinkView};
use waypost_service::search::{LinkQuery, Sort};
use waypost_service::{List, Paging, Result};

use crate::fields::Fields;
use crate::link_form;
use crate::page::{Page, go_to};
use crate::session::Session;

#[derive(Template)]
#[template(path = "links.html")]
struct Links<'a> {
    session: &'a Session,
    form: &'a Fields,
    domains: Vec<DomainView>,
    made: Option<LinkView>,
    deleted: Option<LinkView>,
    rows: Vec<(LinkView, Option<u64>)>,
    next_cursor: Option<String>,
    statuses: &'static [Status],
    is_filtered: bool,
}

pub async fn show(session: Session) -> Page {
    let (app, caller) = (&session.app, &session.caller);
    let List { items: links, next_cursor } = search(&session).await?;
    let totals = app.stats.click_totals(&links).await?;
    let mut domains = app.domains.domains(caller, &Paging { limit: Some(1_000), cursor: None }).await?.items;
    domains.retain(|domain| !domain.retired);
    session.render(&Links {
        session: &session,
        form: &session.form,
        domains,
        made: mentioned(&session, "made").await,
        deleted: mentioned(&session, "deleted").await.filter(|link| link.status == Status::Deleted),
        rows: links.into_iter().zip(totals).collect(),
        next_cursor,
        statuses: Status::VARIANTS,
        is_filtered: link_form::has_any(&session.query, "q tag status sort unclicked mine cursor team"),
    })
}

pub async fn act(mut session: Session) -> Page {
    let create =
        async { session.app.links.create_link(&session.caller, link_form::new_link(&session.form)?, None).await };
    match create.await {
        Ok(link) => go_to(&format!("/dashboard?made={}", link.id)),
        Err(error) => {
            session.request.refuse(error);
            show(session).await
        }
    }
}

pub async fn check_alias(session: Session) -> Page {
    let query = AliasQuery { q: session.query.text("q"), domain: session.query.filled("domain") };
    Ok(Json(session.app.links.check_alias(&session.caller, &query).await?).into_response())
}

async fn search(session: &Session) -> Result<List<LinkView>> {
    let (given, Paging { limit, cursor }) = (&session.query, session.paging());
    let query = LinkQuery {
        q: given.filled("q"),
        filters: LinkFilters { tag: Vec::from_iter(given.filled("tag")), ..LinkFilters::default() },
        sort: given.is("sort", "clicks").then_some(Sort::Clicks),
        clicked: given.has("unclicked").then_some(false),
        status: given.parsed("status", "a link's status")?,
        alias_type: given.has("mine").then_some(AliasType::Custom),
        created_by: given.has("mine").then(|| session.caller.account.id.to_string()),
        team: given.filled("team"),
        limit,
        cursor,
        ..LinkQuery::default()
    };
    session.app.search.links(&session.caller, &query).await
}

/// The link that the last action was about.
async fn mentioned(session: &Session, parameter: &str) -> Option<LinkView> {
    let code = session.query.filled(parameter).filter(|_| session.problem.is_none())?;
    session.app.links.link(&session.caller, &LinkAddress::of(&code)).await.ok()
}
