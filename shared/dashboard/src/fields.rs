//! A form's or a query's fields as they were typed, so that a page can show them again after an error.

use std::str::FromStr;

use waypost_domain::Invalid;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(bytes: &[u8]) -> Self {
        Self(form_urlencoded::parse(bytes).into_owned().collect())
    }

    pub fn encode(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }

    /// Empty if the field is absent.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).trim().is_empty()
    }

    pub fn is(&self, name: &str, value: impl ToString) -> bool {
        self.get(name) == value.to_string()
    }

    pub fn includes(&self, name: &str, value: &str) -> bool {
        self.all(name).any(|given| given == value)
    }

    pub fn text(&self, name: &str) -> String {
        self.get(name).to_owned()
    }

    /// `None` if it was left blank.
    pub fn filled(&self, name: &str) -> Option<String> {
        self.has(name).then(|| self.get(name).trim().to_owned())
    }

    pub fn parsed<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>, Invalid> {
        let parse = |text: String| text.parse().map_err(|_| Invalid::new(name, format!("must be {expected}")));
        self.filled(name).map(parse).transpose()
    }

    pub fn push(&mut self, name: &str, value: impl ToString) {
        self.0.push((name.to_owned(), value.to_string()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| key != name);
    }
}

/// The items of a list that was typed into one field.
pub fn between_commas(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}
