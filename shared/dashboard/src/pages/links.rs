//! The home page: making a link, and the team's list.

use askama::Template;
use axum::Json;
use axum::response::IntoResponse;
use strum::VariantArray;
use waypost_domain::{AliasType, Status};
use waypost_service::domains::DomainView;
use waypost_service::links::aliases::AliasQuery;
use waypost_service::links::presets::{MAX_PRESETS, Preset};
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
    presets: Vec<Preset>,
    /// The form is a copy of a link with a password.
    lacks_password: bool,
    made: Vec<LinkView>,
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
    let all = Paging { limit: Some(1_000), cursor: None };
    let mut domains = app.domains.domains(caller, &all).await?.items;
    domains.retain(|domain| !domain.retired);
    let original = match session.query.filled("duplicate") {
        Some(id) => Some(app.links.link(caller, &LinkAddress::of(&id)).await?),
        None => None,
    };
    let copy = original.as_ref().map(|link| link_form::copy_of(link, &session.zone));
    session.render(&Links {
        session: &session,
        form: copy.as_ref().unwrap_or(&session.form),
        domains,
        presets: app.links.presets(caller, None, &all).await?.items,
        lacks_password: original.is_some_and(|link| link.settings.has_password),
        made: mentioned(&session, "made").await,
        deleted: mentioned(&session, "deleted").await.pop().filter(|link| link.status == Status::Deleted),
        rows: links.into_iter().zip(totals).collect(),
        next_cursor,
        statuses: Status::VARIANTS,
        is_filtered: link_form::has_any(&session.query, "q tag status sort unclicked broken mine cursor team"),
    })
}

pub async fn act(mut session: Session) -> Page {
    let create = async {
        let links = link_form::new_links(&session.form)?.into_iter().map(Ok).collect();
        session.app.links.create_links(&session.caller, links, None).await
    };
    let mut made = Fields::default();
    for outcome in create.await.unwrap_or_else(|error| vec![Err(error)]) {
        match outcome {
            Ok(link) => made.push("made", link.id),
            Err(error) => session.request.refuse(error),
        }
    }
    if session.problem.is_none() {
        return go_to(&format!("/dashboard?{}", made.encode()));
    }
    session.request.query = made;
    show(session).await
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
        broken: given.has("broken").then_some(true),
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

/// The links that the last action was about.
async fn mentioned(session: &Session, parameter: &str) -> Vec<LinkView> {
    let mut links = Vec::new();
    for code in Vec::from_iter(session.query.all(parameter).take(MAX_PRESETS)) {
        links.extend(session.app.links.link(&session.caller, &LinkAddress::of(code)).await);
    }
    links
}
