//! What a list of links can be asked for.

use jiff::Timestamp;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use waypost_catalog::{Attribute, Filter};
use waypost_domain::invalid::one_line;
use waypost_domain::{AliasType, Status};
use waypost_store::listing::{Stretch, position_before};

use super::Search;
use crate::fields::filled;
use crate::links::LinkFilters;
use crate::{Error, Paging, Result};

const MAX_SEARCH_CHARACTERS: usize = waypost_domain::destination::MAX_DESTINATION_BYTES;
const MAX_SEARCH_WORDS: usize = 100;

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LinkQuery {
    /// A name or short URL, or words that are all in the names, title, tags, external id and destinations, in any
    /// order, case and accent.
    pub q: Option<String>,
    #[param(inline)]
    pub alias_type: Option<AliasType>,
    /// Deleted links are listed only when asked for, and in a report when they have clicks in its range.
    #[param(inline)]
    pub status: Option<Status>,
    /// An account's id or email.
    pub created_by: Option<String>,
    pub created_from: Option<Timestamp>,
    /// Exclusive.
    pub created_to: Option<Timestamp>,
    /// `false` for the links that no person has clicked.
    pub clicked: Option<bool>,
    /// `true` for the links with a destination that the link checker has found dead.
    pub broken: Option<bool>,
    #[param(inline)]
    pub sort: Option<Sort>,
    /// The id or name of one of your teams. An administrator can name any, or `anonymous`.
    pub team: Option<String>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
    #[serde(skip)]
    #[param(ignore)]
    pub filters: LinkFilters,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    #[default]
    Newest,
    /// Most people first, with an imported total counted as people.
    Clicks,
}

impl LinkQuery {
    pub(super) fn paging(&self) -> Paging {
        Paging { limit: self.limit, cursor: self.cursor.clone() }
    }

    pub(super) fn is_by_clicks(&self) -> bool {
        self.sort == Some(Sort::Clicks)
    }

    pub(super) fn text(&self) -> Result<Option<String>> {
        let text = filled(&self.q).map(|text| one_line("q", text, MAX_SEARCH_CHARACTERS)).transpose()?;
        if text.as_ref().is_some_and(|text| text.split_whitespace().count() > MAX_SEARCH_WORDS) {
            return Err(Error::invalid("q", format!("is over the limit of {MAX_SEARCH_WORDS} words")));
        }
        Ok(text)
    }

    /// Whether it asks for more than links of any kind, in the order of the index. Its `filters` aside.
    pub(super) fn is_selective(&self) -> bool {
        let by_kind = self.alias_type.is_some() || self.status.is_some() || filled(&self.created_by).is_some();
        by_kind || filled(&self.q).is_some() || self.broken.is_some() || self.clicked.is_some() || self.is_by_clicks()
    }
}

impl Search {
    /// Adds what `query` asks, apart from its text and what depends on clicks.
    pub(super) async fn narrow(&self, filter: &mut Filter, query: &LinkQuery) -> Result<()> {
        // An unknown email matches nothing, so that a member cannot learn who has an account.
        let created_by = match filled(&query.created_by) {
            Some(email) if email.contains('@') => {
                Some(self.context.directory.account_with_email(email).await?.map_or(email.into(), |it| it.value.id))
            }
            id => id.map(Into::into),
        };
        filter.any_of(Attribute::CreatedBy, created_by);
        filter.any_of(Attribute::AliasType, query.alias_type);
        filter.within =
            Stretch { above: query.created_from.map(position_before), below: query.created_to.map(position_before) };
        query.broken.into_iter().for_each(|is_broken| filter.broken(is_broken));
        if let Some(status) = query.status {
            filter.may_have(status, self.context.site().await?, self.context.now());
        }
        Ok(())
    }
}
