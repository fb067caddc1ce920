//! Decides what an import does with a row, given what its names hold. It reads and writes nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use waypost_domain::route_numbers::HighestNumbers;
use waypost_domain::{Action, Caller, Link, Name, NameKey, Resource, Settings};
use waypost_link_files::{Interface, Setting};
use waypost_store::documents::Stored;
use waypost_store::link_writes::{Claim, Need};
use waypost_store::links::Record;

use super::draft::Draft;
use crate::links::{StoredLink, check_edit};

pub(super) enum Verdict {
    Create(Arc<Link>),
    Update(StoredLink, Box<Link>),
    Unchanged(Arc<Link>),
    /// A nameless row's code is another link's.
    DrawAgain,
    Refuse(String),
}

/// What the names of a batch hold, and what its earlier rows will have made them hold.
pub(super) struct Names<'a> {
    caller: &'a Caller,
    may_update: bool,
    interface: Interface,
    stored: HashMap<NameKey, Stored<Record>>,
    claimed: HashMap<NameKey, Record>,
    /// The names of the batch's own links. `x+` may take the place of the preview page of one of these.
    pub own: HashSet<NameKey>,
}

impl<'a> Names<'a> {
    pub fn new(
        caller: &'a Caller,
        may_update: bool,
        interface: Interface,
        stored: HashMap<NameKey, Stored<Record>>,
        own: HashSet<NameKey>,
    ) -> Self {
        Self { caller, may_update, interface, stored, claimed: HashMap::new(), own }
    }

    pub fn judge(&mut self, draft: &Draft) -> Verdict {
        let verdict = match self.get(&draft.link.key()) {
            Some(Record::Link(here)) if self.is_same_link(draft, here) => self.compare(draft, here),
            Some(Record::Tombstone(gone)) if gone.team == draft.link.team => {
                Verdict::Refuse(format!("code: {} was erased, and a name is never issued again", gone.code.as_str()))
            }
            Some(_) if draft.is_nameless() => Verdict::DrawAgain,
            _ => match draft.allowed.as_ref().map_or(Ok(&draft.link), Result::as_ref) {
                Ok(wanted) => self
                    .obstacle(wanted, wanted.names())
                    .map_or_else(|| Verdict::Create(wanted.clone().into()), Verdict::Refuse),
                Err(cause) => Verdict::Refuse(cause.to_string()),
            },
        };
        match &verdict {
            Verdict::Create(link) => self.claim(link.clone()),
            Verdict::Update(_, link) => self.claim(Arc::new(Link::clone(link))),
            Verdict::Unchanged(link) => self.own.extend(link.names().flat_map(|name| name.keys(&link.domain))),
            _ => {}
        }
        verdict
    }

    fn get(&self, key: &NameKey) -> Option<&Record> {
        self.claimed.get(key).or_else(|| self.stored.get(key).map(|stored| &stored.value))
    }

    fn claim(&mut self, link: Arc<Link>) {
        for name in link.names() {
            let pointer = |key| (key, Record::Pointer { link: link.id.clone(), name: name.clone() });
            self.own.extend(name.keys(&link.domain));
            self.claimed.extend(name.keys(&link.domain).into_iter().map(pointer));
            if link.settings.forward_path {
                self.claimed.extend(name.forwarding_keys(&link.domain).into_iter().map(pointer));
            }
        }
        self.claimed.insert(link.key(), Record::Link(link));
    }

    /// Whether the link under the row's name is the row's own, from an earlier import or an export of this installation.
    fn is_same_link(&self, draft: &Draft, here: &Link) -> bool {
        if draft.is_whole() && here.created_at == draft.link.created_at {
            return self.caller.may(Action::CreateLink, Resource::Link(here));
        }
        // Another row can draw the same code. Its link leads elsewhere, though nobody has edited it.
        let is_another_rows =
            draft.is_nameless() && here.version == 1 && here.settings.long_url != draft.link.settings.long_url;
        here.imported_clicks.is_some() && here.team == draft.link.team && !is_another_rows
    }

