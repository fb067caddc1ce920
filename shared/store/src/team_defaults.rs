//! What a team saves for its links, and the apps' schemes that administrators allow.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use waypost_domain::{TeamId, Utm};

use crate::documents::Document;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Presets {
    pub team: TeamId,
    /// By name, in lower case.
    pub presets: BTreeMap<String, (String, Utm)>,
}

impl Document for Presets {
    const PARTITION: &str = "presets";

    fn id(&self) -> String {
        self.team.to_string()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct QrLook {
    pub team: TeamId,
    pub color: String,
    pub background: String,
    /// A PNG, in base64.
    pub logo: Option<String>,
}

impl Document for QrLook {
    const PARTITION: &str = "qr-style";

    fn id(&self) -> String {
        self.team.to_string()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AllowedScheme {
    pub scheme: String,
    pub at: Timestamp,
}

impl Document for AllowedScheme {
    const PARTITION: &str = "scheme";

    fn id(&self) -> String {
        self.scheme.clone()
    }
}
