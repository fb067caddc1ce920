//! Which schemes a destination can have, beside `http` and `https`.

use crate::Invalid;

/// Every phone has an app for these, so no administrator needs to list them.
const BUILT_IN: [&str; 3] = ["mailto", "tel", "sms"];
/// They run code, read files, or hand either to another program.
const FORBIDDEN: &str = "about afp applescript blob chrome chrome-extension content data file filesystem ftp ftps help \
    intent its jar javascript livescript mhtml mk mocha moz-extension ms-access ms-appinstaller ms-cxh ms-cxh-full \
    ms-excel ms-help ms-its ms-msdt ms-officecmd ms-powerpoint ms-search ms-visio ms-word nfs res resource search \
    search-ms sftp shell smb vbscript view-source webdav x-javascript";
const MAX_BYTES: usize = 100;

pub fn is_built_in(scheme: &str) -> bool {
    BUILT_IN.contains(&scheme)
}

/// A scheme in lower case, without its `:` or `://`.
pub fn parse_scheme(field: &str, text: &str) -> Result<String, Invalid> {
    let scheme = text.trim().trim_end_matches([':', '/']).to_ascii_lowercase();
    if !has_shape(&scheme) {
        return Err(Invalid::new(field, "must be a letter and then letters, digits, +, - or ., such as spotify"));
    }
    if FORBIDDEN.split(' ').any(|forbidden| forbidden == scheme) {
        let cause = format!("must be an http:// or https:// URL or an app's, and {scheme}: can run code or read files");
        return Err(Invalid::new(field, cause));
    }
    Ok(scheme)
}

/// One letter is a drive on Windows.
pub(crate) fn has_shape(text: &str) -> bool {
    (2..=MAX_BYTES).contains(&text.len())
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}
