//! Cuts a title, tags, rules or a redirect type to what a link can have. None of them is worth losing a printed URL for.

use std::collections::HashSet;

use waypost_domain::RedirectType;
use waypost_domain::iso_codes::{is_country, is_language};
use waypost_domain::settings::{MAX_TAG_CHARACTERS, MAX_TAGS, MAX_TITLE_CHARACTERS, is_allowed_in_title};

use crate::Record;

const MAX_NAMED_CODES: usize = 10;

impl Record {
    /// Says what was changed. Doing it again changes nothing.
    pub fn fit_minor_fields(&mut self) -> Vec<String> {
        let mut changes = Vec::new();
        if let Some(title) = &mut self.title {
            changes
                .extend(fit_text(title, MAX_TITLE_CHARACTERS, is_allowed_in_title).map(|how| format!("title: {how}")));
        }
        changes.extend(self.fit_tags().into_iter().map(|how| format!("tags: {how}")));
        changes
            .extend(self.fit_rules().into_iter().map(|code| format!("rules: {code} was left out: it never matches")));
        changes.extend(self.fit_redirect_type().map(|how| format!("redirectType: {how}")));
        changes
    }

    fn fit_tags(&mut self) -> Vec<String> {
        let (mut changes, mut seen) = (Vec::new(), HashSet::new());
        self.tags.retain_mut(|tag| {
            *tag = tag.trim().to_owned();
            let change = fit_text(tag, MAX_TAG_CHARACTERS, |c| !c.is_control()).map(|how| format!("one {how}"));
            changes.extend(change.filter(|change| !changes.contains(change)));
            !tag.trim().is_empty() && seen.insert(tag.trim().to_lowercase())
        });
        if self.tags.len() > MAX_TAGS {
            changes.push(format!("only the first {MAX_TAGS} of {} were kept", self.tags.len()));
            self.tags.truncate(MAX_TAGS);
        }
        changes
    }

    /// Gives the codes that it took out. A rule goes with the last of a condition's. UK stays, to be refused as a slip.
    fn fit_rules(&mut self) -> Vec<String> {
        let mut left_out = Vec::new();
        let mut can_match = |codes: &mut Vec<String>, never_matches: fn(&str) -> bool| {
            let had_some = !codes.is_empty();
            left_out.extend(codes.extract_if(.., |code| code.is_ascii() && never_matches(code.trim())));
            !(had_some && codes.is_empty())
        };
        self.rules.retain_mut(|rule| {
            let is_no_country = |code: &str| {
                let code = code.to_ascii_uppercase();
                code.len() == 2 && code != "UK" && !is_country(&code)
            };
            can_match(&mut rule.countries, is_no_country)
                & can_match(&mut rule.languages, |tag| tag.len() <= 8 && !is_language(tag))
        });
        left_out.truncate(MAX_NAMED_CODES);
        left_out
    }

    /// The default is the one that can still be changed, and that counts every visit.
    fn fit_redirect_type(&mut self) -> Option<String> {
        let status = self.redirect_type?;
        let depends_on_visit = self.starts_at.is_some()
            || self.fallback_url.is_some()
            || self.max_clicks.is_some()
            || self.password_hash.is_some()
            || !self.rules.is_empty()
            || !self.variants.is_empty();
        let change = match status {
            301 if depends_on_visit => {
                "301 became 302, since a browser's cache would defeat the link's other settings".into()
            }
            300 | 303 | 307 | 308 => format!("{status} became 302"),
            _ => return None,
        };
        self.redirect_type = Some(RedirectType::default().into());
        Some(change)
    }
}

fn fit_text(text: &mut String, max_characters: usize, is_allowed: fn(char) -> bool) -> Option<String> {
    let (is_long, is_clean) = (text.chars().nth(max_characters).is_some(), text.chars().all(is_allowed));
    if !is_long && is_clean {
        return None;
    }
    *text = text.chars().take(max_characters).map(|c| if is_allowed(c) { c } else { ' ' }).collect();
    Some(if is_long {
        format!("was cut to {max_characters} characters")
    } else {
        "had control characters, now spaces".into()
    })
}
