//! The options of `waypost serve`.

use std::fs::File;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::builder::BoolishValueParser;
use ipnet::IpNet;
use jiff::SignedDuration;
use waypost_domain::BaseUrl;
use waypost_domain::clock::parse_retention;
use waypost_domain::site::Blocklist;
use waypost_resolver::Freshness;
use waypost_service::{Config, GOOGLE_ENDPOINT, LOCAL_QUESTION_LIMIT, Provider, WebRisk};

#[derive(Clone, clap::Parser)]
#[command(after_help = "Examples:
  waypost serve
  waypost serve --demo --data /tmp/waypost-demo
  waypost serve --base-url https://go.example.com --trust-proxy 127.0.0.1")]
pub struct Options {
    /// The only port that the process listens on
    #[arg(long, env = "WAYPOST_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,

    /// Everything stored
    #[arg(long, env = "WAYPOST_DATA", value_name = "DIR", default_value = "./waypost-data")]
    pub data: PathBuf,

    /// What short URLs on the default domain start with [default: from --listen]
    #[arg(long, env = "WAYPOST_BASE_URL", value_name = "URL")]
    pub base_url: Option<BaseUrl>,

    /// The first administrator's API key, 32 characters or more. Read on the first start only [default: generated]
    #[arg(long, env = "WAYPOST_ADMIN_KEY", value_name = "KEY", hide_env_values = true)]
    pub admin_key: Option<String>,

    /// Peers whose X-Forwarded-* and CloudFront-Viewer-* headers are believed
    #[arg(long, env = "WAYPOST_TRUST_PROXY", value_name = "CIDR", value_delimiter = ',', value_parser = parse_network)]
    pub trust_proxy: Vec<IpNet>,

    /// A MaxMind-format database, for places when no CDN supplies them
    #[arg(long, env = "WAYPOST_GEOIP", value_name = "FILE")]
    pub geoip: Option<PathBuf>,

    /// Let anyone create plain links, at 5 a minute per address
    #[arg(long, env = "WAYPOST_ANONYMOUS", value_parser = BoolishValueParser::new())]
    pub anonymous: bool,

    /// Fill a new data folder with made-up links and clicks
    #[arg(long, env = "WAYPOST_DEMO", value_parser = BoolishValueParser::new())]
    pub demo: bool,

    /// Hosts that no link may lead to, one a line, subdomains included
    #[arg(long, env = "WAYPOST_BLOCKLIST", value_name = "FILE")]
    pub blocklist: Option<PathBuf>,

    /// How long expired and deleted links are kept, such as 90d
    #[arg(long, env = "WAYPOST_LINK_RETENTION", value_name = "TIME", default_value = "2y", value_parser = parse_retention)]
    pub link_retention: SignedDuration,

    /// How long raw clicks are kept
    #[arg(long, env = "WAYPOST_CLICK_RETENTION", value_name = "TIME", default_value = "2y", value_parser = parse_retention)]
    pub click_retention: SignedDuration,

    /// The most clicks that one question may go through
    #[arg(long, env = "WAYPOST_QUESTION_LIMIT", value_name = "CLICKS", default_value_t = LOCAL_QUESTION_LIMIT)]
    pub question_limit: u64,

    /// Look for destinations that have stopped answering, once a day
    #[arg(long, env = "WAYPOST_CHECK_LINKS", value_parser = BoolishValueParser::new())]
    pub check_links: bool,

    /// Private addresses that link checks may reach
    #[arg(long, env = "WAYPOST_ALLOW_PRIVATE_TARGETS", value_name = "CIDR", value_delimiter = ',', value_parser = parse_network)]
    pub allow_private_targets: Vec<IpNet>,

    /// Origins whose pages may call the API with a key, such as https://app.example.com
    #[arg(long, env = "WAYPOST_CORS_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    pub cors_origin: Vec<BaseUrl>,

    /// A Google Web Risk API key, to screen every destination
    #[arg(long, env = "WAYPOST_WEB_RISK_KEY", value_name = "KEY", hide_env_values = true)]
    pub web_risk_key: Option<String>,

    /// Where Web Risk is reached
    #[arg(long, env = "WAYPOST_WEB_RISK_URL", value_name = "URL", default_value = GOOGLE_ENDPOINT)]
    pub web_risk_url: String,

    /// An OpenID Connect provider, for single sign-on
    #[arg(long, env = "WAYPOST_OIDC_ISSUER", value_name = "URL", requires = "oidc_client_id")]
    pub oidc_issuer: Option<String>,

    /// The id that the provider gave Waypost
    #[arg(long, env = "WAYPOST_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    pub oidc_client_id: Option<String>,

    /// Its secret. The variable is safer: other users can see a command's arguments
    #[arg(
        long,
        env = "WAYPOST_OIDC_CLIENT_SECRET",
        value_name = "SECRET",
        hide_env_values = true,
        requires = "oidc_issuer"
    )]
    pub oidc_client_secret: Option<String>,
}

impl Options {
    /// `bound` is where the server listens, which differs from `--listen` when its port is 0.
    pub fn config(&self, mut bound: SocketAddr) -> anyhow::Result<Config> {
        if bound.ip().is_unspecified() {
            bound.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let base_url = match &self.base_url {
            Some(url) => url.clone(),
            None => format!("http://{bound}").parse().map_err(|cause| anyhow!("--base-url {cause}"))?,
        };
        let mut config = Config::new(base_url, Freshness::SoleWriter);
        if let Some(file) = &self.blocklist {
            config.blocklist =
                read_blocklist(file).map(Into::into).with_context(|| format!("--blocklist {}", file.display()))?;
        }
        config.anonymous = self.anonymous;
        config.link_retention = self.link_retention;
        config.click_retention = self.click_retention;
        config.question_limit = self.question_limit;
        config.knows_places = self.geoip.is_some() || !self.trust_proxy.is_empty();
        config.checks_links = self.check_links;
        config.private_targets = self.allow_private_targets.clone();
        config.cors_origins = self.cors_origin.clone();
        let key = self.web_risk_key.clone().filter(|key| !key.is_empty());
        config.web_risk = key.map(|key| WebRisk::new(&self.web_risk_url, key));
        if let Some((issuer, client_id)) = self.oidc_issuer.as_ref().zip(self.oidc_client_id.as_ref()) {
            let provider = Provider::new(issuer, client_id, self.oidc_client_secret.clone());
            config.single_sign_on = Some(provider.map_err(|cause| anyhow!("--oidc-issuer {cause}"))?);
        }
        Ok(config)
    }
}

fn read_blocklist(file: &Path) -> anyhow::Result<Blocklist> {
    let mut text = Vec::new();
    waypost_link_files::decode_text(File::open(file)?).read_to_end(&mut text)?;
    Ok(Blocklist::parse(&String::from_utf8_lossy(&text))?)
}

fn parse_network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let network = text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from));
    network.ok_or("must be an address or a network, such as 127.0.0.1 or 10.0.0.0/8")
}
