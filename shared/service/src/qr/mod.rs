//! QR codes. A code holds the short URL, so a printed one follows every later edit.

mod colors;
mod drawing;
mod logo;
mod style;

use std::collections::HashSet;
use std::io::{Cursor, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use utoipa::IntoParams;
use waypost_catalog::Filter;
use waypost_domain::click::clip;
use waypost_domain::{Caller, DomainKey, LinkId, TeamId};
use waypost_store::listing::id_at;
use zip::write::SimpleFileOptions;

pub use self::drawing::{Drawing, QrFormat, encode};
use self::logo::Logo;
pub use self::style::{QrStyle, QrStylePatch};
use crate::context::Context;
use crate::error::again_if_replaced;
use crate::fields::filled;
use crate::links::{LinkAddress, Links};
use crate::turns::Work;
use crate::{Error, Result};

const PIXELS: std::ops::RangeInclusive<usize> = 128..=4_096;
const MAX_ZIPPED_LINKS: usize = 5_000;
/// A function can send 6 MB in base64, and has 29 s.
const ZIP_LIMITS_ON_A_STACK: (usize, Duration) = (4 << 20, Duration::from_secs(20));
const LOCAL_ZIP_LIMITS: (usize, Duration) = (64 << 20, Duration::from_secs(60));
/// File systems take 255 bytes.
const MAX_STEM_BYTES: usize = 200;

pub struct QrCodes {
    pub(crate) context: Arc<Context>,
    pub(crate) links: Links,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct QrOptions {
    #[param(inline)]
    pub format: Option<QrFormat>,
    /// A PNG's greatest width in pixels, 1,024 by default.
    #[param(minimum = 128, maximum = 4096)]
    pub size: Option<usize>,
    /// In hexadecimal, without `#`. The team's by default. Colours that would not scan are refused.
    pub color: Option<String>,
    pub background: Option<String>,
    /// Puts the team's logo in the middle.
    pub logo: Option<bool>,
}

pub struct QrFile {
    pub name: String,
    pub content_type: &'static str,
    pub bytes: Vec<u8>,
}

impl QrFile {
    /// For `Content-Disposition`.
    pub fn disposition(&self) -> String {
        let ascii = self.name.replace(|c: char| !c.is_ascii(), "-");
        let exact = (ascii != self.name).then(|| utf8_percent_encode(&self.name, NON_ALPHANUMERIC));
        format!(
            "inline; filename=\"{ascii}\"{}",
            exact.map(|it| format!("; filename*=UTF-8''{it}")).unwrap_or_default()
        )
    }
}

impl QrCodes {
    pub async fn of_link(&self, caller: &Caller, address: &LinkAddress, options: &QrOptions) -> Result<QrFile> {
        let link = self.links.readable_link(caller, address).await?;
        let asked_for = link.names().find(|name| name.as_str().eq_ignore_ascii_case(&address.code));
        let name = link.names().find(|name| name.as_str() == address.code).or(asked_for).unwrap_or(&link.code);
        let short_url = self.context.site().await?.short_url(&link.domain, name);
        self.one(caller, &link.team, short_url, file_stem(&link.domain, name.as_str()), options).await
    }

    /// A code for the base URL, to show a team's style.
    pub async fn sample(&self, caller: &Caller, team: Option<&str>, options: &QrOptions) -> Result<QrFile> {
        let team = self.context.directory.team_in_view(caller, team).await?;
        self.one(caller, &team, format!("{}/", self.context.config.base_url), "sample".to_owned(), options).await
    }

    /// One ZIP file, with a code for each of the tag's links that is not deleted or taken down.
    pub async fn of_tag(&self, caller: &Caller, team: Option<&str>, tag: &str, options: &QrOptions) -> Result<QrFile> {
        let team = &self.context.directory.team_in_view(caller, team).await?;
        let (drawing, site) = (self.drawing(team, options).await?, self.context.site().await?);
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        let positions = again_if_replaced(|| async move {
            let (catalog, mut filter) = (self.context.catalog.open(team, self.context.now()).await?, Filter::default());
            self.links.check_size(&catalog, &filter.within)?;
            filter.with_tag(tag.trim());
            filter.deleted(false);
            filter.taken_down(false);
            match catalog.all(filter).await? {
                links if links.is_empty() => Err(Error::NotFound("no link has this tag")),
                links if links.len() > MAX_ZIPPED_LINKS => {
                    Err(Error::invalid("tag", "has more links than the limit of 5,000 for one file"))
                }
                links => Ok(catalog.positions(&links).await?),
            }
        });
        // A link's id tells its first name, so no link has to be read.
        let keys = positions.await?.into_iter().rev().filter_map(|position| LinkId::from(id_at(&position)).key());
        let codes: Vec<(String, String)> = keys
            .map(|key| {
                let name = waypost_domain::Name::as_issued(key.spelling(), waypost_domain::AliasType::Imported);
                (file_stem(&key.domain(), key.spelling()), site.short_url(&key.domain(), &name))
            })
            .collect();
        let limits = if self.context.config.buffers_responses { ZIP_LIMITS_ON_A_STACK } else { LOCAL_ZIP_LIMITS };
        let bytes = off_thread(move || zipped(&drawing, codes, limits)).await?;
        Ok(QrFile {
            name: format!("{}.zip", file_stem(&DomainKey::default(), tag)),
            content_type: "application/zip",
            bytes,
        })
    }

    async fn one(
        &self,
        caller: &Caller,
        team: &TeamId,
        url: String,
        stem: String,
        options: &QrOptions,
    ) -> Result<QrFile> {
        let drawing = self.drawing(team, options).await?;
        let _turn = self.context.turns.take(caller, Work::Reading).await;
        let content_type = if drawing.format == QrFormat::Png { "image/png" } else { "image/svg+xml" };
        let name = format!("{stem}.{}", drawing.format);
        Ok(QrFile { name, content_type, bytes: off_thread(move || drawing.draw(&url)).await? })
    }

    async fn drawing(&self, team: &TeamId, options: &QrOptions) -> Result<Drawing> {
        let pixels = options.size.unwrap_or(Drawing::PLAIN.pixels);
        if !PIXELS.contains(&pixels) {
            return Err(Error::invalid("size", "must be from 128 to 4,096 pixels"));
        }
        let (look, _) = self.look(team).await?;
        let logo = match (options.logo, &look.logo) {
            (Some(true), None) => return Err(Error::invalid("logo", "is not set for this team")),
            (Some(true), Some(logo)) => Some(Logo::parse(logo)?),
            _ => None,
        };
        let colors = style::colors_of(&look)?.changed(filled(&options.color), filled(&options.background))?;
        Ok(Drawing { format: options.format.unwrap_or_default(), pixels, colors, logo })
    }
}

async fn off_thread(draw: impl FnOnce() -> Result<Vec<u8>> + Send + 'static) -> Result<Vec<u8>> {
    tokio::task::spawn_blocking(draw).await.map_err(|_| Error::Unavailable("the image could not be made"))?
}

/// Each code is a file's stem and a short URL.
fn zipped(
    drawing: &Drawing,
    codes: Vec<(String, String)>,
    (max_bytes, max_time): (usize, Duration),
) -> Result<Vec<u8>> {
    let failed = || Error::Unavailable("the ZIP file could not be made");
    let (mut zip, mut taken, started) = (zip::ZipWriter::new(Cursor::new(Vec::new())), HashSet::new(), Instant::now());
    for (stem, short_url) in codes {
        // Generated codes can differ only in case, which most file systems ignore.
        let mut stems = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        let stem = stems.find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default();
        zip.start_file(format!("{stem}.{}", drawing.format), SimpleFileOptions::default()).map_err(|_| failed())?;
        zip.write_all(&drawing.draw(&short_url)?).map_err(|_| failed())?;
        if zip.get_ref().is_some_and(|file| file.get_ref().len() > max_bytes) || started.elapsed() > max_time {
            let limits = format!("{} MB or {} s", max_bytes >> 20, max_time.as_secs());
            let cause = format!("makes a file over the limit of {limits}: ask for SVG with no logo, or a smaller size");
            return Err(Error::invalid("tag", cause));
        }
    }
    Ok(zip.finish().map_err(|_| failed())?.into_inner())
}

/// The link's name, after its domain unless that is the default one, with nothing that a file system could misread.
fn file_stem(domain: &DomainKey, name: &str) -> String {
    let name = name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let stem = if domain.is_default() { name } else { format!("{domain}-{name}") };
    clip(&stem, MAX_STEM_BYTES).to_owned()
}
