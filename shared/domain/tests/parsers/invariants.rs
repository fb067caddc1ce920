//! What must hold for any input. The seeded tests beside this and the fuzz target both call these.

use percent_encoding::percent_decode_str;
use url::Url;
use waypost_domain::click::referrer_host;
use waypost_domain::further_path::FurtherPath;
use waypost_domain::name::{alias_candidates, is_route};
use waypost_domain::site::{Blocklist, parse_blocked_host, parse_host};
use waypost_domain::spelling::{MAX_SPELLINGS, sheddable_marks};
use waypost_domain::targeting::preferred_language;
use waypost_domain::{Click, Destination, Name};

/// An accepted destination fits a header, reads back the same, and leads to the host that was screened.
pub fn destination(text: &str) {
    let Ok(destination) = Destination::parse("longUrl", text) else { return };
    let stored = destination.as_str();
    assert!(stored.bytes().all(|byte| byte.is_ascii_graphic()), "{stored:?}");
    assert_eq!(Destination::parse("longUrl", stored).as_ref(), Ok(&destination));
    assert_eq!(Destination::from(stored.to_owned()), destination);
    for location in [stored, &destination.with_visitors(FurtherPath::default(), text)] {
        let url = Url::parse(location).unwrap();
        assert!(matches!(url.scheme(), "http" | "https"), "{location:?}");
        assert_eq!(url.host_str().unwrap().trim_end_matches('.'), destination.host(), "{location:?}");
    }
}

/// Whatever is forwarded stays on the destination's host and under its path, however often a server decodes it.
pub fn further_path(text: &str) {
    let request = format!("/name/{text}");
    let Some(path) = FurtherPath::of(&request) else { return };
    for (destination, own_path) in [("https://example.com", "/"), ("https://example.com/docs?a=1#top", "/docs")] {
        let mut location = Destination::parse("longUrl", destination).unwrap().with_visitors(path, "").into_owned();
        assert!(location.bytes().all(|byte| byte.is_ascii_graphic()), "{location:?}");
        for _ in 0..4 {
            let url = Url::parse(&location).unwrap();
            assert!(url.host_str() == Some("example.com") && url.path().starts_with(own_path), "{location:?}");
            location = percent_decode_str(&location).decode_utf8_lossy().into_owned();
        }
    }
}

/// A browser that follows an accepted name's short URL asks for exactly that name.
pub fn name(text: &str) {
    if let Ok(name) = Name::imported("code", text) {
        let url = Url::parse(&format!("https://go.example/{}", name.in_path())).unwrap();
        assert_eq!(percent_decode_str(&url.path()[1..]).decode_utf8().unwrap(), text);
        assert!(!is_route(text));
        let shadowed = name.would_shadow();
        assert!(shadowed.len() <= MAX_SPELLINGS && shadowed.iter().all(|other| other.text != text));
        // An import sends names in this order, so that one file can hold both.
        let mut exact = shadowed.iter().filter(|other| !other.aliases_only);
        assert!(exact.all(|other| sheddable_marks(&other.text) < sheddable_marks(text)), "{text:?}");
    }
    for alias in Name::alias("customAlias", text).into_iter().chain(alias_candidates(text, 2031)) {
        assert_ne!(alias.as_str().len(), 7);
        assert_eq!(alias.in_path(), alias.as_str());
    }
}

/// A blocked host has one spelling, and stops a destination on it or under it.
pub fn blocklist(text: &str) {
    if let Err(refusal) = Blocklist::parse(text) {
        assert!(refusal.field.starts_with("line "));
    }
    let Ok(host) = parse_blocked_host("host", text) else { return };
    assert_eq!(parse_host("host", &host).as_ref(), Ok(&host));
    let list = Blocklist::parse(&host).unwrap();
    for url in [format!("https://{host}/"), format!("https://www.{host}./")] {
        assert!(Destination::parse("longUrl", &url).ok().is_none_or(|to| list.covers(to.host())), "{url}");
    }
}

/// Only a host is kept of a referrer, and only one tag of the languages.
pub fn visitor_headers(text: &str) {
    let host = referrer_host(text);
    assert!(host.len() <= 253 && text.contains(host));
    assert!(!host.contains(['/', '?', '#', '@', ':', ' ']), "{host:?}");
    let language = preferred_language(text);
    assert!(text.contains(language) && !language.contains([',', ';']) && language != "*", "{language:?}");
}

/// Whatever decodes uses up input, and survives being encoded again.
pub fn click(bytes: &[u8]) {
    let Ok((click, rest)) = Click::decode(bytes) else { return };
    assert!(rest.len() < bytes.len());
    let mut again = Vec::new();
    click.encode_into(&mut again);
    assert_eq!(Click::decode(&again).unwrap(), (click, &[][..]));
}
