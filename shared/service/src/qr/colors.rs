//! The two colours of a QR code, which must be ones that a camera can tell apart.

use std::fmt;

use waypost_domain::Invalid;

/// By WCAG's formula. It leaves room for poor light and for print, beyond the least that ISO 15415 grades as readable.
const MIN_CONTRAST: f64 = 4.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Color(pub [u8; 3]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Colors {
    pub dark: Color,
    pub light: Color,
}

impl Colors {
    pub const PLAIN: Self = Self { dark: Color([0; 3]), light: Color([255; 3]) };

    /// A colour that is not given stays as it is.
    pub fn changed(self, color: Option<&str>, background: Option<&str>) -> Result<Self, Invalid> {
        let dark = color.map_or(Ok(self.dark), |text| Color::parse("color", text))?;
        let light = background.map_or(Ok(self.light), |text| Color::parse("background", text))?;
        let contrast = (light.luminance() + 0.05) / (dark.luminance() + 0.05);
        let cause = match contrast {
            ..1.0 => "is lighter than the background, and many cameras would not scan that".to_owned(),
            ..MIN_CONTRAST => format!(
                "would not scan on this background: their contrast is {:.1} to 1, and it must be {MIN_CONTRAST} to 1",
                (contrast * 10.0).floor() / 10.0
            ),
            _ => return Ok(Self { dark, light }),
        };
        Err(Invalid::new("color", cause))
    }
}

impl Color {
    fn parse(field: &str, text: &str) -> Result<Self, Invalid> {
        let digits = text.trim().trim_start_matches('#').chars().map(|digit| digit.to_digit(16).map(|it| it as u8));
        match digits.take(7).collect::<Option<Vec<u8>>>().as_deref() {
            Some(&[red, green, blue]) => Ok(Self([red, green, blue].map(|digit| digit * 17))),
            Some(digits @ [_, _, _, _, _, _]) => Ok(Self([0, 2, 4].map(|at| digits[at] * 16 + digits[at + 1]))),
            _ => Err(Invalid::new(field, "must be a colour in hexadecimal, such as 1a2b3c")),
        }
    }

    fn luminance(self) -> f64 {
        let [red, green, blue] = self.0.map(|channel| match f64::from(channel) / 255.0 {
            low @ ..=0.04045 => low / 12.92,
            high => ((high + 0.055) / 1.055).powf(2.4),
        });
        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|channel| write!(f, "{channel:02x}"))
    }
}
