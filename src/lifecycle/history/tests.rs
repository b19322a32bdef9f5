use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    api::{
        record::{Origin, Record, State, Wait},
        seen_workload::SeenWorkload,
    },
    lifecycle::scenario::{Scenario, failed, running, succeeded, waiting},
    observed::{job::SeenJob, pod::SeenPod},
    testing::{at, pod},
    trace::budget::EARLY,
};

fn crashed(rank: u32, finished: i64) -> SeenPod {
    pod(
        rank,
        Some(2),
        json!({"state": {"terminated": {"startedAt": at(3), "finishedAt": at(finished), "exitCode": 1}}}),
    )
}

fn restarting() -> Scenario {
    Scenario::new().failure_policy(json!({"maxRestarts": 99}))
}

#[test]
fn a_job_begins_suspended_only_if_none_of_it_has_run() {
    let cases = [
        (true, waiting("node"), State::Suspended),
        (true, running("node"), State::Pending),
        (false, waiting("node"), State::Pending),
    ];
    for (suspend, job, state) in cases {
        let scenario = Scenario::new().job(SeenJob { attempt: 2, ..job }).with(|it| it.train_job().suspend = suspend);
        let record = Record::open(&scenario.family, None);
        assert_eq!(
            (record.state, record.attempt, record.since, record.version),
            (state, 2, Some(at(0)), crate::api::record::VERSION)
        );
        assert_eq!(record.open_period().is_some(), state == State::Pending);
    }
}

#[test]
fn run_periods_and_suspensions_fill_the_jobs_life_without_a_gap() {
    let record = restarting()
        .job(running("node"))
        .at(2)
        .stored()
        .suspend(true)
        .at(10)
        .stored()
        .suspend(false)
        .at(30)
        .stored()
        .job(failed("node", 34))
        .at(35)
        .stored()
        .job(SeenJob { attempt: 1, ..running("node") })
        .at(36)
        .stored()
        .job(SeenJob { attempt: 1, ..succeeded("node", 50) })
        .at(55)
        .stored()
        .record();
    let period = |index, attempt, from, until, end| json!({"index": index, "attempt": attempt, "from": at(from), "until": at(until), "end": end});
    let periods =
        [period(0, 0, 0, 10, "Suspended"), period(1, 0, 30, 35, "Restarted"), period(2, 1, 35, 50, "AllJobsCompleted")];
    assert_eq!(json!(record.stints), json!(periods));
    assert_eq!(json!(record.spells), json!([{"index": 0, "from": at(10), "until": at(30)}]));
    let totals = json!({"queuedMillis": 20_000, "schedulingMillis": 3000, "runningMillis": 22_000, "lostMillis": 5000});
    assert_eq!((json!(record.totals), record.since), (totals, Some(at(50))));
}

#[test]
fn the_totals_so_far_include_what_is_still_open() {
    let suspended = Scenario::new().suspend(true).at(4).stored();
    let totals = suspended.record().totals_until(&suspended.family, at(9));
    assert_eq!((totals.scheduling_millis, totals.queued_millis), (4000, 5000));
}

#[test]
fn a_restart_while_suspended_begins_no_run_period() {
    let record = restarting().suspend(true).stored().job(failed("node", 8)).stored().record();
    assert_eq!((record.state, record.attempt, record.open_period()), (State::Suspended, 1, None));
}

#[test]
fn a_running_job_stays_so_until_it_is_stuck() {
    let unready = || SeenJob { ready: false, ..running("node") };
    let two = || Scenario::new().group("side", 1, json!([]));
    let cases = [
        (Scenario::new().job(unready()), State::Pending),
        (Scenario::new().job(SeenJob { ready: true, ..waiting("node") }), State::Pending),
        (two().job(SeenJob { ready: false, ..succeeded("node", 5) }), State::Running),
        (Scenario::new().job(running("node")).stored().job(unready()), State::Running),
        (Scenario::new().job(running("node")).stored().pod(pod(0, None, json!({}))), State::Pending),
    ];
    for (number, (scenario, state)) in cases.into_iter().enumerate() {
        assert_eq!(scenario.stored().record().state, state, "case {number}");
    }
    assert_eq!(Scenario::new().job(running("node")).stored().at(20).stored().record().since, Some(at(10)));
}

#[test]
fn each_attempt_keeps_its_first_failure_and_the_last_explains_the_end() {
    let first =
        Scenario::new().failure_policy(json!({"maxRestarts": 1})).pod(crashed(0, 7)).stored().pod(crashed(1, 6));
    let second = first.job(failed("node", 8)).stored().pod(SeenPod { attempt: 1, ..crashed(2, 15) });
    let record = second.job(SeenJob { attempt: 1, ..failed("node", 16) }).at(20).stored().record();
    assert_eq!(Vec::from_iter(record.failures.iter().map(|it| (it.attempt, it.rank))), [(0, 1), (1, 2)]);
    assert!(record.message.unwrap().starts_with("Container node of pod mnist-node-0-2-x exited with code 1"));
    assert_eq!((record.totals.pods, record.totals.pods_summarised), (3, 1));
}

#[test]
fn each_way_of_being_stuck_is_noted_once_and_up_to_a_limit() {
    let stuck = |group: usize| SeenPod { replicated_job: group.to_string(), ..pod(0, None, json!({})) };
    let stalls = |groups: Vec<usize>| {
        groups.into_iter().map(stuck).fold(Scenario::new(), Scenario::pod).stored().record().stalls.len()
    };
    assert_eq!([stalls(vec![0, 0, 1]), stalls((0..20).collect())], [2, 8]);

    let message = Scenario::new().pod(stuck(0)).deadline(5).stored().record().message;
    assert_eq!(
        message.unwrap(),
        "The job ran past activeDeadlineSeconds (5). It was stuck on Unschedulable: 0/3 nodes fit"
    );
}

#[test]
fn launches_are_noted_once_and_only_if_they_are_exported() {
    let later = SeenJob { name: "second".into(), launched: Some(at(4)), ..running("node") };
    let scenario = Scenario::new().job(later).job(running("node"));
    for (budget, expected) in [(2000, json!([{"replicatedJob": "node", "attempt": 0, "time": at(1)}])), (0, json!([]))]
    {
        let mut record = Record::open(&scenario.family, Some(Origin { budget, ..Origin::default() }));
        record.note(&scenario.family);
        assert_eq!(json!(record.launches), expected);
    }
}

#[test]
fn the_early_entries_and_the_latest_are_kept_with_kueues_reasons() {
    let wait = Some(Wait { reason: "Pending".into(), ..Wait::default() });
    let queued = Scenario::new()
        .with(|it| it.train_job().workload = Some(Arc::new(SeenWorkload { wait, ..Default::default() })));
    let record = json!((0..30).fold(queued, |it, _| it.suspend(true).stored().suspend(false).stored()).record());
    let expected = Vec::from_iter((0..EARLY).chain([29]));
    for (list, key) in [("spells", "index"), ("waits", "spell")] {
        assert_eq!(
            Value::from_iter(record[list].as_array().unwrap().iter().map(|it| it[key].clone())),
            json!(expected)
        );
    }
}

#[test]
fn tallies_add_up() {
    let mut record = Record { errors: 1, reconcile_spans: 2, ..Record::default() };
    record.add_tallies(3, 4);
    assert_eq!((record.errors, record.reconcile_spans), (4, 6));
}
