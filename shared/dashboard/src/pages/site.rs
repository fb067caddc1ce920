//! Domains and the audit log.

use askama::Template;
use serde::de::DeserializeOwned;
use waypost_domain::{Action, Invalid, Resource};
use waypost_service::accounts::audit::{AuditEntry, AuditQuery};
use waypost_service::domains::{DomainPatch, DomainView, NewDomain, Scheme};
use waypost_service::{List, Paging, Result};

use crate::fields::Fields;
use crate::page::{Page, unknown_action};
use crate::session::Session;

#[derive(Template)]
#[template(path = "domains.html")]
struct Domains<'a> {
    session: &'a Session,
    rows: Vec<DomainView>,
    next_cursor: Option<String>,
    schemes: Vec<Scheme>,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit<'a> {
    session: &'a Session,
    rows: Vec<AuditEntry>,
    next_cursor: Option<String>,
}

pub async fn show_domains(session: Session) -> Page {
    // Members may list domains, but have no use for this page's forms.
    session.caller.permit(Action::ManageDomains, Resource::Any)?;
    let List { items, next_cursor } = session.app.domains.domains(&session.caller, &session.paging()).await?;
    let all = Paging { limit: Some(1_000), cursor: None };
    let schemes = session.app.domains.schemes(&session.caller, &all).await?.items;
    session.render(&Domains { session: &session, rows: items, next_cursor, schemes })
}

pub async fn act_on_domains(session: Session) -> Page {
    let outcome = change_domains(&session).await;
    session.conclude(outcome.map(Some), show_domains).await
}

/// Gives the notice to show.
async fn change_domains(session: &Session) -> Result<&'static str> {
    let (domains, caller, form) = (&session.app.domains, &session.caller, &session.form);
    let unchanged = DomainPatch::default();
    let (host, patch) = match form.get("do") {
        "add" => {
            let new =
                NewDomain { domain: form.text("domain"), points_to: form.filled("pointsTo"), ..NewDomain::default() };
            return domains.add_domain(caller, new).await.map(|_| "saved");
        }
        "remove" => return domains.remove_domain(caller, form.get("host")).await.map(|()| "removed"),
        "allow-scheme" => return domains.allow_scheme(caller, form.get("scheme")).await.map(|_| "saved"),
        "withdraw-scheme" => return domains.withdraw_scheme(caller, form.get("id")).await.map(|()| "removed"),
        "save" => {
            let patch = DomainPatch {
                home_url: Some(form.filled("homeUrl")),
                not_found_url: Some(form.filled("notFoundUrl")),
                retired: Some(form.has("retired")),
                apple_app_site_association: Some(json(form, "appleAppSiteAssociation")?),
                asset_links: Some(json(form, "assetLinks")?),
                ..unchanged
            };
            (form.get("id"), patch)
        }
        "repoint" => (form.get("host"), DomainPatch { points_to: Some(form.filled("pointsTo")), ..unchanged }),
        _ => return Err(unknown_action()),
    };
    domains.edit_domain(caller, host, patch).await.map(|_| "saved")
}

fn json<T: DeserializeOwned>(form: &Fields, name: &str) -> Result<Option<T>, Invalid> {
    let read = form.filled(name).map(|text| serde_json::from_str(&text)).transpose();
    read.map_err(|error| Invalid::new(name, format!("is not the JSON that phones expect: {error}")))
}

pub async fn show_audit(session: Session) -> Page {
    let Paging { limit, cursor } = session.paging();
    let query =
        AuditQuery { account: session.query.filled("account"), key: session.query.filled("key"), limit, cursor };
    let List { items, next_cursor } = session.app.accounts.audit_log(&session.caller, query).await?;
    session.render(&Audit { session: &session, rows: items, next_cursor })
}
