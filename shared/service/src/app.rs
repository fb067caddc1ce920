//! One installation's services, wired together.

use std::ops::Deref;
use std::sync::Arc;

use waypost_analytics::Ledgers;
use waypost_archive::Archive;
use waypost_click_index::ClickIndex;
use waypost_domain::Clock;
use waypost_resolver::Resolver;
use waypost_store::Db;

use crate::accounts::Accounts;
use crate::auth::Auth;
use crate::context::Context;
use crate::domains::Domains;
use crate::jobs::Jobs;
use crate::keys::Keys;
use crate::link_checks::LinkChecks;
use crate::links::Links;
use crate::moderation::Moderation;
use crate::qr::QrCodes;
use crate::search::Search;
use crate::stats::Stats;
use crate::transfer::Transfer;
use crate::turns::Turns;
use crate::upkeep::Upkeep;
use crate::{Config, Result};

/// Cheap to clone.
#[derive(Clone)]
pub struct App(Arc<Services>);

pub struct Services {
    pub auth: Auth,
    pub accounts: Accounts,
    pub keys: Keys,
    pub domains: Domains,
    pub links: Links,
    pub moderation: Moderation,
    pub qr_codes: QrCodes,
    pub search: Search,
    pub stats: Stats,
    pub transfer: Transfer,
    pub jobs: Jobs,
    pub upkeep: Upkeep,
    context: Arc<Context>,
}

impl Deref for App {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.0
    }
}

impl App {
    /// Makes no call.
    pub fn new(db: Db, archive: Archive, clock: Clock, config: Config) -> Self {
        let ledgers = Ledgers::new(db.clone());
        let context = Arc::new(Context::new(db, archive, clock, config));
        let domains = Domains { context: context.clone() };
        let links = Links { context: context.clone(), domains: domains.clone() };
        let stats = Stats { context: context.clone(), links: links.clone(), ledgers: ledgers.clone() };
        Self(Arc::new(Services {
            auth: Auth { context: context.clone() },
            accounts: Accounts { context: context.clone() },
            keys: Keys { context: context.clone() },
            moderation: Moderation { context: context.clone(), links: links.clone() },
            search: Search { context: context.clone(), links: links.clone(), stats: stats.clone() },
            jobs: Jobs {
                context: context.clone(),
                links: links.clone(),
                checks: LinkChecks::new(context.clone(), stats.clone()),
            },
            qr_codes: QrCodes { context: context.clone(), links: links.clone() },
            stats,
            transfer: Transfer { context: context.clone(), links: links.clone(), domains: domains.clone(), ledgers },
            upkeep: Upkeep::new(context.clone()),
            domains,
            links,
            context,
        }))
    }

    pub fn config(&self) -> &Config {
        &self.context.config
    }

    pub fn clock(&self) -> &Clock {
        &self.context.clock
    }

    /// For redirects in this process, so that they see each commit at once.
    pub fn resolver(&self) -> &Arc<Resolver> {
        &self.context.resolver
    }

    /// For counting in this process, so that stats include the clicks that it has gathered.
    pub fn ledgers(&self) -> &Ledgers {
        &self.stats.ledgers
    }

    /// For archiving in this process, so that questions include the clicks that are on their way there.
    pub fn click_index(&self) -> &ClickIndex {
        &self.context.clicks
    }

    pub fn turns(&self) -> &Turns {
        &self.context.turns
    }

    /// Fails if the store cannot be read, holds a newer format, or is known to be damaged.
    pub async fn check_health(&self) -> Result<()> {
        self.context.db.site_stamp().await?;
        self.context.db.damage().map_or(Ok(()), |damage| Err(damage.into()))
    }
}
