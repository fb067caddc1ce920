//! Reports from the public, and the takedowns that answer them.

use std::net::IpAddr;

use futures::stream::{self, StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_domain::link::{ChangeKind, Takedown};
use waypost_domain::site::{HostName, split_short_url};
use waypost_domain::{Action, Caller, Event, Link, LinkId, Principal, Resource, authorize};
use waypost_resolver::Found;
use waypost_store::documents::{delete, put_over};
use waypost_store::records::Report;

use super::{Moderation, Reason};
use crate::context::MAX_ATTEMPTS;
use crate::fields::parse_reason;
use crate::links::bulk::ITEMS_AT_ONCE;
use crate::links::{LinkAddress, LinkView, Revised};
use crate::{Error, List, Paging, Result};

const REPORTS_PER_MINUTE: u32 = 5;
const KEPT_REASONS: usize = 10;
const KEPT_DESTINATIONS: usize = 5;

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"shortUrl": "https://go.example.com/spring-sale", "reason": "It asks for my bank password"}))]
pub struct NewReport {
    pub short_url: String,
    pub reason: String,
}

/// All open reports of one link.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Report)]
pub struct ReportView {
    /// The link's id.
    pub id: LinkId,
    pub short_url: String,
    /// Where the link led when it was first reported.
    pub long_url: Option<String>,
    /// Up to four other places that it led to, then or at later reports.
    pub later_long_urls: Vec<String>,
    pub count: u64,
    /// The latest ten, newest first.
    pub reasons: Vec<String>,
    pub first_reported_at: Timestamp,
    pub last_reported_at: Timestamp,
}

impl Moderation {
    /// Open to anyone.
    pub async fn report_link(&self, address: IpAddr, new: &NewReport) -> Result<()> {
        let permit = authorize(Principal::Stranger, Action::ReportLink, Resource::Any)?;
        let reason = parse_reason(&new.reason)?;
        self.context.limit(&self.context.address_bucket("report", address).await?, REPORTS_PER_MINUTE, 1).await?;
        let (site, now) = (self.context.site().await?, self.context.now());
        let unknown = || Error::invalid("shortUrl", "is not a link on this service");
        let (host, name) = split_short_url(&new.short_url).ok_or_else(unknown)?;
        let domain = match site.domain_of(&host) {
            Some(domain) => domain,
            // An imported link is still printed with its old host.
            None => self.context.db.document::<HostName>(&host).await?.ok_or_else(unknown)?.value.domain,
        };
        let link = match self.context.resolver.find(&domain, &name, now).await? {
            Found::Link { link, .. } | Found::Forwarder { link, .. } if link.takedown.is_none() => link,
            Found::Nothing => return Err(unknown()),
            // It already leads nowhere.
            _ => return Ok(()),
        };

        for _ in 0..MAX_ATTEMPTS {
            let earlier = self.context.db.document::<Report>(link.id.as_str()).await?;
            let mut report = earlier.as_ref().map(|stored| stored.value.clone()).unwrap_or_else(|| Report {
                link: link.id.clone(),
                short_url: site.short_url(&link.domain, &link.code),
                long_urls: Vec::new(),
                count: 0,
                reasons: Vec::new(),
                first_at: now,
                last_at: now,
            });
            (report.count, report.last_at) = (report.count + 1, now);
            for url in link.settings.visited_destinations().map(|url| url.as_str().to_owned()) {
                if report.long_urls.len() < KEPT_DESTINATIONS && !report.long_urls.contains(&url) {
                    report.long_urls.push(url);
                }
            }
            report.reasons.insert(0, reason.clone());
            report.reasons.truncate(KEPT_REASONS);
            let write = put_over(earlier.as_ref(), &report)?;
            if self
                .context
                .try_commit(self.context.change(&permit, Event::LinkReported(link.id.clone()))?.with([write]))
                .await?
                .is_ok()
            {
                break;
            }
        }
        // If every attempt lost, it lost to other reports, so the link is in the queue.
        Ok(())
    }

    pub async fn reports(&self, caller: &Caller, paging: &Paging) -> Result<List<ReportView>> {
        caller.permit(Action::Moderate, Resource::Any)?;
        let page = self.context.page::<Report>(paging, |_| true).await?;
        let views = page.items.into_iter().map(|report| async move {
            let mut long_urls = report.long_urls.into_iter();
            let long_url = match long_urls.next() {
                Some(reported) => Some(reported),
                // An earlier release did not keep it.
                None => match self.links.find_link(caller, Action::Moderate, &LinkAddress::from(&report.link)).await {
                    Ok((_, stored)) => Some(stored.value.settings.long_url.as_str().to_owned()),
                    Err(Error::NotFound(_)) => None,
                    Err(error) => return Err(error),
                },
            };
            let Report { link: id, short_url, count, reasons, first_at, last_at, .. } = report;
            Ok(ReportView {
                id,
                short_url,
                long_url,
                later_long_urls: long_urls.collect(),
                count,
                reasons,
                first_reported_at: first_at,
                last_reported_at: last_at,
            })
        });
        let items = stream::iter(views).buffered(ITEMS_AT_ONCE).try_collect().await?;
        Ok(List { items, next_cursor: page.next.map(|next| next.token()) })
    }

    /// `seen` is how many reports the caller was shown. If more have come since, none is dismissed.
    pub async fn dismiss_report(&self, caller: &Caller, id: &str, seen: Option<u64>) -> Result<()> {
        let permit = caller.permit(Action::Moderate, Resource::Any)?;
        let stored = self.context.db.document::<Report>(id).await?.ok_or(Error::NotFound("there is no such report"))?;
        let more_came = || Error::Conflict("this link has been reported again since: read that first".to_owned());
        if seen.is_some_and(|seen| seen != stored.value.count) {
            return Err(more_came());
        }
        let removal = delete::<Report>(id).if_unchanged(&stored.revision);
        let change = self.context.change(&permit, Event::ReportDismissed(stored.value.link))?.with([removal]);
        self.context.try_commit(change).await?.map_err(|_| more_came())
    }

    /// Shows a warning under all of the link's names, and closes its reports.
    pub async fn take_down(&self, caller: &Caller, address: &LinkAddress, why: &Reason) -> Result<LinkView> {
        caller.permit(Action::Moderate, Resource::Any)?;
        let takedown = &Takedown { reason: parse_reason(&why.reason)?, at: self.context.now() };
        self.links
            .change_link(caller, Action::Moderate, address, |link| async move {
                Ok(Revised {
                    reason: Some(takedown.reason.clone()),
                    with: vec![delete::<Report>(link.id.as_str())],
                    ..Revised::new(ChangeKind::TakenDown, Link { takedown: Some(takedown.clone()), ..link })
                })
            })
            .await
    }

    pub async fn reinstate(&self, caller: &Caller, address: &LinkAddress, why: Option<&Reason>) -> Result<LinkView> {
        caller.permit(Action::Moderate, Resource::Any)?;
        let reason = &why.map(|why| parse_reason(&why.reason)).transpose()?;
        self.links
            .change_link(caller, Action::Moderate, address, |link| async move {
                Ok(Revised {
                    reason: reason.clone(),
                    ..Revised::new(ChangeKind::Reinstated, Link { takedown: None, ..link })
                })
            })
            .await
    }
}
