//! Which user agents are not people, and what to call them.

use std::sync::LazyLock;

use crate::markers::Markers;

const UNNAMED: &str = "Other bot";

/// The first matching row wins, so a bot that imitates another comes before it.
const NAMED: &[(&str, &str)] = &[
    // Link previewers
    ("iMessage", "facebot twitterbot"),
    ("Telegram", "telegrambot"),
    ("Slack", "slackbot|slack-imgproxy"),
    ("Discord", "discordbot"),
    ("Bluesky", "bluesky cardyb"),
    ("KakaoTalk", "kakaotalk-scrap"),
    ("LINE", "line-poker"),
    ("Facebook", "facebookexternalhit|facebot|facebookcatalog|meta-external|meta-webindexer"),
    ("X", "twitterbot"),
    ("LinkedIn", "linkedinbot"),
    ("Microsoft Teams", "skypeuripreview|microsoftpreview"),
    ("Pinterest", "pinterestbot|pinterest.com/bot"),
    ("Reddit", "redditbot"),
    ("Snapchat", "snap url preview"),
    ("Mastodon", "mastodon/"),
    ("Fediverse", "pleroma|akkoma|misskey|friendica|gotosocial|lemmy/|summalybot|pixelfed"),
    ("Matrix", "synapse (bot|synapse/"),
    ("Mattermost", "mattermost-bot"),
    ("VK", "vkshare"),
    ("Embedly", "embedly"),
    ("Iframely", "iframely"),
    // Mail scanners and proxies
    ("Gmail", "googleimageproxy"),
    ("Yahoo Mail", "yahoomailproxy"),
    ("Microsoft Office", "ms-office|msoffice|microsoft office|microsoft outlook"),
    ("Proofpoint", "proofpoint"),
    ("Mimecast", "mimecast"),
    ("Barracuda", "barracuda"),
    ("Security scanner", "virustotal|urlscan|safelinks|forcepoint|trendmicro|zscaler|fortiguard|ironport|sophos"),
    ("Security scanner", "censys|zgrab|masscan|nmap|nikto|nuclei|sqlmap|nessus|openvas|netcraft|paloaltonetworks"),
    // Crawlers
    ("Googlebot", "googlebot"),
    ("Google", "-google|google-|googleother|google favicon|google web|google search|googlemessages|google.com/"),
    ("Bingbot", "bingbot|bingpreview|msnbot|adidxbot"),
    ("Applebot", "applebot"),
    ("DuckDuckBot", "duckduckbot|duckassistbot|duckduckgo-favicons"),
    ("Yandex", "yandex.com/bots"),
    ("Baidu", "baiduspider"),
    ("Yahoo", "yahoo! slurp"),
    ("OpenAI", "gptbot|chatgpt-user|oai-searchbot"),
    ("Anthropic", "claudebot|claude-user|claude-searchbot|claude-web|anthropic-ai"),
    ("Perplexity", "perplexitybot|perplexity-user"),
    ("Amazonbot", "amazonbot"),
    ("Bytespider", "bytespider"),
    ("PetalBot", "petalbot"),
    ("Common Crawl", "ccbot"),
    ("Ahrefs", "ahrefs"),
    ("Semrush", "semrush"),
    ("Majestic", "mj12bot"),
    ("Internet Archive", "archive.org|ia_archiver"),
    // Monitors and tools
    ("Uptime monitor", "uptime|pingdom|statuscake|site24x7|datadog|newrelic|checkly|nagios|zabbix"),
    ("Uptime monitor", "catchpoint|gomezagent|dejaclick|dareboost|; rigor|cloudflareobservatory"),
    ("Lighthouse", "lighthouse|gtmetrix|ptst/|page speed"),
    ("Headless browser", "headless|phantomjs|puppeteer|playwright|selenium|webdriver|jsdom|prerender| splash "),
    ("curl", "curl/"),
    ("Wget", "wget"),
    ("Python", "python|aiohttp|scrapy"),
    ("Go", "go-http-client"),
    ("Node.js", "node-fetch|axios/|undici"),
    ("Java", "apache-httpclient|java-http-client|okhttp"),
    ("Postman", "postmanruntime"),
    // Words that no browser uses of itself
    (UNNAMED, "bot|crawl|spider|scrap|slurp|fetch|preview|scanner|monitor|check|validat|verif|archiv|index|parser"),
    (
        UNNAMED,
        "http:|https:|httpclient|www.|gmail|.com/|.org/|.io/|.io)|.com)|.org)|.ai/|feed|rss|survey|research|analyz|audit|inspect",
    ),
    (
        UNNAMED,
        "extract|downloader|synthetic|screenshot|thumbnail|capture|sitemap|resolver|unfurl|libwww-perl|-agent|agent/|-user/",
    ),
];

/// The bots that make a card for a link that someone has posted.
pub const PREVIEWERS: &str = "iMessage|Telegram|Slack|Discord|Bluesky|KakaoTalk|LINE|Facebook|X|LinkedIn|\
    Microsoft Teams|Pinterest|Reddit|Snapchat|Mastodon|Fediverse|Matrix|Mattermost|VK|Embedly|Iframely|WhatsApp|Viber";

/// Names of phones and apps that happen to hold one of the words above.
const INNOCENT: &[&str] = &["cubot", "botim", "abbott", "camscanner"];

/// Apps whose previewer sends the app's bare name. Their in-app browsers start with `Mozilla/`.
const BARE_NAMES: &[(&str, &str)] =
    &[("WhatsApp", "whatsapp"), ("Viber", "viber"), ("Java", "java"), ("Node.js", "node")];

/// Feature phones, consoles and old computers, whose browsers name no engine.
const RARE_BROWSERS: &[&str] =
    &["browser", "midp", "symbian", "wap", "brew", "maui", "nintendo", "playstation", "amiga", "docomo"];

/// `text` is in lower case.
pub fn name(text: &str, is_known_browser: bool) -> Option<&'static str> {
    static MARKERS: LazyLock<Markers<&str>> = LazyLock::new(|| Markers::new(NAMED));
    if text.is_empty() {
        return Some("No user agent");
    }
    let marked = match INNOCENT.iter().find(|word| text.contains(**word)) {
        Some(word) => MARKERS.find(&text.replace(word, "")),
        None => MARKERS.find(text),
    };
    marked
        .or_else(|| BARE_NAMES.iter().find(|(_, start)| text.starts_with(start)).map(|(name, _)| *name))
        .or_else(|| (!looks_like_browser(text, is_known_browser)).then_some(UNNAMED))
}

/// An unknown browser still has the usual shape: `Mozilla/5.0 (platform) engine`.
fn looks_like_browser(text: &str, is_known_browser: bool) -> bool {
    if text.contains("compatible;") {
        // Crawlers sign here. Only a few old browsers ever did.
        return ["msie", "konqueror", "netfront", "opera", "icab", "amiga", "beos"]
            .iter()
            .any(|name| text.contains(name));
    }
    let has_engine = || ["webkit", "gecko", "khtml", "presto", "trident"].iter().any(|engine| text.contains(engine));
    let is_rare = || RARE_BROWSERS.iter().any(|mark| text.contains(mark));
    is_known_browser || (text.contains("mozilla/") && has_engine()) || is_rare()
}
