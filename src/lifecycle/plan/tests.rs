use serde_json::{Value, json};

use crate::{
    api::{
        problem::Problem,
        reason::Obstacle,
        record::{self, State},
    },
    lifecycle::{
        inputs::Readiness,
        scenario::{Scenario, failed, running, succeeded, waiting},
    },
    observed::job::SeenJob,
    testing::{at, from, pod},
};

fn blocked(obstacle: Obstacle) -> Readiness {
    Readiness::Blocked(Problem::of(obstacle, "why"))
}

fn two_groups() -> Scenario {
    Scenario::new().group("side", 1, json!([]))
}

#[test]
fn a_change_is_urgent_if_something_depends_on_it_or_someone_should_hear_of_it() {
    let crashed = json!({"state": {"terminated": {"startedAt": at(5), "finishedAt": at(6), "exitCode": 1}}});
    let seen = || two_groups().job(running("node")).stored();
    let done = || Scenario::new().job(succeeded("node", 8));
    let cases = [
        (Scenario::new(), State::Pending, false),
        (Scenario::new().job(running("node")), State::Running, false),
        (Scenario::new().with(|it| it.train_job().suspend = true), State::Suspended, true),
        (seen().suspend(true), State::Suspended, true),
        (seen().suspend(true).stored().suspend(false), State::Running, true),
        (seen().job(succeeded("side", 8)), State::Running, true),
        (seen().pod(pod(0, Some(2), crashed)), State::Running, true),
        (seen().pod(pod(0, None, json!({}))), State::Pending, true),
        (seen().readiness(blocked(Obstacle::NameTaken)), State::Blocked, true),
        (seen().readiness(blocked(Obstacle::NameTaken)).stored(), State::Blocked, false),
        (
            seen().readiness(blocked(Obstacle::NameTaken)).stored().readiness(blocked(Obstacle::InvalidSpec)),
            State::Blocked,
            true,
        ),
        (seen().refusal(Problem::invalid("")).stored().with(|it| it.refusal = None), State::Running, false),
        (done(), State::Complete, true),
        (done().stored(), State::Complete, false),
        (done().stored().with(|it| it.acknowledged = true), State::Complete, true),
        (
            done().stored().with(|it| it.acknowledged = true).stored().with(|it| it.acknowledged = false),
            State::Complete,
            false,
        ),
    ];
    for (number, (scenario, state, is_urgent)) in cases.iter().enumerate() {
        let plan = scenario.plan();
        assert_eq!((plan.status.record.unwrap().state, plan.is_urgent), (*state, *is_urgent), "case {number}");
    }
}

#[test]
fn the_conditions_are_those_that_kubeflows_clients_expect() {
    let conditions = |scenario: Scenario| {
        let brief = |it: &Value| json!([it["type"], it["reason"], it["lastTransitionTime"]]);
        json!(scenario.plan().status.conditions).as_array().unwrap().iter().map(brief).collect::<Value>()
    };
    let suspended = || Scenario::new().suspend(true).stored().at(20);
    let with_false = |kind: &'static str| {
        let old = json!([{"type": kind, "status": "False", "reason": "", "message": "", "lastTransitionTime": at(1)}]);
        move |it: &mut Scenario| it.train_job().status.conditions = from(old)
    };
    let cases = [
        (Scenario::new().job(running("node")), json!([])),
        (suspended(), json!([["Suspended", "Suspended", at(10)]])),
        (suspended().suspend(false), json!([])),
        (suspended().job(succeeded("node", 15)), json!([["Complete", "AllJobsCompleted", at(15)]])),
        (Scenario::new().job(failed("node", 8)).with(with_false("Failed")), json!([["Failed", "FailedJobs", at(8)]])),
    ];
    for (scenario, expected) in cases {
        assert_eq!(conditions(scenario), expected);
    }
}

