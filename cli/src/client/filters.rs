//! The filters that several commands take.

/// Each can be given several times, for any of its values.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters of links (repeat one for any of several values)")]
pub struct LinkFilters {
    /// Only links with this tag
    #[arg(long)]
    tag: Vec<String>,
    /// Only links on this domain
    #[arg(long)]
    pub domain: Vec<String>,
    /// Only this link, by name, short URL or id
    #[arg(long = "link", value_name = "LINK")]
    links: Vec<String>,
    /// Only links with this reference of yours
    #[arg(long, value_name = "ID")]
    external_id: Vec<String>,
    /// Only links whose destination has this utm_source
    #[arg(long, value_name = "VALUE")]
    utm_source: Vec<String>,
    /// The same for utm_medium
    #[arg(long, value_name = "VALUE")]
    utm_medium: Vec<String>,
    /// The same for utm_campaign
    #[arg(long, value_name = "VALUE")]
    utm_campaign: Vec<String>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters of clicks (repeat one for any of several values)")]
pub struct ClickFilters {
    /// An ISO code such as DE, or unknown
    #[arg(long)]
    country: Vec<String>,
    /// A city's name
    #[arg(long)]
    city: Vec<String>,
    /// A host, or direct
    #[arg(long)]
    referrer: Vec<String>,
    /// A group of referrers, such as Instagram
    #[arg(long)]
    channel: Vec<String>,
    /// mobile, desktop, tablet or unknown
    #[arg(long)]
    device: Vec<String>,
    /// Such as Chrome
    #[arg(long)]
    browser: Vec<String>,
    /// Such as iOS
    #[arg(long)]
    system: Vec<String>,
    /// qr or link
    #[arg(long)]
    source: Vec<String>,
    /// main, fallback, 'rule 1', 'variant 1' and so on
    #[arg(long)]
    route: Vec<String>,
}

impl LinkFilters {
    pub fn query(&self) -> Vec<(&str, &str)> {
        pairs([
            ("tag", &self.tag),
            ("domain", &self.domain),
            ("link", &self.links),
            ("externalId", &self.external_id),
            ("utmSource", &self.utm_source),
            ("utmMedium", &self.utm_medium),
            ("utmCampaign", &self.utm_campaign),
        ])
    }
}

impl ClickFilters {
    pub fn query(&self) -> Vec<(&str, &str)> {
        pairs([
            ("country", &self.country),
            ("city", &self.city),
            ("referrer", &self.referrer),
            ("channel", &self.channel),
            ("device", &self.device),
            ("browser", &self.browser),
            ("system", &self.system),
            ("source", &self.source),
            ("route", &self.route),
        ])
    }
}

fn pairs<'a>(filters: impl IntoIterator<Item = (&'a str, &'a Vec<String>)>) -> Vec<(&'a str, &'a str)> {
    filters.into_iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value.as_str()))).collect()
}
