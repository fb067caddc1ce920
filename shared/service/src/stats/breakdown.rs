//! People by any one dimension, with a row for every name.

use std::cmp::Reverse;

use foldhash::HashMap;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_analytics::{Dimension, TimeRange};
use waypost_catalog::{Attribute, Filter, NONE, TeamCatalog, tags_in};
use waypost_click_index::Wanted;
use waypost_domain::channel::channel_of;
use waypost_domain::{Caller, LinkDigest, LinkId};

use super::csv::{Csv, CsvPage};
use super::shares::{Namer, OTHER};
use super::{Coverage, Inquiry, LedgerUse, Question, Reading, Share, Stats, Subject};
use crate::error::again_if_replaced;
use crate::paging::{Rank, sort_least};
use crate::turns::Work;
use crate::{Paging, Result};

/// Up to this many links are fetched one by one sooner than a large team's catalog is gone through.
const FEW_LINKS: usize = 100;
/// For a whole download. Each page asks the whole question again.
const DOWNLOAD_PAGE: usize = 200_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum By {
    Tag,
    Domain,
    Link,
    ExternalId,
    UtmSource,
    UtmMedium,
    UtmCampaign,
    Country,
    City,
    Referrer,
    Channel,
    Device,
    Browser,
    System,
    Source,
    Route,
}

enum Grouping {
    Clicks(Dimension),
    Links,
    LinksBy(Attribute),
}

