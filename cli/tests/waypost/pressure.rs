//! A full disk, idle and slow clients, floods and oversized input. Redirects must go on through all of them.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use futures::StreamExt;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};
use serde_json::json;

use crate::harness::{Home, Process, eventually};

const SMALL_DISK: &str = "WAYPOST_SMALL_DISK";

/// Leaves the server this many more bytes to write, or with `None` all that it wants.
///
/// `WAYPOST_SMALL_DISK` names a small file system to fill. Without one, which takes a privilege to mount, a limit on
/// the size of files makes writes fail in much the same way.
fn leave_room(home: &Home, server: &Process, bytes: Option<u64>) {
    if std::env::var_os(SMALL_DISK).is_some() {
        let mut filler = File::options().create(true).append(true).open(home.path().join("filler")).unwrap();
        let error = std::io::copy(&mut std::io::repeat(0).take(1 << 30), &mut filler).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
        filler.set_len(bytes.map_or(0, |bytes| filler.metadata().unwrap().len() - bytes)).unwrap();
    } else {
        let written = std::fs::metadata(home.data().join("tables.db-wal")).unwrap().len();
        let current = bytes.map(|bytes| if bytes == 0 { 0 } else { written + bytes });
        prlimit(Pid::from_raw(server.id() as i32), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    }
}

#[tokio::test]
async fn a_full_disk_gives_errors_keeps_redirects_going_and_corrupts_nothing() {
    let home = Home::within(std::env::var_os(SMALL_DISK).map_or_else(std::env::temp_dir, Into::into));
    let server = home.serve(&["--admin-key", Home::KEY]);
    let admin = server.client.with_key(Home::KEY);
    let set_room = |bytes| leave_room(&home, &server, bytes);
    let body = json!({"longUrl": "https://example.com/"});
    let mut codes = vec![admin.shorten(body.clone()).await];

    set_room(Some(100_000));
    let refusal = loop {
        let reply = admin.post("/v1/urls", body.clone()).await;
        match reply.json()["code"].as_str() {
            Some(code) => codes.push(code.to_owned()),
            None => break reply,
        }
    };
    refusal.says(503, "unavailable");
    set_room(Some(0));
    for code in &codes {
        admin.get(&format!("/{code}")).await.leads_to("https://example.com/");
    }
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;

    set_room(None);
    codes.push(admin.shorten(body).await);
    let counted = async || admin.get("/v1/stats").await.expect(200)["clicks"] == codes.len() - 1;
    eventually("the clicks that waited for room", async || counted().await.then_some(())).await;
    drop(server);
    let server = home.serve(&[]);
    let listed = server.client.with_key(Home::KEY).get("/v1/urls?limit=1000").await.expect(200);
    assert_eq!(listed["items"].as_array().unwrap().len(), codes.len());
}

/// `WAYPOST_FLOOD=200000` gives the long form.
#[tokio::test(flavor = "multi_thread")]
async fn idle_connections_slow_clients_and_floods_leave_memory_bounded_and_redirects_flowing() {
    let flood = std::env::var("WAYPOST_FLOOD").map_or(1_000, |count| count.parse().unwrap());
    let files = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: files, maximum: files }).unwrap();
    let home = Home::new();
    let server = home.serve(&["--admin-key", Home::KEY]);
    let (client, address) = (&server.client, server.client.url.trim_start_matches("http://"));
    let path = format!("/{}", client.with_key(Home::KEY).shorten(json!({"longUrl": "https://example.com/"})).await);

    let openings = [
        "",
        "GET /unfinished HTTP/1.1\r\nHost: a\r\nX-Slow: ",
        "POST /v1/reports HTTP/1.1\r\nContent-Length: 60000\r\n\r\n{",
    ];
    let open = |opening: &str| {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.write_all(opening.as_bytes()).unwrap();
        stream
    };
    let held: Vec<TcpStream> = openings.iter().cycle().take(3_000).map(|opening| open(opening)).collect();
    client.get(&path).await.expect(302);

    let unknown = futures::stream::iter(0..flood).map(|n| client.get(&format!("/unknown-{n}")).into_future());
    unknown.buffer_unordered(16).for_each(async |reply| _ = reply.expect(404)).await;
    let mut status = [0; 12];
    open(&format!("GET / HTTP/1.1\r\nX-Large: {}", "a".repeat(33_000))).read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 431");
    client.submit(&path, &[("password", &"a".repeat(9_000))]).await.says(413, "8 KB");

    client.get(&path).await.expect(302);
    let megabytes = server.megabytes("RssAnon");
    println!("{megabytes} MB with {} connections held, after {flood} unknown codes", held.len());
    assert!(megabytes < 200);
}
