//! Between API Gateway and every HTTP function's handler: the origin secret, and events to and from HTTP.

use std::cell::OnceCell;
use std::net::Ipv4Addr;

use axum::body::{Body, to_bytes};
use futures::future::join;
use lambda_http::Request;
use lambda_http::aws_lambda_events::apigw::{ApiGatewayV2httpRequest, ApiGatewayV2httpResponse};
use lambda_http::http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST, SET_COOKIE};
use lambda_http::http::{HeaderMap, HeaderValue, Response, StatusCode, Uri};
use lambda_http::request::LambdaRequest;
use lambda_runtime::{LambdaEvent, Runtime};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tower::service_fn;
use tower::util::AndThenLayer;
use tracing::Instrument;
use waypost_aws::variable;
use waypost_domain::BaseUrl;
use waypost_domain::secret::same_secret;
use waypost_redirect::Viewer;
use waypost_redirect::pages::NO_STORE;

use crate::{Environment, Error};

const ORIGIN_SECRET_HEADER: &str = "x-origin-secret";
/// Set by the CloudFront Function, and believed because of the origin secret.
const DISTRIBUTION_HEADER: &str = "x-waypost-distribution";
const MIN_SECRET_BYTES: usize = 32;

/// Lambda's 6 MiB, less room for the headers. It applies to the body once escaped or in base64.
const MAX_BODY_BYTES: usize = 6_250_000;

/// An answer from the gateway itself: its status, and its problem document's detail.
type Refusal = (StatusCode, &'static str);
const NO_BASE_URL: Refusal =
    (StatusCode::INTERNAL_SERVER_ERROR, "there is no base URL, and the request did not come through CloudFront");
const TOO_LARGE: Refusal = (
    StatusCode::PAYLOAD_TOO_LARGE,
    "the answer is larger than Lambda's 6 MB: ask for fewer items at a time. Any changes asked for were made",
);

/// What a URI cannot hold. The query arrives as it was sent, so its own escapes must be left alone.
const UNSAFE_IN_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'`');
/// The path arrives decoded, so here a `%` or `?` is part of a name.
const UNSAFE_IN_PATH: &AsciiSet = &UNSAFE_IN_QUERY.add(b'%').add(b'?').add(b'\\').add(b'[').add(b']').add(b'^');

/// Answers requests with a handler that `build` makes once, and runs `after_response` when each has been posted.
///
/// The request has a [`Viewer`] in its extensions.
pub async fn serve<Handler: AsyncFn(Request) -> Response<Body>>(
    environment: &Environment,
    build: impl Fn(BaseUrl) -> Handler,
    after_response: impl AsyncFn(),
) -> Result<(), Error> {
    let secrets = [origin_secret("WAYPOST_ORIGIN_SECRET_A")?, origin_secret("WAYPOST_ORIGIN_SECRET_B")?];
    let handler = OnceCell::new();

    let answer = &async |mut event: ApiGatewayV2httpRequest| {
        let sent = event.headers.remove(ORIGIN_SECRET_HEADER);
        if !sent.is_some_and(|sent| secrets.iter().any(|secret| same_secret(secret.as_bytes(), sent.as_bytes()))) {
            return Err((StatusCode::FORBIDDEN, "use the service's public URL, and not its origin"));
        }
        let handle = match handler.get() {
            Some(handle) => handle,
            None => {
                let base_url = distribution_url(&event.headers).ok_or(NO_BASE_URL)?;
                handler.get_or_init(|| build(base_url))
            }
        };
        to_reply(handle(to_request(event)?).await).await
    };
    let on_event = service_fn(|LambdaEvent { payload, context }| async move {
        let span = tracing::info_span!("invocation", id = context.request_id);
        let reply = answer(payload).instrument(span).await;
        Ok::<_, Error>(reply.unwrap_or_else(|refusal| problem(refusal, &context.request_id)))
    });
    // A spawned task would freeze with the instance. A layer runs after the response, and before the next event.
    let after_response = &after_response;
    let afterwards = AndThenLayer::new(move |()| async move {
        after_response().await;
        Ok(())
    });
    // Made while the runtime connects, and so before the first event: a starting instance has more processor time.
    let prepare = async { environment.base_url.clone().map(|base_url| handler.get_or_init(|| build(base_url))) };
    join(Runtime::new(on_event).layer(afterwards).run(), prepare).await.0
}