impl By {
    fn grouping(self) -> Grouping {
        match self {
            Self::Tag => Grouping::LinksBy(Attribute::Tags),
            Self::ExternalId => Grouping::LinksBy(Attribute::ExternalId),
            Self::UtmSource => Grouping::LinksBy(Attribute::UtmSource),
            Self::UtmMedium => Grouping::LinksBy(Attribute::UtmMedium),
            Self::UtmCampaign => Grouping::LinksBy(Attribute::UtmCampaign),
            Self::Link => Grouping::Links,
            Self::Domain => Grouping::Clicks(Dimension::Domain),
            Self::Country => Grouping::Clicks(Dimension::Country),
            Self::City => Grouping::Clicks(Dimension::City),
            Self::Referrer | Self::Channel => Grouping::Clicks(Dimension::Referrer),
            Self::Device => Grouping::Clicks(Dimension::Device),
            Self::Browser => Grouping::Clicks(Dimension::Browser),
            Self::System => Grouping::Clicks(Dimension::System),
            Self::Source => Grouping::Clicks(Dimension::Source),
            Self::Route => Grouping::Clicks(Dimension::Route),
        }
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Breakdown {
    /// Largest first.
    pub items: Vec<Share>,
    #[schema(required)]
    pub next_cursor: Option<String>,
    /// What the rows of all pages add up to, except those of tags, since a link can have several or none.
    pub people: u64,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Name(String),
    Link(LinkDigest),
}

struct Row {
    key: Key,
    people: u64,
    previous: u64,
}

impl Stats {
    pub async fn breakdown(
        &self,
        caller: &Caller,
        subject: &Subject,
        question: &Question,
        by: By,
        paging: &Paging,
    ) -> Result<Breakdown> {
        self.breakdown_page(caller, subject, question, by, paging, paging.limit()?).await
    }

    /// One page if `paging` has a limit, and otherwise every row.
    pub async fn breakdown_csv(
        &self,
        caller: &Caller,
        subject: &Subject,
        question: &Question,
        by: By,
        paging: &Paging,
    ) -> Result<Csv> {
        let mut columns = vec!["name", "clicks"];
        columns.extend(question.compare.map(|_| "previous"));
        columns.extend(match (by, subject) {
            (By::City, _) => &["country"][..],
            (By::Link, _) | (By::Route, Subject::Team(_)) => &["link", "shortUrl"],
            _ => &[],
        });
        let limit = if paging.limit.is_some() { paging.limit()? } else { DOWNLOAD_PAGE };
        let asked = (self.clone(), caller.clone(), subject.clone(), question.clone());
        self.csv(columns, paging.clone(), move |cursor| {
            let (stats, caller, subject, question) = asked.clone();
            async move {
                let paging = Paging { limit: None, cursor };
                let page = stats.breakdown_page(&caller, &subject, &question, by, &paging, limit).await?;
                Ok(CsvPage { items: page.items, next_cursor: page.next_cursor, coverage: Some(page.coverage) })
            }
        })
        .await
    }

    async fn breakdown_page(
        &self,
        caller: &Caller,
        subject: &Subject,
        question: &Question,
        by: By,
        paging: &Paging,
        limit: usize,
    ) -> Result<Breakdown> {
        let rank = paging.position()?.as_ref().map(Rank::of).transpose()?;
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        again_if_replaced(|| async move {
            self.inquire(caller, subject, question).await?.breakdown(by, question.compare.is_some(), rank, limit).await
        })
        .await
    }
}

impl Inquiry<'_> {
    async fn breakdown(&self, by: By, compares: bool, rank: Option<Rank>, limit: usize) -> Result<Breakdown> {
        let (reading, people) =
            self.people_by(by, rank.map_or(self.window.range, |it| self.window.range.before(it.until))).await?;
        let rank = rank.unwrap_or(Rank { passed: 0, until: reading.end() });
        let (earlier, mut previous) = match compares {
            true => {
                self.people_by(by, self.window.previous(rank.until)?).await.map(|(it, people)| (Some(it), people))?
            }
            false => (None, HashMap::default()),
        };
        if by == By::Tag {
            spell_alike(&mut previous, &people);
        }
        let row = |(key, people)| Row { previous: previous.remove(&key).unwrap_or(0), key, people };
        let mut rows: Vec<Row> = people.into_iter().map(row).collect();
        rows.extend(previous.into_iter().map(|(key, previous)| Row { key, people: 0, previous }));

        let (count, passed) = (rows.len(), rank.passed + limit);
        let mut order: Vec<&Row> = rows.iter().collect();
        let page = sort_least(&mut order, passed, |row| (Reverse((row.people, row.previous)), &row.key));
        let page = page.get(rank.passed..).unwrap_or_default();
        let links: Vec<_> =
            page.iter().filter_map(|row| if let Key::Link(link) = row.key { Some(link) } else { None }).collect();
        let mut ids = HashMap::default();
        for reading in std::iter::once(&reading).chain(&earlier) {
            reading.look_up(&links, &mut ids).await?;
        }

        let site = self.stats.context.site().await?;
        let share = |row: &&Row| {
            let share = match (&row.key, by.grouping()) {
                (Key::Link(link), _) => Namer(&site).link(ids[link].clone(), row.people),
                (Key::Name(name), Grouping::Clicks(dimension)) => Namer(&site).share(dimension, name, row.people),
                (Key::Name(name), _) => Share { name: name.clone(), clicks: row.people, ..Share::default() },
            };
            Share { previous: compares.then_some(row.previous), ..share }
        };
        let older_clicks = reading.coverage.older_clicks.or(earlier.and_then(|earlier| earlier.coverage.older_clicks));
        Ok(Breakdown {
            items: page.iter().map(share).collect(),
            next_cursor: (passed < count).then(|| Rank { passed, ..rank }.token()),
            people: reading.tally.figures.broken_down.people,
            coverage: Coverage { as_of: reading.coverage.as_of.min(rank.until), older_clicks, ..reading.coverage },
        })
    }

    async fn people_by(&self, by: By, range: TimeRange) -> Result<(Reading, HashMap<Key, u64>)> {
        let mut people = HashMap::default();
        let Grouping::Clicks(dimension) = by.grouping() else {
            let reading =
                self.read(range, &Wanted { links: true, ..Wanted::default() }, LedgerUse::Never, None).await?;
            match by.grouping() {
                Grouping::LinksBy(attribute) => people = self.people_by_label(&reading, attribute).await?,
                _ => people.extend(reading.tally.links.iter().map(|(link, counts)| (Key::Link(*link), counts.people))),
            }
            people.retain(|_, people| *people > 0);
            return Ok((reading, people));
        };
        let ledgers = match dimension {
            Dimension::Domain => LedgerUse::Never,
            Dimension::Route if self.link.is_none() => LedgerUse::Never,
            _ if dimension.has_long_tail() => LedgerUse::PastRetention,
            _ => LedgerUse::AlsoWhenLarge,
        };
        let reading =
            self.read(range, &Wanted { dimensions: vec![dimension], ..Wanted::default() }, ledgers, None).await?;
        let ranking = reading.tally.figures.ranking(dimension);
        for (name, count) in ranking.names().chain([(OTHER, ranking.other())]).filter(|(_, count)| *count > 0) {
            *people
                .entry(Key::Name(if by == By::Channel { channel_of(name) } else { name }.to_owned()))
                .or_default() += count;
        }
        Ok((reading, people))
    }

    /// A link that is no longer the team's has no label.
    async fn people_by_label(&self, reading: &Reading, attribute: Attribute) -> Result<HashMap<Key, u64>> {
        let (links, catalog) = (&reading.tally.links, self.catalog_of_clicked(reading).await?);
        let mut unlabelled = reading.tally.figures.counts.people;
        // By the label in the case that it is compared in, with a spelling of it.
        let mut labels = HashMap::<String, (String, u64)>::default();
        let mut found = catalog.search(Filter::default(), Some(attribute));
        while let Some(matches) = found.try_next().await? {
            let totals = matches.totals(|link| links.get(&link.digest).map_or(0, |counts| counts.people));
            for (label, people) in totals.filter(|(label, _)| !label.is_empty()) {
                unlabelled -= people;
                let mut add =
                    |key: String, name: &str| labels.entry(key).or_insert_with(|| (name.to_owned(), 0)).1 += people;
                match attribute {
                    Attribute::Tags => tags_in(label).for_each(|tag| add(tag.to_lowercase(), tag)),
                    _ => add(label.to_owned(), label),
                }
            }
        }
        let mut people: HashMap<_, _> = labels.into_values().map(|(name, people)| (Key::Name(name), people)).collect();
        if attribute != Attribute::Tags {
            *people.entry(Key::Name(NONE.to_owned())).or_default() += unlabelled;
        }
        Ok(people)
    }

    async fn catalog_of_clicked(&self, reading: &Reading) -> Result<TeamCatalog> {
        let links = &self.stats.links;
        if reading.tally.links.len() > FEW_LINKS {
            let catalog = self.stats.context.catalog.open(&self.team, self.now).await?;
            return links.check_size(&catalog, &Default::default()).map(|()| catalog);
        }
        let mut ids = HashMap::default();
        reading.look_up(&reading.tally.links.keys().copied().collect::<Vec<_>>(), &mut ids).await?;
        let mut clicked = self.stats.context.db.links(&ids.into_values().collect::<Vec<LinkId>>()).await?;
        clicked.retain(|link| link.team == self.team);
        Ok(links.catalog_of(clicked))
    }
}

/// Gives each of `tags` the spelling that it has in `model`, since links can write one tag in different cases.
fn spell_alike(tags: &mut HashMap<Key, u64>, model: &HashMap<Key, u64>) {
    let folded = |key: &Key| if let Key::Name(name) = key { name.to_lowercase() } else { String::new() };
    let spellings: HashMap<String, &Key> = model.keys().map(|key| (folded(key), key)).collect();
    *tags = tags
        .drain()
        .map(|(key, people)| (spellings.get(&folded(&key)).copied().cloned().unwrap_or(key), people))
        .collect();
}
