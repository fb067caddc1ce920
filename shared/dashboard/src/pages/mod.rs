//! A file for each page or family of pages. `show` renders, and `act` takes a form by its `do` field.

pub mod campaigns;
pub mod entry;
pub mod figures;
pub mod link;
pub mod links;
pub mod moderation;
pub mod people;
pub mod public;
pub mod qr_codes;
pub mod reference;
pub mod settings;
pub mod sign_in_settings;
pub mod single_sign_on;
pub mod site;
pub mod transfer;
pub mod weekly;
