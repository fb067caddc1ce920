//! The colours and the logo that a team has saved for its QR codes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use waypost_domain::{Action, Caller, Event, TeamId};
use waypost_store::documents::{Stored, put_over};
use waypost_store::team_defaults::QrLook;

use super::QrCodes;
use super::colors::Colors;
use super::logo::Logo;
use crate::Result;
use crate::fields::{filled, given};

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct QrStyle {
    pub color: String,
    pub background: String,
    pub has_logo: bool,
}

/// Only the fields that are present change.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"color": "1a2b6d", "background": "ffffff"}))]
pub struct QrStylePatch {
    /// In hexadecimal. It must be much darker than the background.
    pub color: Option<String>,
    pub background: Option<String>,
    /// A PNG of up to 100 KB and 1,024 pixels a side, in base64. `null` removes it.
    #[serde(default, deserialize_with = "given")]
    pub logo: Option<Option<String>>,
}

impl From<QrLook> for QrStyle {
    fn from(QrLook { color, background, logo, .. }: QrLook) -> Self {
        Self { color, background, has_logo: logo.is_some() }
    }
}

impl QrCodes {
    pub async fn style(&self, caller: &Caller, team: Option<&str>) -> Result<QrStyle> {
        let team = self.context.directory.team_in_view(caller, team).await?;
        Ok(self.look(&team).await?.0.into())
    }

    pub async fn set_style(&self, caller: &Caller, team: Option<&str>, patch: QrStylePatch) -> Result<QrStyle> {
        let (permit, team) = self.context.directory.team_for(caller, Action::EditLink, team).await?;
        let (mut look, before) = self.look(&team).await?;
        let Colors { dark, light } = colors_of(&look)?.changed(filled(&patch.color), filled(&patch.background))?;
        (look.color, look.background) = (dark.to_string(), light.to_string());
        if let Some(logo) = patch.logo {
            look.logo = logo.as_deref().map(Logo::parse).transpose()?.map(|logo| logo.base64);
        }
        self.context.commit(&permit, Event::TeamDefaultsChanged(team), [put_over(before.as_ref(), &look)?]).await?;
        Ok(look.into())
    }

    /// With what is stored, which is nothing until the team has chosen.
    pub(super) async fn look(&self, team: &TeamId) -> Result<(QrLook, Option<Stored<QrLook>>)> {
        let (stored, Colors { dark, light }) =
            (self.context.db.document::<QrLook>(team.as_str()).await?, Colors::PLAIN);
        let plain =
            || QrLook { team: team.clone(), color: dark.to_string(), background: light.to_string(), logo: None };
        Ok((stored.as_ref().map_or_else(plain, |stored| stored.value.clone()), stored))
    }
}

pub(super) fn colors_of(look: &QrLook) -> Result<Colors> {
    Ok(Colors::PLAIN.changed(Some(&look.color), Some(&look.background))?)
}
