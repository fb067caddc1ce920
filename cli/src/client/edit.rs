//! `waypost edit`, `delete` and `restore`: the commands that change one link or many.

use std::io;

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::api::{Api, Connection};
use super::failure::{Failure, Result, conclude_many, describe};
use super::link_address::LinkAddress;
use super::link_options::{LinkOptions, warn_about};
use super::terminal::{self, plain};

const CLEARABLE: [&str; 13] = [
    "title",
    "tags",
    "externalId",
    "extraAliases",
    "expiresAt",
    "startsAt",
    "fallbackUrl",
    "maxClicks",
    "password",
    "rules",
    "variants",
    "utm",
    "preview",
];

/// Change links
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost edit spring-sale --long-url https://example.com/summer
  waypost edit spring-sale --clear expiresAt
  waypost list --tag promo --all --json | jq -r '.items[].id' | waypost edit - --add-tag archive")]
pub struct Edit {
    #[command(flatten)]
    links: Links,
    /// The new destination
    #[arg(long, visible_alias = "to", value_name = "URL")]
    long_url: Option<String>,
    /// Add a tag, and keep the others. --tag replaces them all
    #[arg(long, value_name = "TAG", conflicts_with = "tags")]
    add_tag: Vec<String>,
    /// Remove a tag, and keep the others
    #[arg(long, value_name = "TAG", conflicts_with = "tags")]
    remove_tag: Vec<String>,
    /// Empty a field
    #[arg(long, value_name = "FIELD", value_parser = CLEARABLE)]
    clear: Vec<String>,
    /// Refuse unless the link is still at this version
    #[arg(long, value_name = "N")]
    if_version: Option<u64>,
    #[command(flatten)]
    fields: LinkOptions,
    #[command(flatten)]
    connection: Connection,
}

impl Edit {
    pub async fn run(self) -> Result {
        let mut changes = self.fields.fields();
        if let Some(url) = &self.long_url {
            changes["longUrl"] = url.as_str().into();
        }
        for field in &self.clear {
            if !changes[field].is_null() {
                return Err(Failure::Usage(format!("{field} cannot be both set and cleared")));
            }
            changes[field] = Value::Null;
        }
        // Adding and removing tags overwrites nobody's work, so it needs no version.
        let needs_version = changes != json!({});
        for (field, tags) in [("addTags", &self.add_tag), ("removeTags", &self.remove_tag)] {
            if !tags.is_empty() {
                changes[field] = json!(tags);
            }
        }
        if changes == json!({}) {
            return Err(Failure::Usage("nothing to change: see waypost edit --help".into()));
        }

        let edit = async |api: &Api, address: LinkAddress| {
            let mut body = changes.clone();
            let groups = ["utm", "preview"].map(|group| changes[group].is_object().then_some(group));
            if (needs_version && self.if_version.is_none()) || groups != [None; 2] {
                let link = address.read(api).await?;
                body["version"] = link["version"].clone();
                // The API replaces each of these whole, and an option sets one part.
                for group in groups.into_iter().flatten() {
                    for (part, value) in link[group].as_object().into_iter().flatten() {
                        if body[group][part].is_null() {
                            body[group][part] = value.clone();
                        }
                    }
                }
            }
            if let Some(version) = self.if_version {
                body["version"] = version.into();
            }
            api.json(address.request(api, Method::PATCH, &[]).json(&body)).await.inspect(warn_about)
        };
        self.links.change_each(&self.connection, "Changed", edit).await
    }
}

/// Delete links. Their names are never issued again
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  waypost delete spring-sale
  waypost delete - < names.txt")]
pub struct Delete {
    #[command(flatten)]
    links: Links,
    /// Also erase the destination, history and stats. This cannot be undone
    #[arg(long)]
    purge: bool,
    #[command(flatten)]
    connection: Connection,
}

impl Delete {
    pub async fn run(self) -> Result {
        let delete = async |api: &Api, address: LinkAddress| {
            let link = address.read(api).await?;
            let purge = self.purge.then_some(true);
            api.bytes(address.request(api, Method::DELETE, &[]).query(&[("purge", purge)])).await?;
            Ok(json!({"id": link["id"], "shortUrl": link["shortUrl"], "status": "deleted", "purged": self.purge}))
        };
        self.links.change_each(&self.connection, if self.purge { "Purged" } else { "Deleted" }, delete).await
    }
}

/// Bring back deleted links
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  waypost restore spring-sale

To restore a backup, see waypost admin restore.")]
pub struct Restore {
    #[command(flatten)]
    links: Links,
    #[command(flatten)]
    connection: Connection,
}

impl Restore {
    pub async fn run(self) -> Result {
        let restore =
            async |api: &Api, address: LinkAddress| api.json(address.request(api, Method::POST, &["restore"])).await;
        self.links.change_each(&self.connection, "Restored", restore).await
    }
}

#[derive(Debug, clap::Args)]
struct Links {
    /// Names, short URLs or ids. With -, they are read from standard input, one a line
    #[arg(value_name = "LINK", required = true)]
    links: Vec<String>,
    /// The domain that the names are on
    #[arg(long)]
    domain: Option<String>,
}

impl Links {
    /// Goes on past a link that is refused, and stops at a failure that every link would meet.
    async fn change_each(
        &self,
        connection: &Connection,
        done: &str,
        change: impl AsyncFn(&Api, LinkAddress) -> Result<Value>,
    ) -> Result {
        let api = connection.open()?;
        let find = async |link: &str| LinkAddress::find(&api, link, self.domain.as_deref()).await;
        let change_one = async |link: &str| change(&api, find(link).await?).await;
        let say_done = |link: &Value| terminal::say(format!("{done} {}", plain(&link["shortUrl"])));
        let input;
        let links: Vec<&str> = match &self.links[..] {
            [dash] if dash == "-" => {
                input = io::read_to_string(waypost_link_files::decode_text(io::stdin()))?;
                input.lines().filter(|line| !line.trim().is_empty()).collect()
            }
            [link] => {
                let link = change_one(link).await?;
                return Ok(if connection.json { terminal::say_json(&link) } else { say_done(&link) }?);
            }
            several => several.iter().map(String::as_str).collect(),
        };

        let is_about_link = async |link: &str, status: StatusCode| match status.as_u16() {
            400 | 404 | 409 => true,
            // Otherwise it is the key that lacks the right.
            403 => async { find(link).await?.read(&api).await }.await.is_ok_and(|link| link["status"] == "takenDown"),
            _ => false,
        };
        let (mut answers, mut refused, mut stopped) = (Vec::new(), 0, Ok(()));
        for link in &links {
            match change_one(link).await {
                Ok(changed) if connection.json => answers.push(changed),
                // The rest are changed even if nobody is reading any more.
                Ok(changed) => _ = say_done(&changed),
                Err(Failure::Problem { status, problem }) if is_about_link(link, status).await => {
                    refused += 1;
                    terminal::warn(&format!("{link}: {}", describe(&problem)));
                    answers.push(problem);
                }
                Err(failure) => {
                    stopped = Err(failure);
                    break;
                }
            }
        }
        conclude_many(connection.json.then_some(answers), stopped, refused, links.len())
    }
}
