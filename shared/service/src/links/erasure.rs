//! Erases a link, or an external id. What their clicks hold is erased by the upkeep.

use futures::stream::{self, StreamExt, TryStreamExt};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_domain::link::Tombstone;
use waypost_domain::settings::parse_external_id;
use waypost_domain::{Action, Caller, Event, Link, LinkId, Permit, Status, TeamId};
use waypost_store::documents::{Stored, put};
use waypost_store::erasure::{Erasure, ExternalIdDigest};
use waypost_store::link_writes::LinkWrites;
use waypost_store::links::Record;

use super::bulk::ITEMS_AT_ONCE;
use super::find::NO_SUCH_LINK;
use super::{LinkAddress, Links, StoredLink};
use crate::Result;

/// Their ids must fit in one item, however long they are.
const MAX_LINKS: usize = 400;
/// A function can serve a link as it was for this long.
const CACHED_LINK_TIME: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"externalId": "customer-17"}))]
pub struct NewErasure {
    pub external_id: String,
    /// The id or name of one of your teams. Your own `team` if absent.
    pub team: Option<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Erased {
    /// How many links had it. They go on redirecting.
    pub links: usize,
    /// One call takes it off up to 400 links. Call again while this is true.
    pub more: bool,
}

impl Links {
    /// Erases the destination, history and stats, and who made the clicks. The names stay taken.
    pub async fn purge_link(&self, caller: &Caller, address: &LinkAddress) -> Result<()> {
        let (permit, Stored { value, revision }) = self.find_record(caller, Action::EditLink, address).await?;
        match value {
            Record::Link(link) => {
                let clicks = Erasure::of_links(vec![link.id.clone()], self.teams_of(&link).await?, self.context.now());
                self.erase(&permit, &Stored { value: link, revision }, Status::Deleted, Some(clicks)).await
            }
            // Retention leaves a link's clicks as they were, and an earlier purge may have stopped half way.
            Record::Tombstone(Tombstone { id, .. }) => {
                let clicks = Erasure::of_links(vec![id.clone()], None, self.context.now());
                self.context.commit(&permit, Event::LinkErased(id.clone()), [put(&clicks)?]).await?;
                self.erase_traces(&id).await
            }
            Record::Pointer { .. } => Err(NO_SUCH_LINK),
        }
    }

    /// Takes an external id off a team's links, and erases who made their clicks so far and any others that carry it.
    pub async fn erase_external_id(&self, caller: &Caller, new: &NewErasure) -> Result<Erased> {
        let (permit, team) = self.context.directory.team_for(caller, Action::EditLink, new.team.as_deref()).await?;
        let external_id = parse_external_id(&new.external_id)?;
        let digest = ExternalIdDigest::of(team.as_str(), &external_id);
        let mut links = self.context.db.oldest_links(&team, Some(&external_id), MAX_LINKS).await?;
        let more = links.len() > MAX_LINKS;
        links.truncate(MAX_LINKS);

        let edits: Vec<_> = links.iter().map(|link| self.take_off(&permit, link, &digest)).collect();
        let teams: Vec<_> = stream::iter(edits).buffer_unordered(ITEMS_AT_ONCE).try_collect().await?;
        let mut teams =
            teams.into_iter().chain([Some(vec![team.clone()])]).collect::<Option<Vec<_>>>().map(|it| it.concat());
        teams.iter_mut().for_each(|teams| {
            teams.sort_unstable();
            teams.dedup();
        });

        // Only now, so that it covers every click that was made while a link had the id.
        let now = self.context.now();
        let mut clicks = Erasure::of_links(links.iter().map(|link| link.id.clone()).collect(), teams, now);
        clicks.until = if self.context.config.is_sole_writer() { now } else { now + CACHED_LINK_TIME };
        clicks.external_id = Some(digest);
        self.context.commit(&permit, Event::ExternalIdErased { team, links: links.len() }, [put(&clicks)?]).await?;
        Ok(Erased { links: links.len(), more })
    }

    /// Gives the teams that have had the link.
    async fn take_off(&self, permit: &Permit, link: &Link, erased: &ExternalIdDigest) -> Result<Option<Vec<TeamId>>> {
        let edit = |link: &mut Link| {
            link.settings.external_id.take_if(|id| ExternalIdDigest::of(erased.team.as_str(), id) == *erased);
        };
        self.amend_link(permit, &erased.team, &link.id, edit).await?;
        self.context.db.forget_external_ids(&erased.team, &link.id, std::slice::from_ref(erased)).await?;
        self.teams_of(link).await
    }

    /// Reduces a link to a tombstone, on the condition that it is as it was read.
    pub(crate) async fn erase(
        &self,
        permit: &Permit,
        stored: &StoredLink,
        status: Status,
        clicks: Option<Erasure>,
    ) -> Result<()> {
        let link = &stored.value;
        let tombstone = LinkWrites::replace(stored, &Record::Tombstone(Tombstone::of(link, status)))?;
        let change = self.context.change(permit, Event::LinkErased(link.id.clone()))?.with_link(tombstone);
        self.context.commit_change(change.with(clicks.as_ref().map(put).transpose()?)).await?;
        // The change has queued a job that does the same, until damaged counts are repaired.
        self.erase_traces(&link.id).await.or_else(|error| if error.is_damage() { Ok(()) } else { Err(error) })
    }

    pub(crate) async fn erase_traces(&self, link: &LinkId) -> Result<()> {
        self.context.db.erase_history(link).await?;
        self.context.db.erase_spent_clicks(link).await?;
        Ok(waypost_analytics::erase(&self.context.db, link).await?)
    }
}
