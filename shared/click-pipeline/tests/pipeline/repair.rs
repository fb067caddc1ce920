use waypost_analytics::{Source, TopUp};

use crate::rig::{Rig, batch, click, ms, team_figures, time};

#[tokio::test]
async fn a_counter_that_was_behind_counts_nothing_that_a_repair_has_added() {
    let (rig, shard) = (Rig::new(), Source { stream: "stream", shard: "0" });
    let clicks: Vec<_> = (0..30).map(|minute| click("a", ms("2031-03-01T09:00:00Z") + minute * 60_000)).collect();
    rig.count(shard, 1, &clicks[..5]).await;

    let (archived, mut top_up) = (batch(&clicks[..15]), TopUp::new(rig.ledgers.clone(), rig.clock.clone()));
    top_up.fence_off(&top_up.lacking(&archived).await.unwrap(), time("2031-03-01T09:15:00Z")).await.unwrap();
    rig.count(shard, 6, &clicks[5..8]).await;
    top_up.add(&archived, &top_up.lacking(&archived).await.unwrap()).await.unwrap();
    assert_eq!(rig.clicks("a").await, 15);
    assert!(top_up.lacking(&archived).await.unwrap().teams.is_empty());

    rig.count(shard, 9, &clicks[8..]).await;
    assert_eq!((rig.clicks("a").await, team_figures(&rig.ledgers, "team").await.counts.clicks()), (30, 30));
}
