//! QR codes, read back by an independent decoder.

use std::io::{Cursor, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::harness::{TestApp, eventually, text, unique};

const RED: [u8; 3] = [200, 0, 0];

fn decode(side: usize, is_dark: impl Fn(usize, usize) -> bool) -> String {
    let mut image = rqrr::PreparedImage::prepare_from_greyscale(side, side, |x, y| if is_dark(x, y) { 0 } else { 255 });
    image.detect_grids()[0].decode().unwrap().1
}

/// Its side, and its pixels.
fn pixels_of(file: &[u8]) -> (usize, Vec<Vec<u8>>) {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    (frame.width as usize, bytes.chunks(frame.color_type.samples()).map(<[u8]>::to_vec).collect())
}

fn read_png(file: &[u8]) -> String {
    let (side, pixels) = pixels_of(file);
    decode(side, |x, y| pixels[y * side + x].iter().any(|channel| *channel < 128))
}

/// A solid square, which is the worst that a logo can be.
fn logo() -> String {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 40, 40);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&RED.repeat(40 * 40)).unwrap();
    STANDARD.encode(file)
}

/// Each dark module is a unit square, drawn as `Mx,yh1v1h-1`.
fn read_svg(file: &str) -> String {
    let corner = |square: &str| {
        let (x, y) = square.split_once('h')?.0.split_once(',')?;
        x.parse().ok().zip(y.parse().ok())
    };
    let dark: Vec<(usize, usize)> = file.split('M').filter_map(corner).collect();
    let side = dark.iter().map(|(x, _)| x + 5).max().unwrap();
    decode(side * 4, |x, y| dark.contains(&(x / 4, y / 4)))
}

#[tokio::test]
async fn a_printed_code_still_works_after_an_edit() {
    let app = TestApp::any().await;
    let link = app.admin.post("/v1/urls", json!({"longUrl": "https://example.com/old"})).await.expect(201);
    let path = format!("/v1/urls/{}", link["code"].as_str().unwrap());
    let (svg, png) =
        (app.admin.get(&format!("{path}/qr")).await, app.admin.get(&format!("{path}/qr?format=png&size=300")).await);
    assert_eq!((svg.header("content-type"), png.header("content-type")), ("image/svg+xml", "image/png"));
    let printed = read_png(&png.body);
    assert_eq!(printed, format!("{}?_qr=1", link["shortUrl"].as_str().unwrap()));
    assert_eq!(read_svg(&svg.text()), printed);

    app.admin.patch(&path, json!({"version": 1, "longUrl": "https://example.com/new"})).await.expect(200);
    app.visitor().get(&printed[printed.rfind('/').unwrap()..]).await.leads_to("https://example.com/new");
}

#[tokio::test]
async fn a_code_in_the_teams_colours_and_with_its_logo_scans() {
    let app = TestApp::any().await;
    let member = app.member().await;
    for name in [None, Some(unique("a-very-long-name-of-a"))] {
        let link = member.post("/v1/urls", json!({"longUrl": "example.com", "customAlias": name})).await.expect(201);
        let (path, url) = (format!("/v1/urls/{}/qr", text(&link, "id")), format!("{}?_qr=1", text(&link, "shortUrl")));
        member.patch("/v1/qr-style", json!({"logo": null})).await.expect(200);
        member.get(&format!("{path}?logo=true")).await.says(400, "is not set");
        let style = json!({"color": "1a2b6d", "background": "#fff8e1", "logo": logo()});
        assert_eq!(member.patch("/v1/qr-style", style).await.expect(200)["hasLogo"], true);

        for options in ["size=300", "size=300&logo=true", "size=200&logo=true"] {
            let png = member.get(&format!("{path}?format=png&{options}")).await;
            let (side, pixels) = pixels_of(&png.body);
            assert!(pixels[0] == [0xff, 0xf8, 0xe1] && pixels.contains(&vec![0x1a, 0x2b, 0x6d]));
            assert_eq!(pixels[side * (side / 2) + side / 2] == RED, options.contains("logo"));
            assert_eq!(read_png(&png.body), url);
            assert!(png.header("content-disposition").contains(&format!("{}.png", text(&link, "code"))));
        }
        let svg = member.get(&format!("{path}?logo=true&color=000")).await.text();
        assert!(svg.contains(r##"fill="#000000""##) && svg.contains(&logo()));
        assert_eq!(read_svg(svg.split("<image").next().unwrap()), url);
        let refused =
            [("color=ffff00", "contrast"), ("color=fff&background=000", "lighter"), ("color=red", "hexadecimal")];
        for (options, cause) in refused.into_iter().chain([("logo=true&format=png&size=128", "would not scan")]) {
            member.get(&format!("{path}?{options}")).await.says(400, cause);
        }
    }
    member.patch("/v1/qr-style", json!({"color": "cccccc"})).await.says(400, "would not scan");
    member.patch("/v1/qr-style", json!({"logo": STANDARD.encode("<svg/>")})).await.says(400, "must be a PNG");
}

#[tokio::test]
async fn a_tags_codes_come_as_one_zip_with_a_file_named_for_each_link() {
    let app = TestApp::any().await;
    let (member, mut expected) = (app.member().await, Vec::new());
    member.shorten(json!({"longUrl": "example.com"})).await;
    for name in [Some(unique("Poster")), None] {
        let link = json!({"longUrl": "example.com", "customAlias": name, "tags": ["In print"]});
        let link = member.post("/v1/urls", link).await.expect(201);
        expected.push((format!("{}.png", text(&link, "code")), format!("{}?_qr=1", text(&link, "shortUrl"))));
    }
    let download = async || {
        let reply = member.get("/v1/tags/in%20print/qr?format=png&size=200").await;
        zip::ZipArchive::new(Cursor::new(reply.body)).ok().filter(|zip| zip.len() == 2)
    };
    let mut zip = eventually("both links", download).await;
    for (name, url) in expected {
        let mut file = Vec::new();
        zip.by_name(&name).unwrap().read_to_end(&mut file).unwrap();
        assert_eq!(read_png(&file), url);
    }
    member.get("/v1/tags/none/qr").await.says(404, "no link has this tag");
}
