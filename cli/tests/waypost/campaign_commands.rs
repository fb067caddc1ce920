//! Campaigns, apps and print, from the command line and through an export and a backup.

use serde_json::json;

use crate::harness::{Home, Terminal, TestApp, text};

#[tokio::test]
async fn one_destination_and_two_presets_make_two_links_and_a_zip() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    for name in ["mail", "poster"] {
        shell.run(&["presets", "save", name, "--utm-source", name]).await.succeeds();
    }
    assert!(shell.run(&["presets", "list"]).await.succeeds().contains("poster"));
    let shorten =
        "shorten example.com/a --utm-campaign spring --tag spring --preset mail --preset poster --reuse-existing";
    let shorten: Vec<&str> = shorten.split(' ').collect();
    let made = shell.run(&shorten).await;
    assert_eq!(shell.run(&shorten).await.succeeds(), made.succeeds());
    let first = made.out.lines().next().unwrap();
    shell.run(&["edit", first, "--utm-medium", "email", "--utm-campaign", ""]).await.succeeds();
    assert!(shell.run(&["show", first]).await.succeeds().contains("/a?utm_source=mail&utm_medium=email\n"));

    shell.run(&["qr-style", "--color", "ffff00"]).await.fails(1, "would not scan");
    assert_eq!(shell.json(&["qr-style", "--color", "1a2b6d"]).await["color"], "1a2b6d");
    shell.run(&["tags", "qr", "spring", "--output", "spring.zip"]).await.succeeds();
    let file = std::fs::File::open(shell.folder.path().join("spring.zip")).unwrap();
    assert_eq!(zip::ZipArchive::new(file).unwrap().len(), 2);
}

#[tokio::test]
async fn settings_with_no_effect_are_pointed_out_and_anonymous_links_stay_on_the_web() {
    let app = TestApp::serve(&["--anonymous"]).await;
    let rules = r#"[{"countries": ["DE"], "longUrl": "example.de"}]"#;
    let made = Terminal::of(&app.admin).run(&["shorten", "example.com", "--rules", rules]).await;
    assert!(made.status == 0 && made.err.contains("--geoip"), "{made:?}");
    app.visitor().post("/v1/urls", json!({"longUrl": "mailto:a@example.com"})).await.says(400, "https://");
}

#[tokio::test]
async fn the_new_fields_survive_an_export_and_what_a_team_saved_survives_a_backup() {
    let app = TestApp::serve(&[]).await;
    let shell = Terminal::of(&app.admin);
    shell.run(&["schemes", "allow", "spotify"]).await.succeeds();
    std::fs::write(shell.folder.path().join("apple.json"), r#"{"applinks": {}}"#).unwrap();
    shell.run(&["domains", "apps", "default", "--apple", "apple.json"]).await.succeeds();
    shell.run(&["presets", "save", "mail", "--utm-source", "mail"]).await.succeeds();
    shell.run(&["qr-style", "--color", "1a2b6d"]).await.succeeds();
    app.admin.post("/v1/imports", json!({"items": [{"code": "the-manual/old", "longUrl": "example.org"}]})).await;
    let link = json!({
        "longUrl": "example.com/docs", "customAlias": "the-manual", "forwardPath": true, "skipChecks": true,
        "utm": {"source": "a, \"b\""}, "preview": {"title": "=Docs", "imageUrl": "https://example.com/a.png"},
        "rules": [{"longUrl": "spotify:album:1", "systems": ["iOS"], "name": "The app"}],
    });
    let link = app.admin.post("/v1/urls", link).await.expect(201);

    for file in ["links.csv", "links.json"] {
        let (other, path) = (TestApp::serve(&[]).await, shell.folder.path().join(file));
        shell.run(&["export", "--output", file]).await.succeeds();
        let other_shell = Terminal::of(&other.admin);
        other_shell.run(&["schemes", "allow", "spotify"]).await.succeeds();
        other_shell.run(&["import", path.to_str().unwrap()]).await.succeeds();
        let imported = other.admin.get("/v1/urls/the-manual").await.expect(200);
        for field in ["utm", "preview", "rules", "forwardPath", "skipChecks"] {
            assert_eq!(imported[field], link[field], "{field} in {file}");
        }
        other.visitor().get("/the-manual/old").await.leads_to("https://example.org");
        other.visitor().get("/the-manual/a").await.leads_to("https://example.com/docs/a?utm_source=a%2C+%22b%22");
    }

    let (restored, data) = (Home::new(), app.local().data.path().to_str().unwrap());
    shell.run(&["admin", "backup", "--data", data, "backup"]).await.succeeds();
    shell.run(&["admin", "restore", "--data", restored.data().to_str().unwrap(), "backup"]).await.succeeds();
    let server = restored.serve(&[]);
    let again = server.client.with_key(app.admin.key.as_ref().unwrap());
    for (path, words) in [("/v1/presets", "mail"), ("/v1/qr-style", "1a2b6d"), ("/v1/schemes", "spotify")] {
        again.get(path).await.says(200, words);
    }
    again.stranger().get("/.well-known/apple-app-site-association").await.says(200, "applinks");
    assert!(again.stranger().get(&format!("/{}/a", text(&link, "code"))).await.header("location").contains("/docs/a"));
}
