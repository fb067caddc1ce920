//! The writes that save one link, and the claims on names that go with them.

use std::collections::HashSet;
use std::sync::Arc;

use waypost_domain::link::HistoryRecord;
use waypost_domain::spelling::{PREVIEW_MARK, forwarders_of};
use waypost_domain::{Link, Name, NameKey};

use crate::change_notes::Place;
use crate::documents::Stored;
use crate::format::{FORMAT, encode};
use crate::links::{Record, history_partition};
use crate::{Condition, Item, Key, StoreError, Table, Write, listing};

/// Present on the items of an alias, so that a condition can tell them from exact-case names.
const ANY_CASE: &str = "anyCase";
/// On a pointer: the link's id, so that a link can take back a name that it retired.
const POINTS_TO: &str = "pointsTo";

/// What must be true of one key for a name to be issued.
pub struct Claim<'a> {
    pub key: NameKey,
    pub name: &'a Name,
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The name takes this key, which must be free or the link's own.
    Take,
    /// A visit to the name reaches this key today, so nothing may be there.
    Nothing,
    /// The same, where such a visit reaches only an alias.
    NoAlias,
}

impl<'a> Claim<'a> {
    /// Those of `names`, the keys to take first. A name may take the place of the preview page of one of `neighbours`.
    pub fn all(link: &Link, names: impl Iterator<Item = &'a Name> + Clone, neighbours: &HashSet<NameKey>) -> Vec<Self> {
        let mut claims = Vec::new();
        for name in names.clone() {
            claims.extend(name.keys(&link.domain).into_iter().map(|key| Self { key, name, need: Need::Take }));
        }
        claims.extend(Self::to_forward(link, names.clone()));
        for name in names {
            for spelling in name.would_shadow().into_iter().chain(forwarders_of(name.as_str())) {
                let key = NameKey::new(&link.domain, &spelling.text);
                if !(name.as_str().ends_with(PREVIEW_MARK) && neighbours.contains(&key)) {
                    let need = if spelling.aliases_only { Need::NoAlias } else { Need::Nothing };
                    claims.push(Self { key, name, need });
                }
            }
        }
        claims
    }

    fn to_forward(link: &Link, names: impl Iterator<Item = &'a Name>) -> Vec<Self> {
        let claims_of = |name: &'a Name| {
            name.forwarding_keys(&link.domain).into_iter().map(move |key| Self { key, name, need: Need::Take })
        };
        names.filter(|_| link.settings.forward_path).flat_map(claims_of).collect()
    }

    /// What the table would say of the claim, if its key held this.
    pub fn is_blocked_by(&self, link: &Link, held: &Record) -> bool {
        !self.condition(link).holds(Some(&marked(Item::new(Key::new(self.key.as_str())), held)))
    }

    fn condition(&self, link: &Link) -> Condition {
        match self.need {
            Need::Take => Condition::Absent.or(Condition::Equals(POINTS_TO, link.id.as_str().into())),
            Need::Nothing => Condition::Absent,
            Need::NoAlias => !Condition::Has(ANY_CASE),
        }
    }
}

#[derive(Debug)]
pub struct LinkWrites {
    /// Each with the name that is taken if it is refused.
    pub(crate) writes: Vec<(Write, Option<Name>)>,
    /// Where the link stood, and where it now stands.
    pub(crate) places: Vec<Place>,
    pub(crate) is_new: bool,
}

impl LinkWrites {
    /// Issues every name of a new link, unless one is taken or would change where a working URL leads.
    pub fn create(link: &Arc<Link>, neighbours: &HashSet<NameKey>) -> Result<Self, StoreError> {
        let write = put(&link.key(), &Record::Link(link.clone()))?.if_absent();
        Self { writes: vec![(write, Some(link.code.clone()))], places: vec![Place::of(link)], is_new: true }
            .claiming(link, Claim::all(link, link.names(), neighbours))
    }

    /// Replaces a link that is unchanged since it was read, issues its new names, and adds to its history.
    pub fn update(before: &Stored<Arc<Link>>, after: &Arc<Link>, history: &HistoryRecord) -> Result<Self, StoreError> {
        let new_names = after.names().filter(|name| !before.value.names().any(|old| old == *name));
        let mut claims = Claim::all(after, new_names, &HashSet::new());
        if !before.value.settings.forward_path {
            claims.extend(Claim::to_forward(after, after.names()));
        }
        let mut this = Self::replace(before, &Record::Link(after.clone()))?.claiming(after, claims)?;
        let history_key = Key::sorted(history_partition(&after.id), format!("{:012}", history.version));
        // If our reply is lost and another edit follows, this entry still carries our stamp.
        this.writes.push((Write::put(Table::Control, encode(history_key, history)?).if_absent(), None));
        this.places.push(Place::of(after));
        Ok(this)
    }

    pub fn replace(before: &Stored<Arc<Link>>, record: &Record) -> Result<Self, StoreError> {
        let write = put(&before.value.key(), record)?.if_unchanged(&before.revision);
        Ok(Self { writes: vec![(write, None)], places: vec![Place::of(&before.value)], is_new: false })
    }

    fn claiming(mut self, link: &Link, claims: Vec<Claim>) -> Result<Self, StoreError> {
        for claim in claims {
            if self.writes.iter().any(|(write, _)| write.action.key().partition == claim.key.as_str()) {
                continue;
            }
            let write = match claim.need {
                Need::Take => put(&claim.key, &Record::Pointer { link: link.id.clone(), name: claim.name.clone() })?
                    .when(claim.condition(link)),
                Need::Nothing | Need::NoAlias => {
                    Write::check(Table::Links, Key::new(claim.key.as_str()), claim.condition(link))
                }
            };
            self.writes.push((write, Some(claim.name.clone())));
        }
        Ok(self)
    }
}

pub(crate) fn put(key: &NameKey, record: &Record) -> Result<Write, StoreError> {
    let mut item = marked(encode(Key::new(key.as_str()), record)?, record);
    if let Record::Link(link) = record {
        listing::add_attributes(&mut item, link);
        if link.settings.needs_format_2() {
            item.set(FORMAT, 2);
        }
    }
    Ok(Write::put(Table::Links, item))
}

/// Adds the attributes that claims test.
fn marked(mut item: Item, record: &Record) -> Item {
    if record.name().matches_any_case() {
        item.set(ANY_CASE, 1);
    }
    if let Record::Pointer { link, .. } = record {
        item.set(POINTS_TO, link.as_str());
    }
    item
}
