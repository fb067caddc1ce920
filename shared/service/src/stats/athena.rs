//! Writes a question as SQL for the archive's Athena table. DuckDB takes the same.

use jiff::Timestamp;
use waypost_analytics::{DIRECT, Dimension, TimeRange, UNKNOWN};
use waypost_click_index::Wanted;
use waypost_domain::LinkId;
use waypost_domain::channel::CHANNELS;
use waypost_store::listing::id_at;

use super::inquiry::Inquiry;
use crate::Result;

/// Athena takes a query of up to 256 KB.
const MAX_LISTED_LINKS: usize = 4_000;
const FIGURES: &str = "count(DISTINCT click_id) FILTER (WHERE bot = '') AS people, \
    count(DISTINCT click_id) FILTER (WHERE bot <> '') AS bots, \
    count(DISTINCT visitor) FILTER (WHERE bot = '') AS unique_visitors";

const CHOSEN_LINKS: &str = "SELECT id FROM chosen_links /* GET /v1/stats/links?format=csv, with the same filters */";
const JOINING: &str = "\n/* For a link's tags and other fields, join by_link to the id in waypost export */";

impl Inquiry<'_> {
    pub(super) async fn athena_query(&self, range: TimeRange, wanted: &Wanted) -> Result<String> {
        let mut tests = self.link_tests().await?;
        let date = |time: Timestamp| quoted(&time.strftime("%Y-%m-%d").to_string());
        let moment = |time: Timestamp| quoted(&time.strftime("%Y-%m-%d %H:%M:%S%.3f").to_string());
        tests.extend(
            range.from.map(|from| format!("day >= {} AND clicked_at >= TIMESTAMP {}", date(from), moment(from))),
        );
        tests.extend(range.to.map(|to| format!("day <= {} AND clicked_at < TIMESTAMP {}", date(to), moment(to))));
        for filter in &self.click_filters {
            let name = if filter.is_of_channels { channel() } else { name_in(filter.dimension).1 };
            tests.push(format!("lower({name}) IN ({})", listed(filter.values.iter().map(String::as_str))));
        }

        // One set of rows for each list that was asked for, and one for the totals.
        let mut sets: Vec<Vec<(&str, String)>> =
            wanted.dimensions.iter().map(|dimension| grouping(*dimension)).collect();
        sets.extend(wanted.links.then(|| grouping(Dimension::Link)));
        let zone = quoted(self.window.zone.iana_name().unwrap_or("UTC"));
        sets.extend(
            wanted
                .timeline
                .then(|| vec![("local_hour", format!("date_trunc('hour', clicked_at AT TIME ZONE {zone})"))]),
        );
        let mut columns = sets.concat();
        columns.sort_unstable();
        columns.dedup();
        let named: String = columns.iter().map(|(name, value)| format!(", {value} AS {name}")).collect();
        let shown: String = columns.iter().map(|(name, _)| format!("{name}, ")).collect();
        let names = |set: &Vec<(&str, String)>| set.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let sets: String = sets.iter().map(|set| format!("({}), ", names(set))).collect();
        Ok(format!(
            "SELECT {shown}{FIGURES}\nFROM (SELECT click_id, visitor, bot{named} FROM clicks\nWHERE {}) AS chosen\n\
             GROUP BY GROUPING SETS ({sets}())\nORDER BY people DESC{}",
            tests.join("\nAND "),
            if wanted.links { JOINING } else { "" }
        ))
    }

    async fn link_tests(&self) -> Result<Vec<String>> {
        let mut tests = vec![match &self.link {
            Some(link) => format!("link_id = {}", quoted(link.id.as_str())),
            None => format!("team_id = {}", quoted(self.team.as_str())),
        }];
        let of_domain = |domain| {
            let beginnings = LinkId::beginnings(domain);
            let length = beginnings.first().map_or(0, String::len);
            format!("substr(link_id, 1, {length}) IN ({})", listed(beginnings.iter().map(String::as_str)))
        };
        let domains: Vec<String> = self.choice.domains.iter().map(of_domain).collect();
        tests.extend((!domains.is_empty()).then(|| format!("({})", domains.join(" OR "))));
        let ids = if self.choice.tests_fields {
            let catalog = self.stats.links.catalog_for(&self.team, &self.choice).await?;
            let chosen = catalog.all(self.choice.filter.clone()).await?;
            Some(match chosen.len() {
                ..=MAX_LISTED_LINKS => listed(catalog.positions(&chosen).await?.iter().map(|at| id_at(at))),
                _ => CHOSEN_LINKS.to_owned(),
            })
        } else {
            self.choice.named.as_ref().map(|named| listed(named.iter().map(LinkId::as_str)))
        };
        tests.extend(ids.map(|ids| format!("link_id IN ({ids})")));
        Ok(tests)
    }
}

fn grouping(dimension: Dimension) -> Vec<(&'static str, String)> {
    match dimension {
        Dimension::City => vec![name_in(Dimension::Country), name_in(dimension)],
        Dimension::Referrer => vec![("by_channel", channel()), name_in(dimension)],
        Dimension::Route => {
            vec![name_in(dimension), ("by_route_of", "CASE WHEN route LIKE '% %' THEN link_id END".into())]
        }
        _ => vec![name_in(dimension)],
    }
}

/// A column's name in the result, and its value.
fn name_in(dimension: Dimension) -> (&'static str, String) {
    let or = |column: &str, missing: &str| format!("coalesce(nullif({column}, ''), '{missing}')");
    match dimension {
        Dimension::Country => ("by_country", or("country", UNKNOWN)),
        Dimension::City => ("by_city", or("city", UNKNOWN)),
        Dimension::Referrer => ("by_referrer", or("referrer", DIRECT)),
        Dimension::Device => ("by_device", "device".into()),
        Dimension::Browser => ("by_browser", "browser".into()),
        Dimension::System => ("by_system", "\"system\"".into()),
        Dimension::Route => ("by_route", "route".into()),
        Dimension::Source => ("by_source", "CASE WHEN qr THEN 'qr' ELSE 'link' END".into()),
        Dimension::Bot => ("by_bot", "bot".into()),
        Dimension::Link | Dimension::Domain => ("by_link", "link_id".into()),
        Dimension::ExternalId => ("by_external_id", "external_id".into()),
    }
}

fn channel() -> String {
    let case = |(channel, hosts): &(&str, &str)| {
        let tests: Vec<String> = hosts.split(' ').map(|host| format!("'.' || referrer LIKE '%.{host}'")).collect();
        format!("WHEN {} THEN {} ", tests.join(" OR "), quoted(channel))
    };
    format!("CASE {}ELSE {} END", CHANNELS.iter().map(case).collect::<String>(), name_in(Dimension::Referrer).1)
}

fn listed<'a>(values: impl Iterator<Item = &'a str>) -> String {
    let values: Vec<String> = values.map(quoted).collect();
    if values.is_empty() { "NULL".to_owned() } else { values.join(", ") }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
