//! The writes, within a transaction that the caller has begun. They block.

use rusqlite::Connection;
use waypost_store::backend::{Action, AttributeChange, Obstacle, Update};
use waypost_store::{Item, Table, Value, Write};

use crate::codec;
use crate::error::Failure;
use crate::reading::get;
use crate::schema::statements;

/// Every condition of a transaction is tested before its first write, so a refusal has nothing to undo.
pub fn transact(
    connection: &Connection,
    transactions: Vec<Vec<Write>>,
) -> Result<Vec<Result<(), Vec<Obstacle>>>, Failure> {
    let commit = |writes: Vec<Write>| {
        let mut obstacles = Vec::new();
        for (position, write) in writes.iter().enumerate() {
            let Some(condition) = &write.condition else { continue };
            let item = get(connection, write.table, write.action.key().clone())?;
            if !condition.holds(item.as_ref()) {
                obstacles.push(Obstacle { position, item });
            }
        }
        if !obstacles.is_empty() {
            return Ok(Err(obstacles));
        }
        writes.iter().try_for_each(|write| act(connection, write.table, &write.action)).map(Ok)
    };
    transactions.into_iter().map(commit).collect()
}

pub fn load(connection: &Connection, table: Table, actions: &[Action]) -> Result<(), Failure> {
    actions.iter().try_for_each(|action| act(connection, table, action))
}

pub fn update(connection: &Connection, update: Update) -> Result<Result<Item, Option<Item>>, Failure> {
    let stored = get(connection, update.table, update.key.clone())?;
    if update.condition.is_some_and(|condition| !condition.holds(stored.as_ref())) {
        return Ok(Err(stored));
    }
    let mut item = stored.unwrap_or_else(|| Item::new(update.key));
    for change in update.changes {
        match change {
            AttributeChange::Add(name, more) => item.set(name, item.number(name).unwrap_or(0).saturating_add(more)),
            AttributeChange::Insert(name, texts) => change_set(&mut item, name, |set| set.extend(texts)),
            AttributeChange::Remove(name, texts) => {
                change_set(&mut item, name, |set| set.retain(|text| !texts.contains(text)))
            }
        }
    }
    put(connection, update.table, &item)?;
    Ok(Ok(item))
}

fn change_set(item: &mut Item, name: &'static str, change: impl FnOnce(&mut Vec<String>)) {
    let mut set = if let Some(Value::Texts(set)) = item.take(name) { set } else { Vec::new() };
    change(&mut set);
    set.sort_unstable();
    set.dedup();
    if !set.is_empty() {
        item.set(name, Value::Texts(set));
    }
}

fn act(connection: &Connection, table: Table, action: &Action) -> Result<(), Failure> {
    match action {
        Action::Put(item) => put(connection, table, item)?,
        Action::Delete(key) => {
            _ = connection.prepare_cached(&statements(table).delete)?.execute((&key.partition, &key.sort))?
        }
        Action::Check(_) => {}
    }
    Ok(())
}

pub fn put(connection: &Connection, table: Table, item: &Item) -> Result<(), Failure> {
    let statements = statements(table);
    let mut statement = connection.prepare_cached(&statements.put)?;
    statement.raw_bind_parameter(1, &item.key.partition)?;
    statement.raw_bind_parameter(2, &item.key.sort)?;
    statement.raw_bind_parameter(3, codec::encode(item))?;
    for (parameter, name) in (4..).zip(&statements.copied) {
        match item.get(name) {
            Some(Value::Number(number)) => statement.raw_bind_parameter::<usize, _>(parameter, number)?,
            value => statement.raw_bind_parameter(parameter, value.and_then(Value::as_text))?,
        }
    }
    statement.raw_execute()?;
    Ok(())
}
