//! Identifiers, and the key under which a name is stored.

use std::collections::BTreeSet;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use utoipa::ToSchema;

use crate::secret::{digest, random_base62};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

text_id!(
    /// Identifies an account.
    AccountId
);
text_id!(
    /// Identifies a team.
    TeamId
);
text_id!(
    /// Identifies an API key, without giving it away.
    KeyId
);
text_id!(
    /// Identifies a link for good.
    LinkId
);
text_id!(
    /// A registered domain's host name, or the marker of the default domain.
    DomainKey
);

impl AccountId {
    pub fn generate() -> Self {
        Self(format!("usr_{}", random_base62(14)))
    }

    pub fn is_shape_of(text: &str) -> bool {
        text.starts_with("usr_")
    }

    /// Stands as the maker of links created without a key.
    pub fn anonymous() -> Self {
        Self::from("anonymous")
    }
}

impl TeamId {
    pub fn generate() -> Self {
        Self(format!("team_{}", random_base62(14)))
    }

    /// The same name in any case gives the same id, so no two teams can have it at once.
    pub fn named(name: &str) -> Self {
        Self::named_in_format_1(&format!("2\n{name}"))
    }

    /// Never given again, since a team that format 1 removed left its figures under this id, and no other trace.
    pub fn named_in_format_1(name: &str) -> Self {
        Self(format!("team_{}", &digest(name.to_lowercase())[..14]))
    }

    pub fn is_shape_of(text: &str) -> bool {
        text.strip_prefix("team_").is_some_and(|rest| rest.len() == 14)
    }

    /// Owns the links created without a key. It has no members, so only administrators reach them.
    pub fn anonymous() -> Self {
        Self::from("anonymous")
    }
}

impl DomainKey {
    /// A marker and not a host name, so that a new host name or a move to AWS orphans nothing.
    const DEFAULT: &str = "*";

    pub fn is_default(&self) -> bool {
        self.0 == Self::DEFAULT
    }
}

impl Default for DomainKey {
    fn default() -> Self {
        Self::from(Self::DEFAULT)
    }
}

/// One exact spelling of a name on one domain.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NameKey(String);

impl NameKey {
    pub fn new(domain: &DomainKey, spelling: &str) -> Self {
        Self([domain.as_str(), "/", spelling].concat())
    }

    pub fn from_stored(key: &str) -> Self {
        Self(key.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn spelling(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, spelling)| spelling)
    }

    pub fn domain(&self) -> DomainKey {
        DomainKey::from(self.0.split_once('/').map_or("", |(domain, _)| domain))
    }
}

pub type LinkDigest = u64;

impl LinkId {
    const PREFIX: &str = "lnk_";

    /// A link's first name never changes and is never issued again, so it can stand as the id.
    /// Reading a link by its id then takes one consistent read, and no index.
    pub fn of(first_name: &NameKey) -> Self {
        Self(format!("{}{}", Self::PREFIX, URL_SAFE_NO_PAD.encode(&first_name.0)))
    }

    /// An id is of the domain if it starts with one of these, which are of one length. The last character also has a
    /// part of the name, so there can be several.
    pub fn beginnings(domain: &DomainKey) -> BTreeSet<String> {
        let start = format!("{}/", domain.as_str());
        let length = Self::PREFIX.len() + (start.len() * 4).div_ceil(3);
        let id = |next: u8| format!("{}{}", Self::PREFIX, URL_SAFE_NO_PAD.encode([start.as_bytes(), &[next]].concat()));
        (0..=u8::MAX).map(|next| id(next)[..length].to_owned()).collect()
    }

    /// What stands for a link where millions are compared. Two of a million share one with a chance of 1 in 37 million.
    pub fn digest(id: &str) -> LinkDigest {
        SipHasher13::new().hash(id.as_bytes())
    }

    /// The first name's key, unless this is not a link's id at all.
    pub fn key(&self) -> Option<NameKey> {
        let bytes = URL_SAFE_NO_PAD.decode(self.0.strip_prefix(Self::PREFIX)?).ok()?;
        String::from_utf8(bytes).ok().filter(|key| key.contains('/')).map(NameKey)
    }
}
