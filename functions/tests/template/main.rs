//! Holds the templates against the code, so that the two cannot drift.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use strum::VariantNames;
use waypost_api::{Routes, routes};
use waypost_functions::Metric;
use waypost_store::Table;
use waypost_store::tables::{PK, SK, TTL};
use yaml_rust2::{Yaml, YamlLoader};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap()
}

/// Tags are dropped, so `!Sub text` reads as `text`.
fn load(path: &str) -> Yaml {
    YamlLoader::load_from_str(&read(path)).unwrap().remove(0)
}

fn text(value: &Yaml) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value:?} is not text"))
}

fn entries(map: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    map.as_hash().into_iter().flatten().map(|(key, value)| (text(key), value))
}

fn list(list: &Yaml) -> impl Iterator<Item = &Yaml> {
    list.as_vec().into_iter().flatten()
}

fn resources<'a>(template: &'a Yaml, kind: &'a str) -> impl Iterator<Item = &'a Yaml> {
    entries(&template["Resources"])
        .map(|(_, resource)| resource)
        .filter(move |resource| text(&resource["Type"]) == kind)
}

/// Each one's name and properties.
fn functions(template: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    resources(template, "AWS::Serverless::Function").map(|function| {
        let name = text(&function["Metadata"]["BuildProperties"]["Binary"]).strip_prefix("waypost-").unwrap();
        (name, &function["Properties"])
    })
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    method: String,
    path: String,
}

impl Route {
    fn new(method: &str, path: &str) -> Self {
        Self { method: method.to_uppercase(), path: path.to_owned() }
    }

    /// How well it fits a request, if at all. API Gateway prefers a full match to a greedy one, and then fixed text.
    fn fit(&self, request: &Route) -> Option<(bool, usize)> {
        let (mut own, asked): (Vec<_>, Vec<_>) = (self.path.split('/').collect(), request.path.split('/').collect());
        let is_greedy = own.pop_if(|last| *last == "{proxy+}").is_some();
        let is_variable = |segment: &str| segment.starts_with('{');
        let fits = (self.method == "ANY" || self.method == request.method)
            && if is_greedy { asked.len() > own.len() } else { asked.len() == own.len() }
            && own.iter().zip(&asked).all(|(own, asked)| own == asked || is_variable(own));
        fits.then(|| (!is_greedy, own.iter().filter(|segment| !is_variable(segment)).count()))
    }
}

fn declared_routes(template: &Yaml) -> Vec<(&str, Route)> {
    let mut declared = Vec::new();
    for (name, function) in functions(template) {
        for (_, event) in entries(&function["Events"]).filter(|(_, event)| text(&event["Type"]) == "HttpApi") {
            declared.push((name, Route::new(text(&event["Properties"]["Method"]), text(&event["Properties"]["Path"]))));
        }
    }
    declared
}

