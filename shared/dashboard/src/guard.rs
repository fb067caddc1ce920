//! Refuses other sites' form posts, and sets the policy that keeps users' text from ever running.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::HeaderValue;
use http::header::{CONTENT_SECURITY_POLICY, ORIGIN, REFERRER_POLICY};
use waypost_redirect::Viewer;
use waypost_service::Error;

use crate::failure::Failure;

/// `data:` is for the logo within a QR code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn guard(request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || is_from_our_own_page(&request) {
        next.run(request).await
    } else {
        Failure::from(Error::Forbidden("this form was sent from another site".to_owned())).into_response()
    };
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    response.headers_mut().insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}

/// Browsers send `Sec-Fetch-Site` to secure origins and `Origin` to all. What sends neither is no browser.
fn is_from_our_own_page(request: &Request) -> bool {
    let headers = request.headers();
    match (headers.get("sec-fetch-site"), headers.get(ORIGIN)) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            let origin_host = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
            request.extensions().get::<Viewer>().is_some_and(|viewer| origin_host == Some(viewer.host(headers)))
        }
        (None, None) => true,
    }
}
