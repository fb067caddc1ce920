//! Campaign fields that a team has saved under a name, such as one set for each channel.

use serde::Serialize;
use utoipa::ToSchema;
use waypost_domain::invalid::one_line;
use waypost_domain::{Action, Caller, Event, TeamId, Utm};
use waypost_store::Page;
use waypost_store::documents::put_over;
use waypost_store::team_defaults::Presets;

use super::Links;
use crate::context::MAX_ATTEMPTS;
use crate::{Error, List, Paging, Result};

/// At their longest, this many fit one item.
pub const MAX_PRESETS: usize = 80;
const MAX_NAME_CHARACTERS: usize = 100;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Preset {
    pub name: String,
    pub utm: Utm,
}

impl Links {
    /// By name.
    pub async fn presets(&self, caller: &Caller, team: Option<&str>, paging: &Paging) -> Result<List<Preset>> {
        let team = self.context.directory.team_in_view(caller, team).await?;
        let ((cursor, limit), saved) = (paging.parse()?, self.context.db.document::<Presets>(team.as_str()).await?);
        let presets = Vec::from_iter(saved.into_iter().flat_map(|saved| saved.value.presets));
        Ok(List::of(Page::of_sorted(presets, |(key, _)| key, cursor, limit), |(_, (name, utm))| Preset { name, utm }))
    }

    /// Links that were made with it keep the fields that they got.
    pub async fn save_preset(&self, caller: &Caller, team: Option<&str>, name: &str, utm: &Utm) -> Result<Preset> {
        let change = |saved: &mut Presets| {
            let name = one_line("name", name, MAX_NAME_CHARACTERS)?;
            let utm = *utm.checked()?.ok_or_else(|| Error::invalid("utm", "needs at least one field"))?;
            saved.presets.insert(name.to_lowercase(), (name.clone(), utm.clone()));
            if saved.presets.len() > MAX_PRESETS {
                return Err(Error::invalid("name", format!("is over the limit of {MAX_PRESETS} presets a team")));
            }
            Ok(Preset { name, utm })
        };
        self.change_presets(caller, team, change).await
    }

    pub async fn remove_preset(&self, caller: &Caller, team: Option<&str>, name: &str) -> Result<()> {
        let remove = |saved: &mut Presets| saved.presets.remove(&name.trim().to_lowercase()).map(drop);
        self.change_presets(caller, team, |saved| remove(saved).ok_or(Error::NotFound("there is no such preset"))).await
    }

    pub(super) async fn preset(&self, team: &TeamId, name: &str) -> Result<Utm> {
        let saved = self.context.db.document::<Presets>(team.as_str()).await?;
        let found = saved.and_then(|mut saved| saved.value.presets.remove(&name.trim().to_lowercase()));
        found.map(|(_, utm)| utm).ok_or_else(|| Error::invalid("preset", "is not one of the team's presets"))
    }

    async fn change_presets<T>(
        &self,
        caller: &Caller,
        team: Option<&str>,
        change: impl Fn(&mut Presets) -> Result<T>,
    ) -> Result<T> {
        let (permit, team) = self.context.directory.team_for(caller, Action::EditLink, team).await?;
        for _ in 0..MAX_ATTEMPTS {
            let before = self.context.db.document::<Presets>(team.as_str()).await?;
            let presets = before.as_ref().map(|stored| stored.value.presets.clone()).unwrap_or_default();
            let mut saved = Presets { team: team.clone(), presets };
            let outcome = change(&mut saved)?;
            let change = self.context.change(&permit, Event::TeamDefaultsChanged(team.clone()))?;
            if self.context.try_commit(change.with([put_over(before.as_ref(), &saved)?])).await?.is_ok() {
                return Ok(outcome);
            }
        }
        Err(Error::contended())
    }
}
