//! Checks destinations against our own domains, the blocklist, the listed apps and Web Risk.

use std::collections::HashSet;

use futures::future::join_all;
use waypost_domain::{Destination, Invalid, Screened, Settings};

use super::Links;
use crate::Result;

impl Links {
    /// Screens the destinations that `before` did not have, so that a blocked link can still be edited.
    pub(crate) async fn screen(&self, settings: &Settings, before: Option<&Settings>) -> Result<Screened> {
        let mut seen: HashSet<&str> =
            before.into_iter().flat_map(Settings::destinations).map(|(_, url)| url.as_str()).collect();
        let new: Vec<_> = settings.destinations().filter(|(_, url)| seen.insert(url.as_str())).collect();
        let site = self.context.site().await?;
        new.iter().try_for_each(|(field, destination)| site.screen(field, destination))?;
        for (field, destination) in &new {
            if let Some(scheme) = destination.app_scheme() {
                self.domains.require_scheme(field, scheme).await?;
            }
        }
        Ok(self.ask_web_risk(&new).await?)
    }

    /// The error names the first destination that is listed.
    pub(crate) async fn ask_web_risk(
        &self,
        destinations: &[(&'static str, &Destination)],
    ) -> Result<Screened, Invalid> {
        let Some(web_risk) = &self.context.config.web_risk else { return Ok(Screened::Passed) };
        let destinations: Vec<_> = destinations.iter().filter(|(_, url)| url.is_web()).collect();
        let questions: Vec<_> = destinations.iter().map(|(_, url)| web_risk.threats(url.as_str())).collect();
        let mut screened = Screened::Passed;
        for ((field, _), answer) in destinations.iter().zip(join_all(questions).await) {
            match answer {
                Ok(None) => {}
                Ok(Some(lists)) => {
                    return Err(Invalid::new(*field, format!("is listed as unsafe by Google Web Risk: {lists}")));
                }
                Err(error) => {
                    tracing::warn!(error, "Web Risk did not answer");
                    screened = Screened::Deferred;
                }
            }
        }
        Ok(screened)
    }
}
