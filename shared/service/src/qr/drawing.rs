//! Draws a short URL as a QR code.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::Range;

use fast_qr::{ECL, QRBuilder, QRCode};
use serde::Deserialize;
use utoipa::ToSchema;
use waypost_domain::decide::QR_MARKER;

use super::colors::Colors;
use super::logo::Logo;
use crate::{Error, Result};

/// The blank border that the standard asks for, in modules.
const QUIET_ZONE: usize = 4;
/// With fewer pixels than this to a module, a code with a logo has no errors to spare.
const MIN_SCALE_WITH_LOGO: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum QrFormat {
    #[default]
    Svg,
    Png,
}

pub struct Drawing {
    pub format: QrFormat,
    /// A PNG is at most this wide, in whole pixels a module.
    pub pixels: usize,
    pub colors: Colors,
    pub logo: Option<Logo>,
}

/// A code with its border.
struct Grid {
    code: QRCode,
    side: usize,
    /// The rows and columns that are left blank for a logo.
    hole: Range<usize>,
}

pub fn encode(short_url: &str, has_logo: bool) -> Result<QRCode> {
    let level = if has_logo { ECL::H } else { ECL::M };
    let builder = QRBuilder::new(format!("{short_url}?{QR_MARKER}")).ecl(level).build();
    builder.map_err(|_| Error::invalid("code", "makes a URL too long for a QR code"))
}

impl Drawing {
    pub const PLAIN: Self = Self { format: QrFormat::Svg, pixels: 1_024, colors: Colors::PLAIN, logo: None };

    pub fn draw(&self, short_url: &str) -> Result<Vec<u8>> {
        let code = encode(short_url, self.logo.is_some())?;
        // About 7% of the code, where its level can mend 30%. It is odd, as the code is, and so can be centred.
        let hole = if self.logo.is_some() { (code.size / 4) | 1 } else { 0 };
        let side = code.size + 2 * QUIET_ZONE;
        let grid = Grid { code, side, hole: (side - hole) / 2..(side + hole) / 2 };
        let scale = (self.pixels / side).max(1);
        match self.format {
            QrFormat::Svg => Ok(self.svg(&grid).into_bytes()),
            QrFormat::Png if self.logo.is_some() && scale < MIN_SCALE_WITH_LOGO => Err(Error::invalid(
                "size",
                format!("would not scan with a logo: it must be {} or more", side * MIN_SCALE_WITH_LOGO),
            )),
            QrFormat::Png => self.png(&grid, scale).map_err(|_| Error::Unavailable("the image could not be made")),
        }
    }

    fn svg(&self, grid: &Grid) -> String {
        let (side, Colors { dark, light }, mut path) = (grid.side, self.colors, String::new());
        for (row, column) in (0..side).flat_map(|row| (0..side).map(move |column| (row, column))) {
            if grid.is_dark(row, column) {
                _ = write!(path, "M{column},{row}h1v1h-1");
            }
        }
        let logo = self.logo.as_ref().map(|logo| {
            let (start, length) = (grid.hole.start as f64 + 0.5, grid.hole.len() - 1);
            format!(
                r#"<image x="{start}" y="{start}" width="{length}" height="{length}" href="data:image/png;base64,{}"/>"#,
                logo.base64
            )
        });
        let (frame, logo) =
            (format!(r#"viewBox="0 0 {side} {side}" xmlns="http://www.w3.org/2000/svg""#), logo.unwrap_or_default());
        let background = format!(r##"<rect width="{side}" height="{side}" fill="#{light}"/>"##);
        format!(r##"<svg {frame}>{background}<path d="{path}" fill="#{dark}"/>{logo}</svg>"##)
    }

    /// Without a logo it takes one bit a pixel.
    fn png(&self, grid: &Grid, scale: usize) -> io::Result<Vec<u8>> {
        let (side, Colors { dark, light }, mut file) = (grid.side * scale, self.colors, Vec::new());
        let mut encoder = png::Encoder::new(&mut file, side as u32, side as u32);
        encoder.set_filter(png::Filter::Up);
        if self.logo.is_some() {
            encoder.set_color(png::ColorType::Rgb);
        } else {
            encoder.set_depth(png::BitDepth::One);
            if self.colors != Colors::PLAIN {
                encoder.set_color(png::ColorType::Indexed);
                encoder.set_palette([dark.0, light.0].concat());
            }
        }
        let mut writer = encoder.write_header()?;
        let mut lines = writer.stream_writer()?;
        let square = grid.hole.start * scale + scale / 2..(grid.hole.end * scale).saturating_sub(scale / 2);
        for row in 0..grid.side {
            let is_dark = |x: usize| grid.is_dark(row, x / scale);
            let mut line: Vec<u8> = match self.logo {
                Some(_) => (0..side).flat_map(|x| if is_dark(x) { dark.0 } else { light.0 }).collect(),
                None => {
                    let byte = |start: usize| (start..start + 8).fold(0, |bits, x| bits << 1 | u8::from(!is_dark(x)));
                    (0..side).step_by(8).map(byte).collect()
                }
            };
            for y in row * scale..(row + 1) * scale {
                if let Some(logo) = self.logo.as_ref().filter(|_| grid.hole.contains(&row)) {
                    for x in square.clone() {
                        let pixel = || logo.pixel(x - square.start, y - square.start, square.len(), light);
                        line[3 * x..][..3].copy_from_slice(&if square.contains(&y) { pixel() } else { light.0 });
                    }
                }
                lines.write_all(&line)?;
            }
        }
        lines.finish()?;
        writer.finish()?;
        Ok(file)
    }
}

impl Grid {
    fn is_dark(&self, row: usize, column: usize) -> bool {
        let inside = |at: usize| at.checked_sub(QUIET_ZONE).filter(|at| *at < self.code.size);
        !(self.hole.contains(&row) && self.hole.contains(&column))
            && inside(row).zip(inside(column)).is_some_and(|(row, column)| self.code[row][column].value())
    }
}
