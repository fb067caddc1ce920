//! Restores what the stats table holds beside the ledgers: imported totals, and the counters behind `maxClicks`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use waypost_analytics::{Dimension, TimeRange, restore_imported};
use waypost_archive::Hour;
use waypost_domain::link::ChangeKind;
use waypost_domain::{Action, Link, LinkId, NameKey, Principal, Resource, TeamId, authorize};
use waypost_store::Db;
use waypost_store::repair::Loss;

use super::ledgers::LINKS_AT_ONCE;
use super::{COUNTS, Survey};
use crate::admin::findings::{Findings, State};
use crate::client::terminal::count;

impl Survey<'_> {
    pub(super) async fn restore_from_links(&mut self) -> Result<()> {
        let (db, kept_from) = (&self.store.db, self.index.kept_from().await?);
        let Some(loss) = db.unrepaired_loss().await? else {
            for some in Vec::from_iter(self.uncounted_people.keys().cloned()).chunks(LINKS_AT_ONCE) {
                self.restore_counters(&db.links(some).await?, Loss::Ledgers, kept_from).await?;
            }
            return Ok(());
        };
        let (mut imports, mut older, mut cursor) = (BTreeMap::<TeamId, Vec<(LinkId, u64)>>::new(), 0, None);
        loop {
            let page = db.scan_links(cursor).await?;
            self.restore_counters(&page.items, loss, kept_from).await?;
            for link in &page.items {
                if let Some(total) = link.imported_clicks.filter(|total| *total > 0) {
                    imports.entry(first_team(db, link).await?).or_default().push((link.id.clone(), total));
                }
                if !self.has_every_click_of(link, kept_from) {
                    older += 1;
                    if self.hurt_links.contains(&link.id) {
                        self.found_loss(name_of(&link.key()), "perhaps some counts, of clicks that the archive lacks");
                    }
                }
            }
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        for (team, links) in imports {
            restore_imported(db, &team, &links).await?;
        }
        if self.may_have_hurt_any_link && older > 0 {
            let links = count(older);
            self.found_loss(COUNTS, format!("perhaps some of {links} links, whose whole past is not in the archive"));
        }
        if self.findings.findings.is_empty() {
            self.found(COUNTS, "an earlier repair had stopped, and is now finished");
        }
        Ok(db.finish_repair().await?)
    }

    fn has_every_click_of(&self, link: &Link, kept_from: Option<Hour>) -> bool {
        let made = Hour::containing(link.created_at.as_millisecond());
        kept_from.is_some_and(|first| first <= made) && self.hours_with_losses.range(made..).next().is_none()
    }

    /// Where it is not known how many clicks a link has spent, it errs on the side of more.
    async fn restore_counters(&mut self, links: &[Arc<Link>], loss: Loss, kept_from: Option<Hour>) -> Result<()> {
        let saved_since = self.store.db.every_click_saved_since().await?.filter(|_| !self.is_on_a_stack);
        for (link, counter) in links.iter().zip(self.store.db.counters(links).await?) {
            let is_in_doubt = loss == Loss::Anything || (counter.is_none() && loss == Loss::LedgersAndCounters);
            let (counter, uncounted) =
                (counter.unwrap_or(0), self.uncounted_people.get(&link.id).copied().unwrap_or(0));
            let limit = link.settings.max_clicks.filter(|limit| counter < *limit && (is_in_doubt || uncounted > 0));
            let Some(limit) = limit else { continue };
            let people = self.people_let_through(link).await?;
            let is_known = link.imported_clicks.is_none()
                && saved_since.is_some_and(|since| since <= link.created_at)
                && self.has_every_click_of(link, kept_from);
            let spent = if !is_in_doubt {
                people.saturating_add(link.imported_clicks.unwrap_or(0)).min(counter + uncounted)
            } else if is_known {
                if link.version > 1 && people > counter {
                    self.found(name_of(&link.key()), "all its people count against maxClicks, even if that came later");
                }
                people
            } else {
                let detail = format!(
                    "how much of maxClicks was spent. {people} people were counted, and there may have been more, so \
                     it counts as used up: raise maxClicks to open it"
                );
                self.found_loss(name_of(&link.key()), detail);
                limit
            };
            if spent > 0 {
                self.store.db.raise_spent_clicks(&link.id, spent.min(limit)).await?;
            }
        }
        Ok(())
    }

    async fn people_let_through(&self, link: &Link) -> Result<u64> {
        let figures = self.ledgers.link_figures(std::slice::from_ref(&link.id), TimeRange::ALL).await?.remove(0);
        let turned_away = figures.ranking(Dimension::Route).names().find(|(route, _)| *route == "fallback");
        Ok(figures.counts.people - turned_away.map_or(0, |(_, people)| people))
    }
}

/// An imported total stays with the team that it was imported into.
async fn first_team(db: &Db, link: &Link) -> Result<TeamId> {
    let mut first = None;
    if link.version > 1 {
        db.each_change(&link.id, Some(ChangeKind::Moved), |change| first = first.take().or(change.left_team)).await?;
    }
    Ok(first.unwrap_or_else(|| link.team.clone()))
}

pub async fn hold_names(db: &Db, lost: HashSet<NameKey>, now: Timestamp, findings: &mut Findings) -> Result<()> {
    let permit = authorize(Principal::System, Action::Operate, Resource::Any)?;
    for key in db.hold_lost_names(&permit, lost, now).await? {
        findings.add(State::Lost, name_of(&key), "all of it. A deleted link in the team anonymous keeps its name");
    }
    Ok(())
}

fn name_of(key: &NameKey) -> String {
    let domain = key.domain();
    format!("the link {}/{}", if domain.is_default() { "" } else { domain.as_str() }, key.spelling())
}
