//! Seeded, made-up clicks with a lifelike spread, for the demo, the benchmarks and the tests.

use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use waypost_domain::Click;

const HOUR_MS: i64 = 3_600_000;
/// Clicks in each hour of a UTC day, against the others.
const DAILY_RHYTHM: [u32; 24] = [3, 2, 2, 2, 2, 3, 4, 6, 8, 9, 9, 9, 10, 12, 13, 13, 12, 11, 10, 9, 8, 6, 5, 4];
const BOT_SHARE: f64 = 0.12;
const QR_SHARE: f64 = 0.06;

/// Each list has the most common first.
const PEOPLE: &[&str] = &[
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.6 Safari/605.1.15",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36 Edg/140.0.0.0",
    "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
    "Mozilla/5.0 (iPad; CPU OS 17_7 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.7 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) SamsungBrowser/28.0 Chrome/130.0.0.0 Mobile Safari/537.36",
];
const BOTS: &[&str] = &[
    "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
    "facebookexternalhit/1.1",
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Mastodon/4.3.0 (http.rb/5.2.0; +https://social.example/)",
    "WhatsApp/2.25.20.82 A",
];
#[rustfmt::skip]
const PLACES: &[(&str, &str)] = &[
    ("US", "New York"), ("GB", "London"), ("DE", "Berlin"), ("US", "San Francisco"), ("IN", "Bengaluru"),
    ("FR", "Paris"), ("BR", "São Paulo"), ("CA", "Toronto"), ("JP", "Tokyo"), ("AU", "Sydney"), ("NL", "Amsterdam"),
    ("ES", "Madrid"), ("US", "Chicago"), ("MX", "Mexico City"), ("NG", "Lagos"), ("SE", "Stockholm"),
    ("ID", "Jakarta"), ("ZA", "Cape Town"), ("PL", "Kraków"), ("KR", "Seoul"), ("AR", "Buenos Aires"), ("", ""),
];
const REFERRERS: &[&str] = &["", "news.example", "social.example", "mail.example", "search.example", "blog.example"];

/// The link that a click is on.
#[derive(Debug, Clone)]
pub struct Target {
    pub link: String,
    pub team: String,
    pub name: String,
}

pub struct ClickGenerator {
    random: StdRng,
    visitors: u64,
    /// Made-up places and referrers that follow the usual ones.
    long_tail: Vec<String>,
}

impl ClickGenerator {
    pub fn new(seed: u64, visitors: u64) -> Self {
        Self { random: StdRng::seed_from_u64(seed), visitors, long_tail: Vec::new() }
    }

    /// Adds more cities and referrers than any ranking can keep.
    pub fn with_long_tail(self, names: usize) -> Self {
        Self { long_tail: (0..names).map(|number| format!("tail-{number}.example")).collect(), ..self }
    }

    /// A rank below `count`, by Zipf's law: rank `n` comes about `1 / (n + 1)` as often as the first.
    pub fn rank(&mut self, count: usize) -> usize {
        zipf(&mut self.random, count)
    }

    /// `count` times within the range, in order, and more of them by day than by night.
    pub fn times_ms(from: Timestamp, to: Timestamp, count: usize) -> impl Iterator<Item = i64> {
        let weight = |ms: i64| i64::from(DAILY_RHYTHM[(ms / HOUR_MS % 24) as usize]);
        let seconds = (from.as_second()..to.as_second()).map(|second| second * 1_000);
        let total: i64 = seconds.clone().map(weight).sum();
        let (mut reached, mut given) = (0, 0);
        seconds.flat_map(move |ms| {
            reached += weight(ms);
            let due = (i128::from(reached) * count as i128 / i128::from(total)) as i64 - given;
            given += due;
            (0..due).map(move |index| ms + index * 1_000 / due)
        })
    }

    pub fn click<'a>(&'a mut self, target: &'a Target, at_ms: i64) -> Click<'a> {
        let random = &mut self.random;
        let tail = |random: &mut StdRng| self.long_tail.choose(random).filter(|_| random.random_bool(0.2));
        let agents = if random.random_bool(BOT_SHARE) { BOTS } else { PEOPLE };
        let (country, city) = PLACES[zipf(random, PLACES.len())];
        let referrer = REFERRERS[zipf(random, REFERRERS.len())];
        Click {
            id: random.random(),
            at_ms,
            link: &target.link,
            team: &target.team,
            name: &target.name,
            // Spread over all 64 bits, as a hash is.
            visitor: random.random_range(1..=self.visitors).wrapping_mul(0x9e37_79b9_7f4a_7c15),
            country,
            city: tail(random).map_or(city, String::as_str),
            referrer: tail(random).map_or(referrer, String::as_str),
            user_agent: agents[zipf(random, agents.len())],
            qr: random.random_bool(QR_SHARE),
            ..Click::default()
        }
    }
}

fn zipf(random: &mut StdRng, count: usize) -> usize {
    ((count as f64 + 1.0).powf(random.random()) as usize - 1).min(count - 1)
}
