//! A team's logo, for the middle of its QR codes.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use waypost_domain::Invalid;

use super::colors::Color;

const MAX_BYTES: usize = 100_000;
const MAX_SIDE: u32 = 1_024;

pub struct Logo {
    /// The file, as it was given.
    pub base64: String,
    width: usize,
    height: usize,
    /// With alpha.
    pixels: Vec<[u8; 4]>,
}

impl Logo {
    pub fn parse(base64: &str) -> Result<Self, Invalid> {
        let refuse = |cause: &str| Invalid::new("logo", cause);
        let file = STANDARD.decode(base64).map_err(|_| refuse("must be a PNG file in base64"))?;
        if file.len() > MAX_BYTES {
            return Err(refuse("is over the limit of 100 KB"));
        }
        let not_png = |error: png::DecodingError| refuse(&format!("must be a PNG file: {error}"));
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().map_err(not_png)?;
        if reader.info().width.max(reader.info().height) > MAX_SIDE {
            return Err(refuse("is over the limit of 1,024 pixels a side"));
        }
        let mut bytes = vec![0; reader.output_buffer_size().unwrap_or_default()];
        let frame = reader.next_frame(&mut bytes).map_err(not_png)?;
        let pixels = bytes[..frame.buffer_size()].chunks(frame.color_type.samples()).map(|pixel| match *pixel {
            [red, green, blue, alpha] => [red, green, blue, alpha],
            [red, green, blue] => [red, green, blue, 255],
            [gray, alpha] => [gray, gray, gray, alpha],
            _ => [pixel[0], pixel[0], pixel[0], 255],
        });
        let (width, height) = (frame.width as usize, frame.height as usize);
        Ok(Self { base64: base64.to_owned(), width, height, pixels: pixels.collect() })
    }

    /// One pixel of a square of this `side` that the logo is centred in: the mean of the logo's pixels under it.
    pub fn pixel(&self, x: usize, y: usize, side: usize, background: Color) -> [u8; 3] {
        let longest = self.width.max(self.height);
        let under = |at: usize| at * longest / side..((at + 1) * longest).div_ceil(side);
        let inside = |at: usize, length: usize| at.checked_sub((longest - length) / 2).filter(|at| *at < length);
        let (mut sums, mut count) = ([0; 3], 0);
        for (row, column) in under(y).flat_map(|row| under(x).map(move |column| (row, column))) {
            let place = inside(row, self.height).zip(inside(column, self.width));
            let pixel = place.map_or([0; 4], |(row, column)| self.pixels[row * self.width + column]).map(usize::from);
            for (channel, sum) in sums.iter_mut().enumerate() {
                *sum += pixel[channel] * pixel[3] + usize::from(background.0[channel]) * (255 - pixel[3]);
            }
            count += 255;
        }
        sums.map(|sum| (sum / count) as u8)
    }
}
