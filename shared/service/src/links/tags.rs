//! Lists, renames, merges and removes a team's tags.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use futures::stream::{self, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use waypost_catalog::{Attribute, Filter, tags_in};
use waypost_domain::invalid::one_line;
use waypost_domain::settings::MAX_TAG_CHARACTERS;
use waypost_domain::{Action, Caller, Event, Link, LinkId, Permit};
use waypost_store::Page;
use waypost_store::jobs::{Job, Retag};
use waypost_store::listing::id_at;

use super::Links;
use super::bulk::ITEMS_AT_ONCE;
use crate::error::again_if_replaced;
use crate::turns::Work;
use crate::{Error, List, Paging, Result};

/// A request, or one run of the job, changes this many links or works for this long, and leaves the rest to a job.
const LINKS_A_REQUEST: usize = 2_000;
const LINKS_A_JOB: usize = 20_000;
const WORKING_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Tag {
    /// As one of its links spells it.
    pub name: String,
    /// Those that are deleted or taken down aside.
    pub links: u64,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OfTeam {
    /// The id or name of one of your teams. An administrator can name any, or `anonymous`.
    pub team: Option<String>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "spring-2031"}))]
pub struct TagPatch {
    /// A tag that is in use already takes in this one's links.
    pub name: String,
}

#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct Retagged {
    /// How many links had the tag.
    pub links: usize,
    /// If not, the rest are changed in the background.
    pub finished: bool,
}

impl Links {
    /// By name.
    pub async fn tags(&self, caller: &Caller, team: Option<&str>, paging: &Paging) -> Result<List<Tag>> {
        let team = &self.context.directory.team_in_view(caller, team).await?;
        let (cursor, limit) = paging.parse()?;
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        let tags = again_if_replaced(|| async move {
            let (catalog, mut filter) = (self.context.catalog.open(team, self.context.now()).await?, Filter::default());
            self.check_size(&catalog, &filter.within)?;
            filter.deleted(false);
            filter.taken_down(false);
            let (mut found, mut tags) = (catalog.search(filter, Some(Attribute::Tags)), BTreeMap::<String, Tag>::new());
            while let Some(matches) = found.try_next().await? {
                for (label, links) in matches.totals(|_| 1) {
                    for tag in tags_in(label) {
                        tags.entry(tag.to_lowercase()).or_insert_with(|| Tag { name: tag.into(), links: 0 }).links +=
                            links;
                    }
                }
            }
            Ok(tags)
        });
        Ok(List::of(Page::of_sorted(Vec::from_iter(tags.await?), |(key, _)| key, cursor, limit), |(_, tag)| tag))
    }

    /// With no new name, it removes the tag.
    pub async fn change_tag(
        &self,
        caller: &Caller,
        team: Option<&str>,
        tag: &str,
        name: Option<&str>,
    ) -> Result<Retagged> {
        let (permit, team) = self.context.directory.team_for(caller, Action::EditLink, team).await?;
        let to = name.map(|name| one_line("name", name, MAX_TAG_CHARACTERS)).transpose()?;
        let retag = Retag { team, from: tag.trim().to_owned(), to, below: None };
        let outcome = self.retag(&permit, retag, LINKS_A_REQUEST).await?;
        if outcome.links == 0 { Err(Error::NotFound("no link has this tag")) } else { Ok(outcome) }
    }

    pub(crate) async fn go_on_retagging(&self, permit: &Permit, retag: Retag) -> Result<()> {
        self.retag(permit, retag, LINKS_A_JOB).await.map(drop)
    }

    async fn retag(&self, permit: &Permit, retag: Retag, most: usize) -> Result<Retagged> {
        let (started, asked) = (Instant::now(), &retag);
        let (links, positions) = again_if_replaced(|| async move {
            let (catalog, mut filter) =
                (self.context.catalog.open(&asked.team, self.context.now()).await?, Filter::default());
            filter.with_tag(&asked.from);
            filter.taken_down(false);
            filter.within = filter.within.ending_at(asked.below.clone());
            self.check_size(&catalog, &filter.within)?;
            let links = catalog.all(filter).await?;
            Ok((links.len(), catalog.positions(&links[..links.len().min(most)]).await?))
        })
        .await?;

        let mut done = 0;
        for some in positions.chunks(ITEMS_AT_ONCE * 8) {
            let ids: Vec<LinkId> = some.iter().map(|position| id_at(position).into()).collect();
            let edits = ids.iter().map(|id| self.amend_link(permit, &asked.team, id, |link| replace_tag(link, asked)));
            stream::iter(edits.collect::<Vec<_>>()).buffer_unordered(ITEMS_AT_ONCE).try_collect::<Vec<_>>().await?;
            done += some.len();
            if started.elapsed() > WORKING_TIME {
                break;
            }
        }
        if done < links {
            let rest = Job::Retag(Retag { below: Some(positions[done - 1].clone()), ..retag.clone() });
            self.context.commit(permit, Event::RetagQueued(retag.team), [rest.queue(self.context.now())?]).await?;
        }
        Ok(Retagged { links, finished: done == links })
    }
}

/// A link that was taken down stays as it was, as evidence.
fn replace_tag(link: &mut Link, retag: &Retag) {
    let is_named = |tag: &String, name: &String| tag.to_lowercase() == name.to_lowercase();
    let tags = &mut link.settings.tags;
    let Some(place) = tags.iter().position(|tag| is_named(tag, &retag.from)).filter(|_| link.takedown.is_none()) else {
        return;
    };
    tags.remove(place);
    if let Some(name) = retag.to.as_ref().filter(|name| !tags.iter().any(|tag| is_named(tag, name))) {
        tags.insert(place, name.clone());
    }
}
