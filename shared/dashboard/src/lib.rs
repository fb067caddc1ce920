//! The server-rendered dashboard. It calls the same service as the API, and holds no rule of its own.

mod assets;
mod charts;
mod cookies;
mod countries;
mod failure;
mod fields;
mod guard;
mod link_form;
mod page;
mod pages;
mod session;
mod teams;
mod text;

use axum::Router;
use axum::middleware::from_fn;
use axum::response::Redirect;
use axum::routing::{get, post};
use tower_http::compression::CompressionLayer;
use waypost_service::App;
use waypost_service::auth::single_sign_on::CALLBACK_PATH;

use crate::failure::Failure;
use crate::pages::{
    campaigns, entry, figures, link, links, moderation, people, public, qr_codes, reference, settings,
    sign_in_settings, single_sign_on, site, transfer, weekly,
};

/// The host must put a [`waypost_redirect::Viewer`] in each request's extensions.
pub fn mount(app: App) -> Router {
    let router = Router::new()
        .route("/dashboard", get(links::show).post(links::act))
        .route("/dashboard/", get(async || Redirect::to("/dashboard")))
        .route("/dashboard/alias", get(links::check_alias))
        .route("/dashboard/links/{id}", get(link::show).post(link::act))
        .route("/dashboard/links/{id}/edit", get(link::show_editor).post(link::save))
        .route("/dashboard/links/{id}/qr", get(qr_codes::of_link))
        .route("/dashboard/links/{id}/clicks", get(figures::download_clicks))
        .route("/dashboard/overview", get(figures::show_overview))
        .route("/dashboard/live", get(figures::live))
        .route("/dashboard/campaigns", get(campaigns::show).post(campaigns::act))
        .route("/dashboard/campaigns/qr", get(qr_codes::of_tag))
        .route("/dashboard/campaigns/qr-sample", get(qr_codes::sample))
        .route("/dashboard/weekly", get(weekly::show))
        .route("/dashboard/weekly/download", get(weekly::download))
        .route("/dashboard/import", get(transfer::show).post(transfer::import_batch))
        .route("/dashboard/import/read", post(transfer::read_file))
        .route("/dashboard/export", get(transfer::export))
        .route("/dashboard/team", post(settings::switch_team))
        .route("/dashboard/settings", get(settings::show).post(settings::act))
        .route("/dashboard/admin/people", get(people::show).post(people::act))
        .route("/dashboard/admin/people/{id}", get(people::show_one).post(people::act_on_one))
        .route("/dashboard/admin/sign-in", get(sign_in_settings::show).post(sign_in_settings::act))
        .route("/dashboard/admin/domains", get(site::show_domains).post(site::act_on_domains))
        .route("/dashboard/admin/reserved", get(moderation::show_reserved).post(moderation::act_on_reserved))
        .route("/dashboard/admin/blocklist", get(moderation::show_blocklist).post(moderation::act_on_blocklist))
        .route("/dashboard/admin/reports", get(moderation::show_reports).post(moderation::act_on_reports))
        .route("/dashboard/admin/audit", get(site::show_audit))
        .route("/dashboard/sign-in", get(entry::show_sign_in).post(entry::sign_in))
        .route("/dashboard/sign-out", post(entry::sign_out))
        .route("/dashboard/sso", get(single_sign_on::leave).post(single_sign_on::connect))
        .route(CALLBACK_PATH, get(single_sign_on::come_back))
        .route("/dashboard/invitation/{token}", get(entry::show_invitation).post(entry::accept_invitation))
        .route("/dashboard/shorten", get(public::show_shortener).post(public::shorten))
        .route("/dashboard/report", get(public::show_report).post(public::report))
        .route("/dashboard/api", get(reference::show))
        .route("/dashboard/assets/app.css", get(assets::styles))
        .route("/dashboard/assets/app.js", get(assets::script))
        .route("/dashboard/assets/transfer.js", get(assets::transfer_script))
        .fallback(async || Failure::from(waypost_service::Error::NotFound("there is no such page")))
        .layer(from_fn(guard::guard))
        .layer(CompressionLayer::new());
    waypost_api::observe::observed(router).with_state(app)
}
