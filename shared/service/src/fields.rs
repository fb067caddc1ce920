//! Fields that several requests have.

use serde::{Deserialize, Deserializer};
use waypost_domain::Invalid;
use waypost_domain::invalid::one_line;

const MAX_REASON_CHARACTERS: usize = 1_000;
/// More than there are countries.
const MAX_FILTER_VALUES: usize = 300;
const MAX_FILTER_CHARACTERS: usize = 1_000;

/// With `#[serde(default)]`, tells a field that is `null` (`Some(None)`) from one that is absent (`None`).
pub fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// A query parameter without the spaces around it. A blank one counts as absent.
pub fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Why something was reported, reserved, blocked or taken down. Line breaks become spaces.
pub fn parse_reason(text: &str) -> Result<String, Invalid> {
    one_line("reason", &text.replace("\r\n", " ").replace(['\n', '\t'], " "), MAX_REASON_CHARACTERS)
}

/// The values of a filter that can be given several times. Blank ones count as absent.
pub fn filter_values<'a>(field: &str, given: impl IntoIterator<Item = &'a str>) -> Result<Vec<String>, Invalid> {
    let values = given.into_iter().filter(|value| !value.trim().is_empty());
    let values: Vec<String> =
        values.map(|value| one_line(field, value, MAX_FILTER_CHARACTERS)).collect::<Result<_, _>>()?;
    if values.len() > MAX_FILTER_VALUES {
        return Err(Invalid::new(field, format!("is over the limit of {MAX_FILTER_VALUES} values")));
    }
    Ok(values)
}
