//! What clicks can be broken down by, and the name that a click has in each.

use waypost_click_batch::{Batch, Field, Row, Text};
use waypost_domain::LinkId;

/// Stands between the country and the city in a city's name, since many countries have a Paris. In a team's figures
/// it also stands between a rule or a variant and its link.
pub const SEPARATOR: char = '/';
pub const UNKNOWN: &str = "unknown";
/// The referrer of a visit that named none.
pub const DIRECT: &str = "direct";

/// All but `Bot` count people only. Ledgers store them by position, up to `Link`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dimension {
    Country,
    City,
    Referrer,
    Device,
    Browser,
    System,
    /// `main`, `fallback`, `rule 1`, `variant 1` and so on.
    Route,
    /// `qr` or `link`.
    Source,
    Bot,
    /// A link's own ledger leaves it out.
    Link,
    Domain,
    /// The link's, at the time.
    ExternalId,
}

impl Dimension {
    #[rustfmt::skip]
    pub const ALL: [Self; 12] = [
        Self::Country, Self::City, Self::Referrer, Self::Device, Self::Browser, Self::System, Self::Route, Self::Source,
        Self::Bot, Self::Link, Self::Domain, Self::ExternalId,
    ];

    /// Those that a ledger ranks a person's click by, whoever's it is.
    pub(crate) fn of_people() -> &'static [Self] {
        &Self::ALL[..Self::Bot as usize]
    }

    /// Whether a ledger's list of these can lack the rarest.
    pub fn has_long_tail(self) -> bool {
        matches!(self, Self::City | Self::Referrer | Self::Link)
    }

    /// The field that a click's name comes from. A city's also depends on its country.
    pub fn field(self) -> Option<Field> {
        Some(match self {
            Self::Country => Field::Country,
            Self::City => Field::City,
            Self::Referrer => Field::Referrer,
            Self::Device => Field::Device,
            Self::Browser => Field::Browser,
            Self::System => Field::System,
            Self::Route => Field::Route,
            Self::Source => return None,
            Self::Bot => Field::Bot,
            Self::Link | Self::Domain => Field::Link,
            Self::ExternalId => Field::ExternalId,
        })
    }

    /// `scratch` saves an allocation for each click.
    pub fn name<'a>(self, batch: &'a Batch, row: &Row, scratch: &'a mut String) -> &'a str {
        let Some(field) = self.field() else { return if row.qr { "qr" } else { "link" } };
        let text = batch.text(row[field]);
        scratch.clear();
        match self {
            Self::Country | Self::City if row[field] == Text::EMPTY => return UNKNOWN,
            Self::Referrer if row[field] == Text::EMPTY => return DIRECT,
            Self::City => {
                scratch.push_str(batch.text(row[Field::Country]));
                scratch.push(SEPARATOR);
                scratch.push_str(text);
            }
            Self::Domain => scratch.extend(LinkId::from(text).key().map(|key| key.domain().to_string())),
            _ => return text,
        }
        scratch
    }
}
