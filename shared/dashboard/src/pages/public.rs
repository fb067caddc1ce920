//! The forms that need no account: shortening, where that is allowed, and reporting.

use askama::Template;
use waypost_service::links::NewLink;
use waypost_service::moderation::reports::NewReport;
use waypost_service::qr::Drawing;

use crate::page::{Page, PageRequest, go_to};

#[derive(Template)]
#[template(path = "shorten.html")]
struct Shortener<'a> {
    request: &'a PageRequest,
    /// The short URL, and its QR code as SVG.
    made: Option<(String, String)>,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    request: &'a PageRequest,
}

pub async fn show_shortener(request: PageRequest) -> Page {
    if !request.app.config().anonymous {
        return go_to("/dashboard");
    }
    request.render(&Shortener { request: &request, made: None })
}

pub async fn shorten(mut request: PageRequest) -> Page {
    let new = NewLink { long_url: request.form.text("longUrl"), ..NewLink::default() };
    match request.app.links.create_anonymous_link(request.address, new).await {
        Ok(link) => {
            let image = String::from_utf8_lossy(&Drawing::PLAIN.draw(&link.short_url)?).into_owned();
            request.render(&Shortener { request: &request, made: Some((link.short_url, image)) })
        }
        Err(error) => {
            request.refuse(error);
            show_shortener(request).await
        }
    }
}

pub async fn show_report(request: PageRequest) -> Page {
    request.render(&Report { request: &request })
}

pub async fn report(mut request: PageRequest) -> Page {
    let new = NewReport { short_url: request.form.text("shortUrl"), reason: request.form.text("reason") };
    match request.app.moderation.report_link(request.address, &new).await {
        Ok(()) => request.done("reported"),
        Err(error) => {
            request.refuse(error);
            show_report(request).await
        }
    }
}
