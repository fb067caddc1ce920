//! Text as a search compares it: without case or accents.

use icu_normalizer::DecomposingNormalizerBorrowed;
use percent_encoding::percent_decode_str;
use waypost_domain::Link;

/// What a search looks in: a link's names, title, tags, external id, campaign fields and destinations, a line each.
pub fn searched_text(link: &Link) -> String {
    let (settings, mut text) = (&link.settings, String::new());
    let mut add_line = |line: &str| {
        fold_into(line, &mut text);
        text.push('\n');
    };
    link.names().for_each(|name| add_line(name.as_str()));
    settings.title.iter().chain(&settings.tags).chain(&settings.external_id).for_each(|line| add_line(line));
    settings.utm.iter().flat_map(|utm| utm.parameters()).for_each(|(_, value)| add_line(value));
    for (_, destination) in settings.destinations() {
        add_line(destination.as_str());
        if destination.as_str().contains('%') {
            add_line(&percent_decode_str(destination.as_str()).decode_utf8_lossy());
        }
    }
    text
}

/// The longest first, since it is the likeliest to fail.
pub fn words_of(search: &str) -> Vec<String> {
    let mut folded = String::new();
    fold_into(search, &mut folded);
    let mut words: Vec<String> = folded.split_whitespace().map(str::to_owned).collect();
    words.sort_unstable_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
    words.dedup();
    words
}

fn fold_into(text: &str, folded: &mut String) {
    if text.is_ascii() {
        let start = folded.len();
        folded.push_str(text);
        return folded[start..].make_ascii_lowercase();
    }
    for letter in DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars()).flat_map(char::to_lowercase) {
        match letter {
            // The accents of Latin, Greek and Cyrillic letters. In other scripts a mark makes another letter.
            '\u{300}'..='\u{36f}' => {}
            // These have no accent to take off, and people type them so.
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            '’' => folded.push('\''),
            _ => folded.push(letter),
        }
    }
}
