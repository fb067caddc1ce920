//! The handlers, grouped by the Lambda function that serves them.

mod accounts;
mod bulk;
mod domains;
mod keys;
mod links;
mod moderation;
mod presets;
mod qr_codes;
mod sign_in;
mod stats;
mod status;
mod tags;
mod teams;
mod transfer;

use utoipa_axum::routes;

pub use self::qr_codes::qr_response;
pub use self::stats::download;
pub use self::transfer::{export_page, read_batch};
use crate::Routes;

pub fn all() -> Routes {
    let groups = [create, read, update, delete, alias_check, stats, accounts, moderation, domains, transfer, meta];
    groups.into_iter().fold(Routes::new(), |all, group| all.merge(group()))
}

pub fn create() -> Routes {
    Routes::new()
        .routes(routes!(links::create_link))
        .routes(routes!(links::create_link_at_api))
        .routes(routes!(bulk::create_links))
}

pub fn read() -> Routes {
    Routes::new()
        .routes(routes!(links::list_links))
        .routes(routes!(links::get_link))
        .routes(routes!(links::get_history))
        .routes(routes!(qr_codes::get_qr_code))
        .routes(routes!(qr_codes::get_tag_qr_codes))
        .routes(routes!(tags::list_tags))
}

pub fn update() -> Routes {
    Routes::new()
        .routes(routes!(links::edit_link))
        .routes(routes!(links::restore_link))
        .routes(routes!(bulk::edit_links))
        .routes(routes!(tags::rename_tag, tags::remove_tag))
        .routes(routes!(presets::list_presets))
        .routes(routes!(presets::save_preset, presets::remove_preset))
        .routes(routes!(qr_codes::get_qr_style, qr_codes::edit_qr_style))
}

pub fn delete() -> Routes {
    Routes::new()
        .routes(routes!(links::delete_link))
        .routes(routes!(bulk::delete_links))
        .routes(routes!(links::erase_external_id))
}

pub fn alias_check() -> Routes {
    Routes::new().routes(routes!(links::check_alias)).routes(routes!(links::check_alias_at_api))
}

pub fn stats() -> Routes {
    Routes::new()
        .routes(routes!(stats::get_link_totals))
        .routes(routes!(stats::get_link_series))
        .routes(routes!(stats::get_link_geo))
        .routes(routes!(stats::get_link_referrers))
        .routes(routes!(stats::get_link_devices))
        .routes(routes!(stats::get_link_routes))
        .routes(routes!(stats::get_link_heatmap))
        .routes(routes!(stats::get_link_breakdown))
        .routes(routes!(stats::list_clicks))
        .routes(routes!(stats::get_team_totals))
        .routes(routes!(stats::get_team_series))
        .routes(routes!(stats::get_team_geo))
        .routes(routes!(stats::get_team_referrers))
        .routes(routes!(stats::get_team_devices))
        .routes(routes!(stats::get_team_routes))
        .routes(routes!(stats::get_team_heatmap))
        .routes(routes!(stats::get_team_breakdown))
        .routes(routes!(stats::list_link_totals))
}

pub fn accounts() -> Routes {
    Routes::new()
        .routes(routes!(accounts::get_me))
        .routes(routes!(accounts::create_user, accounts::list_users))
        .routes(routes!(accounts::edit_user, accounts::delete_user))
        .routes(routes!(accounts::reset_user))
        .routes(routes!(accounts::end_sign_ins))
        .routes(routes!(accounts::remove_identity))
        .routes(routes!(teams::list_own_teams))
        .routes(routes!(teams::create_team, teams::list_teams))
        .routes(routes!(teams::delete_team))
        .routes(routes!(teams::set_member, teams::remove_member))
        .routes(routes!(keys::create_key, keys::list_keys))
        .routes(routes!(keys::limit_key, keys::revoke_key))
        .routes(routes!(sign_in::get_sign_in, sign_in::edit_sign_in))
        .routes(routes!(sign_in::open_mail_domain, sign_in::close_mail_domain))
        .routes(routes!(accounts::list_audit))
}

pub fn moderation() -> Routes {
    Routes::new()
        .routes(routes!(moderation::list_reserved_aliases))
        .routes(routes!(moderation::reserve_alias, moderation::release_alias))
        .routes(routes!(moderation::list_blocklist))
        .routes(routes!(moderation::block_host, moderation::unblock_host))
        .routes(routes!(moderation::report_link, moderation::list_reports))
        .routes(routes!(moderation::dismiss_report))
        .routes(routes!(moderation::take_down, moderation::reinstate))
        .routes(routes!(moderation::move_link))
        .routes(routes!(moderation::move_team_links))
}

pub fn domains() -> Routes {
    Routes::new()
        .routes(routes!(domains::add_domain, domains::list_domains))
        .routes(routes!(domains::edit_domain, domains::retire_domain))
        .routes(routes!(domains::list_schemes))
        .routes(routes!(domains::allow_scheme, domains::withdraw_scheme))
}

pub fn transfer() -> Routes {
    Routes::new().routes(routes!(transfer::import_links)).routes(routes!(transfer::export_links))
}

pub fn meta() -> Routes {
    Routes::new().routes(routes!(status::get_health)).routes(routes!(status::get_openapi))
}
