//! The charts and totals that a link's page and the team's overview share.

use askama::Template;
use axum::Json;
use axum::extract::Path;
use axum::response::IntoResponse;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use waypost_api::extract::Query;
use waypost_service::links::{LinkAddress, LinkFilters};
use waypost_service::stats::{
    ClickFilters, Interval, OlderClicks, Part, Point, Question, Share, Snapshot, Subject, TopLink, Totals, Treatment,
    When,
};
use waypost_service::{Paging, Result};

use crate::charts::{self, Bars, HeatmapCell, Map, Ranking};
use crate::countries;
use crate::fields::Fields;
use crate::page::Page;
use crate::session::Session;
use crate::text::{capitalised, without_scheme};

/// Each with the number of days that it covers, up to today.
const RANGES: [(&str, &str, Option<i32>); 6] = [
    ("1", "Today", Some(1)),
    ("7", "7 days", Some(7)),
    ("30", "30 days", Some(30)),
    ("90", "90 days", Some(90)),
    ("365", "A year", Some(365)),
    ("all", "All time", None),
];

pub struct Figures {
    pub totals: Totals,
    /// The chosen one of `ranges`, or empty for dates that were typed.
    pub range: &'static str,
    pub ranges: &'static [(&'static str, &'static str, Option<i32>)],
    pub from: String,
    pub to: String,
    pub zone_name: String,
    /// The range and the subject, for the live count and the download.
    pub query: String,
    pub bars: Bars,
    /// Each filter in the page's URL, with one of its values.
    pub filters: Vec<(&'static str, String)>,
    pub map: Map,
    pub countries: Ranking,
    pub rankings: Vec<Ranking>,
    pub heatmap: Vec<(&'static str, Vec<HeatmapCell>)>,
    pub top_links: Vec<TopLink>,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    session: &'a Session,
    figures: Figures,
}

pub async fn show_overview(session: Session) -> Page {
    let figures = Figures::read(&session, Subject::Team(session.query.filled("team"))).await?;
    session.render(&Overview { session: &session, figures })
}

/// The script asks for this every few seconds.
pub async fn live(session: Session) -> Page {
    let link = session.query.filled("of").map(|id| Subject::Link(LinkAddress::of(&id)));
    let subject = link.unwrap_or_else(|| Subject::Team(session.query.filled("team")));
    let stats = session.app.stats.read(&session.caller, &subject, &question(&session.query)?, &[Part::Totals]).await?;
    Ok(Json(stats.totals).into_response())
}

pub async fn download_clicks(Path(id): Path<String>, session: Session) -> Page {
    let (link, question) = (Subject::Link(LinkAddress::of(&id)), question(&session.query)?);
    let csv = session.app.stats.clicks_csv(&session.caller, &link, &question, &Paging::default()).await?;
    Ok(waypost_api::routes::download("clicks", csv))
}

/// A page's URL takes the API's filters.
fn question(fields: &Fields) -> Result<Question> {
    let mut query = Query::of(&fields.encode());
    Ok(Question {
        when: When { from: fields.filled("from"), to: fields.filled("to"), tz: fields.filled("tz") },
        links: query.take(LinkFilters::NAMES)?,
        clicks: query.take(ClickFilters::NAMES)?,
        compare: None,
    })
}

impl Figures {
    pub async fn read(session: &Session, subject: Subject) -> Result<Self> {
        let mut question = question(&session.query)?;
        let when = &mut question.when;
        let zone_name = when.tz.get_or_insert_with(|| session.zone_name().to_owned()).clone();
        // The service refuses an unknown zone.
        let zone = TimeZone::get(&zone_name).unwrap_or(TimeZone::UTC);
        let has_dates = when.from.is_some() || when.to.is_some();
        let default = if has_dates {
            ""
        } else if matches!(subject, Subject::Link(_)) {
            "all"
        } else {
            "30"
        };
        let wanted = session.query.filled("range").unwrap_or_else(|| default.to_owned());
        let range = RANGES.iter().find(|(key, ..)| *key == wanted);
        if let Some((.., days)) = range {
            let today = zone.to_datetime(session.app.clock().now()).date();
            (when.from, when.to) = (days.map(|days| today.saturating_sub((days - 1).days()).to_string()), None);
        }

        let stats = session.app.stats.read(&session.caller, &subject, &question, Part::ALL).await?;
        let (from, to) = (question.when.from.unwrap_or_default(), question.when.to.unwrap_or_default());
        let given =
            |name: &&'static str| session.query.all(name).map(|value| (*name, value.to_owned())).collect::<Vec<_>>();
        let filters: Vec<_> = LinkFilters::NAMES
            .iter()
            .chain(ClickFilters::NAMES)
            .flat_map(given)
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let mut query = Fields::default();
        [("from", &from), ("to", &to), ("tz", &zone_name)]
            .into_iter()
            .chain(filters.iter().map(|(name, value)| (*name, value)))
            .for_each(|(name, value)| query.push(name, value));
        match subject {
            Subject::Link(address) => query.push("of", address.code),
            Subject::Team(team) => query.push("team", team.unwrap_or_default()),
        }
        let (geo, (interval, points)) = (stats.geo(), readable_series(&stats)?);
        Ok(Self {
            range: range.map_or("", |(key, ..)| key),
            ranges: &RANGES,
            from,
            to,
            zone_name,
            query: query.encode(),
            bars: Bars::of(&points, interval, &zone),
            filters,
            map: Map::of(&geo.countries),
            countries: Ranking::of("Countries", &geo.countries, |share| countries::name(&share.name)),
            rankings: rankings(&stats, &geo.cities),
            heatmap: charts::heatmap(&stats.heatmap().cells),
            top_links: stats.top_links,
            totals: stats.totals,
        })
    }

    /// Each total's name in the live reply, its label and its value.
    pub fn tiles(&self) -> [(&'static str, &'static str, u64); 5] {
        let Totals { clicks, people, bots, unique_visitors, today, .. } = self.totals;
        [
            ("clicks", "Clicks", clicks),
            ("people", "From people", people),
            ("bots", "From bots", bots),
            ("uniqueVisitors", "Unique visitors", unique_visitors),
            ("today", "Today", today),
        ]
    }

    /// What to say of the clicks that are past retention, after their date.
    pub fn older_clicks(&self) -> Option<(Timestamp, &'static str)> {
        self.totals.coverage.older_clicks.map(|OlderClicks { before, are }| match are {
            Treatment::InWholeDays => {
                (before, "are kept by whole UTC days, so the map and the lists can cover a few more.")
            }
            Treatment::LeftOut => (before, "are no longer kept one by one, so a filter leaves them out."),
        })
    }

    pub fn zones(&self) -> Vec<String> {
        let names = jiff::tz::db().available().map(|name| name.to_string());
        names.filter(|name| name == "UTC" || (name.contains('/') && !name.starts_with("Etc/"))).collect()
    }
}

/// The finest interval that leaves each bar wide enough to point at.
fn readable_series(stats: &Snapshot) -> Result<(Interval, Vec<Point>)> {
    let interval = match stats.series(Interval::Day).map_or(usize::MAX, |days| days.points.len()) {
        ..=2 => Interval::Hour,
        3..=100 => Interval::Day,
        101..=750 => Interval::Week,
        _ => Interval::Month,
    };
    Ok((interval, stats.series(interval)?.points))
}

fn rankings(stats: &Snapshot, cities: &[Share]) -> Vec<Ranking> {
    let word = |share: &Share| capitalised(&share.name);
    let as_given =
        |share: &Share| if matches!(&*share.name, "direct" | "unknown") { word(share) } else { share.name.clone() };
    let city = |share: &Share| {
        share.country.as_ref().map_or_else(|| as_given(share), |code| format!("{}, {code}", share.name))
    };
    let route = |share: &Share| {
        share
            .short_url
            .as_ref()
            .map_or_else(|| word(share), |url| format!("{} of {}", word(share), without_scheme(url)))
    };
    let source = |share: &Share| if share.name == "qr" { "QR code" } else { "Link" }.to_owned();
    let (devices, routes) = (stats.devices(), stats.routes());
    let mut rankings = vec![
        Ranking::of("Cities", cities, city),
        Ranking::of("Referrers", &stats.referrers().referrers, as_given),
        Ranking::of("Browsers", &devices.browsers, as_given),
        Ranking::of("Systems", &devices.systems, as_given),
        Ranking::of("Devices", &devices.devices, word),
        Ranking::of("Bots", &devices.bots, as_given),
    ];
    if routes.routes.iter().any(|share| share.name != "main") {
        rankings.push(Ranking::of("Rules and variants", &routes.routes, route));
    }
    if routes.sources.iter().any(|share| share.name == "qr") {
        rankings.push(Ranking::of("Scans and clicks", &routes.sources, source));
    }
    rankings
}
