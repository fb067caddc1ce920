//! `--demo`: made-up links, and made-up clicks that go through the real pipeline.

use jiff::SignedDuration;
use serde_json::{Value, json};
use waypost_click_pipeline::Pipeline;
use waypost_click_pipeline::made_up::{ClickGenerator, Target};
use waypost_domain::Click;
use waypost_domain::decide::{Outcome, Verification, Visit, decide};
use waypost_domain::targeting::VisitorTraits;
use waypost_service::App;
use waypost_service::accounts::setup::FirstAccess;

const PAST: SignedDuration = SignedDuration::from_hours(45 * 24);
const CLICKS: usize = 40_000;
const VISITORS: u64 = 25_000;

/// The alias, title and campaign of each link, the most clicked first.
const LINKS: [(&str, &str, &str); 12] = [
    ("spring-sale", "Spring sale", "spring"),
    ("get-the-app", "Get the app", "product"),
    ("pricing-test", "Pricing page, two versions", "product"),
    ("newsletter", "This month's newsletter", "email"),
    ("lookbook", "Spring lookbook", "spring"),
    ("webinar-signup", "Webinar sign-up", "events"),
    ("poster-code", "Shop window poster", "spring"),
    ("release-notes", "Release notes", "product"),
    ("were-hiring", "Open positions", "company"),
    ("feedback", "Customer survey", "email"),
    ("conference", "Conference schedule", "events"),
    ("press-kit", "Press kit", "company"),
];

/// Never mixes made-up data with real, and never fails the start, which has a key to print.
pub async fn offer(app: &App, pipeline: &Pipeline, first_access: Option<&FirstAccess>) {
    match first_access {
        None => tracing::warn!("--demo adds nothing, since this data folder is not new"),
        Some(access) => {
            if let Err(error) = fill(app, pipeline, &access.api_key).await {
                tracing::error!(%error, "the demo's data is incomplete");
            }
        }
    }
}

/// `key` is the first administrator's, whose team gets the links.
async fn fill(app: &App, pipeline: &Pipeline, key: &str) -> anyhow::Result<()> {
    let (caller, now) = (app.auth.caller_with_key(key).await?, app.clock().now());
    let mut links = Vec::new();
    for (alias, title, campaign) in LINKS.into_iter().rev() {
        let new = serde_json::from_value(new_link(alias, title, campaign))?;
        // So that the link is older than its clicks.
        app.clock().advance(-PAST);
        let created = app.links.create_link(&caller, new, None).await;
        app.clock().advance(PAST);
        let view = created?;
        let target = Target { link: view.id.to_string(), team: view.team.to_string(), name: view.code };
        links.insert(0, (target, app.links.readable_link(&caller, &(&view.id).into()).await?));
    }

    let (site, mut generator) = (app.resolver().site(now).await?, ClickGenerator::new(1, VISITORS));
    for at_ms in ClickGenerator::times_ms(now - PAST, now, CLICKS) {
        let (target, link) = &links[generator.rank(links.len())];
        let click = generator.click(target, at_ms);
        let audience =
            VisitorTraits { system: waypost_user_agents::of_click(&click).system, ..VisitorTraits::default() };
        let visit = Visit {
            now,
            verification: Verification::Person,
            audience,
            visitor: click.visitor,
            query: "",
            path: Default::default(),
            used_up: false,
        };
        if let Outcome::Redirect(redirect) = decide(link, &site, &visit) {
            pipeline.record_patiently(&Click { route: redirect.route, ..click }).await;
        }
    }
    pipeline.settle().await;
    Ok(())
}

fn new_link(alias: &str, title: &str, campaign: &str) -> Value {
    let url = |page: &str| format!("https://example.com/{alias}{page}");
    let mut link = json!({
        "longUrl": url(""),
        "customAlias": format!("demo-{alias}"),
        "title": format!("{title} (demo, made-up clicks)"),
        "tags": ["demo", campaign],
    });
    match alias {
        "get-the-app" => {
            let rule = |system| json!({"longUrl": url(&format!("/{system}")), "systems": [system]});
            link["rules"] = json!([rule("ios"), rule("android")]);
        }
        "pricing-test" => {
            link["variants"] = json!([{"longUrl": url("/a"), "weight": 2}, {"longUrl": url("/b"), "weight": 1}])
        }
        _ => {}
    }
    link
}
