//! Says which link a command means: by a name, a short URL or an id.

use std::collections::HashMap;

use http::Method;
use reqwest::{RequestBuilder, Url};
use serde_json::Value;
use waypost_domain::{DomainKey, LinkId, NameKey};

use super::api::{Api, items_of};
use super::failure::{Failure, Result};

#[derive(Debug, Clone)]
pub struct LinkAddress {
    code: String,
    domain: Option<String>,
}

impl LinkAddress {
    pub async fn find(api: &Api, link: &str, domain: Option<&str>) -> Result<Self> {
        let link = link.trim();
        let (code, domain) = match Url::parse(link).ok().filter(Url::has_host) {
            Some(url) => {
                let path = percent_encoding::percent_decode_str(url.path().trim_start_matches('/'));
                (path.decode_utf8_lossy().into_owned(), Some(url.authority().to_owned()))
            }
            None => (link.to_owned(), domain.map(str::to_owned)),
        };
        if matches!(code.as_str(), "" | "." | "..") {
            return Err(Failure::Usage(format!("{link:?} is not a link's name, short URL or id")));
        }
        if !code.contains('/') {
            return Ok(Self { code, domain });
        }

        // A path segment cannot carry a slash through API Gateway, and the link's id can.
        let key = match &domain {
            None => None,
            Some(host) => {
                let unknown = || Failure::Usage(format!("{host} is not a registered domain"));
                registered_hosts(api).await?.remove(&host.to_lowercase()).ok_or_else(unknown)?
            }
        };
        let key = key.as_deref().map_or_else(DomainKey::default, DomainKey::from);
        Ok(Self { code: LinkId::of(&NameKey::new(&key, &code)).to_string(), domain: None })
    }

    /// A request for the link, or for something under it.
    pub fn request(&self, api: &Api, method: Method, under: &[&str]) -> RequestBuilder {
        api.request(method, &[&["urls", &self.code], under].concat()).query(&[("domain", &self.domain)])
    }

    pub async fn read(&self, api: &Api) -> Result<Value> {
        api.json(self.request(api, Method::GET, &[])).await
    }
}

#[derive(Debug, clap::Args)]
pub struct OneLink {
    /// A link's name, short URL or id
    link: String,
    /// The domain that the name is on
    #[arg(long)]
    domain: Option<String>,
}

impl OneLink {
    pub async fn find(&self, api: &Api) -> Result<LinkAddress> {
        LinkAddress::find(api, &self.link, self.domain.as_deref()).await
    }
}

/// Each of the installation's host names, with its domain. `None` is the default domain.
pub async fn registered_hosts(api: &Api) -> Result<HashMap<String, Option<String>>> {
    let mut hosts = HashMap::new();
    for domain in items_of(&api.pages(api.get(&["domains"]), usize::MAX, None).await?) {
        let own = domain["domain"].as_str().filter(|_| domain["isDefault"] != true).map(str::to_owned);
        let names = domain["otherHosts"].as_array().into_iter().flatten().chain([&domain["domain"]]);
        hosts.extend(names.filter_map(Value::as_str).map(|host| (host.to_owned(), own.clone())));
    }
    Ok(hosts)
}