    fn compare(&self, draft: &Draft, here: &Arc<Link>) -> Verdict {
        let name = here.code.as_str();
        let mut corrected = corrected(draft, here);
        corrected.settings.number_routes(&here.settings, HighestNumbers::default());
        let mut fields: Vec<&str> = here.settings.fields_changed_in(&corrected.settings).collect();
        fields.extend((corrected.created_at != here.created_at).then_some("createdAt"));
        fields.extend((corrected.imported_clicks != here.imported_clicks).then_some("clicks"));
        if here.deleted_at.is_some() && (draft.link.deleted_at.is_none() || !fields.is_empty()) {
            return Verdict::Refuse(format!("code: {name} is a deleted link here: restore it first"));
        }
        if fields.is_empty() {
            return Verdict::Unchanged(here.clone());
        }

        let differs = format!("code: {name} is already here, and differs in {}", fields.join(", "));
        let new_names = corrected.names().filter(|name| !here.names().any(|own| own == *name));
        let cause = match self.stored.get(&here.key()).filter(|_| !self.claimed.contains_key(&here.key())) {
            None => format!("code: {name} is also on an earlier row, with other values"),
            _ if here.imported_clicks.is_none() => format!("{differs}. No import made it, so none changes it"),
            _ if !self.may_update => format!("{differs}. Correct it with {}", self.interface.name(Setting::Update)),
            _ if new_names.clone().any(|name| !draft.may_issue(name)) => {
                format!("{differs}. Only an administrator can import such a name")
            }
            _ if here.takedown.is_some() => format!("{differs}. It was taken down, so no import changes it"),
            _ if !self.caller.may(Action::EditLink, Resource::Link(here)) => format!("{differs}. You may not edit it"),
            Some(stored) => match check_edit(&here.settings, &corrected.settings)
                .err()
                .map(|refusal| refusal.to_string())
                .or_else(|| self.obstacle(here, new_names))
            {
                Some(cause) => cause,
                None => {
                    let stored = Stored { value: here.clone(), revision: stored.revision.clone() };
                    return Verdict::Update(stored, Box::new(corrected));
                }
            },
        };
        Verdict::Refuse(cause)
    }

    /// Why one of the names cannot be issued to the link.
    fn obstacle<'n>(&self, link: &Link, names: impl Iterator<Item = &'n Name> + Clone) -> Option<String> {
        Claim::all(link, names, &self.own).into_iter().find_map(|claim| {
            let held = self.get(&claim.key).filter(|held| claim.is_blocked_by(link, held))?.name().as_str();
            let (field, text) = (if *claim.name == link.code { "code" } else { "extraAliases" }, claim.name.as_str());
            Some(match claim.need {
                Need::Take => format!("{field}: {text} is taken"),
                Need::Nothing | Need::NoAlias => {
                    format!("{field}: a visit to {text} already reaches the link {held}, and must keep doing so")
                }
            })
        })
    }
}

/// The link as the row would have it. Another service's file says nothing of most fields, so those stay as they are:
/// a password or a further name added since must not be lost.
fn corrected(draft: &Draft, here: &Link) -> Link {
    let (record, row, now) = (&draft.record, draft.link.settings.clone(), here.settings.clone());
    if draft.is_whole() {
        // Its total may include the clicks measured here, which would then count twice.
        return Link { settings: row, created_at: draft.link.created_at, ..here.clone() };
    }
    fn unless_empty<T>(given: Vec<T>, kept: Vec<T>) -> Vec<T> {
        if given.is_empty() { kept } else { given }
    }
    let added = row.extra_aliases.into_iter().filter(|name| !here.names().any(|own| own.as_str() == name.as_str()));
    let settings = Settings {
        long_url: row.long_url,
        redirect_type: if record.redirect_type.is_some() { row.redirect_type } else { now.redirect_type },
        title: row.title.or(now.title),
        tags: unless_empty(row.tags, now.tags),
        external_id: row.external_id.or(now.external_id),
        extra_aliases: now.extra_aliases.into_iter().chain(added).collect(),
        starts_at: row.starts_at.or(now.starts_at),
        expires_at: row.expires_at.or(now.expires_at),
        fallback_url: row.fallback_url.or(now.fallback_url),
        max_clicks: row.max_clicks.or(now.max_clicks),
        password: row.password.or(now.password),
        forward_query: record.forward_query.unwrap_or(now.forward_query),
        rules: unless_empty(row.rules, now.rules),
        variants: unless_empty(row.variants, now.variants),
        utm: row.utm.or(now.utm),
        forward_path: record.forward_path.unwrap_or(now.forward_path),
        preview: row.preview.or(now.preview),
        skip_checks: record.skip_checks.unwrap_or(now.skip_checks),
    };
    Link {
        settings,
        created_at: record.created_at.unwrap_or(here.created_at),
        imported_clicks: record.clicks.or(here.imported_clicks),
        ..here.clone()
    }
}
