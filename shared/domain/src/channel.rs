//! Groups referrers as people think of them.

use std::sync::LazyLock;

/// Each channel's hosts, subdomains included, and the names of its Android apps. `_` stands for any one character.
/// The first that matches wins, so a host comes before the one that it is under.
pub const CHANNELS: &[(&str, &str)] = &[
    ("Gmail", "mail.google.com com.google.android.gm com.google.android.gm.lite"),
    ("Google News", "news.google.com com.google.android.apps.magazines"),
    ("Google Docs", "docs.google.com drive.google.com"),
    ("Google Ads", "googleadservices.com doubleclick.net googlesyndication.com"),
    ("Gemini", "gemini.google.com"),
    ("Google", "google.com google.__ google.co.__ google.com.__ com.google.android.googlequicksearchbox"),
    ("YouTube", "youtube.com youtu.be com.google.android.youtube"),
    ("Instagram", "instagram.com com.instagram.android"),
    ("Messenger", "messenger.com com.facebook.orca"),
    ("Facebook", "facebook.com fb.com fb.me com.facebook.katana com.facebook.lite"),
    ("Threads", "threads.net threads.com com.instagram.barcelona"),
    ("WhatsApp", "whatsapp.com wa.me l.wl.co com.whatsapp"),
    ("X", "t.co twitter.com x.com com.twitter.android"),
    ("LinkedIn", "linkedin.com lnkd.in com.linkedin.android"),
    ("TikTok", "tiktok.com com.zhiliaoapp.musically"),
    ("Pinterest", "pinterest.com pinterest.__ pinterest.co.__ pinterest.com.__ pin.it com.pinterest"),
    ("Reddit", "reddit.com redd.it com.reddit.frontpage"),
    ("Bluesky", "bsky.app xyz.blueskyweb.app"),
    ("Snapchat", "snapchat.com com.snapchat.android"),
    ("Telegram", "t.me telegram.org telegram.me org.telegram.messenger"),
    ("Discord", "discord.com discordapp.com com.discord"),
    ("Slack", "slack.com slack-redir.net com.slack"),
    ("Microsoft Teams", "teams.microsoft.com teams.cloud.microsoft teams.cdn.office.net com.microsoft.teams"),
    ("Outlook", "outlook.com outlook.live.com outlook.office.com outlook.office365.com com.microsoft.office.outlook"),
    ("Yahoo Mail", "mail.yahoo.com mail.yahoo.co.__ com.yahoo.mobile.client.android.mail"),
    ("Proton Mail", "mail.proton.me ch.protonmail.android"),
    ("Yahoo", "yahoo.com yahoo.co.__"),
    ("Bing", "bing.com"),
    ("DuckDuckGo", "duckduckgo.com"),
    ("Ecosia", "ecosia.org"),
    ("Baidu", "baidu.com"),
    ("Yandex", "yandex.com yandex.__ ya.ru"),
    ("ChatGPT", "chatgpt.com chat.openai.com"),
    ("Perplexity", "perplexity.ai"),
    ("Hacker News", "news.ycombinator.com"),
    ("Product Hunt", "producthunt.com"),
    ("GitHub", "github.com"),
    ("Medium", "medium.com"),
    ("Substack", "substack.com"),
    ("Twitch", "twitch.tv"),
    ("Linktree", "linktr.ee"),
];

/// Any other referrer is a channel of its own. It must be in lower case.
pub fn channel_of(referrer: &str) -> &str {
    static HOSTS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
        CHANNELS.iter().flat_map(|(channel, hosts)| hosts.split(' ').map(|host| (*channel, host))).collect()
    });
    HOSTS.iter().find(|(_, host)| is_at(referrer.as_bytes(), host.as_bytes())).map_or(referrer, |(channel, _)| channel)
}

fn is_at(referrer: &[u8], host: &[u8]) -> bool {
    let Some(start) = referrer.len().checked_sub(host.len()) else { return false };
    (start == 0 || referrer[start - 1] == b'.')
        && referrer[start..].iter().zip(host).all(|(given, wanted)| given == wanted || *wanted == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_host_reaches_its_own_channel_and_a_lookalike_none() {
        for (channel, hosts) in CHANNELS {
            hosts.split(' ').for_each(|host| assert_eq!(channel_of(&host.replace("__", "de")), *channel));
        }
        assert_eq!(["l.instagram.com", "lm.facebook.com"].map(channel_of), ["Instagram", "Facebook"]);
        for other in ["notinstagram.com", "instagram.com.example", "google.example", "direct"] {
            assert_eq!(channel_of(other), other);
        }
    }
}
