//! Makes one page of a team's links. The catalog says which they may be, and the table what they are.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};
use waypost_analytics::{Counts, TimeRange};
use waypost_catalog::{Filter, Match, TeamCatalog};
use waypost_click_index::Wanted;
use waypost_domain::spelling::PREVIEW_MARK;
use waypost_domain::{Caller, DomainKey, Link, LinkDigest, LinkId};
use waypost_store::Cursor;
use waypost_store::listing::{IndexRead, id_at, position};

use super::candidates::{Candidate, Candidates, SortedPlace};
use super::{LinkQuery, Search};
use crate::links::{Choice, LinkAddress, LinkView};
use crate::stats::{Inquiry, LedgerUse, OlderClicks, Question, Reading, Subject, Treatment};
use crate::{Error, List, Result};

/// A page of very large links ends early, so that its reply fits in Lambda's 6 MB.
const MAX_PAGE_BYTES: usize = 2 << 20;
/// Bounds the memory of a fetch, since a link can be 360 KB.
const LINKS_AT_ONCE: usize = 32;
/// A page's first fetch. This many of the largest links fill it.
const FIRST_LINKS: usize = 8;
/// The catalog cannot tell which links are used up, or were clicked only before retention, so each is looked up.
/// After this a page ends short. On a stack it may even end empty, since a function's time is limited.
const PAGE_TIME: Duration = Duration::from_secs(15);
/// A sort looks up this many links in their own ledgers, for their clicks that are past retention.
const MAX_LEDGERS_SORTED: usize = 10_000;
/// Above every position.
const START: &str = "~";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    List,
    Report,
}

pub struct Listing<'a> {
    search: &'a Search,
    query: &'a LinkQuery,
    purpose: Purpose,
    choice: Choice,
    pub inquiry: Inquiry<'a>,
    /// Each link's clicks, unless nothing depends on them.
    pub reading: Option<Reading>,
    /// Of a list that is sorted by clicks.
    rank: Option<SortedPlace>,
}

/// A page that is being filled.
struct Page {
    items: Vec<LinkView>,
    bytes: usize,
    limit: usize,
}

impl Page {
    /// Says whether there was room.
    fn add(&mut self, link: &Link, view: LinkView) -> bool {
        let has_room = self.items.len() < self.limit && self.bytes <= MAX_PAGE_BYTES;
        self.bytes += view.bytes(link);
        self.items.extend(has_room.then_some(view));
        has_room
    }

    fn ending_at(self, next_cursor: Option<String>) -> List<LinkView> {
        List { items: self.items, next_cursor }
    }
}

impl Search {
    pub(super) async fn listing<'a>(
        &'a self,
        caller: &Caller,
        query: &'a LinkQuery,
        question: &Question,
        purpose: Purpose,
    ) -> Result<Listing<'a>> {
        let mut inquiry =
            self.stats.inquire_of_every_link(caller, &Subject::Team(query.team.clone()), question).await?;
        let mut choice = self.links.choose(&inquiry.team, &query.filters).await?;
        self.narrow(&mut choice.filter, query).await?;
        // For the query of a refusal.
        inquiry.choice = choice.clone();
        let cursor = query.paging().position()?;
        let mut rank = cursor.as_ref().filter(|_| query.is_by_clicks()).map(SortedPlace::of).transpose()?;
        let mut reading = None;
        if purpose == Purpose::Report || query.is_by_clicks() || query.clicked.is_some() {
            let range = rank.as_ref().map_or(inquiry.window.range, |rank| inquiry.window.range.before(rank.until));
            // A sort needs every link's clicks, and the ledgers can give only a page's.
            let ledgers = if query.is_by_clicks() { LedgerUse::PastRetention } else { LedgerUse::AlsoWhenLarge };
            let wanted = Wanted { links: true, ..Wanted::default() };
            let read = reading.insert(inquiry.read(range, &wanted, ledgers, None).await?);
            if query.is_by_clicks() {
                let counts = Counts { people: u64::MAX, bots: u64::MAX };
                let place = rank.get_or_insert(SortedPlace { until: read.end(), counts, position: START.to_owned() });
                read.coverage.as_of = read.coverage.as_of.min(place.until);
            }
        }
        if rank.is_none() {
            choice.filter.within = choice.filter.within.ending_at(cursor.map(|cursor| cursor.0));
        }
        Ok(Listing { search: self, query, purpose, choice, inquiry, reading, rank })
    }
}

