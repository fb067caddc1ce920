//! What a visit needs of a link that simply redirects, as most do, in one allocation and a quarter of the memory.

use jiff::Timestamp;
use waypost_domain::{AccountId, AliasType, Destination, Link, Name, RedirectType, Settings};

/// The id, the domain, the name, the team, the external id, the destination and its host.
const PARTS: usize = 7;

pub struct PlainLink {
    text: Box<str>,
    ends: [u16; PARTS],
    kind: AliasType,
    redirect_type: RedirectType,
    forward_query: bool,
    port: Option<u16>,
    created_at: Timestamp,
}

impl PlainLink {
    /// `None` for a link with anything else that a visitor could notice.
    pub fn of(link: &Link) -> Option<Self> {
        // Every field is named, so that a new one cannot be left out of visits unnoticed.
        let Link {
            id,
            domain,
            code,
            team,
            created_at,
            settings,
            deleted_at: None,
            takedown: None,
            created_by: _,
            version: _,
            imported_clicks: _,
            broken: _,
        } = link
        else {
            return None;
        };
        let Settings {
            long_url,
            redirect_type,
            external_id,
            forward_query,
            extra_aliases,
            rules,
            variants,
            starts_at: None,
            expires_at: None,
            fallback_url: None,
            max_clicks: None,
            password: None,
            forward_path: false,
            preview: None,
            utm,
            skip_checks: _,
            title: _,
            tags: _,
        } = settings
        else {
            return None;
        };
        if !(extra_aliases.is_empty() && rules.is_empty() && variants.is_empty()) || (utm.is_some() && *forward_query) {
            return None;
        }
        // With no visitor's query to come before them, the campaign fields can be part of the destination.
        let url = settings.tagged(long_url);
        let external_id = external_id.as_deref().unwrap_or_default();
        let parts = [id.as_str(), domain.as_str(), code.as_str(), team.as_str(), external_id, &url, long_url.host()];
        let (mut ends, mut end) = ([0; PARTS], 0);
        for (part, its_end) in parts.iter().zip(&mut ends) {
            end += part.len();
            *its_end = end.try_into().ok()?;
        }
        Some(Self {
            text: parts.concat().into(),
            ends,
            kind: code.kind(),
            redirect_type: *redirect_type,
            forward_query: *forward_query,
            port: long_url.port(),
            created_at: *created_at,
        })
    }

    /// The link, without what only its team sees: its title, tags, maker, version and imported total.
    pub fn to_link(&self) -> Link {
        let [id, domain, code, team, external_id, url, host] = std::array::from_fn(|part| {
            &self.text[part.checked_sub(1).map_or(0, |before| self.ends[before].into())..self.ends[part].into()]
        });
        let settings = Settings {
            redirect_type: self.redirect_type,
            external_id: (!external_id.is_empty()).then(|| external_id.to_owned()),
            forward_query: self.forward_query,
            ..Settings::leading_to(Destination::from_parts(url, host, self.port))
        };
        Link {
            id: id.into(),
            domain: domain.into(),
            code: Name::as_issued(code, self.kind),
            team: team.into(),
            created_by: AccountId::from(""),
            created_at: self.created_at,
            version: 0,
            settings,
            imported_clicks: None,
            deleted_at: None,
            takedown: None,
            broken: Vec::new(),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.text.len()
    }
}
