use std::sync::Arc;

use serde_json::json;

use crate::{
    api::{
        heartbeat::{ProcessState, RankReport},
        problem::Problem,
        reason::Obstacle,
        record::State,
    },
    health::examples::*,
    lifecycle::{
        notices,
        scenario::{Scenario, failed, running, succeeded},
    },
    observed::{job::SeenJob, pod::SeenPod},
    testing::at,
};

fn crashed() -> Scenario {
    Scenario::training().pods([died(0, lost_peer(0, 21)), died(1, raised(1, 20, "bad label 7", 30))]).at(22)
}

fn hung(scenario: Scenario, seconds: i64) -> Scenario {
    scenario.hearing(seconds, vec![waiting(0, 2, seconds), stuck(1, 2, seconds)])
}

/// The reasons of the Events that the next write calls for.
fn events(scenario: &Scenario) -> Vec<String> {
    let notices = notices::between(Some(&scenario.record()), &scenario.plan().status.record.unwrap());
    notices.into_iter().map(|notice| notice.reason).collect()
}

#[test]
fn last_words_are_stored_on_sight_and_outlive_their_pod() {
    assert!(crashed().plan().is_urgent);
    assert_eq!(events(&crashed()), ["Exception"]);
    let said = "Rank 1 raised ValueError: bad label 7, at train.py:42, in step 30 (pod mnist-node-0-1-x, node gpu-1)";
    let record = crashed().stored().record();
    assert_eq!(
        (record.state, record.cause(), record.message.as_deref()),
        (State::Running, Some("Exception"), Some(said))
    );

    let record = crashed().stored().pods([]).job(failed("node", 90)).at(91).stored().record();
    let message = format!("{said}. Job mnist-node-0 failed: too many retries (BackoffLimitExceeded)");
    assert_eq!((record.reason.as_deref(), record.cause()), (Some("FailedJobs"), Some("Exception")));
    assert_eq!((record.message, record.failures[0].rank), (Some(message), 1));
}

#[test]
fn one_more_victim_costs_no_write() {
    let wider = crashed().stored().pod(died(2, json!({"rank": 2, "time": at(22), "exception": "E", "lostPeer": true})));
    assert_eq!(wider.plan().status, wider.family.train_job.status);
    assert_eq!(wider.job(failed("node", 23)).stored().record().findings[1].others, 1);
}

#[test]
fn a_job_that_completes_has_survived_its_failures_but_not_its_nan() {
    let nan = |rank| RankReport { non_finite_step: Some(50), ..moving(rank, 2, 40) };
    let again = crashed().stored().pods([live(0), live(1)]).hearing(40, vec![nan(0), nan(1)]).stored();
    let record = again.job(succeeded("node", 41)).at(41).stored().record();
    let findings = record.findings.iter().map(|it| (it.kind.as_str(), it.survived, it.announced.is_some()));
    assert_eq!(Vec::from_iter(findings), [("NonFiniteLoss", false, true), ("Exception", true, true)]);
}

#[test]
fn a_hang_costs_one_write_to_store_one_to_announce_and_no_more() {
    let mut scenario = Scenario::training().hearing(20, vec![moving(0, 2, 20), moving(1, 2, 20)]).stored();
    let mut writes = Vec::new();
    for seconds in (25..1000).step_by(5) {
        scenario = hung(scenario, seconds);
        if scenario.plan().status != scenario.family.train_job.status {
            writes.push((seconds, events(&scenario)));
        }
        assert_eq!(scenario.actions(), "");
        scenario = scenario.stored();
    }
    assert_eq!(writes, [(30, vec![]), (140, vec!["NoProgress".to_owned()])]);
}

#[test]
fn the_rank_that_hung_is_blamed_when_its_peer_times_out() {
    let timed_out = hung(Scenario::training(), 35).stored().pods([died(0, lost_peer(0, 50)), live(1)]).at(52).stored();
    let record = timed_out.job(failed("node", 60)).at(61).stored().record();
    assert_eq!(
        record.fatal_finding().map(|it| (it.kind.as_str(), it.rank, it.announced.is_some())),
        Some(("NoProgress", Some(1), true))
    );
}

#[test]
fn ranks_that_wait_for_a_dead_one_are_its_victims() {
    let dead = RankReport { state: ProcessState::Exited, ..stuck(1, 2, 35) };
    let crashed = Scenario::training().pods([live(0), died(1, raised(1, 21, "bad", 30))]).at(22).stored();
    let record = crashed.hearing(35, vec![waiting(0, 2, 35), dead]).stored().record();
    let findings = record.findings.iter().map(|it| (it.kind.as_str(), it.consequence));
    assert_eq!(Vec::from_iter(findings), [("Exception", false), ("NoProgress", true)]);
}

