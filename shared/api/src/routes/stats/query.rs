//! Reads what a stats route is asked.

use axum::extract::{FromRequestParts, RawPathParams};
use http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;
use waypost_service::App;
use waypost_service::links::tags::OfTeam;
use waypost_service::links::{LinkAddress, LinkFilters};
use waypost_service::stats::{ClickFilters, Compare, Part, Question, Snapshot, Subject, When};

use crate::extract::{Authorized, OnDomain, Query, Segment};
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Comparison {
    /// Adds `previous`, for the same length of time before `from`.
    #[param(inline)]
    compare: Option<Compare>,
}

/// For a route that takes nothing more.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

/// A question about the link in the path, or about the team on a route without one.
pub struct StatsRequest {
    pub app: App,
    pub caller: Authorized,
    pub subject: Subject,
    pub question: Question,
    /// What only some routes take.
    pub rest: Query,
}

impl FromRequestParts<App> for StatsRequest {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let caller = Authorized::from_request_parts(parts, app).await?;
        let mut query = Query::from_request_parts(parts, app).await?;
        let is_team =
            RawPathParams::from_request_parts(parts, app).await.is_ok_and(|path| path.iter().next().is_none());
        let subject = match is_team {
            true => Subject::Team(query.take::<OfTeam>(&["team"])?.team),
            false => Subject::Link(LinkAddress {
                code: Segment::from_request_parts(parts, app).await?.0,
                domain: query.take::<OnDomain>(&["domain"])?.domain,
            }),
        };
        let question = Question {
            when: query.take(When::NAMES)?,
            links: query.take(LinkFilters::NAMES)?,
            clicks: query.take(ClickFilters::NAMES)?,
            compare: None,
        };
        Ok(Self { app: app.clone(), caller, subject, question, rest: query })
    }
}

impl StatsRequest {
    pub fn compared(mut self) -> Result<Self, Problem> {
        self.question.compare = self.rest.take::<Comparison>(&["compare"])?.compare;
        Ok(self)
    }

    /// `T` refuses the names that it does not know.
    pub fn finish<T: DeserializeOwned>(&mut self) -> Result<T, Problem> {
        Ok(std::mem::take(&mut self.rest).finish()?)
    }

    pub async fn read(mut self, parts: &[Part]) -> Result<Snapshot, Problem> {
        self.finish::<Nothing>()?;
        Ok(self.app.stats.read(&self.caller, &self.subject, &self.question, parts).await?)
    }
}
