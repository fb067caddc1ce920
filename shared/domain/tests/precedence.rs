//! Every combination of a link's features, against the order of precedence in docs/links.md.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use waypost_domain::decide::{Outcome, Verification, Visit, decide};
use waypost_domain::further_path::FurtherPath;
use waypost_domain::link::{Maker, Takedown};
use waypost_domain::secret::PasswordHash;
use waypost_domain::targeting::{VisitorTraits, pick_variant};
use waypost_domain::{
    AccountId, Destination, Device, DomainKey, Link, Name, Route, Rule, Settings, Site, Status, TeamId, Utm, Variant,
};

const NOW: Timestamp = Timestamp::constant(2_000_000_000, 0);

fn url(host: &str) -> Destination {
    Destination::parse("url", &format!("https://{host}.example/")).unwrap()
}

fn site(blocked: &str) -> Site {
    Site {
        base_url: "https://go.example".parse().unwrap(),
        visitor_key: Default::default(),
        hosts: HashMap::new(),
        domains: HashMap::new(),
        managed_blocklist: [format!("{blocked}.example")].into_iter().collect(),
        file_blocklist: Default::default(),
    }
}

fn variants(weights: &[u32]) -> Vec<Variant> {
    weights.iter().map(|&weight| Variant { long_url: url("variant"), weight, name: None, number: None }).collect()
}

prop_compose! {
    fn links()(
        (taken_down, deleted) in (prop::bool::weighted(0.1), prop::bool::weighted(0.1)),
        (starts, expires) in (prop::option::of(-2..2_i64), prop::option::of(-1..4_i64)),
        [fallback, limited, password, rule, split, tagged, forward_path, card] in any::<[bool; 8]>(),
    ) -> Link {
        let at = |seconds| NOW + SignedDuration::from_secs(seconds);
        let mobile = Rule { long_url: url("rule"), countries: vec![], devices: vec![Device::Mobile], systems: vec![], languages: vec![], name: None, number: None };
        let settings = Settings {
            starts_at: starts.map(at),
            expires_at: expires.map(at),
            fallback_url: fallback.then(|| url("fallback")),
            max_clicks: limited.then_some(3),
            password: password.then(|| serde_json::from_str::<PasswordHash>("\"hash\"").unwrap()),
            rules: rule.then_some(mobile).into_iter().collect(),
            variants: variants(if split { &[1, 2] } else { &[] }),
            utm: tagged.then(|| Box::new(Utm { source: Some("print".into()), ..Utm::default() })),
            forward_path,
            preview: card.then(Box::default),
            ..Settings::leading_to(url("main"))
        };
        let maker = Maker { account: AccountId::anonymous(), team: TeamId::anonymous() };
        Link {
            takedown: taken_down.then(|| Takedown { reason: "abuse".into(), at: NOW }),
            deleted_at: deleted.then_some(NOW),
            ..Link::new(DomainKey::default(), Name::alias("code", "some-link").unwrap(), settings, maker, NOW)
        }
    }
}

prop_compose! {
    fn visits()(
        verification in prop::sample::select(&[Verification::Looking, Verification::Previewing, Verification::Person, Verification::Confirmed, Verification::Unlocked][..]),
        device in prop::sample::select(&[Device::Mobile, Device::Desktop][..]),
        (visitor, used_up) in any::<(u64, bool)>(),
    ) -> Visit<'static> {
        Visit { now: NOW, verification, audience: VisitorTraits { device, ..VisitorTraits::default() }, visitor, query: "", path: FurtherPath::of("/some-link/more").unwrap(), used_up }
    }
}

