use serde_json::json;

use crate::{
    api::{kind, problem::Problem, reason::Obstacle},
    lifecycle::scenario::{Scenario, failed, running, succeeded, waiting},
    observed::job::SeenJob,
    testing::at,
};

fn check<const N: usize>(cases: [(Scenario, &str); N]) {
    for (number, (scenario, expected)) in cases.iter().enumerate() {
        assert_eq!(scenario.actions(), *expected, "case {number}");
    }
}

#[test]
fn what_is_missing_is_created() {
    let two = || Scenario::new().group("side", 2, json!([]));
    check([
        (Scenario::new().with(|it| it.has_service = false), "create service, create 0-0/0"),
        (Scenario::new().with(|it| it.has_service = false).shaped(|shape| shape.has_service = false), "create 0-0/0"),
        (Scenario::new().suspend(true), "create 0-0/0 suspended"),
        (two().job(running("node")), "create 1-0/0, create 1-1/0"),
        (
            two().job(running("node")).job(succeeded("side", 5)).stored().with(|it| it.family.jobs.truncate(1)),
            "create 1-1/0",
        ),
    ]);
}

#[test]
fn a_replicated_job_waits_for_its_dependencies() {
    let after = |status| Scenario::new().group("next", 1, json!([{"name": "node", "status": status}]));
    check([
        (after("Ready").job(SeenJob { ready: false, ..running("node") }), ""),
        (after("Ready").job(running("node")), "create 1-0/0"),
        (after("Ready").job(succeeded("node", 5)), "create 1-0/0"),
        (after("Complete").job(running("node")), ""),
        (after("Complete").job(succeeded("node", 5)), "create 1-0/0"),
    ]);
}

#[test]
fn a_restart_begins_only_when_the_old_jobs_are_gone() {
    let restarted = || Scenario::new().failure_policy(json!({"maxRestarts": 1})).job(failed("node", 8));
    check([
        (restarted(), "delete node"),
        (restarted().stored().job(SeenJob { deleting: true, ..failed("node", 8) }), ""),
        (restarted().stored().job(SeenJob { gone: true, ..failed("node", 8) }), "create 0-0/1"),
        (restarted().job(SeenJob { gone: true, ..failed("node", 8) }).suspend(true), "create 0-0/1 suspended"),
        (restarted().stored().job(SeenJob { attempt: 1, ..running("node") }), ""),
    ]);
}

#[test]
fn a_resume_brings_back_every_rank_and_leaves_what_another_suspended() {
    let stopped = || SeenJob { suspended: true, ..running("node") };
    check([
        (Scenario::new().job(running("node")).suspend(true), "suspend node"),
        (Scenario::new().job(stopped()).suspend(true), ""),
        (Scenario::new().group("side", 1, json!([])).job(stopped()).job(succeeded("side", 5)).suspend(true), ""),
        (Scenario::new().job(waiting("node")), "resume node"),
        (Scenario::new().job(SeenJob { template_digest: "patched".into(), ..waiting("node") }), "delete node"),
        (Scenario::new().job(stopped()), "delete node"),
        (Scenario::new().job(SeenJob { deleting: true, ..stopped() }), ""),
        (Scenario::new().job(SeenJob { started_for: Some(0), ..stopped() }), ""),
        (Scenario::new().job(SeenJob { started_for: Some(0), ..stopped() }).suspend(false), "delete node"),
    ]);
}

#[test]
fn a_finished_job_keeps_its_ended_jobs_until_its_ttl() {
    let done = || Scenario::new().job(succeeded("node", 8));
    let with_ttl =
        || done().shaped(|shape| (shape.ttl_seconds, shape.claims) = (Some(5), vec!["data".into()])).stored();
    check([
        (done(), ""),
        (Scenario::new().job(failed("node", 8)).job(running("side")), "delete side"),
        (with_ttl().at(12), ""),
        (with_ttl().at(13), r#"release ["data"], delete node"#),
        (with_ttl().at(13).with(|it| it.has_service = false), r#"release ["data"], delete node"#),
        (with_ttl().at(13).with(|it| it.family.jobs.clear()), r#"release ["data"]"#),
        (with_ttl().at(13).with(|it| (it.has_service, it.family.jobs) = (false, Vec::new())), ""),
        (Scenario::new().job(running("node")).deadline(5), "release [], delete node"),
    ]);
    assert_eq!([12, 13].map(|now| with_ttl().at(now).plan().wake), [Some(at(13)), None]);
}

#[test]
fn a_jobs_own_ttl_is_applied_once_its_ending_no_longer_matters() {
    let with_ttl = |job| SeenJob { ttl_seconds: Some(3), ..job };
    let going_on = || Scenario::new().group("side", 1, json!([])).job(running("node"));
    let blocked = || Scenario::new().readiness(crate::lifecycle::inputs::Readiness::Blocked(Problem::invalid("")));
    check([
        (going_on().job(with_ttl(succeeded("side", 7))), "delete side"),
        (going_on().job(with_ttl(succeeded("side", 8))), ""),
        (blocked().job(with_ttl(failed("node", 7))), ""),
        (Scenario::new().job(with_ttl(failed("node", 7))), "delete node"),
    ]);
    assert_eq!(going_on().job(with_ttl(succeeded("side", 8))).deadline(60).plan().wake, Some(at(11)));
}

#[test]
fn a_pod_group_is_deleted_whenever_its_job_does_not_run() {
    let gang = || Scenario::new().shaped(|shape| shape.pod_group = Some(kind::VOLCANO_GROUP.api_version));
    let refused = || gang().refusal(Problem::of(Obstacle::ChildRefused, ""));
    check([
        (gang().job(running("node")), ""),
        (gang().job(waiting("node")).suspend(true), "delete gang"),
        (gang().job(waiting("node")).suspend(true).with(|it| it.may_have_pod_group = false), ""),
        (gang().job(succeeded("node", 8)), "delete gang"),
        (refused(), "delete gang, create 0-0/0"),
        (refused().job(running("node")), ""),
    ]);
    let released = gang().job(succeeded("node", 8)).stored();
    assert!(released.record().pod_group.is_some());
    assert_eq!(released.with(|it| it.may_have_pod_group = false).stored().record().pod_group, None);
}

#[test]
fn only_creating_and_resuming_start_something() {
    let starts = |scenario: Scenario| Vec::from_iter(scenario.plan().actions.iter().map(|it| it.starts_something()));
    assert_eq!(starts(Scenario::new().job(waiting("node"))), [true]);
    assert_eq!(starts(Scenario::new().job(running("node")).suspend(true)), [false]);
}
