//! The JSON API and its OpenAPI document.

mod cors;
mod document;
pub mod extract;
pub mod observe;
pub mod problem;
mod request_id;
pub mod routes;

use axum::Router;
use http::StatusCode;
use waypost_service::App;

pub use crate::document::openapi;
use crate::problem::Problem;

/// Handlers with their part of the OpenAPI document.
pub type Routes = utoipa_axum::router::OpenApiRouter<App>;

/// Serves `routes`: all of them in `serve`, and one function's on Lambda.
/// The host must put a [`waypost_redirect::Viewer`] in each request's extensions.
pub fn mount(app: App, routes: Routes) -> Router {
    let wrong_method = async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method");
    let router = Router::from(routes)
        .method_not_allowed_fallback(wrong_method)
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route: see /v1/openapi.json"));
    let router = match app.config().cors_origins.as_slice() {
        [] => observe::observed(router),
        origins => observe::observed(router).layer(cors::layer(origins)),
    };
    router.with_state(app)
}
