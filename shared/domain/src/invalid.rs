//! The one error that the rules return: which field is wrong, and why.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}")]
pub struct Invalid {
    pub field: String,
    pub cause: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { field: field.into(), cause: cause.into() }
    }
}

/// Checks a single line of users' text, and returns it without the space around it.
pub fn one_line(field: &str, text: &str, max_characters: usize) -> Result<String, Invalid> {
    let text = text.trim();
    if text.is_empty() {
        return Err(Invalid::new(field, "must not be empty"));
    }
    if text.chars().count() > max_characters {
        return Err(Invalid::new(field, format!("is over the limit of {max_characters} characters")));
    }
    if text.chars().any(char::is_control) {
        return Err(Invalid::new(field, "must not contain line breaks or other control characters"));
    }
    Ok(text.to_owned())
}

/// The same, for a field that may be left out or blank.
pub fn one_line_if_filled(
    field: &str,
    text: &Option<String>,
    max_characters: usize,
) -> Result<Option<String>, Invalid> {
    text.iter().find(|text| !text.trim().is_empty()).map(|text| one_line(field, text, max_characters)).transpose()
}