#[test]
fn jobs_are_counted_as_jobset_counts_them() {
    // Ready, succeeded, failed, active and suspended.
    let closing = || SeenJob { active: false, succeeded_pods: 1, ..running("node") };
    let cases = [
        (two_groups(), [0, 0, 0, 0, 0]),
        (two_groups().job(running("node")), [1, 0, 0, 1, 0]),
        (two_groups().job(SeenJob { ready: false, ..running("node") }), [0, 0, 0, 1, 0]),
        (two_groups().job(closing()), [1, 0, 0, 1, 0]),
        (two_groups().job(SeenJob { suspended: true, ..closing() }), [0, 0, 0, 0, 1]),
        (two_groups().job(waiting("node")), [0, 0, 0, 0, 1]),
        (two_groups().job(succeeded("node", 8)), [0, 1, 0, 0, 0]),
        (two_groups().job(succeeded("node", 8)).stored().job(running("node")), [0, 1, 0, 0, 0]),
        (two_groups().job(failed("node", 8)), [0, 0, 1, 0, 0]),
        (
            two_groups()
                .job(running("node"))
                .stored()
                .readiness(blocked(Obstacle::SnapshotDamaged))
                .job(waiting("node")),
            [0, 0, 0, 0, 1],
        ),
        // The ends are kept after the Jobs have gone, and the other counts fall as they stop.
        (Scenario::new().job(succeeded("node", 8)).stored().with(|it| it.family.jobs.clear()), [0, 1, 0, 0, 0]),
        (Scenario::new().job(failed("node", 8)).stored().with(|it| it.family.jobs.clear()), [0, 0, 1, 0, 0]),
        (two_groups().job(running("node")).job(failed("side", 8)).stored().with(|it| it.family.jobs.clear()), [0; 5]),
    ];
    for (number, (scenario, expected)) in cases.iter().enumerate() {
        let it = scenario.plan().status.jobs_status.remove(0);
        assert_eq!(
            (&*it.name, [it.ready, it.succeeded, it.failed, it.active, it.suspended]),
            ("node", *expected),
            "case {number}"
        );
    }
}

#[test]
fn only_a_counted_restart_uses_up_the_limit() {
    for (action, restarts) in [("RestartJobSet", 1), ("RestartJobSetAndIgnoreMaxRestarts", 0)] {
        let policy = json!({"maxRestarts": 3, "rules": [{"name": "r", "action": action}]});
        let record =
            two_groups().failure_policy(policy).job(succeeded("side", 5)).job(failed("node", 8)).stored().record();
        assert_eq!((record.attempt, record.restarts, record.succeeded.len()), (1, restarts, 0));
    }
}

#[test]
fn another_controllers_job_keeps_its_status() {
    let theirs = |conditions: Value| {
        let counts = json!([{"name": "node", "ready": 1, "succeeded": 0, "failed": 0, "active": 1, "suspended": 0}]);
        Scenario::new().with(|it| it.train_job().status = from(json!({"conditions": conditions, "jobsStatus": counts})))
    };
    let done = theirs(
        json!([{"type": "Complete", "status": "True", "reason": "", "message": "", "lastTransitionTime": at(1)}]),
    );
    let plan = done.plan();
    assert!(plan.status == done.family.train_job.status && plan.actions.is_empty());

    let plan = theirs(json!([])).readiness(blocked(Obstacle::ManagedByJobSet)).deadline(1).plan();
    assert_eq!((plan.status.record.unwrap().state, plan.status.jobs_status[0].active), (State::Blocked, 1));
}

#[test]
fn a_record_gets_our_version_unless_it_is_newer_or_finished() {
    let version = |scenario: Scenario, stored| {
        let scenario = scenario.stored().with(|it| it.train_job().status.record.as_mut().unwrap().version = stored);
        scenario.stored().record().version
    };
    assert_eq!([0, 9].map(|stored| version(Scenario::new(), stored)), [record::VERSION, 9]);
    assert_eq!(version(Scenario::new().job(succeeded("node", 8)), 0), 0);
}

#[test]
fn a_deadline_is_waited_for_until_the_job_ends() {
    assert_eq!(Scenario::new().deadline(60).plan().wake, Some(at(60)));
    assert_eq!(Scenario::new().deadline(60).job(succeeded("node", 8)).plan().wake, None);
}
