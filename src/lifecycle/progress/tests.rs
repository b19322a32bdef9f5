use serde_json::json;

use crate::{
    api::{
        heartbeat::{RankReport, Saved},
        record::Totals,
        training::{Checkpoint, Split},
    },
    health::examples::*,
    lifecycle::scenario::{Scenario, failed, running, succeeded},
    observed::{job::SeenJob, pod::SeenPod},
    testing::{at, from},
};

/// Both ranks of a run that began at `from`, took 2 s to start, and has computed ten steps a second since.
fn run(id: u32, from: i64, seconds: i64, change: impl Fn(&mut RankReport)) -> Vec<RankReport> {
    let report = |rank| {
        let mut report = RankReport { run: id, ..moving(rank, 2, seconds - from + 4) };
        report.seconds = Split { startup: 2.0, compute: report.age_seconds - 2.0, ..Split::default() };
        change(&mut report);
        report
    };
    vec![report(0), report(1)]
}

/// It fails at second 36, in step 300, and its second attempt completes at second 70.
fn interrupted(saved: Option<u64>, resumed: bool) -> Scenario {
    let first = run(1, 4, 36, |it| it.checkpoint = saved.map(|step| Saved { step, age_seconds: 27.0 }));
    let again = |rank| {
        let pod = with_status(rank, json!({"state": {"running": {"startedAt": at(40)}}}));
        SeenPod { attempt: 1, created: at(40), scheduled: Some(at(40)), ..pod }
    };
    let restarted = Scenario::training()
        .failure_policy(json!({"maxRestarts": 1}))
        .hearing(36, first)
        .job(failed("node", 36))
        .stored();
    let second = restarted
        .job(SeenJob { attempt: 1, ..running("node") })
        .pods([again(0), again(1)])
        .hearing(41, Vec::new())
        .stored();
    second
        .hearing(70, run(2, 41, 70, |it| it.resumed = resumed))
        .job(SeenJob { attempt: 1, ..succeeded("node", 70) })
        .stored()
}

fn seconds(totals: &Totals) -> [i64; 3] {
    [totals.running_millis, totals.lost_millis, totals.good_millis].map(|millis| millis / 1000)
}

#[test]
fn work_that_a_checkpoint_kept_is_not_lost() {
    // Running, lost and in steps that were kept; then the steps lost.
    let cases =
        [(Some(250), true, [55, 11, 52], 50), (Some(250), false, [27, 39, 27], 300), (None, false, [27, 39, 27], 300)];
    for (saved, resumed, expected, steps_lost) in cases {
        let record = interrupted(saved, resumed).record();
        assert_eq!(seconds(&record.totals), expected, "{saved:?} {resumed}");
        assert_eq!((record.recoveries[0].until, record.recoveries[0].steps_lost), (Some(at(43)), Some(steps_lost)));
        assert_eq!(record.totals.training.unwrap().total(), expected[0] as f64);
    }
}

#[test]
fn a_job_that_fails_has_kept_only_what_it_saved() {
    for (saved, good) in [(Some(250), 25), (None, 0)] {
        let reports = run(1, 4, 36, |it| it.checkpoint = saved.map(|step| Saved { step, age_seconds: 27.0 }));
        let totals = Scenario::training().hearing(36, reports).job(failed("node", 36)).stored().record().totals;
        assert_eq!(seconds(&totals), [33, 0, good]);
    }
}

#[test]
fn goodput_does_not_sag_between_two_writes_of_progress() {
    let scenario = Scenario::training().hearing(36, run(1, 4, 36, |_| ())).stored();
    let until = |second| seconds(&scenario.record().totals_until(&scenario.family, at(second)));
    assert_eq!([36, 86, 200].map(until), [[33, 0, 30], [83, 0, 80], [197, 0, 30]]);
}

#[test]
fn time_since_the_last_write_is_taken_for_steps_through_a_long_step_but_not_after_a_crash() {
    let scenario = Scenario::training().hearing(36, run(1, 4, 36, |_| ())).stored();
    let crash = json!([{"kind": "Exception", "detail": "raised", "since": at(37)}]);
    for (step_seconds, findings, good) in [(200.0, json!([]), 194), (200.0, crash, 30), (20.0, json!([]), 30)] {
        let mut record = scenario.record();
        record.training.as_mut().unwrap().progress.step_seconds = Some(step_seconds);
        record.findings = from(findings);
        assert_eq!(record.totals_until(&scenario.family, at(200)).good_millis / 1000, good, "{step_seconds}");
    }
}

