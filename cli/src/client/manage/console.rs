//! Makes a management call, and prints its answer.

use http::Method;
use serde_json::{Value, json};

use crate::client::api::{Api, Connection, items_of};
use crate::client::failure::Result;
use crate::client::terminal::{self, plain};

pub struct Console {
    pub api: Api,
    json: bool,
}

impl Console {
    pub fn open(connection: &Connection) -> Result<Self> {
        Ok(Self { api: connection.open()?, json: connection.json })
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.api.json(self.api.get(path)).await
    }

    /// Every page of a list.
    pub async fn all(&self, path: &[&str], query: &[(&str, Option<&str>)]) -> Result<Vec<Value>> {
        Ok(items_of(&self.api.pages(self.api.get(path).query(query), usize::MAX, None).await?).to_vec())
    }

    pub async fn send(&self, method: Method, path: &[&str], body: Value) -> Result<Value> {
        self.api.json(self.api.request(method, path).json(&body)).await
    }

    pub async fn remove(&self, path: &[&str], query: &[(&str, &str)], done: &str) -> Result {
        self.api.bytes(self.api.request(Method::DELETE, path).query(query)).await?;
        self.confirm(&json!({}), done)
    }

    pub fn confirm(&self, answer: &Value, done: &str) -> Result {
        Ok(if self.json { terminal::say_json(answer) } else { terminal::say(done) }?)
    }

    pub fn show_list(&self, items: &[Value], columns: &[&str]) -> Result {
        if self.json {
            return Ok(terminal::say_json(&json!({"items": items}))?);
        }
        let mut table = terminal::table();
        table.set_header(columns).add_rows(items.iter().map(|item| columns.iter().map(|column| cell(&item[column]))));
        Ok(terminal::say_table(table)?)
    }

    /// A line for each field that has a value. It is never wrapped, since one may be a key or a link to copy.
    pub fn show(&self, item: &Value) -> Result {
        if self.json {
            return Ok(terminal::say_json(item)?);
        }
        for (field, value) in item.as_object().into_iter().flatten().filter(|(_, value)| !cell(value).is_empty()) {
            terminal::say(format!("{:<16} {}", terminal::harmless(field), cell(value)))?;
        }
        Ok(())
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Object(fields) => fields.values().map(plain).collect::<Vec<_>>().join(" "),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => plain(other),
    }
}
