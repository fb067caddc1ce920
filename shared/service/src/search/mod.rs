//! Lists, searches and sorts a team's links, with or without their totals.

mod candidates;
mod listing;
mod query;
mod report;

use std::sync::Arc;

use waypost_domain::Caller;

use self::listing::Purpose;
pub use self::query::{LinkQuery, Sort};
pub use self::report::{Report, ReportRow};
use crate::context::Context;
use crate::error::again_if_replaced;
use crate::links::{LinkView, Links};
use crate::stats::{Question, Stats};
use crate::turns::Work;
use crate::{List, Result};

#[derive(Clone)]
pub struct Search {
    pub(crate) context: Arc<Context>,
    pub(crate) links: Links,
    pub(crate) stats: Stats,
}

impl Search {
    /// Newest first unless it is sorted, after the link whose name is exactly `q`.
    pub async fn links(&self, caller: &Caller, query: &LinkQuery) -> Result<List<LinkView>> {
        let (question, limit) = (&Question::default(), query.paging().limit()?);
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        again_if_replaced(|| async move {
            self.listing(caller, query, question, Purpose::List).await?.page(caller, limit).await
        })
        .await
    }
}
