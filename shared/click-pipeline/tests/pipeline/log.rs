use std::fs;
use std::io::Write;
use std::time::Duration;

use waypost_analytics::Ledgers;
use waypost_click_index::ClickIndex;
use waypost_click_pipeline::{FOLDER, Pipeline};
use waypost_domain::Click;
use waypost_faults::Fault;

use crate::rig::{Rig, click, is_write, ms, team_figures};

fn start(rig: &Rig) -> std::io::Result<Pipeline> {
    let index = ClickIndex::local(rig.faulty_db.clone(), rig.archive.clone());
    Pipeline::start(rig.folder.path(), Ledgers::new(rig.faulty_db.clone()), index, rig.clock.clone())
}

fn at() -> i64 {
    ms("2031-03-01T09:00:00Z")
}

/// One whole run, with some clicks on the link `a`.
async fn run(rig: &Rig, clicks: usize) {
    let pipeline = start(rig).unwrap();
    (0..clicks).for_each(|_| pipeline.record(&click("a", at())));
    pipeline.shutdown().await;
}

async fn counted_and_archived(rig: &Rig) -> (u64, usize) {
    (rig.clicks("a").await, rig.archived("a", at()).await.len())
}

fn segments(rig: &Rig) -> Vec<std::path::PathBuf> {
    rig.files(FOLDER).into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "log")).collect()
}

#[tokio::test]
async fn a_clean_stop_loses_nothing_and_the_log_is_trimmed() {
    let rig = Rig::new();
    for clicks in [500, 70, 0] {
        run(&rig, clicks).await;
    }
    assert_eq!(counted_and_archived(&rig).await, (570, 570));
    assert_eq!(segments(&rig).len(), 0);
}

#[tokio::test]
async fn clicks_wait_in_the_log_while_the_store_fails_even_past_a_torn_frame() {
    let rig = Rig::new();
    rig.faults.set(|_| Some(Fault::Fail));
    run(&rig, 40).await;
    assert_eq!(counted_and_archived(&rig).await, (0, 40));
    fs::File::options()
        .append(true)
        .open(&segments(&rig)[0])
        .unwrap()
        .write_all(b"\x40\0\0\0sum-half a frame")
        .unwrap();
    run(&rig, 2).await;

    rig.faults.clear();
    run(&rig, 1).await;
    assert_eq!(counted_and_archived(&rig).await, (43, 43));
}

#[tokio::test]
async fn a_flipped_bit_costs_one_frame_which_is_set_aside() {
    for byte in [0, 3, 5, 40] {
        let rig = Rig::new();
        rig.faults.set(|_| Some(Fault::Fail));
        let in_the_way = rig.folder.path().join("archive");
        fs::write(&in_the_way, "").unwrap();
        let pipeline = start(&rig).unwrap();
        let length = || segments(&rig).first().map_or(0, |segment| segment.metadata().unwrap().len());
        let mut starts = Vec::new();
        for _ in 0..3 {
            starts.push(length());
            pipeline.record(&click("a", at()));
            while length() < starts[starts.len() - 1] + 50 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
        pipeline.shutdown().await;
        let mut bytes = fs::read(&segments(&rig)[0]).unwrap();
        bytes[starts[1] as usize + byte] ^= 4;
        fs::write(&segments(&rig)[0], &bytes).unwrap();

        rig.faults.clear();
        fs::remove_file(in_the_way).unwrap();
        run(&rig, 0).await;
        assert_eq!(counted_and_archived(&rig).await, (2, 2));
        let set_aside = fs::read_to_string(&rig.files("archive/unreadable")[0]).unwrap();
        assert_eq!(set_aside.trim().len() as u64, 2 * (starts[2] - starts[1]));
    }
}

#[tokio::test]
async fn without_its_progress_the_log_is_read_again_and_counted_once() {
    let rig = Rig::new();
    let in_the_way = rig.folder.path().join("archive");
    fs::write(&in_the_way, "").unwrap();
    run(&rig, 60).await;
    fs::remove_file(in_the_way).unwrap();
    fs::remove_file(rig.folder.path().join(FOLDER).join("progress.json")).unwrap();
    run(&rig, 1).await;
    assert_eq!(counted_and_archived(&rig).await, (61, 61));
}

#[tokio::test]
async fn a_crash_before_progress_is_saved_counts_nothing_twice() {
    let rig = Rig::new();
    run(&rig, 0).await;
    let path = rig.folder.path().join(FOLDER).join("progress.json");
    let stale = fs::read(&path).unwrap();
    run(&rig, 30).await;
    fs::write(&path, stale).unwrap();
    run(&rig, 5).await;
    assert_eq!(counted_and_archived(&rig).await, (35, 35));
}

#[tokio::test]
async fn counts_keep_rising_without_the_log_or_with_an_older_one() {
    let rig = Rig::new();
    run(&rig, 0).await;
    let folder = rig.folder.path().join(FOLDER);
    let older = fs::read(folder.join("progress.json")).unwrap();
    run(&rig, 30).await;

    fs::remove_dir_all(&folder).unwrap();
    run(&rig, 4).await;
    fs::remove_dir_all(&folder).unwrap();
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("progress.json"), older).unwrap();
    run(&rig, 1).await;
    assert_eq!(counted_and_archived(&rig).await, (35, 35));
}

