//! A question with its subject found and its filters looked up, ready to be read for any range.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use waypost_analytics::{Dimension, imported};
use waypost_click_index::Selection;
use waypost_domain::{Caller, Link, LinkId, TeamId};
use waypost_store::listing::id_at;

use super::Stats;
use super::question::{ClickFilter, Question};
use super::window::Window;
use crate::Result;
use crate::links::{Choice, LinkAddress};
use crate::paging::sort_least;

/// As many as a team's own sum of imported totals ranks.
const RANKED_IMPORTS: usize = 256;

/// Whose clicks are asked about.
#[derive(Debug, Clone)]
pub enum Subject {
    Link(LinkAddress),
    /// The caller's own, unless they name another.
    Team(Option<String>),
}

pub(crate) struct Inquiry<'a> {
    pub stats: &'a Stats,
    /// The link's, if there is one.
    pub team: TeamId,
    pub link: Option<Arc<Link>>,
    pub window: Window,
    pub now: Timestamp,
    /// For all time.
    pub selection: Selection,
    pub choice: Choice,
    pub(super) click_filters: Vec<ClickFilter>,
    /// Some of the subject's clicks may be left out, so its ledgers cannot answer.
    pub is_filtered: bool,
    /// The chosen links that brought a total from another service, unless every link is chosen.
    chosen_imports: Option<Imports>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Imports {
    pub clicks: u64,
    pub top_links: Vec<(LinkId, u64)>,
}

impl Stats {
    pub(crate) async fn inquire(&self, caller: &Caller, subject: &Subject, question: &Question) -> Result<Inquiry<'_>> {
        let mut inquiry = self.inquire_of_every_link(caller, subject, question).await?;
        inquiry.choice = self.links.choose(&inquiry.team, &question.links).await?;
        match inquiry.link.clone() {
            _ if inquiry.choice.is_every_link() => {}
            Some(link) => inquiry.keep_if_chosen(link).await?,
            None => inquiry.keep_chosen_links().await?,
        }
        Ok(inquiry)
    }

    /// Leaves the filters of links to the caller.
    pub(crate) async fn inquire_of_every_link(
        &self,
        caller: &Caller,
        subject: &Subject,
        question: &Question,
    ) -> Result<Inquiry<'_>> {
        match subject {
            Subject::Team(asked) => {
                self.inquiry(self.context.directory.team_in_view(caller, asked.as_deref()).await?, None, question)
            }
            Subject::Link(address) => {
                let link = self.links.readable_link(caller, address).await?;
                self.inquiry(link.team.clone(), Some(link), question)
            }
        }
    }

    /// It checks nobody's rights.
    pub(super) fn inquiry(&self, team: TeamId, link: Option<Arc<Link>>, question: &Question) -> Result<Inquiry<'_>> {
        let (window, click_filters) = (question.when.parse()?, question.clicks.parse()?);
        let mut selection = Selection::default();
        selection.names = click_filters.iter().map(|filter| (filter.dimension, filter.test())).collect();
        if let Some(link) = &link {
            selection = selection.of_links([LinkId::digest(link.id.as_str())]);
        }
        Ok(Inquiry {
            stats: self,
            team,
            link,
            window,
            now: self.context.now(),
            selection,
            choice: Choice::default(),
            is_filtered: !click_filters.is_empty(),
            click_filters,
            chosen_imports: None,
        })
    }
}

impl Inquiry<'_> {
    /// An imported total has no dates and no visitors, so it belongs to no range and passes no filter of clicks.
    pub fn counts_imported(&self) -> bool {
        self.window.is_open() && self.click_filters.is_empty()
    }

    pub(super) async fn imports(&self) -> Result<Imports> {
        Ok(match (&self.chosen_imports, &self.link) {
            _ if !self.counts_imported() => Imports::default(),
            (Some(chosen), _) => chosen.clone(),
            (None, Some(link)) => Imports { clicks: link.imported_clicks.unwrap_or(0), top_links: Vec::new() },
            (None, None) => {
                let sum = imported(&self.stats.context.db, &self.team).await?;
                Imports {
                    clicks: sum.clicks,
                    top_links: sum.top_links().map(|(id, total)| (id.into(), total)).collect(),
                }
            }
        })
    }

    async fn keep_if_chosen(&mut self, link: Arc<Link>) -> Result<()> {
        if self.stats.links.catalog_of(vec![link]).all(self.choice.filter.clone()).await?.is_empty() {
            self.selection = self.selection.clone().of_links([]);
            (self.is_filtered, self.chosen_imports) = (true, Some(Imports::default()));
        }
        Ok(())
    }

    /// A link's id tells its domain, so those two filters also find links that have been moved or purged.
    async fn keep_chosen_links(&mut self) -> Result<()> {
        let (links, choice) = (&self.stats.links, &self.choice);
        self.is_filtered = true;
        if !choice.domains.is_empty() {
            let domains = choice.domains.clone();
            let test = move |name: &str| domains.iter().any(|domain| domain.as_str() == name);
            self.selection.names.push((Dimension::Domain, Arc::new(test)));
        }
        if let Some(named) = &choice.named {
            self.selection = self.selection.clone().of_links(named.iter().map(|id| LinkId::digest(id.as_str())));
        }
        let mut imports = Imports::default();
        if choice.tests_fields
            || (self.counts_imported() && (choice.named.is_some() || self.imports().await?.clicks > 0))
        {
            let catalog = links.catalog_for(&self.team, choice).await?;
            links.check_size(&catalog, &choice.filter.within)?;
            let mut chosen = catalog.all(choice.filter.clone()).await?;
            if choice.tests_fields {
                self.selection = self.selection.clone().of_links(chosen.iter().map(|link| link.digest));
            }
            chosen.retain(|link| link.imported > 0 && self.counts_imported());
            imports.clicks = chosen.iter().fold(0, |sum, link| sum.saturating_add(link.imported));
            let top = sort_least(&mut chosen, RANKED_IMPORTS, |link| Reverse(link.imported));
            let positions = catalog.positions(top).await?;
            imports.top_links = positions.iter().zip(top).map(|(at, link)| (id_at(at).into(), link.imported)).collect();
        }
        self.chosen_imports = Some(imports);
        Ok(())
    }
}
