//! QR codes in the team's style.

use axum::extract::Path;
use waypost_api::routes::qr_response;
use waypost_service::Result;
use waypost_service::links::LinkAddress;
use waypost_service::qr::QrOptions;

use crate::page::Page;
use crate::session::Session;

pub async fn of_link(Path(id): Path<String>, session: Session) -> Page {
    let (app, caller, address) = (&session.app, &session.caller, LinkAddress::of(&id));
    let team = app.links.link(caller, &address).await?.team;
    let options = options(&session, Some(team.as_str())).await?;
    Ok(qr_response(app.qr_codes.of_link(caller, &address, &options).await?))
}

pub async fn of_tag(session: Session) -> Page {
    let (team, tag) = (session.query.filled("team"), session.query.get("tag"));
    let options = options(&session, team.as_deref()).await?;
    Ok(qr_response(session.app.qr_codes.of_tag(&session.caller, team.as_deref(), tag, &options).await?))
}

pub async fn sample(session: Session) -> Page {
    let team = session.query.filled("team");
    let options = options(&session, team.as_deref()).await?;
    Ok(qr_response(session.app.qr_codes.sample(&session.caller, team.as_deref(), &options).await?))
}

async fn options(session: &Session, team: Option<&str>) -> Result<QrOptions> {
    Ok(QrOptions {
        format: session.query.parsed("format", "svg or png")?,
        logo: Some(session.app.qr_codes.style(&session.caller, team).await?.has_logo),
        ..QrOptions::default()
    })
}