#[tokio::test]
async fn clicks_wait_in_memory_while_the_log_cannot_be_written() {
    let rig = Rig::new();
    let pipeline = start(&rig).unwrap();
    let (folder, away) = (rig.folder.path().join(FOLDER), rig.folder.path().join("away"));
    fs::rename(&folder, &away).unwrap();
    for _ in 0..3 {
        pipeline.record(&click("a", at()));
        tokio::time::sleep(Duration::from_millis(120)).await;
    }
    assert_eq!(rig.clicks("a").await, 0);
    fs::rename(&away, &folder).unwrap();
    pipeline.settle().await;
    assert_eq!(counted_and_archived(&rig).await, (3, 3));
}

#[tokio::test]
async fn memory_is_bounded_while_the_log_cannot_be_written() {
    let rig = Rig::new();
    let pipeline = start(&rig).unwrap();
    let (folder, away) = (rig.folder.path().join(FOLDER), rig.folder.path().join("away"));
    fs::rename(&folder, &away).unwrap();
    let megabyte = "x".repeat(1 << 20);
    (0..100).for_each(|_| pipeline.record(&Click { user_agent: &megabyte, ..click("a", at()) }));
    fs::rename(&away, &folder).unwrap();
    pipeline.settle().await;
    assert!((16..=32).contains(&rig.clicks("a").await));
}

#[tokio::test]
async fn a_failing_archive_does_not_stop_the_counting() {
    let rig = Rig::new();
    let in_the_way = rig.folder.path().join("archive");
    fs::write(&in_the_way, "").unwrap();
    run(&rig, 9).await;
    assert_eq!(rig.clicks("a").await, 9);
    fs::remove_file(in_the_way).unwrap();
    run(&rig, 0).await;
    assert_eq!(counted_and_archived(&rig).await, (9, 9));
}

#[tokio::test]
async fn an_unreadable_click_is_set_aside_and_blocks_no_other() {
    let rig = Rig::new();
    let pipeline = start(&rig).unwrap();
    for visit in [click("a", at()), click("a", i64::MAX), Click { team: "", ..click("a", at()) }, click("a", at())] {
        pipeline.record(&visit);
    }
    pipeline.settle().await;
    assert_eq!(counted_and_archived(&rig).await, (2, 2));
    let lines: String = rig.files("archive/unreadable").iter().flat_map(fs::read_to_string).collect();
    assert_eq!(lines.lines().count(), 2);
}

#[tokio::test]
async fn clicks_that_were_only_gathered_when_it_stopped_are_counted_once() {
    let rig = Rig::new();
    rig.faults.set(|call| (is_write(call) && call.body.contains("link#")).then_some(Fault::Fail));
    run(&rig, 25).await;
    let team_clicks = async || team_figures(&rig.ledgers, "team").await.counts.clicks();
    assert_eq!((rig.clicks("a").await, team_clicks().await), (0, 25));
    rig.faults.clear();
    run(&rig, 5).await;
    assert_eq!((rig.clicks("a").await, team_clicks().await), (30, 30));
}

#[tokio::test]
async fn a_log_of_a_newer_format_is_refused() {
    let rig = Rig::new();
    run(&rig, 0).await;
    let path = rig.folder.path().join(FOLDER).join("progress.json");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace(r#""format":2"#, r#""format":3"#)).unwrap();
    assert!(start(&rig).err().unwrap().to_string().contains("format version 3"));
}