impl Listing<'_> {
    pub async fn page(&mut self, caller: &Caller, limit: usize) -> Result<List<LinkView>> {
        let mut page = Page { items: Vec::new(), bytes: 0, limit };
        if self.choice.is_every_link() && !self.query.is_selective() {
            let list = self.page_from_index(page).await?;
            // The catalog is quicker at passing over a long run of deleted links.
            if !list.items.is_empty() || list.next_cursor.is_none() {
                return Ok(list);
            }
            page = Page { items: Vec::new(), bytes: 0, limit };
        }
        let (text, mut filter) = (self.query.text()?, self.choice.filter.clone());
        let mut named = match &text {
            Some(text) => self.link_named(caller, text).await?,
            None => None,
        };
        filter.search(text.as_deref().unwrap_or_default());
        let catalog = self.search.links.catalog_for(&self.inquiry.team, &self.choice).await?;
        // The link of that very name comes first, unless its clicks give it a place.
        if let Some(link) = named.as_ref().filter(|_| self.rank.is_some()) {
            let mut only_it = filter.clone();
            only_it.one_of([LinkId::digest(link.id.as_str())].into());
            if !catalog.all(only_it).await?.is_empty() {
                named = None;
            }
        }
        if self.query.paging().position()?.is_none() {
            for (link, view) in self.belonging(named.iter().cloned().collect()).await? {
                page.add(&link, view);
            }
        }
        self.page_from_catalog(&catalog, filter, named.map(|link| link.id.clone()), page).await
    }

    async fn page_from_index(&self, mut page: Page) -> Result<List<LinkView>> {
        /// Each is up to a megabyte.
        const MAX_READS: usize = 4;
        let mut within = self.choice.filter.within.clone();
        for round in 0..MAX_READS {
            // The first takes a page, and one more to learn whether the list goes on.
            let limit = Some((page.limit + 1) << (2 * round));
            let read = IndexRead { is_newest_first: true, limit, ..IndexRead::of(&self.inquiry.team, within.clone()) };
            let read = self.search.context.db.read_index(read).await?;
            let last = read.last.clone();
            for (link, view) in self.belonging(read.links()?).await? {
                if !page.add(&link, view) {
                    return Ok(page.ending_at(within.below.map(|position| Cursor(position).token())));
                }
                within.below = Some(position(&link));
            }
            if last.is_none() {
                return Ok(page.ending_at(None));
            }
            within.below = last;
        }
        Ok(page.ending_at(within.below.map(|position| Cursor(position).token())))
    }

    async fn page_from_catalog(
        &mut self,
        catalog: &TeamCatalog,
        filter: Filter,
        left_out: Option<LinkId>,
        mut page: Page,
    ) -> Result<List<LinkView>> {
        let started = Instant::now();
        let mut reached = match &self.rank {
            Some(place) => (place.counts, place.position.clone()),
            None => (Counts::default(), filter.within.below.clone().unwrap_or_else(|| START.to_owned())),
        };
        let mut candidates = match self.rank.clone() {
            Some(place) => Candidates::by_clicks(self.ranked(catalog, filter).await?, &place, catalog).await?,
            None => {
                Candidates::Newest { found: catalog.search(filter, None).fuse().boxed(), waiting: Default::default() }
            }
        };
        let cursor = |(counts, position)| match &self.rank {
            Some(place) => SortedPlace { until: place.until, counts, position }.token(),
            None => Cursor(position).token(),
        };
        let (mut count, can_go_on) = (FIRST_LINKS.min(page.limit + 1), self.search.context.config.is_sole_writer());
        while started.elapsed() < PAGE_TIME || (page.items.is_empty() && can_go_on) {
            let next = candidates.next(count.min(LINKS_AT_ONCE), |link| self.is_possible(link)).await?;
            if next.is_empty() {
                return Ok(page.ending_at(None));
            }
            let positions = catalog.positions(&next.iter().map(|it| it.link).collect::<Vec<_>>()).await?;
            let ids: Vec<LinkId> = positions.iter().map(|position| id_at(position).into()).collect();
            let belonging = self.belonging(self.search.context.db.links(&ids).await?).await?;
            let mut belonging: HashMap<_, _> = belonging.into_iter().map(|it| (it.0.id.clone(), it)).collect();
            for ((position, id), candidate) in positions.into_iter().zip(ids).zip(next) {
                let found = belonging.remove(&id).filter(|_| left_out.as_ref() != Some(&id));
                if found.is_some_and(|(link, view)| !page.add(&link, view)) {
                    return Ok(page.ending_at(Some(cursor(reached))));
                }
                reached = (candidate.counts, position);
            }
            count = count.saturating_mul(4);
        }
        Ok(page.ending_at(Some(cursor(reached))))
    }

    async fn ranked(&mut self, catalog: &TeamCatalog, filter: Filter) -> Result<Vec<Candidate>> {
        self.search.links.check_size(catalog, &filter.within)?;
        let (mut found, mut links) = (catalog.search(filter, None), Vec::new());
        while let Some(matches) = found.try_next().await? {
            links.extend(matches.links.into_iter().filter(|link| self.is_possible(link)));
        }
        let older = self.older_counts(catalog, &links).await?;
        let rank = |link: Match| {
            let mut counts = self.scanned(link.digest);
            counts += older.get(&link.digest).copied().unwrap_or_default();
            counts.people = counts.people.saturating_add(self.imported(link.imported));
            Candidate { link, counts }
        };
        Ok(links.into_iter().map(rank).collect())
    }

    /// The clicks that are past retention: of every link if there are few, and otherwise of the busiest.
    async fn older_counts(&mut self, catalog: &TeamCatalog, links: &[Match]) -> Result<HashMap<LinkDigest, Counts>> {
        let Some((reading, days)) = self.reading.as_mut().and_then(|it| it.from_ledgers.map(|days| (it, days))) else {
            return Ok(HashMap::default());
        };
        let ids: Vec<LinkId> = if links.len() <= MAX_LEDGERS_SORTED {
            catalog.positions(links).await?.iter().map(|position| id_at(position).into()).collect()
        } else {
            let older = &mut reading.coverage.older_clicks;
            *older = older.map(|older| OlderClicks { are: Treatment::LeftOut, ..older });
            reading.ledger_candidates(MAX_LEDGERS_SORTED)
        };
        self.inquiry.counts_in_ledgers(&ids, days).await
    }

    fn scanned(&self, link: LinkDigest) -> Counts {
        self.reading.as_ref().and_then(|reading| reading.tally.links.get(&link)).copied().unwrap_or_default()
    }

    fn imported(&self, total: u64) -> u64 {
        if self.inquiry.counts_imported() { total } else { 0 }
    }

    /// The time for which a link's own ledger can have clicks that the scan did not count.
    fn unscanned(&self) -> Option<TimeRange> {
        if self.asks_of_whole_life() { Some(TimeRange::ALL) } else { self.reading.as_ref()?.from_ledgers }
    }

    /// A link that came from another team was not clicked in this one, and yet somebody has clicked it.
    fn asks_of_whole_life(&self) -> bool {
        self.purpose == Purpose::List && self.query.clicked.is_some()
    }

    /// Whether a link with these clicks is wanted. `imported` has been through [`Self::imported`].
    fn wants(&self, is_deleted: bool, counts: Counts, imported: u64) -> bool {
        let is_in_report = self.purpose == Purpose::Report && (counts.clicks() > 0 || imported > 0);
        (!is_deleted || self.query.status.is_some() || is_in_report)
            && self.query.clicked.is_none_or(|clicked| clicked == (counts.people > 0 || imported > 0))
    }

    fn is_possible(&self, link: &Match) -> bool {
        let depends_on_clicks = link.is_deleted || self.query.clicked.is_some();
        let wants = |counts| self.wants(link.is_deleted, counts, self.imported(link.imported));
        let may_have_more = self.reading.as_ref().is_some_and(|it| it.from_ledgers.is_some())
            || (link.has_history && self.asks_of_whole_life());
        !depends_on_clicks || wants(self.scanned(link.digest)) || (may_have_more && wants(Counts::one(false)))
    }

    /// Those of the links, as they are in the table, that belong in the list.
    async fn belonging(&self, mut links: Vec<Arc<Link>>) -> Result<Vec<(Arc<Link>, LinkView)>> {
        links.retain(|link| link.team == self.inquiry.team);
        let in_doubt = links.iter().filter(|link| link.deleted_at.is_some() || self.query.clicked.is_some());
        let in_doubt: Vec<LinkId> = in_doubt.map(|link| link.id.clone()).collect();
        let unscanned = match self.unscanned() {
            Some(range) => self.inquiry.counts_in_ledgers(&in_doubt, range).await?,
            None => HashMap::default(),
        };
        links.retain(|link| {
            let digest = LinkId::digest(link.id.as_str());
            let mut counts = self.scanned(digest);
            counts += unscanned.get(&digest).copied().unwrap_or_default();
            self.wants(link.deleted_at.is_some(), counts, self.imported(link.imported_clicks.unwrap_or(0)))
        });
        let views = self.search.links.views(&links).await?;
        let has_status = |view: &LinkView| self.query.status.is_none_or(|status| view.status == status);
        Ok(links.into_iter().zip(views).filter(|(_, view)| has_status(view)).collect())
    }

    /// One read finds a link by its name, at once on AWS too. It must pass the other filters.
    async fn link_named(&self, caller: &Caller, text: &str) -> Result<Option<Arc<Link>>> {
        let links = &self.search.links;
        let host = |domain: Option<&DomainKey>| domain.filter(|domain| !domain.is_default()).map(DomainKey::to_string);
        let address = match self.search.context.site().await?.split_short_url(text) {
            Some((domain, code)) => LinkAddress { code, domain: host(Some(&domain)) },
            None => LinkAddress { code: text.to_owned(), domain: host(self.choice.domains.first()) },
        };
        let previewed = address.code.strip_suffix(PREVIEW_MARK);
        let previewed = previewed.map(|code| LinkAddress { code: code.to_owned(), ..address.clone() });
        for address in std::iter::once(address).chain(previewed) {
            match links.readable_link(caller, &address).await {
                Ok(link) => {
                    let passing = links.catalog_of(vec![link.clone()]).all(self.choice.filter.clone()).await?;
                    return Ok((!passing.is_empty()).then_some(link));
                }
                Err(Error::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}
