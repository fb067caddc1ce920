//! One reading of a subject's figures, from which several views of them can be made.

use std::sync::Arc;

use jiff::Timestamp;
use waypost_analytics::{Dimension, Figures};
use waypost_click_index::Wanted;
use waypost_domain::{Caller, Site};

use super::window::Window;
use super::{Coverage, LedgerUse, Question, Stats, Subject, TopLink, Totals};
use crate::Result;
use crate::error::again_if_replaced;
use crate::turns::Work;

/// What a snapshot is to have. Each part costs some reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Totals,
    /// A link's stats have none.
    TopLinks,
    /// For a series or the heatmap.
    Timeline,
    Geo,
    Referrers,
    Devices,
    Routes,
}

impl Part {
    pub const ALL: &[Self] =
        &[Self::Totals, Self::TopLinks, Self::Timeline, Self::Geo, Self::Referrers, Self::Devices, Self::Routes];

    fn dimensions(self) -> &'static [Dimension] {
        match self {
            Self::Totals | Self::TopLinks | Self::Timeline => &[],
            Self::Geo => &[Dimension::Country, Dimension::City],
            Self::Referrers => &[Dimension::Referrer],
            Self::Devices => &[Dimension::Device, Dimension::Browser, Dimension::System, Dimension::Bot],
            Self::Routes => &[Dimension::Route, Dimension::Source],
        }
    }
}

/// A part that was not asked for is empty.
pub struct Snapshot {
    pub totals: Totals,
    pub top_links: Vec<TopLink>,
    pub coverage: Coverage,
    pub(super) window: Window,
    pub(super) figures: Figures,
    pub(super) site: Arc<Site>,
    pub(super) read_at: Timestamp,
}

impl Stats {
    pub async fn read(
        &self,
        caller: &Caller,
        subject: &Subject,
        question: &Question,
        parts: &[Part],
    ) -> Result<Snapshot> {
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        again_if_replaced(|| self.read_once(caller, subject, question, parts)).await
    }

    async fn read_once(
        &self,
        caller: &Caller,
        subject: &Subject,
        question: &Question,
        parts: &[Part],
    ) -> Result<Snapshot> {
        let inquiry = self.inquire(caller, subject, question).await?;
        let has_totals = parts.contains(&Part::Totals);
        let wanted = Wanted {
            timeline: parts.contains(&Part::Timeline),
            visitors: has_totals,
            links: parts.contains(&Part::TopLinks) && inquiry.link.is_none(),
            dimensions: parts.iter().flat_map(|part| part.dimensions()).copied().collect(),
            ..Wanted::default()
        };
        let today = has_totals.then(|| inquiry.window.day_of(inquiry.now));
        let reading = inquiry.read(inquiry.window.range, &wanted, LedgerUse::AlsoWhenLarge, today).await?;

        let imports = if has_totals { inquiry.imports().await? } else { Default::default() };
        let totals = async {
            match has_totals {
                true => inquiry.totals(&reading, imports.clicks, question.compare).await,
                false => Ok(inquiry.counts(&reading, 0)),
            }
        };
        let top_links =
            async { if wanted.links { inquiry.top_links(&reading, &imports).await } else { Ok(Vec::new()) } };
        let (totals, top_links) = tokio::try_join!(totals, top_links)?;
        Ok(Snapshot {
            totals,
            top_links,
            coverage: reading.coverage,
            window: inquiry.window,
            figures: reading.tally.figures,
            site: self.context.site().await?,
            read_at: inquiry.now,
        })
    }
}
