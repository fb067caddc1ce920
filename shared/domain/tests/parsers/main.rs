//! Seeded runs of awkward input through each parser. `fuzz/` runs the same checks under a coverage-guided fuzzer.

mod invariants;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use waypost_domain::targeting::preferred_language;
use waypost_domain::{Click, Route};

const URL_LIKE: &str = "(https?://|HTTP://|//|\\*\\.)?([a-cA]{1,3}\\.?|[0-9.]{1,3}|\\[::1\\]|xn--|%2e|%41|[/\\\\@:?#% ü。ß\u{ad}+-]|\\PC){1,10}";

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_destination_leads_to_the_host_that_was_screened(text in URL_LIKE) {
        invariants::destination(&text);
    }

    #[test]
    fn a_forwarded_path_never_leaves_its_destination(text in "(a|\\.\\.?|%2e|%252E|%2f|%5c|%25|%09|%3f|[/\\\\@:; é]){0,8}") {
        invariants::further_path(&text);
    }

    #[test]
    fn a_name_survives_the_trip_through_a_browser(text in "([aB1./ +?#%\\\\\"<|é。）&=-]|api|v1|health|\\PC){0,9}") {
        invariants::name(&text);
    }

    #[test]
    fn a_blocked_host_stops_its_destinations(text in URL_LIKE) {
        invariants::blocklist(&text);
    }

    #[test]
    fn only_a_host_is_kept_of_a_referrer(text in URL_LIKE) {
        invariants::visitor_headers(&text);
    }

    #[test]
    fn one_tag_is_kept_of_any_language_header(text in "(en|pt-BR|[*,;= ]|q=|0\\.[0-9]|NaN|inf|-1|\\PC){0,12}") {
        invariants::visitor_headers(&text);
    }

    #[test]
    fn the_preferred_language_is_the_first_with_the_highest_quality(qualities in prop::collection::vec(0..=10_u8, 1..6)) {
        let entries = qualities.iter().enumerate().map(|(index, tenths)| format!("x{index} ; q={}", f32::from(*tenths) / 10.0));
        let header = entries.collect::<Vec<_>>().join(", ");
        let best = qualities.iter().position(|quality| *quality > 0 && Some(quality) == qualities.iter().max());
        prop_assert_eq!(preferred_language(&header), best.map(|index| format!("x{index}")).unwrap_or_default());
    }

    #[test]
    fn a_cut_click_is_refused_and_a_damaged_one_does_no_harm(city in "\\PC{0,9}", at: Index, byte: u8, at_ms: i64) {
        let click = Click { at_ms, link: "lnk_Ki9h", city: &city, route: Route::Rule(byte.into()), ..Click::default() };
        let mut bytes = Vec::new();
        click.encode_into(&mut bytes);
        prop_assert_eq!(Click::decode(&bytes).unwrap().0, click);
        prop_assert!(Click::decode(&bytes[..at.index(bytes.len())]).is_err());
        *at.get_mut(&mut bytes) = byte;
        invariants::click(&bytes);
    }
}
