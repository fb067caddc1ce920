//! What a team's links share: tags, presets of campaign fields, and the look of QR codes.

use askama::Template;
use waypost_service::links::presets::{MAX_PRESETS, Preset};
use waypost_service::links::tags::Tag;
use waypost_service::qr::{QrStyle, QrStylePatch};
use waypost_service::{List, Paging, Result};

use crate::link_form::utm_of;
use crate::page::{Page, unknown_action};
use crate::session::Session;

#[derive(Template)]
#[template(path = "campaigns.html")]
struct Campaigns<'a> {
    session: &'a Session,
    tags: Vec<Tag>,
    next_cursor: Option<String>,
    presets: Vec<Preset>,
    style: QrStyle,
}

pub async fn show(session: Session) -> Page {
    let (app, caller) = (&session.app, &session.caller);
    let List { items: tags, next_cursor } = app.links.tags(caller, None, &session.paging()).await?;
    let presets = app.links.presets(caller, None, &Paging { limit: Some(MAX_PRESETS), cursor: None }).await?.items;
    let style = app.qr_codes.style(caller, None).await?;
    session.render(&Campaigns { session: &session, tags, next_cursor, presets, style })
}

pub async fn act(session: Session) -> Page {
    let outcome = perform(&session).await;
    session.conclude(outcome.map(Some), show).await
}

/// Gives the notice to show.
async fn perform(session: &Session) -> Result<&'static str> {
    let (app, caller, form) = (&session.app, &session.caller, &session.form);
    let (team, id) = (form.filled("team"), form.get("id"));
    let team = team.as_deref();
    match form.get("do") {
        action @ ("rename-tag" | "remove-tag") => {
            let name = (action == "rename-tag").then(|| form.get("newName"));
            let is_finished = app.links.change_tag(caller, team, id, name).await?.finished;
            Ok(if is_finished { name.map_or("removed", |_| "saved") } else { "retagging" })
        }
        "save-preset" => app.links.save_preset(caller, team, form.get("name"), &utm_of(form)).await.map(|_| "saved"),
        "remove-preset" => app.links.remove_preset(caller, team, id).await.map(|()| "removed"),
        "style" => {
            let logo = if form.has("removeLogo") { Some(None) } else { form.filled("logo").map(Some) };
            let patch = QrStylePatch { color: form.filled("color"), background: form.filled("background"), logo };
            app.qr_codes.set_style(caller, team, patch).await.map(|_| "saved")
        }
        _ => Err(unknown_action()),
    }
}