#[test]
fn a_rank_that_raised_and_was_slow_to_exit_failed_of_its_exception() {
    // The job stands still from second 20. A wait is announced after two minutes.
    for (raised_at, heard_at) in [(19, 35), (20, 35), (20, 150), (21, 150)] {
        let exiting = RankReport { state: ProcessState::Exiting, stack: Vec::new(), ..stuck(1, 2, heard_at) };
        let waited_for = Scenario::training().hearing(heard_at, vec![waiting(0, 2, heard_at), exiting]).stored();
        assert_eq!(waited_for.record().findings[0].kind, "NoProgress");
        let ended = exited(1, heard_at + 1, 1, &last_words(raised(1, raised_at, "bad", 140)));
        let record = waited_for.pods([live(0), ended]).at(heard_at + 2).stored().record();
        assert_eq!(record.cause(), Some("Exception"), "raised at {raised_at}, heard at {heard_at}");
    }
}

#[test]
fn a_peer_that_notices_late_does_not_clear_the_culprit() {
    let aborted = json!({"rank": 0, "worldSize": 2, "time": at(620), "signal": "SIGABRT", "step": 140});
    let culprit = || restarted(1, exit(3, 21, 1, &last_words(raised(1, 20, "bad", 140))), 22);
    let crashed = Scenario::training()
        .hearing(20, vec![moving(0, 2, 20), moving(1, 2, 20)])
        .stored()
        .pods([live(0), culprit()])
        .at(23)
        .stored();
    let record = crashed.at(300).stored().pods([died(0, aborted), culprit()]).at(622).stored().record();
    let findings = record.findings.iter().map(|it| (it.kind.as_str(), it.is_cause()));
    assert_eq!(Vec::from_iter(findings), [("Exception", true), ("Signal", false)]);
}

#[test]
fn a_short_pause_is_not_why_a_rank_then_raises() {
    let raises = hung(Scenario::training(), 35).stored().pods([live(0), died(1, raised(1, 40, "bad", 140))]).at(42);
    assert_eq!(raises.stored().record().cause(), Some("Exception"));
}

#[test]
fn a_pod_that_has_completed_can_be_the_one_that_the_others_wait_for() {
    let words = json!({"report": {"rank": 1, "worldSize": 2, "state": "exited"}});
    let done = SeenPod { terminal: true, ..exited(1, 21, 0, &format!("traintrace/1 {words}")) };
    let record = Scenario::training().pods([live(0), done]).hearing(35, vec![waiting(0, 2, 35)]).stored().record();
    assert!(record.message.as_ref().unwrap().starts_with("No progress: rank 1 has exited. Rank 0 waits"), "{record:?}");
}

#[test]
fn stacks_are_stored_once_every_reporter_has_answered() {
    let answered_by = |pods: usize| {
        let scenario = hung(Scenario::training().set("stacks", "r1"), 22);
        let answer = |it: &mut Scenario| {
            it.family
                .heartbeats
                .iter_mut()
                .take(pods)
                .for_each(|heard| Arc::make_mut(heard).heartbeat.request = Some("r1".into()));
        };
        scenario
            .with(answer)
            .stored()
            .record()
            .stacks
            .map(|dump| Vec::from_iter(dump.stacks.into_iter().map(|stack| stack.ranks)))
    };
    assert_eq!([1, 2].map(answered_by), [None, Some(vec!["1".into(), "0".into()])]);
}

#[test]
fn what_is_routine_for_a_moment_becomes_a_reason_in_time() {
    let dying = SeenPod { deletion_requested: Some(at(10)), deletion_due: Some(at(40)), ..live(0) };
    let restarting = Scenario::training()
        .failure_policy(json!({"maxRestarts": 1}))
        .job(failed("node", 8))
        .at(9)
        .stored()
        .pods([dying]);
    let restarting = restarting.at(41).stored();
    assert_eq!((restarting.record().reason, restarting.plan().wake), (None, Some(at(45))));
    assert_eq!(restarting.at(45).stored().record().reason.as_deref(), Some("Terminating"));
}

#[test]
fn a_job_runs_only_once_its_trainer_does() {
    let initializer = SeenJob { initializer: true, ..running("dataset-initializer") };
    assert_eq!(Scenario::new().job(initializer).stored().record().state, State::Pending);
}

#[test]
fn blocked_time_is_not_scheduling() {
    let blocked = || Scenario::new().refusal(Problem::of(Obstacle::NameTaken, "")).stored().at(50);
    let freed = blocked().with(|it| it.refusal = None).stored();
    let seconds = |it: Scenario| it.record().totals_until(&it.family, at(60));
    let times = [seconds(blocked()), seconds(freed)].map(|totals| (totals.blocked_millis, totals.scheduling_millis));
    assert_eq!(times, [(60_000, 0), (50_000, 10_000)]);
}
