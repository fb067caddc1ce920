//! Tells people from bots, and names their device, browser and system.

mod bots;
mod browsers;
mod markers;

use std::cell::RefCell;
use std::hash::BuildHasher;

use waypost_domain::click::{MAX_USER_AGENT_BYTES, clip};
use waypost_domain::{Click, Device, System};

/// A few hundred strings make up nearly all real traffic. Full of the longest, a thread's cache takes 1.2 MB.
const CACHE_SLOTS: usize = 2_048;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Agent {
    /// The bot's name, unless this is a person.
    pub bot: Option<&'static str>,
    pub device: Device,
    pub browser: &'static str,
    pub system: System,
}

impl Agent {
    pub fn is_previewer(&self) -> bool {
        self.bot.is_some_and(|bot| bots::PREVIEWERS.split('|').any(|name| name == bot))
    }

    /// What the click itself shows outranks what its user agent claims.
    pub fn given(self, click: &Click) -> Self {
        let bot = if click.confirmed { None } else { self.bot.or(click.prefetch.then_some("Prefetch")) };
        Self { bot, ..self }
    }
}

pub fn of_click(click: &Click) -> Agent {
    classify(click.user_agent).given(click)
}

pub fn classify(user_agent: &str) -> Agent {
    type Slot = Option<(Box<str>, Agent)>;
    thread_local! {
        static CACHE: RefCell<Vec<Slot>> = RefCell::new(vec![None; CACHE_SLOTS]);
    }
    let user_agent = clip(user_agent, MAX_USER_AGENT_BYTES);
    let slot = foldhash::fast::FixedState::default().hash_one(user_agent) as usize % CACHE_SLOTS;
    CACHE.with_borrow_mut(|cache| match &cache[slot] {
        Some((known, agent)) if **known == *user_agent => *agent,
        _ => cache[slot].insert((user_agent.into(), parse(user_agent))).1,
    })
}

fn parse(user_agent: &str) -> Agent {
    let text = user_agent.trim().to_ascii_lowercase();
    let system = browsers::system(&text);
    let browser = browsers::browser(&text, system);
    Agent {
        bot: bots::name(&text, browser.is_some()),
        device: browsers::device(&text, system),
        browser: browser.unwrap_or("Other"),
        system,
    }
}
