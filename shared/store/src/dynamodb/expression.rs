//! Writes conditions and changes in DynamoDB's expression language. Names and values go only in placeholders.

use std::collections::HashMap;

use super::attributes::{Attributes, of_value};
use crate::backend::AttributeChange;
use crate::tables::PK;
use crate::{Condition, StoreError, Value};

/// The placeholders of one request.
#[derive(Default)]
pub struct Placeholders {
    names: HashMap<String, String>,
    values: Attributes,
}

impl Placeholders {
    /// DynamoDB refuses an empty map.
    pub fn names(&self) -> Option<HashMap<String, String>> {
        Some(self.names.clone()).filter(|names| !names.is_empty())
    }

    pub fn values(&self) -> Option<Attributes> {
        Some(self.values.clone()).filter(|values| !values.is_empty())
    }

    pub fn path(&mut self, name: &str) -> String {
        let placeholder = format!("#{name}");
        self.names.insert(placeholder.clone(), name.to_owned());
        placeholder
    }

    pub fn value(&mut self, value: impl Into<Value>) -> Result<String, StoreError> {
        let placeholder = format!(":v{}", self.values.len());
        self.values.insert(placeholder.clone(), of_value(value.into())?);
        Ok(placeholder)
    }

    pub fn optional(&mut self, condition: Option<&Condition>) -> Result<Option<String>, StoreError> {
        condition.map(|condition| self.condition(condition)).transpose()
    }

    pub fn changes(&mut self, changes: Vec<AttributeChange>) -> Result<String, StoreError> {
        let (mut added, mut deleted) = (Vec::new(), Vec::new());
        for change in changes {
            let (clause, name, value) = match change {
                AttributeChange::Add(name, number) => (&mut added, name, Value::Number(number)),
                AttributeChange::Insert(name, texts) => (&mut added, name, Value::Texts(texts)),
                AttributeChange::Remove(name, texts) => (&mut deleted, name, Value::Texts(texts)),
            };
            clause.push(format!("{} {}", self.path(name), self.value(value)?));
        }
        let clauses = [("ADD", added), ("DELETE", deleted)].into_iter().filter(|(_, parts)| !parts.is_empty());
        Ok(clauses.map(|(verb, parts)| format!("{verb} {}", parts.join(", "))).collect::<Vec<_>>().join(" "))
    }

    fn condition(&mut self, condition: &Condition) -> Result<String, StoreError> {
        Ok(match condition {
            Condition::Absent => format!("attribute_not_exists({})", self.path(PK)),
            Condition::Has(path) => format!("attribute_exists({})", self.path(path)),
            Condition::Equals(path, value) => format!("{} = {}", self.path(path), self.value(value.clone())?),
            Condition::AtMost(path, most) => format!("{} <= {}", self.path(path), self.value(*most)?),
            Condition::Above(path, least) => format!("{} > {}", self.path(path), self.value(*least)?),
            Condition::Contains(path, part) => format!("contains({}, {})", self.path(path), self.value(part.as_str())?),
            Condition::Not(condition) => format!("NOT {}", self.operand(condition)?),
            Condition::All(conditions) => self.joined(conditions, " AND ")?,
            Condition::Any(conditions) => self.joined(conditions, " OR ")?,
        })
    }

    fn joined(&mut self, conditions: &[Condition], word: &str) -> Result<String, StoreError> {
        match conditions {
            [only] => self.condition(only),
            _ => Ok(conditions.iter().map(|part| self.operand(part)).collect::<Result<Vec<_>, _>>()?.join(word)),
        }
    }

    /// DynamoDB refuses brackets directly inside brackets, which no whole expression from here has.
    fn operand(&mut self, condition: &Condition) -> Result<String, StoreError> {
        let text = self.condition(condition)?;
        Ok(if matches!(condition, Condition::All(_) | Condition::Any(_)) { format!("({text})") } else { text })
    }
}
