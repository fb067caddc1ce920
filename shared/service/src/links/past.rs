//! What a link's history tells: the numbers that it has given, and the teams that have had it.

use waypost_domain::link::ChangeKind;
use waypost_domain::route_numbers::HighestNumbers;
use waypost_domain::{Link, Settings, TeamId};

use super::Links;
use crate::Result;

impl Links {
    /// Numbers the rules and variants of an edit to `before`.
    pub(crate) async fn number_routes(&self, before: &Link, settings: &mut Settings) -> Result<()> {
        let mut highest = HighestNumbers::default();
        if settings.number_routes(&before.settings, highest) && before.version > 1 {
            self.context.db.each_change(&before.id, None, |change| highest.note(&change.before)).await?;
            settings.number_routes(&before.settings, highest);
        }
        Ok(())
    }

    /// Every team that has had the link, and so can have some of its clicks. `None` if one of them is not known.
    pub(crate) async fn teams_of(&self, link: &Link) -> Result<Option<Vec<TeamId>>> {
        let mut teams = vec![Some(link.team.clone())];
        if link.version > 1 {
            self.context.db.each_change(&link.id, Some(ChangeKind::Moved), |moved| teams.push(moved.left_team)).await?;
        }
        teams.sort_unstable();
        teams.dedup();
        Ok(teams.into_iter().collect())
    }
}
