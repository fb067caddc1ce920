//! Teams: the owners of links.

use serde::Deserialize;
use utoipa::ToSchema;
use waypost_domain::{Account, Action, Caller, Event, Resource, Team, TeamId};
use waypost_store::documents::{Stored, delete, put};
use waypost_store::records::{MailDomain, ReusedTeamName};
use waypost_store::team_defaults::{Presets, QrLook};

use super::Accounts;
use crate::{Error, List, Paging, Result};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "Marketing"}))]
pub struct NewTeam {
    pub name: String,
}

impl Accounts {
    pub async fn create_team(&self, caller: &Caller, new: NewTeam) -> Result<Team> {
        let permit = caller.permit(Action::ManageAccounts, Resource::Any)?;
        let team = self.context.directory.team_called("name", &new.name).await?;
        let change = self.context.change(&permit, Event::TeamCreated(team.clone()))?.with([put(&team)?.if_absent()]);
        self.context
            .try_commit(change)
            .await?
            .map_err(|_| Error::Conflict("name: there is already such a team".to_owned()))?;
        Ok(team)
    }

    pub async fn teams(&self, caller: &Caller, paging: &Paging) -> Result<List<Team>> {
        caller.permit(Action::SeeEveryTeam, Resource::Any)?;
        Ok(List::of(self.context.page(paging, |_| true).await?, |team| team))
    }

    pub async fn delete_team(&self, caller: &Caller, id: &str) -> Result<()> {
        let permit = caller.permit(Action::ManageAccounts, Resource::Any)?;
        let Stored { value: team, revision } =
            self.context.db.document::<Team>(id).await?.ok_or(Error::NotFound("there is no such team"))?;
        let accounts = self.context.db.all_documents::<Account>().await?;
        let links = self.context.db.oldest_links(&team.id, None, 0).await?;
        if accounts.iter().any(|account| account.role_in(&team.id).is_some()) || !links.is_empty() {
            return Err(Error::Conflict("the team still has members or links: move them first".to_owned()));
        }
        if let Some(open) =
            self.context.db.all_documents::<MailDomain>().await?.iter().find(|open| open.team == team.id)
        {
            return Err(Error::Conflict(format!("the team is open to {}: close that first", open.domain)));
        }
        let reuse = put(&ReusedTeamName { first_id: TeamId::named(&team.name), current_id: TeamId::generate() })?;
        let removal = delete::<Team>(id).if_unchanged(&revision);
        self.context
            .commit(&permit, Event::TeamRemoved(team), [removal, reuse, delete::<Presets>(id), delete::<QrLook>(id)])
            .await
    }
}