fn chosen<'a>(declared: &'a [(&'a str, Route)], request: &Route) -> &'a (&'a str, Route) {
    declared.iter().max_by_key(|(_, route)| route.fit(request)).unwrap()
}

fn operations(routes: Routes) -> BTreeSet<Route> {
    let document = serde_json::json!(routes.into_openapi());
    let paths = document["paths"].as_object().unwrap();
    paths
        .iter()
        .flat_map(|(path, item)| item.as_object().unwrap().keys().map(|method| Route::new(method, path)))
        .collect()
}

/// As the `main`s mount them.
fn handlers() -> Vec<(&'static str, Route)> {
    let groups = [
        ("create", routes::create()),
        ("read", routes::read()),
        ("update", routes::update()),
        ("delete", routes::delete()),
        ("alias-check", routes::alias_check()),
        ("stats", routes::stats()),
        ("accounts", routes::accounts()),
        ("moderation", routes::moderation()),
        ("domains", routes::domains()),
        ("transfer", routes::transfer()),
        ("meta", routes::meta()),
    ];
    groups.into_iter().flat_map(|(name, group)| operations(group).into_iter().map(move |route| (name, route))).collect()
}

#[test]
fn every_handler_is_reached_through_its_own_function() {
    let template = load("template.yaml");
    let (declared, handlers) = (declared_routes(&template), handlers());
    assert_eq!(handlers.iter().map(|(_, route)| route.clone()).collect::<BTreeSet<_>>(), operations(routes::all()));
    for (function, route) in &handlers {
        assert_eq!(chosen(&declared, route).0, *function, "{route:?}");
    }
    for (function, method, path) in [
        ("redirect", "GET", "/"),
        ("redirect", "HEAD", "/spring-sale"),
        ("redirect", "POST", "/an/imported/name"),
        ("dashboard", "GET", "/dashboard"),
        ("dashboard", "POST", "/dashboard/links/an-id"),
        ("meta", "GET", "/v1/unknown"),
    ] {
        assert_eq!(chosen(&declared, &Route::new(method, path)).0, function, "{method} {path}");
    }
}

#[test]
fn every_route_of_an_api_function_leads_to_a_handler() {
    let template = load("template.yaml");
    let declared = declared_routes(&template);
    let used: Vec<_> = handlers().iter().map(|(_, route)| chosen(&declared, route)).collect();
    let takes_any_path = ["redirect", "dashboard", "meta"];
    for route in declared.iter().filter(|(function, _)| !takes_any_path.contains(function)) {
        assert!(used.contains(&route), "{route:?}");
    }
}

#[test]
fn every_binary_is_deployed() {
    let template = load("template.yaml");
    let mains = fs::read_dir(in_repository("functions/src/bin")).unwrap();
    let built: BTreeSet<_> = mains.map(|main| main.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(functions(&template).map(|(name, _)| format!("{name}.rs")).collect::<BTreeSet<_>>(), built);
}

#[test]
fn tables_are_as_the_store_expects() {
    let template = load("template.yaml");
    let declared: Vec<_> = resources(&template, "AWS::DynamoDB::Table").map(|table| &table["Properties"]).collect();
    assert_eq!(declared.len(), Table::ALL.len());
    fn keys(holder: &Yaml) -> Vec<(&str, &str)> {
        list(&holder["KeySchema"]).map(|key| (text(&key["AttributeName"]), text(&key["KeyType"]))).collect()
    }

    for table in Table::ALL {
        let name = format!("${{AWS::StackName}}-{}", table.suffix());
        let found = declared.iter().find(|found| text(&found["TableName"]) == name).expect(&name);
        assert_eq!(keys(found), [(PK, "HASH"), (SK, "RANGE")][..1 + usize::from(table.has_sort_key())], "{name}");
        assert!(list(&found["AttributeDefinitions"]).all(|attribute| text(&attribute["AttributeType"]) == "S"));
        let ttl = &found["TimeToLiveSpecification"];
        let expected_ttl = table.has_ttl().then_some((TTL, true));
        assert_eq!(ttl["AttributeName"].as_str().zip(ttl["Enabled"].as_bool()), expected_ttl, "{name}");

        let indexes = list(&found["GlobalSecondaryIndexes"])
            .map(|index| (text(&index["IndexName"]), keys(index), text(&index["Projection"]["ProjectionType"])));
        let expected = table
            .indexes()
            .iter()
            .map(|index| (index.name, vec![(index.partition_key, "HASH"), (index.sort_key, "RANGE")], "ALL"));
        assert_eq!(indexes.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{name}");
    }
}

/// The string literals that start with `prefix`, in a folder's own source files.
fn literals(folder: &str, prefix: &str) -> BTreeSet<String> {
    let paths = fs::read_dir(in_repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let source: String = paths.filter(|path| path.is_file()).map(|path| fs::read_to_string(path).unwrap()).collect();
    let found: BTreeSet<_> = source.split('"').filter(|part| part.starts_with(prefix)).map(str::to_owned).collect();
    assert!(!found.is_empty(), "no {prefix} in {folder}");
    found
}

#[test]
fn template_sets_exactly_the_variables_that_the_code_reads() {
    let template = load("template.yaml");
    let holders = functions(&template).map(|(_, function)| function).chain([&template["Globals"]["Function"]]);
    let set = holders.flat_map(|holder| entries(&holder["Environment"]["Variables"])).map(|(name, _)| name.to_owned());
    let set: BTreeSet<_> = set.filter(|name| name.starts_with("WAYPOST_")).collect();
    let mut read = literals("functions/src", "WAYPOST_");
    // Only tests set these, to keep to loopback.
    read.remove("WAYPOST_WEB_RISK_URL");
    read.remove("WAYPOST_ALLOW_PRIVATE_TARGETS");
    assert_eq!(set, read);
}

#[test]
fn cloudfront_sends_the_headers_that_the_code_reads() {
    let edge = load("infra/edge.yaml");
    let policy = &edge["Resources"]["RedirectRequestPolicy"]["Properties"]["OriginRequestPolicyConfig"];
    let origin = &edge["Resources"]["Distribution"]["Properties"]["DistributionConfig"]["Origins"][0];
    let added = list(&origin["OriginCustomHeaders"]).map(|header| &header["HeaderName"]);
    let sent: BTreeSet<_> =
        list(&policy["HeadersConfig"]["Headers"]).chain(added).map(|name| text(name).to_lowercase()).collect();

    let mut needed = literals("functions/src", "x-");
    needed.extend(literals("shared/redirect/src", "cloudfront-"));
    needed.extend(
        ["accept-language", "purpose", "referer", "sec-purpose", "user-agent", "x-forwarded-host"].map(String::from),
    );
    assert_eq!(sent, needed);
}

#[test]
fn monitoring_watches_the_metrics_that_the_code_reports() {
    let monitoring = load("infra/monitoring.yaml");
    let alarms = resources(&monitoring, "AWS::CloudWatch::Alarm").map(|alarm| &alarm["Properties"]);
    let own: Vec<_> =
        alarms.filter(|alarm| text(&alarm["Namespace"]) == "Waypost").map(|alarm| text(&alarm["MetricName"])).collect();
    assert!(!own.is_empty() && own.iter().all(|name| Metric::VARIANTS.contains(name)), "{own:?}");

    let dashboard = text(&monitoring["Resources"]["Dashboard"]["Properties"]["DashboardBody"]);
    serde_json::from_str::<serde_json::Value>(dashboard).expect("the dashboard is JSON");
    for name in Metric::VARIANTS {
        assert!(dashboard.contains(&format!(r#"["Waypost", "{name}", "Stack""#)), "{name}");
    }
}
