//! The starting point of every HTTP client outside the AWS SDK, and the guard on calls to URLs that users give.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(10);

/// IANA's special-purpose blocks. In IPv6, everything outside 2000::/3 is one too.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let blocks = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
        192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
        ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
    blocks.split(' ').map(|block| block.parse().expect("a network")).collect()
});

/// Uses ring for TLS, as the SDK's client does, so that one cryptography library is linked.
pub fn http_client() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is small and starts fast on Lambda")]
    let provider = rustls::crypto::ring::default_provider();
    // Refused only when it is installed already.
    _ = provider.install_default();
    reqwest::Client::builder()
}

/// Reaches only public addresses, and the private ones that the operator allows. It follows no redirect.
pub(crate) struct GuardedClient {
    client: reqwest::Client,
    guard: Guard,
}

pub(crate) enum CallError {
    /// The URL leads to an address that may not be reached.
    Forbidden,
    Failed(reqwest::Error),
}

#[derive(Clone)]
struct Guard(Arc<[IpNet]>);

#[derive(Debug, thiserror::Error)]
#[error("the name has a private address")]
struct PrivateAddress;

impl GuardedClient {
    pub fn new(allowed: &[IpNet], user_agent: &str) -> reqwest::Result<Self> {
        let guard = Guard(allowed.into());
        // A proxy would resolve the name itself, past the guard.
        let client = http_client().no_proxy().dns_resolver(guard.clone()).redirect(reqwest::redirect::Policy::none());
        let client = client.connect_timeout(CONNECT_TIMEOUT).timeout(TIMEOUT).user_agent(user_agent).build()?;
        Ok(Self { client, guard })
    }

    /// Returns once the headers have come.
    pub async fn get(&self, url: Url) -> Result<reqwest::Response, CallError> {
        if !self.guard.allows_url(&url) {
            return Err(CallError::Forbidden);
        }
        self.client.get(url).send().await.map_err(|error| {
            let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            let is_private = causes.any(|cause| cause.is::<PrivateAddress>());
            if is_private { CallError::Forbidden } else { CallError::Failed(error) }
        })
    }
}

impl Guard {
    fn allows(&self, address: IpAddr) -> bool {
        let is_in = |blocks: &[IpNet]| blocks.iter().any(|block| block.contains(&address.to_canonical()));
        is_in(&self.0) || !is_in(&NOT_PUBLIC)
    }

    /// A name is checked when it is resolved. An address is never resolved.
    fn allows_url(&self, url: &Url) -> bool {
        match url.host() {
            Some(Host::Domain(_)) => true,
            Some(Host::Ipv4(address)) => self.allows(address.into()),
            Some(Host::Ipv6(address)) => self.allows(address.into()),
            None => false,
        }
    }
}

/// The client connects to the very addresses that this gives, so a name cannot change between check and use.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> = found.filter(|found| guard.allows(found.ip())).collect();
            if allowed.is_empty() {
                return Err(PrivateAddress.into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(allowed: &[&str], host: &str) -> bool {
        let guard = Guard(allowed.iter().map(|block| block.parse().unwrap()).collect());
        guard.allows_url(&format!("http://{host}/").parse().unwrap())
    }

    #[test]
    fn private_addresses_are_refused_in_every_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 \
            255.255.255.255 224.0.0.1 [::1] [::] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] \
            [fe80::1] [fd00::1] [ff02::1]";
        for host in hosts.split(' ') {
            assert!(!allows(&[], host), "{host}");
        }
    }

    #[test]
    fn public_addresses_and_listed_networks_are_allowed() {
        for host in ["172.32.0.1", "100.128.0.1", "[2600::1]", "[::ffff:172.32.0.1]", "10.1.2.3"] {
            assert!(allows(&["10.1.0.0/16"], host), "{host}");
        }
        assert!(!allows(&["10.1.0.0/16"], "10.2.0.1"));
    }
}
