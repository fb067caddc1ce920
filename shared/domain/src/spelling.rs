//! The names that a visit tries when its path matches none exactly.

use crate::alias_shape::{has_alias_shape, has_upper_case};
use crate::pasted::{ASCII_PUNCTUATION, is_punctuation};

/// After a short URL, it opens the link's preview page.
pub const PREVIEW_MARK: char = '+';

/// After a name, it makes the key that says that the name has forwarded paths.
pub const FORWARDING_MARK: &str = "//";

/// A link's ten names must fit in one transaction, with a check on each of their spellings.
pub const MAX_SPELLINGS: usize = 8;

/// A name to try.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spelling {
    pub text: String,
    /// Generated and imported names match only in their exact case.
    pub aliases_only: bool,
}

/// What to try after the exact path, best first.
pub fn other_spellings(path: &str) -> Vec<Spelling> {
    let name = without_parameters(path);
    let mut stems = vec![path];
    if name != path {
        stems.extend([path.trim_end_matches(ASCII_PUNCTUATION), path.trim_end_matches(is_punctuation), name]);
    }
    let plain = name.trim_end_matches(ASCII_PUNCTUATION);
    let bare = plain.trim_end_matches(is_punctuation);
    stems.push(plain);
    if bare != plain {
        // A name can end in a mark of its own, as `sale（2024）` does.
        let all_but_last_mark = &plain[..plain.floor_char_boundary(plain.len() - 1)];
        let first_mark_only = &plain[..plain.ceil_char_boundary(bare.len() + 1)];
        stems.extend([all_but_last_mark, first_mark_only, bare]);
    }

    let is_new = |&(index, stem): &(usize, &&str)| !stem.is_empty() && !stems[..index].contains(stem);
    let exact = stems.iter().enumerate().skip(1).filter(is_new);
    let mut spellings: Vec<Spelling> =
        exact.map(|(_, stem)| Spelling { text: (*stem).to_owned(), aliases_only: false }).collect();
    if has_alias_shape(bare) && has_upper_case(bare) {
        spellings.push(Spelling { text: bare.to_ascii_lowercase(), aliases_only: true });
    }
    spellings
}

/// Everything that a visit to `path` can reach while no link has exactly that name, a preview included.
pub fn reached_from(path: &str) -> Vec<Spelling> {
    let Some(previewed) = path.strip_suffix(PREVIEW_MARK) else { return other_spellings(path) };
    let exact = Spelling { text: previewed.to_owned(), aliases_only: false };
    std::iter::once(exact)
        .filter(|_| !previewed.is_empty())
        .chain(other_spellings(previewed))
        .take(MAX_SPELLINGS)
        .collect()
}

/// Where a visit to `path` looks last, for a link that forwards paths.
pub fn forwarders_of(path: &str) -> Vec<Spelling> {
    let Some((name, _)) = path.split_once('/').filter(|(name, _)| !name.is_empty()) else { return Vec::new() };
    let marked = |name: &str, aliases_only| Spelling { text: format!("{name}{FORWARDING_MARK}"), aliases_only };
    let alias = (has_alias_shape(name) && has_upper_case(name)).then(|| marked(&name.to_ascii_lowercase(), true));
    std::iter::once(marked(name, false)).chain(alias).collect()
}

/// How much of a name a visit can shed. It is larger than that of every name that the visit can then reach.
pub fn sheddable_marks(name: &str) -> usize {
    let marks = |text: &str| text.chars().rev().take_while(|&c| is_punctuation(c) || c == PREVIEW_MARK).count();
    match without_parameters(name) {
        stem if stem == name => marks(name),
        stem => marks(name) + 1 + marks(stem),
    }
}

/// Tools that tag a URL can append `&utm_source=x` to one that has no query.
fn without_parameters(path: &str) -> &str {
    let starts_parameter = |rest: &str| rest.split('&').next().is_some_and(|pair| pair.contains('='));
    let start = path.match_indices('&').find(|(at, _)| starts_parameter(&path[at + 1..]));
    start.map_or(path, |(at, _)| &path[..at])
}
