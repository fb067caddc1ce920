//! Whatever happens to whichever file, an answer is whole or something names the file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use futures::StreamExt;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{Installation, answers, change, wait_for_people};
use crate::harness::eventually;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Harm {
    Delete,
    Empty,
    Truncate,
    FlipBit,
}

/// As a crash leaves it, so that it has every kind of file, and with the answers that it should give.
async fn crashed() -> (Installation, Vec<Result<Value, String>>) {
    let site = Installation::new().await;
    site.add_past_clicks("printed-link", &[40, 3]).await;
    let (server, admin) = site.serve();
    let old_link =
        |number| json!({"longUrl": "example.com", "code": format!("o{number}"), "createdAt": "2020-01-01T00:00:00Z"});
    admin.post("/v1/imports", json!({"items": Vec::from_iter((0..500).map(old_link))})).await.expect(200);
    eventually("the catalog", async || (site.files("archive/catalog").len() > 1).then_some(())).await;
    server.terminate();
    site.add_past_clicks("printed-link", &[2]).await;

    // With a file in the archive's place, these clicks stay in the log.
    let (archive, away) = (site.data().join("archive"), site.0.folder.path().join("away"));
    fs::rename(&archive, &away).unwrap();
    fs::write(&archive, "").unwrap();
    let (server, admin) = site.serve();
    for people in 10..13 {
        admin.stranger().get("/printed-link").await.expect(302);
        wait_for_people(&admin, "printed-link", people).await;
    }
    admin.shorten(json!({"longUrl": "https://example.com/", "title": "Last poster"})).await;
    drop(server);
    fs::remove_file(&archive).unwrap();
    fs::rename(&away, &archive).unwrap();

    let unharmed = site.copy();
    let (_server, admin) = unharmed.serve();
    let is_settled = |all: &Vec<Result<Value, _>>| all[4].as_ref().is_ok_and(|raw| raw["items"][11].is_object());
    let whole = eventually("the log", async || Some(answers(&admin).await).filter(is_settled)).await;
    assert!(whole.iter().all(Result::is_ok), "{whole:?}");
    (site, whole)
}

/// Files of one kind differ only in their names and their team or time.
fn kind_of(file: &Path) -> String {
    let folder = file.iter().take(2).filter(|_| file.starts_with("archive")).collect::<PathBuf>();
    let is_numbered = |end: &&str| ["log", "parquet", "rows", "columns"].contains(end);
    let ending = file.extension().and_then(|end| end.to_str()).filter(is_numbered);
    folder.join(ending.unwrap_or(file.file_name().unwrap().to_str().unwrap())).display().to_string()
}

/// `WAYPOST_DAMAGE_SEED` chooses other files and other bits.
#[tokio::test(flavor = "multi_thread")]
async fn harm_to_any_file_gives_whole_answers_or_names_the_file() {
    let seed = std::env::var("WAYPOST_DAMAGE_SEED").map_or(1, |seed| seed.parse().unwrap());
    let ((site, whole), mut random) = (crashed().await, StdRng::seed_from_u64(seed));
    let mut kinds = BTreeMap::<String, Vec<PathBuf>>::new();
    for file in site.files("").iter().map(|file| file.strip_prefix(site.data()).unwrap()) {
        kinds.entry(kind_of(file)).or_default().push(file.to_owned());
    }
    assert_eq!(kinds.len(), 19, "{kinds:#?}");

    let mut cases = Vec::new();
    for files in kinds.values() {
        for harm in [Harm::Delete, Harm::Empty, Harm::Truncate, Harm::FlipBit] {
            cases.push((files[random.random_range(0..files.len())].clone(), harm, random.random::<u32>() as usize));
        }
    }
    let tries = cases.into_iter().map(|(file, harm, place)| try_harm(site.copy(), &whole, file, harm, place));
    futures::stream::iter(tries).buffer_unordered(4).collect::<()>().await;
}

async fn try_harm(site: Installation, whole: &[Result<Value, String>], file: PathBuf, harm: Harm, place: usize) {
    let (path, case) = (site.data().join(&file), format!("{harm:?} {} at {place}", file.display()));
    let length = path.metadata().unwrap().len().max(1) as usize;
    match harm {
        Harm::Delete => fs::remove_file(&path).unwrap(),
        Harm::Empty => change(&path, Vec::clear),
        Harm::Truncate => change(&path, |bytes| bytes.truncate(place % length)),
        Harm::FlipBit => change(&path, |bytes| {
            bytes.iter_mut().skip(place / 8 % length).take(1).for_each(|byte| *byte ^= 1 << (place % 8))
        }),
    }
    // SQLite's own files go by their database's name. A deleted file of clicks can only be told by its folder.
    let is_untraceable = harm == Harm::Delete && file.extension().is_some_and(|end| end == "parquet" || end == "rows");
    let name = match kind_of(&file).as_str() {
        "archive/inbox/rows" if is_untraceable => "archive/columns/".to_owned(),
        _ if is_untraceable => file.parent().unwrap().display().to_string(),
        _ => file.to_str().unwrap().trim_start_matches("archive/").trim_end_matches("-wal").to_owned(),
    };
    let checked = site.admin(&["check"]).await;
    let is_named = checked.status == 1 && (checked.out.contains(&name) || checked.err.contains(&name));
    assert!(checked.status == 0 || is_named, "{case}: {checked:?}");

    let served = site.copy();
    let Some((_server, admin)) = served.try_to_serve(&[]) else {
        return assert!(is_named && served.log().contains(&name), "{case}: {}", served.log());
    };
    let is_accounted_for = async || {
        let found = answers(&admin).await;
        let is_told = is_named && (is_untraceable || served.log().contains(&name));
        (found == whole || is_told).then_some(found)
    };
    let found = eventually(&format!("whole answers or a message after {case}"), is_accounted_for).await;
    assert!(
        found.iter().filter_map(|it| it.as_ref().err()).all(|error| error.contains(super::REPAIR)),
        "{case}: {found:?}"
    );

    if is_named && !site.repair(&["--accept-losses"]).await.contains("Lost: ") {
        let (_server, admin) = site.serve();
        assert_eq!(answers(&admin).await, whole, "{case}");
    }
}