/// The documented table, a row at a time. It gives a page's name or a URL.
fn by_the_table(link: &Link, visit: &Visit, blocked: &str) -> String {
    let settings = &link.settings;
    let closed = [
        (settings.starts_at > Some(NOW), Status::Scheduled),
        (settings.expires_at.is_some_and(|end| end <= NOW), Status::Expired),
        (settings.max_clicks.is_some() && visit.used_up, Status::UsedUp),
    ];
    let closed = closed.into_iter().find_map(|(applies, status)| applies.then_some(status));
    let destination = match () {
        () if closed.is_some() => "fallback",
        () if !settings.rules.is_empty() && visit.audience.device == Device::Mobile => "rule",
        () if !settings.variants.is_empty() => "variant",
        () => "main",
    };
    let path = if settings.forward_path && closed.is_none() { "more" } else { "" };
    let url = format!(
        "https://{destination}.example/{path}{}",
        if settings.utm.is_some() { "?utm_source=print" } else { "" }
    );
    let is_looking = matches!(visit.verification, Verification::Looking | Verification::Previewing);
    let rows = [
        (link.takedown.is_some(), Status::TakenDown.to_string()),
        (link.deleted_at.is_some(), Status::Deleted.to_string()),
        (closed.is_some() && settings.fallback_url.is_none(), closed.map(|it| it.to_string()).unwrap_or_default()),
        (destination == blocked, Status::Blocked.to_string()),
        (closed.is_some(), url.clone()),
        (settings.preview.is_some() && visit.verification == Verification::Previewing, "card".to_owned()),
        (settings.password.is_some() && visit.verification != Verification::Unlocked, "password".to_owned()),
        (settings.max_clicks.is_some() && is_looking, "continue".to_owned()),
    ];
    rows.into_iter().find(|(applies, _)| *applies).map_or(url, |(_, result)| result)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4_000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_decision_follows_the_documented_order(
        link in links(),
        visit in visits(),
        blocked in prop::sample::select(&["none", "none", "main", "rule", "variant", "fallback"][..]),
    ) {
        let result = match decide(&link, &site(blocked), &visit) {
            Outcome::Redirect(to) => to.location.into_owned(),
            Outcome::ShowCard(_) => "card".to_owned(),
            Outcome::Stopped(status) => status.to_string(),
            Outcome::AskPassword => "password".to_owned(),
            Outcome::AskToContinue => "continue".to_owned(),
        };
        prop_assert_eq!(result, by_the_table(&link, &visit, blocked));
    }

    #[test]
    fn a_guarded_link_shows_a_looker_only_its_fallback_and_charges_everyone_else(link in links(), visit in visits()) {
        if let Outcome::Redirect(to) = decide(&link, &site("none"), &visit) {
            let settings = &link.settings;
            let is_guarded = settings.max_clicks.is_some() || settings.password.is_some() || link.is_scheduled(NOW);
            let is_looking = matches!(visit.verification, Verification::Looking | Verification::Previewing);
            prop_assert!(!is_guarded || !is_looking || to.route == Route::Fallback);
            prop_assert_eq!(to.spends, settings.max_clicks.is_some() && to.route != Route::Fallback);
        }
    }

    #[test]
    fn an_answer_that_may_be_cached_is_everyones_for_that_long(link in links(), first in visits(), other in visits()) {
        let site = site("none");
        if let Outcome::Redirect(to) = decide(&link, &site, &first) && to.holds_for.is_positive() {
            let last_moment = Visit { now: NOW + to.holds_for - SignedDuration::from_millis(1), ..other };
            let later = decide(&link, &site, &last_moment);
            prop_assert!(matches!(later, Outcome::Redirect(same) if same.location == to.location && !same.spends));
        }
    }
}

#[test]
fn variants_share_visitors_by_weight() {
    let (variants, mut picks) = (variants(&[1, 3, 6]), [0_i32; 3]);
    (0..20_000).for_each(|visitor| picks[pick_variant(&variants, &"lnk_a".into(), visitor).unwrap()] += 1);
    for (picked, expected) in picks.into_iter().zip([2_000, 6_000, 12_000]) {
        assert!((picked - expected).abs() < 250, "{picks:?}");
    }
}
