//! One S3 bucket in memory, with the four calls that the archive makes, for the real client to be failed against.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::response;

/// Clones share the objects. The bucket's name must be in the host, and not in the path.
#[derive(Debug, Clone, Default)]
pub struct Bucket(Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

impl Bucket {
    pub fn keys(&self) -> Vec<String> {
        self.0.lock().keys().cloned().collect()
    }

    fn answer(&self, request: &HttpRequest) -> HttpResponse {
        let url = Url::parse(request.uri()).expect("the SDK sends whole URLs");
        let key = percent_decode_str(&url.path()[1..]).decode_utf8_lossy().into_owned();
        match (request.method(), url.query_pairs().find(|(name, _)| name == "prefix")) {
            ("GET", Some((_, prefix))) => return self.list(&prefix),
            ("GET", None) => return self.get(&key, request.headers().get("range")),
            ("PUT", _) => self.0.lock().insert(key, request.body().bytes().expect("a body in memory").to_vec()),
            ("DELETE", _) => self.0.lock().remove(&key),
            (method, _) => panic!("this bucket does not answer {method}"),
        };
        response(200, "")
    }

    fn get(&self, key: &str, range: Option<&str>) -> HttpResponse {
        let bounds: Vec<usize> = range.unwrap_or_default().split(['=', '-']).flat_map(str::parse).collect();
        match self.0.lock().get(key) {
            Some(object) if bounds.is_empty() => response(200, &object[..]),
            Some(object) => response(206, &object[bounds[0]..=bounds[1]]),
            None => response(404, "<Error><Code>NoSuchKey</Code></Error>"),
        }
    }

    fn list(&self, prefix: &str) -> HttpResponse {
        let entry = |(key, object): (&String, &Vec<u8>)| {
            Some(match key.strip_prefix(prefix)?.split_once('/') {
                Some((folder, _)) => format!("<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>"),
                None => format!("<Contents><Key>{key}</Key><Size>{}</Size></Contents>", object.len()),
            })
        };
        let entries: BTreeSet<String> = self.0.lock().iter().filter_map(entry).collect();
        response(200, format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(entries)))
    }
}

impl HttpConnector for Bucket {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::ready(Ok(self.answer(&request)))
    }
}

impl HttpClient for Bucket {
    fn http_connector(&self, _: &HttpConnectorSettings, _: &RuntimeComponents) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}
