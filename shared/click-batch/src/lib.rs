//! Many classified clicks in little memory, as the counter and the archive take them.

mod groups;
mod texts;

use std::borrow::Cow;
use std::ops::{Index, IndexMut, Range};

use foldhash::HashMap;
use waypost_domain::click::{MAX_CITY_BYTES, MAX_USER_AGENT_BYTES, UnreadableClick, clip};
use waypost_domain::{Click, Route};
use waypost_user_agents::Agent;

pub use crate::groups::Groups;
pub use crate::texts::{Text, Texts};

/// From 1970 to the year 9000, so that any calendar sum on a click's time is in range.
const TIMES_MS: Range<i64> = 0..221_845_392_000_000;
/// No text that the redirect writes is longer, and an id of this length still fits in a DynamoDB key.
const MAX_TEXT_BYTES: usize = 1_024;

/// A click's text fields. Unknown text is empty, and so is a person's `Bot`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Link,
    Team,
    Name,
    ExternalId,
    Country,
    City,
    Referrer,
    UserAgent,
    Bot,
    Device,
    Browser,
    System,
    Route,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Row {
    pub id: u64,
    pub at_ms: i64,
    pub visitor: u64,
    pub qr: bool,
    texts: [Text; Field::Route as usize + 1],
}

impl Row {
    pub fn is_bot(&self) -> bool {
        self[Field::Bot] != Text::EMPTY
    }
}

impl Index<Field> for Row {
    type Output = Text;

    fn index(&self, field: Field) -> &Text {
        &self.texts[field as usize]
    }
}

impl IndexMut<Field> for Row {
    fn index_mut(&mut self, field: Field) -> &mut Text {
        &mut self.texts[field as usize]
    }
}

/// Holds each distinct text once.
#[derive(Debug, Default)]
pub struct Batch {
    pub rows: Vec<Row>,
    texts: Texts,
    /// The texts of each kind of agent's device, browser and system.
    agents: HashMap<Agent, [Text; 3]>,
    is_for_counting: bool,
}

impl Batch {
    /// Leaves out the texts that only the archive keeps: names, external ids and user agents.
    pub fn for_counting() -> Self {
        Self { is_for_counting: true, ..Self::default() }
    }

    /// Adds a stream's record, which holds one click.
    pub fn push_encoded(&mut self, record: &[u8]) -> Result<(), UnreadableClick> {
        match Click::decode(record)? {
            (click, []) => self.push(&click),
            _ => Err(UnreadableClick::Malformed),
        }
    }

    /// Refuses a click only for what the redirect itself wrote. What a visitor chose is cut or dropped instead.
    pub fn push(&mut self, click: &Click) -> Result<(), UnreadableClick> {
        let is_id = |id: &str| (1..=MAX_TEXT_BYTES).contains(&id.len());
        if !TIMES_MS.contains(&click.at_ms) || !is_id(click.link) || !is_id(click.team) {
            return Err(UnreadableClick::Malformed);
        }
        let is_country = click.country.len() == 2 && click.country.bytes().all(|byte| byte.is_ascii_uppercase());
        let mut row = Row { id: click.id, at_ms: click.at_ms, visitor: click.visitor, qr: click.qr, ..Row::default() };
        row[Field::Link] = self.intern(click.link);
        row[Field::Team] = self.intern(click.team);
        if !self.is_for_counting {
            row[Field::Name] = self.intern(clip(click.name, MAX_TEXT_BYTES));
            row[Field::ExternalId] = self.intern(click.external_id);
            row[Field::UserAgent] = self.intern(clip(click.user_agent, MAX_USER_AGENT_BYTES));
        }
        row[Field::Country] = self.intern(if is_country { click.country } else { "" });
        row[Field::City] = self.intern(&printable(clip(click.city, MAX_CITY_BYTES)));
        row[Field::Referrer] = self.intern(&lower_case(clip(click.referrer, MAX_TEXT_BYTES)));
        row[Field::Route] = self.intern(&route_name(click.route));

        let agent = waypost_user_agents::of_click(click);
        let intern = || [agent.device.into(), agent.browser, agent.system.into()].map(|text| self.texts.intern(text));
        [row[Field::Device], row[Field::Browser], row[Field::System]] =
            *self.agents.entry(agent).or_insert_with(intern);
        row[Field::Bot] = self.intern(agent.bot.unwrap_or_default());
        self.rows.push(row);
        Ok(())
    }

    pub fn intern(&mut self, text: &str) -> Text {
        self.texts.intern(text)
    }

    pub fn text(&self, text: Text) -> &str {
        self.texts.get(text)
    }

    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter()
    }

    /// Roughly how much memory it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + self.texts.bytes()
    }

    /// Frees what only adding needs, in a batch that is complete and will be kept.
    pub fn shrink(&mut self) {
        self.rows.shrink_to_fit();
        self.texts.shrink();
    }
}

/// People count rules and variants from 1.
fn route_name(route: Route) -> Cow<'static, str> {
    match route {
        Route::Main => "main".into(),
        Route::Fallback => "fallback".into(),
        Route::Rule(index) => format!("rule {}", u64::from(index) + 1).into(),
        Route::Variant(index) => format!("variant {}", u64::from(index) + 1).into(),
    }
}

/// A control character could drive the terminal that prints it.
fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) { text.replace(char::is_control, " ").into() } else { text.into() }
}

fn lower_case(host: &str) -> Cow<'_, str> {
    if host.bytes().any(|byte| byte.is_ascii_uppercase()) { host.to_ascii_lowercase().into() } else { host.into() }
}
