//! Lets pages on the listed origins call the API with a key.

use std::time::Duration;

use http::HeaderValue;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer, ExposeHeaders};
use waypost_domain::BaseUrl;

/// The longest that Chromium keeps a preflight's answer.
const PREFLIGHT_LASTS: Duration = Duration::from_secs(2 * 60 * 60);

/// Credentials are never allowed, so a browser refuses any such call that would carry a cookie.
pub fn layer(origins: &[BaseUrl]) -> CorsLayer {
    let origins = origins.iter().filter_map(|origin| HeaderValue::try_from(origin.to_string()).ok());
    CorsLayer::new()
        .allow_origin(AllowOrigin::list(origins))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(ExposeHeaders::any())
        .max_age(PREFLIGHT_LASTS)
}
