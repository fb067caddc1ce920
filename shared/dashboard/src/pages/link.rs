//! One link: its figures, its editor and its history.

use std::collections::HashMap;

use askama::Template;
use axum::extract::Path;
use waypost_domain::{Status, Utm};
use waypost_service::links::{HistoryEntry, LinkAddress, LinkView};
use waypost_service::moderation::Reason;
use waypost_service::moderation::moving::NewOwner;
use waypost_service::stats::Subject;
use waypost_service::{Error, Result};

use super::figures::Figures;
use crate::fields::Fields;
use crate::link_form;
use crate::page::{Page, go_to, unknown_action};
use crate::session::Session;

#[derive(Template)]
#[template(path = "link.html")]
struct LinkPage<'a> {
    session: &'a Session,
    link: LinkView,
    /// Or else what damage keeps them back. The link can still be copied and edited.
    figures: Result<Figures>,
}

#[derive(Template)]
#[template(path = "editor.html")]
struct Editor<'a> {
    session: &'a Session,
    link: LinkView,
    form: &'a Fields,
    /// The link's own values, sent back with the form to show what was changed.
    shown: String,
    /// Someone else's edit landed while this form was open.
    was_overtaken: bool,
    history: Vec<HistoryRow>,
    next_cursor: Option<String>,
}

struct HistoryRow {
    entry: HistoryEntry,
    by: String,
    /// Each changed field, and what it was.
    before: Vec<(String, String)>,
}

pub async fn show(Path(id): Path<String>, session: Session) -> Page {
    let link = session.app.links.link(&session.caller, &LinkAddress::of(&id)).await?;
    let figures = Figures::read(&session, Subject::Link(LinkAddress::of(&id))).await;
    let figures = match figures {
        Err(error) if !error.is_damage() => return Err(error.into()),
        figures => figures,
    };
    session.render(&LinkPage { session: &session, link, figures })
}

pub async fn act(Path(id): Path<String>, mut session: Session) -> Page {
    match perform(&session, &LinkAddress::of(&id)).await {
        Ok(location) => go_to(&location),
        Err(error) => {
            session.request.refuse(error);
            // The editor has the forms that can be refused. It is not this request's own form that it shows.
            session.request.form.remove("version");
            show_editor(Path(id), session).await
        }
    }
}

/// Gives the page to go to next.
async fn perform(session: &Session, address: &LinkAddress) -> Result<String> {
    let (app, caller, form) = (&session.app, &session.caller, &session.form);
    let why = Reason { reason: form.text("reason") };
    let back = |link: LinkView, done: &str| format!("/dashboard/links/{}?done={done}", link.id);
    Ok(match form.get("do") {
        "delete" => format!("/dashboard?deleted={}", app.links.delete_link(caller, address).await?.id),
        "undo" => app.links.restore_link(caller, address).await.map(|_| "/dashboard?done=restored".to_owned())?,
        "restore" => back(app.links.restore_link(caller, address).await?, "restored"),
        "purge" => app.links.purge_link(caller, address).await.map(|()| "/dashboard?done=erased".to_owned())?,
        "take-down" => back(app.moderation.take_down(caller, address, &why).await?, "taken-down"),
        "reinstate" => back(app.moderation.reinstate(caller, address, Some(&why)).await?, "restored"),
        "move" => {
            back(app.moderation.move_link(caller, address, &NewOwner { team: form.text("team") }).await?, "saved")
        }
        _ => return Err(unknown_action()),
    })
}

pub async fn show_editor(Path(id): Path<String>, session: Session) -> Page {
    let link = session.app.links.link(&session.caller, &LinkAddress::of(&id)).await?;
    let current = link_form::fields_of(&link.settings, &session.zone);
    let was_sent = session.form.has("version");
    let was_overtaken = was_sent && !session.form.is("version", link.version);
    let form =
        if was_sent { link_form::rebase(&session.form, &shown(&session), current.clone()) } else { current.clone() };

    let changes = session.app.links.history(&session.caller, &LinkAddress::of(&id), &session.paging()).await?;
    let (mut history, mut emails) = (Vec::new(), HashMap::new());
    for entry in changes.items {
        if let Some(account) = entry.account.as_ref().filter(|account| !emails.contains_key(*account)) {
            emails.insert(
                account.clone(),
                session.app.accounts.email_of(account).await?.unwrap_or("a former member".to_owned()),
            );
        }
        let by = entry.account.as_ref().map_or("Waypost".to_owned(), |account| emails[account].clone());
        history.push(HistoryRow { before: former_values(&session, &entry), entry, by });
    }
    let (shown, next_cursor) = (current.encode(), changes.next_cursor);
    session.render(&Editor { session: &session, link, form: &form, shown, was_overtaken, history, next_cursor })
}

pub async fn save(Path(id): Path<String>, mut session: Session) -> Page {
    let edit = async {
        session
            .app
            .links
            .edit_link(
                &session.caller,
                &LinkAddress::of(&id),
                &link_form::patch(&session.form, &shown(&session))?,
                None,
            )
            .await
    };
    match edit.await {
        Ok(link) => return go_to(&format!("/dashboard/links/{}?done=saved", link.id)),
        Err(Error::StaleVersion { .. }) => {
            session
                .request
                .refuse(Error::Conflict("someone else edited this link first, so nothing was saved".to_owned()));
        }
        Err(error) => session.request.refuse(error),
    }
    show_editor(Path(id), session).await
}

fn shown(session: &Session) -> Fields {
    Fields::parse(session.form.get("shown").as_bytes())
}

fn former_values(session: &Session, entry: &HistoryEntry) -> Vec<(String, String)> {
    let before = link_form::fields_of(&entry.before, &session.zone);
    let filled = |names: &[&str]| names.iter().filter_map(|name| before.filled(name)).collect::<Vec<_>>().join(", ");
    let value = |field: &str| match field {
        "utm" => filled(&Utm::PARAMETERS),
        "preview" => filled(&link_form::CARD_FIELDS),
        "redirectType" => u16::from(entry.before.redirect_type).to_string(),
        "password" => if entry.before.has_password { "set" } else { "" }.to_owned(),
        "rules" => before.all("ruleUrl").collect::<Vec<_>>().join(", "),
        "variants" => before.all("variantUrl").collect::<Vec<_>>().join(", "),
        _ => before.text(field),
    };
    entry.fields.iter().map(|field| (crate::text::label(field), value(field))).collect()
}

impl Editor<'_> {
    fn is_deleted(&self) -> bool {
        self.link.status == Status::Deleted
    }
}
