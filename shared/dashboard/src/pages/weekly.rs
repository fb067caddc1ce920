//! The campaign report: a row for each link, for last week unless other dates are chosen.

use askama::Template;
use jiff::ToSpan;
use waypost_service::links::LinkFilters;
use waypost_service::search::{LinkQuery, ReportRow, Sort};
use waypost_service::stats::{Question, When};

use crate::page::Page;
use crate::session::Session;

const ROWS_PER_PAGE: usize = 100;

#[derive(Template)]
#[template(path = "weekly.html")]
struct Weekly<'a> {
    session: &'a Session,
    from: String,
    to: String,
    rows: Vec<ReportRow>,
    next_cursor: Option<String>,
}

pub async fn show(session: Session) -> Page {
    let (links, question) = question(&session);
    let links = LinkQuery { limit: Some(ROWS_PER_PAGE), cursor: session.query.filled("cursor"), ..links };
    let report = session.app.search.report(&session.caller, &links, &question).await?;
    let (from, to) = (question.when.from.unwrap_or_default(), question.when.to.unwrap_or_default());
    session.render(&Weekly { session: &session, from, to, rows: report.items, next_cursor: report.next_cursor })
}

pub async fn download(session: Session) -> Page {
    let (links, question) = question(&session);
    Ok(waypost_api::routes::download(
        "report",
        session.app.search.report_csv(&session.caller, &links, &question).await?,
    ))
}

fn question(session: &Session) -> (LinkQuery, Question) {
    let today = session.zone.to_datetime(session.app.clock().now()).date();
    let sunday = today.saturating_sub(today.weekday().to_monday_one_offset().days());
    let when = When {
        from: session.query.filled("from").or_else(|| Some(sunday.saturating_sub(6.days()).to_string())),
        to: session.query.filled("to").or_else(|| Some(sunday.to_string())),
        tz: Some(session.zone_name().to_owned()),
    };
    let links = LinkQuery {
        team: session.query.filled("team"),
        sort: Some(Sort::Clicks),
        filters: LinkFilters { tag: Vec::from_iter(session.query.filled("tag")), ..LinkFilters::default() },
        ..LinkQuery::default()
    };
    (links, Question { when, ..Question::default() })
}
