use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    api::{
        heartbeat::{Program, ProgramState, RankReport},
        watching::Watching,
    },
    health::examples::*,
    lifecycle::scenario::{Scenario, failed, running, succeeded},
    observed::{job::SeenJob, pod::SeenPod},
    testing::{at, from},
};

fn restarts(most: u32) -> Value {
    json!({"maxRestarts": most})
}

fn rule(action: &str) -> Value {
    json!({"maxRestarts": 1, "rules": [{"name": "r", "action": action}]})
}

fn job(policy: Value) -> Scenario {
    Scenario::training().failure_policy(policy)
}

fn in_place() -> Scenario {
    job(json!({"maxRestarts": 2, "restartStrategy": "InPlaceRestart"}))
}

fn hung(scenario: Scenario, seconds: i64) -> Scenario {
    scenario.hearing(seconds, vec![waiting(0, 2, seconds), stuck(1, 2, seconds)])
}

/// What the first pods' reporters say of their programs at that second.
fn programs(scenario: Scenario, seconds: i64, states: &[(u32, ProgramState)]) -> Scenario {
    let say = |(pod, (round, state)): (u32, &(u32, ProgramState))| {
        let mut heard = heard(pod, Vec::new(), seconds);
        heard.heartbeat.program = Some(Program { round: Some(*round), state: *state });
        Arc::new(heard)
    };
    scenario.at(seconds).with(|it| it.family.heartbeats = (0..).zip(states).map(say).collect())
}

