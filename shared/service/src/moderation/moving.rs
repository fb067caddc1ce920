//! Moves links between teams. Their past clicks stay in the figures of the team that had them.

use futures::stream::{self, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_domain::link::ChangeKind;
use waypost_domain::{Action, Caller, Event, Link, Resource, TeamId};

use super::Moderation;
use crate::links::bulk::{ITEMS_AT_ONCE, MAX_BULK_ITEMS};
use crate::links::{LinkAddress, LinkView, Revised};
use crate::{Error, Result};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"team": "Marketing"}))]
pub struct NewOwner {
    /// A team's id or name.
    pub team: String,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"fromTeam": "Sales", "toTeam": "Marketing"}))]
pub struct TeamMove {
    /// A team's id or name.
    pub from_team: String,
    pub to_team: String,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Moved {
    pub moved: usize,
    /// One call moves up to 1,000 links. Call again while this is true.
    pub more: bool,
}

impl Moderation {
    pub async fn move_link(&self, caller: &Caller, address: &LinkAddress, owner: &NewOwner) -> Result<LinkView> {
        caller.permit(Action::Moderate, Resource::Any)?;
        let team = self.context.directory.named_team("team", &owner.team).await?.id;
        self.links
            .change_link(caller, Action::Moderate, address, |link| async {
                Ok(Revised { reason: Some(format!("to {team}")), ..moved(link, &team) })
            })
            .await
    }

    pub async fn move_team_links(&self, caller: &Caller, teams: &TeamMove) -> Result<Moved> {
        let permit = caller.permit(Action::Moderate, Resource::Any)?;
        let from = &self.context.directory.named_team("fromTeam", &teams.from_team).await?.id;
        let to = &self.context.directory.named_team("toTeam", &teams.to_team).await?.id;
        if from == to {
            return Err(Error::invalid("toTeam", "must differ from fromTeam"));
        }
        let mut links = self.context.db.oldest_links(from, None, MAX_BULK_ITEMS).await?;
        let more = links.len() > MAX_BULK_ITEMS;
        links.truncate(MAX_BULK_ITEMS);
        let event = Event::TeamLinksMoved { from: from.clone(), to: to.clone(), count: links.len() };
        self.context.commit(&permit, event, []).await?;
        let addresses: Vec<LinkAddress> = links.iter().map(|link| LinkAddress::from(&link.id)).collect();
        let moves = stream::iter(addresses).map(|address| async move {
            // The index lags, so it can name a link that has just been moved elsewhere, or erased.
            let revise = |link: Link| async {
                Ok(if link.team == *from { moved(link, to) } else { Revised::new(ChangeKind::Moved, link) })
            };
            match self.links.change_link(caller, Action::Moderate, &address, revise).await {
                Ok(_) | Err(Error::NotFound(_)) => Ok(()),
                Err(error) => Err(error),
            }
        });
        moves.buffer_unordered(ITEMS_AT_ONCE).try_collect::<Vec<_>>().await?;
        Ok(Moved { moved: links.len(), more })
    }
}

fn moved(link: Link, team: &TeamId) -> Revised {
    Revised::new(ChangeKind::Moved, Link { team: team.clone(), ..link })
}