#[test]
fn steps_that_were_not_kept_are_put_down_to_what_ended_their_run() {
    let failing = |saved: Option<u64>| {
        let reports = run(1, 4, 36, |it| it.checkpoint = saved.map(|step| Saved { step, age_seconds: 27.0 }));
        Scenario::training().hearing(36, reports).job(failed("node", 36)).stored()
    };
    let cases = [
        (interrupted(Some(250), true), vec![("JobFailed", 5)]),
        (interrupted(Some(250), false), vec![("JobFailed", 30)]),
        (interrupted(Some(300), true), vec![]),
        (failing(Some(250)), vec![("FailedJobs", 5)]),
        (failing(None), vec![("FailedJobs", 30)]),
    ];
    for (scenario, expected) in cases {
        let lost = scenario.record().meter.unwrap().lost;
        assert_eq!(Vec::from_iter(lost.iter().map(|loss| (&*loss.reason, loss.millis / 1000))), expected);
    }
}

#[test]
fn the_wait_for_a_rank_that_saves_is_checkpoint_time() {
    let reports = run(1, 4, 106, |it| {
        let (checkpoint, collectives) = if it.rank == 0 { (20.0, 10.0) } else { (0.0, 30.0) };
        it.seconds = Split { startup: 2.0, data: 10.0, compute: 60.0, checkpoint, collectives, ..Split::default() };
    });
    let totals = Scenario::training().hearing(106, reports).job(succeeded("node", 107)).stored().record().totals;
    let expected = Split {
        startup: 3.0,
        data: 10.0,
        compute: 60.0,
        collectives: 10.0,
        checkpoint: 20.0,
        other: 1.0,
        ..Split::default()
    };
    assert_eq!((totals.goodput(), totals.training), (Some(0.761), Some(expected.into())));
}

#[test]
fn progress_costs_a_write_every_five_seconds_at_first_and_then_one_a_minute() {
    let (mut scenario, mut writes) = (Scenario::training(), Vec::new());
    for seconds in 7..1200 {
        scenario = scenario.hearing(seconds, run(1, 4, seconds, |_| ()));
        writes.extend((scenario.plan().status != scenario.family.train_job.status).then_some(seconds));
        scenario = scenario.stored();
    }
    let gaps = Vec::from_iter(writes.windows(2).map(|pair| pair[1] - pair[0]));
    assert_eq!((writes[0], gaps[0], gaps[gaps.len() - 1]), (9, 5, 60));
    let training = scenario.record().training.unwrap();
    assert!(training.series.len() <= 32 && training.series[0].time == at(9) && training.ranks == "99", "{training:?}");
}

#[test]
fn a_job_that_ends_between_two_heartbeats_is_known_by_its_last_words() {
    let report = json!({"worldSize": 1, "run": 1, "ageSeconds": 4, "firstStepAgeSeconds": 1, "step": 30, "totalSteps": 30, "loss": 0.25, "seconds": {"compute": 3}});
    let ended = |report| {
        let pod = SeenPod { terminal: true, ..exited(0, 8, 0, &format!("traintrace/1 {}", json!({"report": report}))) };
        Scenario::training().pods([pod]).job(succeeded("node", 9)).at(9).stored().record().training
    };
    let progress = ended(report).unwrap().progress;
    assert_eq!((progress.percentage(), progress.loss, progress.step_seconds), (Some(100), Some(0.25), Some(0.1)));
    assert_eq!(ended(json!({"worldSize": 1, "ageSeconds": 1e300})), None);
}

#[test]
fn checkpoints_stay_spread_over_the_job_with_the_first_and_the_latest() {
    let mut checkpoints = Vec::new();
    (1..=1000).for_each(|step| super::add_checkpoint(&mut checkpoints, Checkpoint { step, time: at(step as i64) }));
    let steps = Vec::from_iter(checkpoints.iter().map(|checkpoint| checkpoint.step));
    assert_eq!((steps.len(), steps[0], steps[15]), (16, 1, 1000));
    assert!(steps.windows(2).all(|pair| pair[1] - pair[0] < 2 * 1000 / 15), "{steps:?}");
}

#[test]
fn a_rank_that_is_no_longer_heard_keeps_its_pace() {
    for (earlier, expected) in [("", "9--"), ("14x", "94-"), ("1234", "923")] {
        assert_eq!(super::summary(3, &[&moving(0, 3, 20)], earlier), expected);
    }
}