/// The latest recovery, why the job has failed if it has, and then the actions.
fn outcome(scenario: Scenario) -> String {
    let (actions, record) = (scenario.actions(), scenario.stored().record());
    let recovery = record
        .recoveries
        .last()
        .map(|it| format!("{} for {}{}", it.decision, it.trigger, if it.counted { ", counted" } else { "" }));
    let avoided = record.avoided_nodes.iter().map(|node| format!("avoid {node}"));
    let parts =
        recovery.into_iter().chain(record.failed_with().map(|it| it.to_string())).chain(avoided).chain([actions]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

fn check<const N: usize>(cases: [(Scenario, &str); N]) {
    for (number, (scenario, expected)) in cases.into_iter().enumerate() {
        assert_eq!(outcome(scenario), expected, "case {number}");
    }
}

#[test]
fn a_hang_is_ended_only_if_the_user_asked_and_only_while_it_is_heard() {
    let timed = |policy| job(policy).set("no-progress-timeout", "30s");
    let after_failover_with_no_stacks = |seconds| {
        hung(timed(restarts(1)), seconds).with(|it| {
            it.hearing_since = Some(100);
            it.family.heartbeats.iter_mut().for_each(|heard| Arc::make_mut(heard).heartbeat.detailed = false);
        })
    };
    check([
        (hung(job(restarts(1)), 9000), ""),
        (hung(job(restarts(1)).set("no-progress-timeout", "5s"), 9000), ""),
        (hung(timed(restarts(1)), 49), ""),
        (hung(timed(restarts(1)), 50), "Recreate for NoProgress, counted; delete node"),
        (hung(timed(restarts(1)), 49).stored().at(9000), ""),
        (hung(timed(restarts(1)), 49).stored().hearing(9000, vec![waiting(0, 2, 9000)]), ""),
        (after_failover_with_no_stacks(119), ""),
        (after_failover_with_no_stacks(120), "Recreate for NoProgress, counted; delete node"),
        (
            hung(timed(restarts(1)), 49)
                .stored()
                .hearing(9000, vec![RankReport { idle_seconds: 12.0, ..waiting(0, 2, 9000) }, stuck(1, 2, 9000)]),
            "",
        ),
        (hung(timed(restarts(0)), 50), "Fail for NoProgress; NoProgress; delete node"),
        (hung(timed(Value::Null), 50), "Fail for NoProgress; NoProgress; delete node"),
        (hung(timed(rule("FailJobSet")), 50), "Fail for NoProgress; NoProgress; delete node"),
        (hung(timed(rule("RestartJobSetAndIgnoreMaxRestarts")), 50), "Recreate for NoProgress; delete node"),
        (hung(timed(rule("RestartJob")), 50), "RecreateJob for NoProgress, counted; delete node"),
        (hung(timed(restarts(1)), 50).job(succeeded("node", 49)), ""),
    ]);
    let record = hung(timed(restarts(1)), 50).stored().record();
    assert!(record.findings[0].announced.is_some() && record.findings[0].stacks.len() == 2, "{:?}", record.findings);
}

#[test]
fn a_lost_node_is_given_up_only_after_its_timeout() {
    let lose = |policy, seconds| job(policy).set("lost-node-timeout", "1m").pods([live(0), lost(1, 20)]).at(seconds);
    let dying = || SeenPod { deletion_requested: Some(at(10)), deletion_due: Some(at(20)), ..live(1) };
    let replacement = SeenPod { uid: "new".into(), name: "new".into(), created: at(11), ..live(1) };
    let by_force = "avoid gpu-1; delete node, delete pod 1 by force";
    check([
        (job(restarts(1)).set("recovery", "by-cause").pods([live(0), lost(1, 20)]).at(9000), ""),
        (lose(restarts(1), 79), ""),
        (lose(restarts(1), 79).set("recovery", "by-cause").stored().pods([live(0), live(1)]).at(80), ""),
        (lose(restarts(1), 79).stored().pods([live(0), live(1)]).at(80), ""),
        (lose(restarts(1), 80), &format!("Recreate for NodeLost, counted; {by_force}")),
        (lose(Value::Null, 80), &format!("Recreate for NodeLost; {by_force}")),
        (lose(restarts(0), 80).set("recovery", "by-cause"), &format!("Recreate for NodeLost; {by_force}")),
        (lose(restarts(0), 80), &format!("Fail for NodeLost; NodeLost; {by_force}")),
        (lose(restarts(1), 80).pods([dying(), replacement]), "GiveUp for NodeLost; avoid gpu-1; delete pod 1 by force"),
        (lose(restarts(1), 80).pods([SeenPod { job_uid: "another's".into(), ..lost(1, 20) }]), ""),
    ]);
    assert_eq!(lose(restarts(1), 30).plan().wake, Some(at(80)));
}

#[test]
fn recovery_by_cause_excuses_the_cluster_and_fails_a_bug_at_its_second_occurrence() {
    let by_cause = |policy| job(policy).set("recovery", "by-cause").at(60);
    let preempted = || [live(0), struck(live(1), 50, "Preempted", "")];
    let evicted = |why| [live(0), struck(live(1), 50, "Evicted", why)];
    let twice = |step| {
        let (first, second) = (last_words(raised(1, 20, "bad", 30)), last_words(raised(1, 50, "bad", step)));
        [
            live(0),
            with_status(
                1,
                json!({"restartCount": 1, "lastState": exit(3, 21, 1, &first), "state": exit(30, 51, 1, &second)}),
            ),
        ]
    };
    let spent = |it: &mut Scenario| it.train_job().status.record.as_mut().unwrap().free_restarts = 100;
    check([
        (job(restarts(1)).pods(preempted()).at(60), ""),
        (by_cause(Value::Null).pods(preempted()), "Recreate for Preempted; delete node"),
        (by_cause(restarts(0)).pods(preempted()).job(failed("node", 55)), "Recreate for Preempted; delete node"),
        (
            by_cause(restarts(1)).pods(preempted()).job(failed("node", 55)).with(spent),
            "Recreate for Preempted, counted; delete node",
        ),
        (by_cause(rule("FailJobSet")).pods(preempted()), ""),
        (by_cause(rule("FailJobSet")).pods(preempted()).job(failed("node", 55)), "FailJobSetFailurePolicyAction"),
        (
            by_cause(Value::Null).pods(evicted("The node was low on resource: memory")),
            "Recreate for Evicted; delete node",
        ),
        (by_cause(Value::Null).pods(evicted("Usage of EmptyDir volume exceeds the limit")), ""),
        (
            by_cause(Value::Null).pods([died(1, raised(1, 50, "uncorrectable ECC error", 30))]),
            "Recreate for Exception; delete node",
        ),
        (by_cause(restarts(9)).pods([died(1, raised(1, 50, "bad", 30))]), ""),
        (by_cause(restarts(9)).pods(twice(30)), "Fail for Exception; RepeatedException; delete node"),
        (by_cause(restarts(9)).pods(twice(31)), ""),
        (job(restarts(9)).pods(twice(30)).at(60), ""),
    ]);
}

#[test]
fn what_recurs_in_the_next_attempt_is_remembered() {
    let twice = |message| {
        let attempt = |scenario: Scenario, attempt, seconds| {
            let pod = SeenPod { attempt, ..died(1, raised(1, seconds, message, 30)) };
            scenario.pods([pod]).job(SeenJob { attempt, ..failed("node", seconds + 2) }).at(seconds + 3)
        };
        attempt(attempt(job(restarts(9)).set("recovery", "by-cause"), 0, 20).stored(), 1, 50)
    };
    check([
        (twice("bad"), "Fail for Exception; RepeatedException"),
        (twice("GPU has fallen off the bus"), "Recreate for Exception; avoid gpu-1; delete node"),
    ]);
}

#[test]
fn a_request_restarts_once_and_for_free() {
    let asked = || job(Value::Null).set("restart", "r1");
    let relaunched = || asked().stored().job(SeenJob { attempt: 1, ..running("node") });
    check([(asked(), "Recreate for Requested; delete node"), (relaunched(), "Recreate for Requested")]);
    assert_eq!([relaunched(), relaunched().set("restart", "r2")].map(|it| it.stored().record().attempt), [1, 2]);
    let while_suspended = job(Value::Null).suspend(true).stored().set("restart", "r1").stored().suspend(false).stored();
    let copied = Scenario::new().set("restart", "r1").stored();
    assert_eq!([while_suspended, copied].map(|it| it.stored().record().attempt), [0, 0]);
}

#[test]
fn a_stub_that_cannot_start_costs_no_retry_and_leaves_no_finding() {
    let unstartable = |watching| {
        let mut state = exit(3, 3, 128, r#"exec: "python3": executable file not found in $PATH"#);
        state["terminated"]["reason"] = "StartError".into();
        job(Value::Null)
            .pods([SeenPod { watching: Some(watching), ..with_status(0, json!({"state": state})) }])
            .job(failed("node", 4))
    };
    check([
        (unstartable(Watching::Stub), "Recreate for StubFailed; delete node"),
        (unstartable(Watching::On), "FailedJobs"),
    ]);
    let record = unstartable(Watching::Stub).stored().stored().record();
    assert_eq!((record.watching(), record.findings.len(), record.failures.len()), (Some(Watching::StubFailed), 0, 0));
}

#[test]
fn one_job_is_restarted_alone_and_shares_max_restarts() {
    let first = || job(rule("RestartJob")).group("side", 1, json!([])).job(failed("side", 8));
    let gone = || first().stored().with(|it| it.family.jobs.retain(|job| job.replicated_job != "side"));
    check([
        (first(), "RecreateJob for JobFailed, counted; delete side"),
        (first().stored(), "RecreateJob for JobFailed, counted; delete side"),
        (gone(), "RecreateJob for JobFailed, counted; create 1-0/0"),
        (
            gone().job(SeenJob { restarts: 1, ..failed("side", 9) }),
            "RecreateJob for JobFailed, counted; ReachedMaxRestarts; delete node",
        ),
    ]);
}

#[test]
fn restarts_in_quick_succession_back_off() {
    let (mut scenario, mut waits) = (job(rule("RestartJobSetAndIgnoreMaxRestarts")), Vec::new());
    for (attempt, lasted) in (0..).zip([1; 14].into_iter().chain([120])) {
        let seconds = scenario.seconds + lasted;
        scenario = scenario
            .job(SeenJob { attempt, ..failed("node", seconds) })
            .at(seconds)
            .stored()
            .with(|it| it.family.jobs.clear());
        let wait = scenario.plan().wake.map_or(0, |wake| wake.duration_since(at(seconds)).as_secs());
        assert_eq!(scenario.actions().is_empty(), wait > 0);
        waits.push(wait);
        scenario = scenario.at(seconds + wait);
    }
    assert_eq!(waits, [0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 0]);
}

#[test]
fn a_restart_in_place_needs_a_reporter_and_no_finished_pod() {
    use ProgramState::{Failed, Running};
    let killed = || in_place().pods([live(0), exited(1, 20, 137, "")]);
    check([
        (programs(in_place(), 20, &[(0, Running), (0, Running)]), ""),
        (programs(in_place(), 20, &[(0, Running), (0, Failed)]), "InPlace for ProgramFailed, counted"),
        (programs(killed(), 21, &[(0, Running)]), "InPlace for Exit, counted"),
        (programs(killed().job(SeenJob { failing: true, ..running("node") }), 30, &[(0, Running)]), ""),
        (
            programs(
                in_place().pods([SeenPod { replicated_job: "dataset-initializer".into(), ..exited(1, 20, 1, "") }]),
                30,
                &[],
            ),
            "",
        ),
        (programs(killed(), 21, &[]), "Recreate for Exit, counted; delete node"),
        (
            programs(in_place().pods([live(0), exited(1, 20, 0, "")]), 21, &[(0, Failed)]),
            "Recreate for ProgramFailed, counted; delete node",
        ),
        (
            programs(in_place(), 20, &[(0, Running)]).job(failed("node", 19)),
            "Recreate for JobFailed, counted; delete node",
        ),
    ]);
}

#[test]
fn a_round_starts_only_when_no_process_of_the_last_is_left() {
    use ProgramState::{Failed, Running, Waiting};
    let ordered = || programs(in_place(), 20, &[(0, Failed), (0, Running)]).stored();
    let unwatched = || ordered().pods([live(0), SeenPod { watching: None, ..live(1) }]);
    let after_failover = ordered().with(|it| it.hearing_since = Some(60));
    let dying = SeenPod { deletion_requested: Some(at(65)), ..live(1) };
    let cases = [
        (programs(ordered(), 21, &[(1, Waiting), (0, Running)]), false, ""),
        (programs(ordered(), 21, &[(1, Waiting), (0, Waiting)]), false, ""),
        (programs(ordered(), 21, &[(1, Waiting), (1, Waiting)]), true, ""),
        (programs(ordered(), 64, &[(1, Waiting)]), false, ""),
        (programs(ordered(), 65, &[(1, Waiting)]), false, "delete pod 1"),
        (programs(after_failover, 65, &[(1, Waiting)]), false, ""),
        (
            programs(ordered(), 21, &[(1, Waiting)])
                .with(|it| it.family.heartbeats.push(heard(1, Vec::new(), 21).into())),
            false,
            "delete pod 1",
        ),
        (programs(ordered().pods([live(0), SeenPod { created: at(21), ..live(1) }]), 22, &[(1, Waiting)]), true, ""),
        (programs(unwatched(), 21, &[(1, Waiting)]), false, "delete pod 1"),
        (programs(ordered().pods([live(0), dying.clone()]), 70, &[(1, Waiting)]), false, ""),
        (programs(ordered().pods([live(0), SeenPod { gone: Some(at(69)), ..dying }]), 70, &[(1, Waiting)]), true, ""),
    ];
    for (number, (scenario, has_started, actions)) in cases.into_iter().enumerate() {
        assert_eq!(scenario.actions(), actions, "case {number}");
        let record = scenario.stored().stored().record();
        assert_eq!(
            (record.in_place.map(|it| (it.round, it.started.is_some())), record.restarts),
            (Some((1, has_started)), 1),
            "case {number}"
        );
    }
}

#[test]
fn restarts_by_the_kubelet_and_the_launcher_are_counted_too() {
    let by_launcher = job(Value::Null).hearing(22, vec![moving(0, 2, 22), moving(1, 2, 22)]).with(|it| {
        Arc::make_mut(&mut it.family.heartbeats[1]).heartbeat.deaths = vec![from(raised(1, 20, "bad", 30))];
    });
    let by_kubelet = job(Value::Null).pods([live(0), restarted(1, exit(3, 20, 1, ""), 21)]).at(22);
    for (scenario, expected) in [(by_launcher, "Launcher"), (by_kubelet, "Kubernetes")] {
        let record = scenario.stored().stored().record();
        assert_eq!(
            (Vec::from_iter(record.recoveries.iter().map(|it| it.decision.as_str())), record.restarts),
            (vec![expected], 0)
        );
    }
}
