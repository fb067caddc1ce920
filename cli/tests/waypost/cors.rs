//! Which pages may call the API.

use reqwest::Method;

use crate::harness::{Client, Reply, TestApp};

const ALLOWED: &str = "access-control-allow-origin";
const PAGE: &str = "https://app.example";

async fn preflight(client: &Client, path: &str, origin: &str) -> Reply {
    let request = client.request(Method::OPTIONS, path).header("origin", origin);
    request
        .header("access-control-request-method", "PATCH")
        .header("access-control-request-headers", "authorization")
        .await
}

#[tokio::test]
async fn only_a_listed_origin_may_call_the_api_and_never_with_cookies() {
    let app = TestApp::serve(&["--cors-origin", "https://APP.example:443/,http://localhost:3000"]).await;
    for origin in [PAGE, "http://localhost:3000"] {
        let reply = preflight(&app.visitor(), "/v1/urls/any", origin).await;
        assert_eq!((reply.status, reply.header(ALLOWED)), (200, origin));
        assert_eq!(reply.header("access-control-allow-headers"), "authorization");
        assert!(!reply.headers.contains_key("access-control-allow-credentials"));
    }
    for origin in ["http://app.example", "https://app.example.evil.example", "http://localhost:3001", "null"] {
        assert!(!preflight(&app.visitor(), "/v1/urls", origin).await.headers.contains_key(ALLOWED), "{origin}");
        assert!(!app.admin.get("/v1/urls").header("origin", origin).await.headers.contains_key(ALLOWED), "{origin}");
    }
    assert!(!app.visitor().get("/dashboard/sign-in").header("origin", PAGE).await.headers.contains_key(ALLOWED));

    let refusal = app.visitor().get("/v1/urls").header("origin", PAGE).await;
    assert_eq!((refusal.status, refusal.header(ALLOWED)), (401, PAGE));
}

#[tokio::test]
async fn no_origin_may_by_default() {
    let app = TestApp::serve(&[]).await;
    assert!(!preflight(&app.visitor(), "/v1/urls", PAGE).await.headers.contains_key(ALLOWED));
}
