//! Exports links, a megabyte of the table at a time, which keeps each answer well within a function's 6 MB.

use serde::Deserialize;
use utoipa::IntoParams;
use waypost_domain::{Action, Caller, Event, LinkId, Resource};
use waypost_link_files::{Format, Record};
use waypost_store::unless_damaged;

use super::Transfer;
use crate::turns::Work;
use crate::{List, Paging, Result};

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    /// A team's id or name. Without it, an administrator gets every team's links.
    pub team: Option<String>,
    /// For CSV, send `format=csv`. The pages joined together are the file.
    #[param(inline)]
    pub format: Option<Format>,
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
}

impl Transfer {
    /// Deleted links are included, so that their names stay taken wherever the file goes.
    pub async fn export(&self, caller: &Caller, query: &ExportQuery) -> Result<List<Record>> {
        let named = query.team.as_deref().filter(|team| !team.is_empty());
        let (permit, team) = self.context.directory.team_for(caller, Action::Read, named).await?;
        let may_edit = caller.may(Action::EditLink, Resource::Team(&team));
        let team = (named.is_some() || !caller.may(Action::SeeEveryTeam, Resource::Any)).then_some(team);
        let (cursor, _) = Paging { limit: None, cursor: query.cursor.clone() }.parse()?;
        let subject = team.as_ref().map_or("every team", |team| team.as_str());
        // A caller can make up a cursor, so later pages are logged too, once a minute.
        let bucket = format!("export#{}#{subject}", caller.credential_id());
        let is_first_this_minute = self.context.limiter.take(&bucket, 1, 1, self.context.now()).await?.is_ok();
        if cursor.is_none() || is_first_this_minute {
            self.context.commit(&permit, Event::LinksExported(team.clone()), []).await?;
        }
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        let page = match &team {
            Some(team) => self.context.db.scan_team_links(team, cursor).await?,
            None => self.context.db.scan_links(cursor).await?,
        };

        let ids: Vec<LinkId> = page.items.iter().map(|link| link.id.clone()).collect();
        // With damaged counts the links matter all the more, so they go without their totals.
        let mut totals = unless_damaged(self.ledgers.totals(&ids).await)?.into_iter().flatten();
        let mut spent = self.context.db.shown_spent_clicks(&page.items).await?.into_iter();
        let (site, now) = (self.context.site().await?, self.context.now());
        Ok(List::of(page, |link| {
            let measured = totals.next().map(|totals| totals.clicks());
            let mut record = Record::of(&link, &site, measured, spent.next().unwrap_or_default(), now);
            if !may_edit {
                record.withhold_password();
            }
            record
        }))
    }
}
