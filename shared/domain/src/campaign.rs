//! What a link tells others about itself: campaign fields for the destination, and a card for chat apps.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::invalid::one_line_if_filled;
use crate::{Destination, Invalid};

const MAX_UTM_CHARACTERS: usize = 200;
const MAX_TITLE_CHARACTERS: usize = 200;
const MAX_DESCRIPTION_CHARACTERS: usize = 500;

/// Added to whichever web destination the visitor gets, unless that has the parameter already.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Utm {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub medium: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub campaign: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub term: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

impl Utm {
    pub const PARAMETERS: [&str; 5] = ["utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content"];

    /// In the order of [`Self::PARAMETERS`].
    pub fn of([source, medium, campaign, term, content]: [Option<String>; 5]) -> Self {
        Self { source, medium, campaign, term, content }
    }

    /// In the same order.
    pub fn values(&self) -> [&Option<String>; 5] {
        [&self.source, &self.medium, &self.campaign, &self.term, &self.content]
    }

    /// Those that are set, each with its name in a URL.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, &str)> {
        Self::PARAMETERS.into_iter().zip(self.values()).filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }

    /// With `other`'s values where it has none.
    pub fn or(&self, other: &Self) -> Self {
        Self::of(std::array::from_fn(|at| self.values()[at].clone().or_else(|| other.values()[at].clone())))
    }

    /// `None` if every field is blank.
    pub fn checked(&self) -> Result<Option<Box<Self>>, Invalid> {
        let mut values: [Option<String>; 5] = Default::default();
        for ((name, given), value) in Self::PARAMETERS.into_iter().zip(self.values()).zip(&mut values) {
            *value = one_line_if_filled(&name.replace('_', "."), given, MAX_UTM_CHARACTERS)?;
        }
        Ok(values.iter().any(Option::is_some).then(|| Box::new(Self::of(values))))
    }
}

/// What WhatsApp, Slack and the like show for the link, in place of the destination's own card.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Preview)]
pub struct Card {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_url: Option<String>,
}

impl Card {
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        [&self.title, &self.description, &self.image_url].into_iter().flatten()
    }

    /// `None` if every field is blank.
    pub fn checked(&self) -> Result<Option<Box<Self>>, Invalid> {
        let image = self.image_url.iter().find(|url| !url.trim().is_empty());
        let card = Self {
            title: one_line_if_filled("preview.title", &self.title, MAX_TITLE_CHARACTERS)?,
            description: one_line_if_filled("preview.description", &self.description, MAX_DESCRIPTION_CHARACTERS)?,
            image_url: image.map(|url| Destination::parse("preview.imageUrl", url)).transpose()?.map(String::from),
        };
        Ok((card != Self::default()).then(|| Box::new(card)))
    }
}
