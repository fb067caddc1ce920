//! The figures of one link and of a team, which differ only in their path.

mod lists;
mod query;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use waypost_service::links::LinkFilters;
use waypost_service::links::tags::OfTeam;
use waypost_service::stats::{
    ClickFilters, Devices, Geo, Heatmap, Interval, Part, Referrers, Routes, Series, TopLink, Totals, When,
};

pub use self::lists::*;
use self::query::{Comparison, StatsRequest};
use super::links::Code;
use crate::extract::Json;
use crate::problem::Problem;

/// Declares a handler for a link and one for a team, which answer alike.
macro_rules! for_link_and_team {
    ($link:ident $link_path:literal $link_summary:literal, $team:ident $team_path:literal $team_summary:literal,
     $asked:pat_param $(, $param:ident)* => $body:ident: $view:expr) => {
        #[utoipa::path(get, path = $link_path, summary = $link_summary, tag = "Stats", security(("key" = ["read"])),
            params(Code, When, LinkFilters, ClickFilters $(, $param)*),
            responses((status = 200, description = "The figures", body = $body)))]
        pub async fn $link($asked: StatsRequest) -> Result<Json<$body>, Problem> {
            Ok(Json($view))
        }

        #[utoipa::path(get, path = $team_path, summary = $team_summary, tag = "Stats", security(("key" = ["read"])),
            params(OfTeam, When, LinkFilters, ClickFilters $(, $param)*),
            responses((status = 200, description = "The figures", body = $body)))]
        pub async fn $team(asked: StatsRequest) -> Result<Json<$body>, Problem> {
            $link(asked).await
        }
    };
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ByInterval {
    /// `day` by default.
    #[param(inline)]
    interval: Option<Interval>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TeamStats {
    #[serde(flatten)]
    totals: Totals,
    /// The ten with the most people.
    top_links: Vec<TopLink>,
}

/// Get a link's totals
#[utoipa::path(get, path = "/v1/urls/{code}/stats", tag = "Stats", security(("key" = ["read"])),
    params(Code, When, LinkFilters, ClickFilters, Comparison),
    responses((status = 200, description = "The totals", body = Totals)))]
pub async fn get_link_totals(asked: StatsRequest) -> Result<Json<Totals>, Problem> {
    Ok(Json(asked.compared()?.read(&[Part::Totals]).await?.totals))
}

/// Get the team's totals and top links
#[utoipa::path(get, path = "/v1/stats", tag = "Stats", security(("key" = ["read"])),
    params(OfTeam, When, LinkFilters, ClickFilters, Comparison),
    responses((status = 200, description = "The totals", body = TeamStats)))]
pub async fn get_team_totals(asked: StatsRequest) -> Result<Json<TeamStats>, Problem> {
    let stats = asked.compared()?.read(&[Part::Totals, Part::TopLinks]).await?;
    Ok(Json(TeamStats { totals: stats.totals, top_links: stats.top_links }))
}

for_link_and_team! {
    get_link_series "/v1/urls/{code}/stats/timeseries" "Get a link's clicks over time",
    get_team_series "/v1/stats/timeseries" "Get the team's clicks over time",
    mut asked, ByInterval => Series: {
        let ByInterval { interval } = asked.rest.take(&["interval"])?;
        asked.read(&[Part::Timeline]).await?.series(interval.unwrap_or_default())?
    }
}

for_link_and_team! {
    get_link_geo "/v1/urls/{code}/stats/geo" "Get a link's countries and cities",
    get_team_geo "/v1/stats/geo" "Get the team's countries and cities",
    asked => Geo: asked.read(&[Part::Geo]).await?.geo()
}

for_link_and_team! {
    get_link_referrers "/v1/urls/{code}/stats/referrers" "Get a link's referrers",
    get_team_referrers "/v1/stats/referrers" "Get the team's referrers",
    asked => Referrers: asked.read(&[Part::Referrers]).await?.referrers()
}

for_link_and_team! {
    get_link_devices "/v1/urls/{code}/stats/devices" "Get a link's devices, browsers, systems and bots",
    get_team_devices "/v1/stats/devices" "Get the team's devices, browsers, systems and bots",
    asked => Devices: asked.read(&[Part::Devices]).await?.devices()
}

for_link_and_team! {
    get_link_routes "/v1/urls/{code}/stats/routes" "Get a link's clicks by rule and variant, and its QR scans",
    get_team_routes "/v1/stats/routes" "Get the team's clicks by rule and variant, and its QR scans",
    asked => Routes: asked.read(&[Part::Routes]).await?.routes()
}

for_link_and_team! {
    get_link_heatmap "/v1/urls/{code}/stats/heatmap" "Get a link's clicks by weekday and hour",
    get_team_heatmap "/v1/stats/heatmap" "Get the team's clicks by weekday and hour",
    asked => Heatmap: asked.read(&[Part::Timeline]).await?.heatmap()
}
