//! The commands that manage people, keys, sign-in and domains. Each is one call to the API, shown as a table.

mod console;
mod domains;
mod keys;
mod presets;
mod qr_style;
mod schemes;
mod sign_in;
mod tags;
mod users;

pub use self::domains::Domains;
pub use self::keys::Keys;
pub use self::presets::Presets;
pub use self::qr_style::QrStyle;
pub use self::schemes::Schemes;
pub use self::sign_in::SignIn;
pub use self::tags::Tags;
pub use self::users::{Teams, Users};
