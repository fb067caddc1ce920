//! Tests of an item, for a write to depend on or a read to filter by.

use crate::{Item, Value};

/// An attribute's name.
pub type Path = &'static str;

/// A test of a value that is not there fails.
#[derive(Debug, Clone)]
pub enum Condition {
    /// There is no item under the key.
    Absent,
    Has(Path),
    Equals(Path, Value),
    AtMost(Path, i64),
    Above(Path, i64),
    /// Part of a text, or a member of a set.
    Contains(Path, String),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn or(self, other: Self) -> Self {
        Self::Any(vec![self, other])
    }

    pub fn and(self, other: Self) -> Self {
        Self::All(vec![self, other])
    }

    pub fn holds(&self, item: Option<&Item>) -> bool {
        let value = |path| item?.get(path);
        let number = |path| value(path)?.as_number();
        match self {
            Self::Absent => item.is_none(),
            Self::Has(path) => value(path).is_some(),
            Self::Equals(path, wanted) => value(path) == Some(wanted),
            Self::AtMost(path, most) => number(path).is_some_and(|number| number <= *most),
            Self::Above(path, least) => number(path).is_some_and(|number| number > *least),
            Self::Contains(path, part) => match value(path) {
                Some(Value::Text(text)) => text.contains(part),
                Some(Value::Texts(texts)) => texts.contains(part),
                _ => false,
            },
            Self::Not(condition) => !condition.holds(item),
            Self::All(conditions) => conditions.iter().all(|condition| condition.holds(item)),
            Self::Any(conditions) => conditions.iter().any(|condition| condition.holds(item)),
        }
    }
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}