fn origin_secret(name: &'static str) -> Result<String, Error> {
    let secret = variable(name)?;
    if secret.len() < MIN_SECRET_BYTES {
        return Err(format!("{name} must be {MIN_SECRET_BYTES} characters or more").into());
    }
    Ok(secret)
}

fn distribution_url(headers: &HeaderMap) -> Option<BaseUrl> {
    format!("https://{}", headers.get(DISTRIBUTION_HEADER)?.to_str().ok()?).parse().ok()
}

fn to_request(mut event: ApiGatewayV2httpRequest) -> Result<Request, Refusal> {
    // `lambda_http` would build the URI from these four, but it panics on a raw space, decodes twice and resolves `..`.
    let (path, query) = (event.raw_path.replace("/".to_owned()), event.raw_query_string.take());
    event.headers.remove(HOST);
    event.request_context.domain_name = None;
    let mut uri = utf8_percent_encode(&path.unwrap_or_default(), UNSAFE_IN_PATH).to_string();
    if let Some(query) = query.filter(|query| !query.is_empty()) {
        uri.push('?');
        uri.extend(utf8_percent_encode(&query, UNSAFE_IN_QUERY));
    }
    let uri =
        Uri::builder().path_and_query(uri).build().map_err(|_| (StatusCode::BAD_REQUEST, "the URL is malformed"))?;

    let peer = event.request_context.http.source_ip.as_ref().and_then(|address| address.parse().ok());
    let viewer = Viewer::forwarded(peer.unwrap_or(Ipv4Addr::UNSPECIFIED.into()), &event.headers, &[]);
    let mut request = Request::from(LambdaRequest::ApiGatewayV2(event));
    *request.uri_mut() = uri;
    request.extensions_mut().insert(viewer);
    Ok(request)
}

/// `lambda_http`'s own conversion drops a CSV file's byte order mark, and all but the first of a repeated header.
async fn to_reply(response: Response<Body>) -> Result<ApiGatewayV2httpResponse, Refusal> {
    let (head, body) = response.into_parts();
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| TOO_LARGE)?;
    let mut reply = ApiGatewayV2httpResponse::default();
    reply.status_code = head.status.as_u16().into();
    for name in head.headers.keys() {
        let values =
            head.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        if name == SET_COOKIE {
            reply.cookies.extend(values);
        } else {
            reply.headers.extend(values.collect::<Vec<_>>().join(", ").parse().ok().map(|list| (name.clone(), list)));
        }
    }
    let body =
        String::from_utf8(body.into()).map_or_else(|not_text| not_text.into_bytes().into(), lambda_http::Body::Text);
    if !serde_json::to_vec(&body).is_ok_and(|encoded| encoded.len() <= MAX_BODY_BYTES) {
        return Err(TOO_LARGE);
    }
    reply.is_base64_encoded = matches!(body, lambda_http::Body::Binary(_));
    reply.body = Some(body);
    Ok(reply)
}

/// Written here so that the redirect function need not carry the API.
fn problem((status, detail): Refusal, request_id: &str) -> ApiGatewayV2httpResponse {
    if status.is_server_error() {
        tracing::error!(requestId = request_id, detail);
    }
    let document = serde_json::json!({
        "type": "about:blank",
        "title": status.canonical_reason(),
        "status": status.as_u16(),
        "detail": detail,
        "requestId": request_id,
    });
    let mut reply = ApiGatewayV2httpResponse::default();
    reply.status_code = status.as_u16().into();
    reply.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
    reply.headers.insert(CACHE_CONTROL, NO_STORE);
    reply.body = Some(document.to_string().into());
    reply
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn reply_is_refused_if_lambda_could_not_send_it_once_encoded() {
        let refusal = async |byte: u8, count| to_reply(Response::new(vec![byte; count].into())).await.err();
        assert_eq!(refusal(b'x', 6_000_000).await, None);
        for (byte, count) in [(b'x', 6_300_000), (b'"', 3_200_000), (0xff, 4_800_000)] {
            assert_eq!(refusal(byte, count).await, Some(TOO_LARGE));
        }
    }
}
