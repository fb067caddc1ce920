//! Imports one batch: checks each row, reads what its names hold, and writes the links that are missing.

use std::collections::HashSet;
use std::sync::Arc;

use futures::stream::{self, StreamExt, TryStreamExt};
use waypost_domain::link::ChangeKind;
use waypost_domain::{Action, Caller, Event, Link, LinkId, NameKey, Permit, Resource, Screened, Site, TeamId};
use waypost_link_files::Interface;
use waypost_link_files::batch::{ImportBatch, ImportResults, Outcome};
use waypost_store::{Change, Changes};

use super::Transfer;
use super::draft::Draft;
use super::verdict::{Names, Verdict};
use crate::links::Revised;
use crate::links::bulk::check_count;
use crate::{Error, Result};

/// Enough that a batch ends within a function's time even if every Web Risk lookup times out.
const ROWS_AT_ONCE: usize = 100;
/// A row is judged again if someone else took its name meanwhile, or if it must draw another code.
const MAX_ROUNDS: usize = 8;

/// A row that is not yet settled, with its position in the batch.
type Open = (usize, Draft);

struct Import<'a> {
    transfer: &'a Transfer,
    caller: &'a Caller,
    permit: Permit,
    site: Arc<Site>,
    team: TeamId,
    dry_run: bool,
    update: bool,
    interface: Interface,
    /// The names of the links that this batch has made or found.
    own_names: HashSet<NameKey>,
    outcomes: Vec<Outcome>,
    totals: Vec<(LinkId, u64)>,
}

/// A verdict that has passed screening, or the row's refusal.
type Step = Result<(Verdict, Screened), Outcome>;

impl Transfer {
    /// A batch can be sent again after any failure: no link is made twice, and no total is added twice.
    pub async fn import(&self, caller: &Caller, batch: ImportBatch, interface: Interface) -> Result<ImportResults> {
        let ImportBatch { items, team, dry_run, update, former_hosts } = batch;
        let (permit, team) = self.context.directory.team_for(caller, Action::CreateLink, team.as_deref()).await?;
        if update {
            caller.permit(Action::EditLink, Resource::Team(&team))?;
        }
        check_count(items.len().max(former_hosts.len()))?;
        if !caller.may(Action::ImportAsGiven, Resource::Team(&team)) {
            self.context.admit_items(caller, items.len()).await.map_err(|error| match error {
                Error::TooManyItems(limit) => Error::invalid(
                    "items",
                    format!("is over this key's limit of {limit} a minute: send fewer, with --batch-size"),
                ),
                error => error,
            })?;
        }

        if !dry_run && let Ok(permit) = caller.permit(Action::ManageDomains, Resource::Any) {
            for former in &former_hosts {
                self.domains.remember_former_host(&permit, &former.host, former.domain.as_deref()).await?;
            }
        }

        // A host name may have been repointed a moment ago.
        let site = self.context.latest_site().await?;
        let outcomes = vec![Outcome::refused(Error::contended()); items.len()];
        let drafts =
            stream::iter(items).map(|record| async { for_row(self.draft(caller, &team, record, interface).await) });
        let drafts: Vec<_> = drafts.buffered(ROWS_AT_ONCE).try_collect().await?;
        let (own_names, totals) = Default::default();
        let mut import = Import {
            transfer: self,
            caller,
            permit,
            site,
            team,
            dry_run,
            update,
            interface,
            own_names,
            outcomes,
            totals,
        };
        let mut open = Vec::new();
        for (position, draft) in drafts.into_iter().enumerate() {
            match draft {
                Ok(draft) => open.push((position, draft)),
                Err(refusal) => import.outcomes[position] = refusal,
            }
        }
        open.sort_by_key(|(_, draft)| draft.preview_marks());
        for _ in 0..MAX_ROUNDS {
            if !open.is_empty() {
                open = import.round(open).await?;
            }
        }
        import.finish().await
    }
}

