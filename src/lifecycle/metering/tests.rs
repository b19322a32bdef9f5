use jiff::SignedDuration;
use serde_json::json;

use crate::{
    api::meter::Meter,
    health::examples::*,
    lifecycle::{
        scenario::{Scenario, running, succeeded},
        usage::Unit,
    },
    observed::{
        job::SeenJob,
        pod::{Disruption, SeenPod},
    },
    testing::{at, pod},
};

/// GPU seconds while scheduling, initializing, restarting and running. Each pod has two GPUs.
fn seconds(meter: &Meter) -> [i64; 4] {
    [meter.scheduling, meter.initializing, meter.restarting, meter.running].map(|held| held.gpu_millis / 1000)
}

fn started(rank: u32, scheduled: i64, started: i64) -> SeenPod {
    pod(rank, Some(scheduled), json!({"state": {"running": {"startedAt": at(started)}}}))
}

#[test]
fn each_gpu_second_goes_to_what_held_the_job_up_however_often_the_meter_is_read() {
    let disruption = Some(Disruption { reason: "Evicted".into(), time: Some(at(50)), message: String::new() });
    let evicted = SeenPod { terminal: true, disruption, ..restarted(0, exit(3, 20, 1, ""), 30) };
    let cases = [
        ("an evicted one whose last run has no end", vec![evicted], [0, 2, 20, 74]),
        ("one pod", vec![live(0)], [0, 2, 0, 194]),
        ("a late peer", vec![live(0), started(1, 30, 40)], [56, 40, 0, 240]),
        ("a peer with no node", vec![live(0), pod(1, None, json!({}))], [196, 0, 0, 0]),
        ("one that has ended", vec![live(0), SeenPod { terminal: true, ..exited(1, 50, 0, "") }], [0, 4, 0, 288]),
        ("one that is being deleted", vec![SeenPod { deletion_requested: Some(at(50)), ..live(0) }], [0, 2, 0, 94]),
        ("a restart", vec![restarted(0, exit(3, 20, 1, ""), 30)], [0, 2, 20, 174]),
        ("a back-off", vec![live(0), exited(1, 90, 1, "")], [0, 4, 40, 348]),
    ];
    for (case, pods, expected) in cases {
        let scenario = Scenario::new().pods(pods);
        for readings in [&[100][..], &[2, 25, 25, 10, 60, 100]] {
            let mut record = scenario.record();
            readings.iter().for_each(|second| record.note_usage(&scenario.family, at(*second)));
            assert_eq!(seconds(&record.meter.unwrap()), expected, "{case}, read at {readings:?}");
        }
    }
}

#[test]
fn an_initializer_that_is_known_by_its_label_does_not_count_as_running() {
    let fetch = SeenJob { initializer: true, uid: live(0).job_uid, ..running("fetch") };
    let scenario = Scenario::new().job(fetch).pods([live(0)]);
    let mut record = scenario.record();
    record.note_usage(&scenario.family, at(100));
    assert_eq!(seconds(&record.meter.unwrap()), [0, 196, 0, 0]);
}

#[test]
fn a_job_that_runs_on_costs_no_write_and_its_record_alone_says_what_it_has_held() {
    let scenario = Scenario::training().at(3602);
    assert_eq!(scenario.plan().status, scenario.family.train_job.status);
    assert_eq!(scenario.record().usage(Unit::Gpu, at(3602)).total(), 4.0 * 3600.0);
    assert_eq!(scenario.record().usage(Unit::Pod, at(3602)).total(), 2.0 * 3600.0);
}

#[test]
fn a_change_in_what_is_held_is_stored_by_itself_only_once_it_has_lasted() {
    let scenario = Scenario::training().pods([live(0), SeenPod { terminal: true, ..exited(1, 50, 0, "") }]).at(51);
    let plan = scenario.plan();
    assert_eq!((&plan.status, plan.wake), (&scenario.family.train_job.status, Some(at(80))));
    let stored = scenario.at(80).stored();
    assert_eq!((stored.record().usage(Unit::Gpu, at(102)).total(), stored.plan().wake), (200.0 + 96.0, None));
}

#[test]
fn the_meter_stands_while_a_job_is_suspended_and_once_it_has_finished() {
    let again = SeenPod { created: at(500), ..started(0, 500, 500) };
    let suspended = Scenario::training().at(12).suspend(true).stored();
    assert_eq!(suspended.record().usage(Unit::Gpu, at(400)).total(), 40.0);
    let resumed = suspended.at(500).suspend(false).stored().job(running("node")).pods([again]).at(501).stored();
    let finished = resumed.job(succeeded("node", 510)).at(900).stored();
    assert_eq!(finished.record().usage(Unit::Gpu, at(9000)).total(), 60.0);
}

#[test]
fn a_counter_that_was_read_in_the_second_of_a_pods_end_has_not_run_past_it() {
    let (before, read) = (Scenario::training(), at(50) + SignedDuration::from_millis(900));
    let counted = before.record().usage_seen(&before.family, Unit::Gpu, read);
    let after = before.pods([0, 1].map(|rank| SeenPod { terminal: true, ..exited(rank, 50, 0, "") }));
    let held = after.record().usage_seen(&after.family, Unit::Gpu, at(60));
    assert_eq!((counted.total(), held.total()), (4.0 * 48.0, 4.0 * 48.0));
}
