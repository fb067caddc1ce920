//! Destinations, names, blocklists, visitors' headers and clicks.

#![no_main]

#[path = "../../shared/domain/tests/parsers/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    invariants::click(bytes);
    if let Ok(text) = std::str::from_utf8(bytes) {
        invariants::destination(text);
        invariants::further_path(text);
        invariants::name(text);
        invariants::blocklist(text);
        invariants::visitor_headers(text);
    }
});
