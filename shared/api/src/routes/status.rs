//! What the service says about itself.

use axum::extract::State;
use http::StatusCode;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use waypost_service::App;

use crate::extract::Json;
use crate::problem::Problem;

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
    version: &'static str,
}

/// Check that the store can be read
#[utoipa::path(get, path = "/health", tag = "Service", responses((status = 200, description = "Healthy", body = Health)))]
pub async fn get_health(State(app): State<App>) -> Result<Json<Health>, Problem> {
    // What load balancers and monitors expect of a service that is unwell.
    app.check_health().await.map_err(|error| match error.is_damage() {
        true => Problem::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
        false => error.into(),
    })?;
    Ok(Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") }))
}

/// Get this document
#[utoipa::path(get, path = "/v1/openapi.json", tag = "Service",
    responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
pub async fn get_openapi() -> Json<&'static Value> {
    Json(crate::openapi())
}