impl Import<'_> {
    /// Settles what it can, and gives back the rest.
    async fn round(&mut self, rows: Vec<Open>) -> Result<Vec<Open>> {
        let stored =
            self.transfer.context.db.records(&rows.iter().flat_map(|(_, draft)| draft.keys()).collect()).await?;
        let mut names = Names::new(self.caller, self.update, self.interface, stored, self.own_names.clone());
        let verdicts: Vec<Verdict> = rows.iter().map(|(_, draft)| names.judge(draft)).collect();
        let this = &*self;
        let steps = stream::iter(verdicts).map(|verdict| async move { for_row(this.screened(verdict).await) });
        let steps: Vec<Step> = steps.buffered(ROWS_AT_ONCE).try_collect().await?;
        let written = if self.dry_run { vec![true; rows.len()] } else { self.write(&rows, &steps, &names.own).await? };

        // The rows after one that was screened out or not written were judged as if it had been.
        let was_misled = written.contains(&false) || steps.iter().any(Result::is_err);
        let mut open = Vec::new();
        for (((position, mut draft), step), is_written) in rows.into_iter().zip(steps).zip(written) {
            self.outcomes[position] = match step.map(|(verdict, _)| verdict) {
                Err(refusal) => refusal,
                Ok(Verdict::Create(link)) if is_written => {
                    Outcome::Created { short_url: self.keep(&link), changes: draft.changes }
                }
                Ok(Verdict::Update(_, link)) if is_written => {
                    Outcome::Updated { short_url: self.keep(&link), changes: draft.changes }
                }
                Ok(Verdict::Unchanged(link)) if !was_misled => Outcome::Unchanged { short_url: self.keep(&link) },
                Ok(Verdict::Refuse(cause)) if !was_misled => Outcome::Refused { cause },
                Ok(unsettled) => {
                    if matches!(unsettled, Verdict::DrawAgain) {
                        draft.draw_code(&self.site);
                    }
                    open.push((position, draft));
                    continue;
                }
            };
        }
        Ok(open)
    }

    async fn screened(&self, verdict: Verdict) -> Result<(Verdict, Screened)> {
        let links = &self.transfer.links;
        let screened = match &verdict {
            Verdict::Create(link) => links.check_new(link).await?,
            Verdict::Update(before, link) => links.screen(&link.settings, Some(&before.value.settings)).await?,
            _ => Screened::Passed,
        };
        Ok((verdict, screened))
    }

    /// Says of each row whether its write, if it has one, was made.
    async fn write(&self, rows: &[Open], steps: &[Step], own_names: &HashSet<NameKey>) -> Result<Vec<bool>> {
        let context = &self.transfer.context;
        let (mut changed_rows, mut each, mut counters) = (Vec::new(), Vec::new(), Vec::new());
        for (index, ((_, draft), step)) in rows.iter().zip(steps).enumerate() {
            let Ok((verdict, screened)) = step else { continue };
            let Some(change) = self.change_for(verdict, *screened, own_names).await? else { continue };
            changed_rows.push(index);
            each.push(change);
            if let Verdict::Create(link) = verdict {
                let spent = link.settings.max_clicks.and(draft.record.spent_clicks.or(link.imported_clicks));
                counters
                    .extend(spent.filter(|spent| *spent > 0).map(|spent| context.db.set_spent_clicks(&link.id, spent)));
            }
        }
        // First, so that a link that was used up is never open for a moment.
        stream::iter(counters).buffer_unordered(ROWS_AT_ONCE).try_collect::<()>().await?;

        let team = self.team.clone();
        let summary = move |count| Event::LinksImported { team: team.clone(), count };
        let made =
            context.commit_each(Changes { each, permit: self.permit.clone(), summary, now: context.now() }).await?;
        let mut written = vec![true; rows.len()];
        changed_rows.into_iter().zip(made).for_each(|(index, is_made)| written[index] = is_made);
        Ok(written)
    }

    async fn change_for(
        &self,
        verdict: &Verdict,
        screened: Screened,
        own_names: &HashSet<NameKey>,
    ) -> Result<Option<Change>> {
        let links = &self.transfer.links;
        Ok(match verdict {
            Verdict::Create(link) => Some(links.creation(&self.permit, link, screened, own_names).await?),
            Verdict::Update(before, link) => {
                let permit = self.caller.permit(Action::EditLink, Resource::Link(&before.value))?;
                let mut revised = Revised { screened, ..Revised::new(ChangeKind::Edited, Link::clone(link)) };
                links.number_routes(&before.value, &mut revised.link.settings).await?;
                Some(links.revision(&permit, before, revised)?.1)
            }
            Verdict::Unchanged(_) | Verdict::DrawAgain | Verdict::Refuse(_) => None,
        })
    }

    /// Notes a link that is here, and gives its short URL.
    fn keep(&mut self, link: &Link) -> String {
        self.own_names.extend(link.names().flat_map(|name| name.keys(&link.domain)));
        // A total of 0 matters only if it may have been corrected to that.
        let total = link.imported_clicks.filter(|total| link.team == self.team && (*total > 0 || self.update));
        self.totals.extend(total.map(|total| (link.id.clone(), total)));
        self.site.short_url(&link.domain, &link.code)
    }

    async fn finish(self) -> Result<ImportResults> {
        if !self.dry_run {
            // Links that were here already are given too, in case an earlier attempt stopped just before this.
            waypost_analytics::add_imported(&self.transfer.context.db, &self.team, &self.totals).await?;
        }
        Ok(ImportResults { items: self.outcomes })
    }
}

/// Tells a fault in one row from a failure of the whole request.
fn for_row<T>(result: Result<T>) -> Result<Result<T, Outcome>> {
    match result {
        Err(Error::Invalid(invalid)) => Ok(Err(Outcome::refused(invalid))),
        result => result.map(Ok),
    }
}
