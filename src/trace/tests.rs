use std::{collections::HashSet, sync::Arc};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    ledger::Ledger,
    origin::{self, Carrier, Wishes},
    sampler::Sampler,
    span::{Span, attributes, names},
    timeline,
};
use crate::{
    api::{
        Labels, keys,
        reason::Ending,
        record::{Origin, Record, State},
    },
    lifecycle::{inputs::Finish, observe::follow_suspension},
    observed::{event::SeenEvent, family::Family, pod::SeenPod},
    testing::{CALLER, UID, at, launched_job, pod, seeded, train_job},
};

fn decide(annotations: &[(&str, &str)], always: bool) -> origin::Decision {
    let annotations = annotations.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect();
    let wishes = Wishes { sampler: Sampler::TRAINING, always, budget: 2000, attributes: Labels::new() };
    origin::decide(UID, &Carrier { annotations: &annotations, env: &Labels::new() }, wishes)
}

fn ran(started: i64, finished: i64, exit_code: i32, reason: &str) -> Value {
    json!({"terminated": {"startedAt": at(started), "finishedAt": at(finished), "exitCode": exit_code, "reason": reason}})
}

fn exited(rank: u32, finished: i64, exit_code: i32, reason: &str) -> SeenPod {
    SeenPod { terminal: true, ..pod(rank, Some(2), json!({"state": ran(5, finished, exit_code, reason)})) }
}

fn noted(pods: Vec<SeenPod>) -> (Family, Record) {
    let job = Arc::new(train_job(json!({"runtimeRef": {"name": "torch"}})));
    let family = Family {
        train_job: job,
        jobs: vec![launched_job(0, at(0))],
        pods: pods.into_iter().map(Arc::new).collect(),
        ..Family::default()
    };
    let mut record = Record::open(&family, Some(decide(&[], false).origin));
    record.note(&family);
    (family, record)
}

fn exported(family: &Family, record: &Record) -> Vec<Span> {
    let origin: &Origin = record.origin.as_ref().unwrap();
    Ledger::default().unsent(timeline::spans(family, record, None), origin.parent().unwrap().span_id, origin.budget)
}

fn named<'a>(spans: &'a [Span], name: &str) -> Vec<&'a Span> {
    spans.iter().filter(|span| span.name == name).collect()
}

fn finish(state: State, ending: Ending, time: jiff::Timestamp) -> Finish {
    Finish { state, ending, message: String::new(), time }
}

#[test]
fn an_unsampled_caller_silences_the_job_unless_it_asks_always() {
    let unsampled = CALLER.replace("-01", "-00");
    let quiet = decide(&[(keys::TRACEPARENT, &unsampled)], false).origin;
    assert_eq!((quiet.budget, quiet.for_pods(UID, "node", 0).unwrap().to_string()), (0, unsampled.clone()));

    let forced = decide(&[(keys::TRACEPARENT, &unsampled)], true).origin;
    assert!(forced.root && forced.is_exported());
    assert_eq!(forced.link, Some(unsampled));
}

#[test]
fn a_bad_tracestate_leaves_the_parent_standing() {
    let decision = decide(&[(keys::TRACEPARENT, CALLER), (keys::TRACESTATE, "no equals sign")], false);
    assert_eq!((decision.origin.traceparent.as_str(), decision.origin.tracestate.as_str()), (CALLER, ""));
    assert_eq!(decision.faults, ["Ignored opentelemetry.io/tracestate: member 1 is not a valid key=value."]);
}

#[test]
fn the_earliest_failure_is_named_although_its_rank_is_not_the_lowest() {
    let (_, record) = noted(vec![exited(0, 31, 1, "Error"), exited(1, 30, 137, "OOMKilled")]);
    assert_eq!(
        record.first_failure().unwrap().to_string(),
        "pod mnist-node-0-1-x (node rank 1, node gpu-1): OOMKilled, exit code 137"
    );
}

#[test]
fn failures_within_one_second_are_declared_a_tie() {
    let (family, mut record) = noted(vec![exited(0, 30, 1, "Error"), exited(1, 30, 2, "Error")]);
    let first = record.first_failure().unwrap().clone();
    assert_eq!((first.rank, &first.tied_with[..]), (0, &["mnist-node-0-1-x".to_owned()][..]));
    record.note(&family);
    assert_eq!(record.first_failure(), Some(&first));
}

#[test]
fn a_pod_deleted_for_failing_keeps_its_own_cause() {
    let failed = SeenPod { deletion_requested: Some(at(30)), ..exited(1, 30, 3, "Error") };
    let peer = SeenPod { deletion_requested: Some(at(30)), ..exited(0, 30, 143, "Error") };
    let (_, record) = noted(vec![peer, failed]);
    assert_eq!(
        record.first_failure().unwrap().to_string(),
        "pod mnist-node-0-1-x (node rank 1, node gpu-1): Error, exit code 3"
    );
}

#[test]
fn a_run_is_the_same_span_as_it_moves_to_last_state() {
    let crash = ran(5, 9, 137, "OOMKilled");
    let stages = [
        json!({"state": crash}),
        json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": crash}),
        json!({"restartCount": 1, "state": {"running": {"startedAt": at(20)}}, "lastState": crash}),
    ];
    let runs = stages.map(|status| {
        let (family, record) = noted(vec![pod(0, Some(2), status)]);
        named(&exported(&family, &record), names::RUN).into_iter().cloned().collect::<Vec<_>>()
    });
    assert_eq!(runs[0].len(), 1);
    assert!(runs.iter().all(|run| *run == runs[0]));
}

#[test]
fn a_stall_is_one_span_whatever_the_kubelet_calls_it() {
    let waiting = |reason: &str| pod(0, Some(2), json!({"state": {"waiting": {"reason": reason, "message": reason}}}));
    let (mut family, mut record) = noted(vec![waiting("ErrImagePull")]);
    let before = exported(&family, &record);
    family.pods = vec![Arc::new(waiting("ImagePullBackOff"))];
    record.note(&family);
    assert_eq!(named(&before, "pod.stuck ErrImagePull").len(), 1);
    assert_eq!(exported(&family, &record), before);
}

#[test]
fn a_failed_mount_stops_being_the_cause_once_the_pull_begins() {
    let event = |reason: &str, seconds| SeenEvent { reason: reason.into(), time: at(seconds), ..SeenEvent::default() };
    let mut waiting = SeenPod { events: vec![event("FailedMount", 3)], ..pod(0, Some(2), json!({})) };
    assert_eq!(crate::observed::cause::stall(&waiting).unwrap().reason, "FailedMount");
    waiting.events.push(event("Pulling", 9));
    assert_eq!(crate::observed::cause::stall(&waiting), None);
}

#[test]
fn time_goes_to_the_phase_that_held_the_job_up() {
    let mut late = SeenPod { terminal: true, ..pod(1, Some(10), json!({"state": ran(40, 100, 0, "Completed")})) };
    let message =
        "Successfully pulled image \"trainer\" in 2s (0m25.0s including waiting). Image size: 9 bytes.".into();
    late.events.push(SeenEvent {
        reason: "Pulled".into(),
        container: "node".into(),
        message,
        time: at(36),
        ..SeenEvent::default()
    });
    let (family, mut record) = noted(vec![exited(0, 100, 0, "Completed"), late]);
    record.close(&family, &finish(State::Complete, Ending::AllJobsCompleted, at(101)));
    assert_eq!(record.totals.phases().map(|(_, seconds)| seconds), [0.0, 10.0, 25.0, 5.0, 61.0, 0.0]);
    assert_eq!(
        (record.totals.last_pod.as_deref(), record.totals.idle_gpu_seconds()),
        (Some("mnist-node-0-1-x"), 2.0 * (38.0 + 30.0))
    );
}

#[test]
fn a_thousand_pods_fit_the_budget_with_the_failed_and_the_slowest() {
    let mut pods: Vec<_> = (0..1000).map(|rank| exited(rank, 60, 0, "Completed")).collect();
    (pods[700], pods[701]) = (exited(700, 50, 137, "OOMKilled"), exited(701, 52, 1, "Error"));
    pods[900] = SeenPod { terminal: true, ..pod(900, Some(2), json!({"state": ran(45, 60, 0, "Completed")})) };
    let (family, mut record) = noted(pods);
    record.close(&family, &finish(State::Failed, Ending::FailedJobs, at(61)));
    let spans = exported(&family, &record);
    let ranks: HashSet<_> = named(&spans, names::RUN)
        .iter()
        .map(|span| span.attribute(attributes::NODE_RANK).unwrap().to_string())
        .collect();
    assert!(spans.len() <= 2000);
    assert!(["0", "700", "701", "900"].iter().all(|rank| ranks.contains(*rank)));
    assert_eq!(record.totals.pods_summarised as usize, 1000 - ranks.len());
}

#[test]
fn endless_restarts_and_suspensions_keep_the_record_and_the_trace_bounded() {
    let (mut family, mut record) = noted(Vec::new());
    let (mut ledger, mut sent) = (Ledger::default(), 0);
    for attempt in 0..300 {
        let now = at(100 * i64::from(attempt));
        let fresh = |rank| SeenPod {
            attempt,
            created: now,
            uid: format!("{attempt}/{rank}"),
            ..exited(rank, now.as_second() - at(0).as_second(), 1, "Error")
        };
        (family.jobs, family.pods) = (vec![launched_job(attempt, now)], (0..150).map(fresh).map(Arc::new).collect());
        record.note(&family);
        record.restart(&family, attempt + 1, now);
        for suspend in [true, false] {
            Arc::make_mut(&mut family.train_job).suspend = suspend;
            follow_suspension(&mut record, &family, now);
        }
        let parent = record.origin.as_ref().unwrap().parent().unwrap().span_id;
        for span in ledger.unsent(timeline::spans(&family, &record, None), parent, 2000) {
            ledger.acknowledge(span.id, span.quota);
            sent += 1;
        }
    }
    assert!((500..=1900).contains(&sent), "{sent}");
    let bytes = serde_json::to_string(&record).unwrap().len();
    assert!(bytes < 16_000, "{bytes}");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn skewed_clocks_give_ordered_spans_and_totals_that_add_up(times in prop::collection::vec([-20i64..60, -20..60, -20..60], 1..5), end in -5i64..80) {
        let skewed = |(rank, [scheduled, started, finished]): (u32, [i64; 3])| SeenPod { terminal: true, ..pod(rank, Some(scheduled), json!({"state": ran(started, finished, 0, "")})) };
        let (family, mut record) = noted((0..).zip(times).map(skewed).collect());
        record.close(&family, &finish(State::Complete, Ending::AllJobsCompleted, at(end)));
        let spans = exported(&family, &record);
        for (index, span) in spans.iter().enumerate().skip(1) {
            let parent = spans[..index].iter().find(|earlier| earlier.id == span.parent);
            prop_assert!(span.start < span.end && parent.is_some_and(|parent| parent.start <= span.start), "{span:?}");
        }
        for (schedule, run) in named(&spans, names::SCHEDULE).into_iter().zip(named(&spans, names::RUN)) {
            prop_assert!(schedule.start < run.start && schedule.end <= run.start);
        }
        prop_assert_eq!(record.totals.phases().iter().map(|(_, seconds)| seconds).sum::<f64>(), end.max(0) as f64);
    }
}

#[test]
fn a_pod_that_failed_in_the_second_of_its_restart_has_failed_before_and_after_its_deletion() {
    let running = pod(2, Some(2), json!({"state": {"running": {"startedAt": at(5)}}}));
    let failed = [exited(0, 30, 1, "Error"), exited(1, 30, 2, "Error")];
    let (mut family, mut record) = noted([&failed[..], &[running]].concat());
    record.restart(&family, 1, at(30));
    let failures = |family: &Family| -> Vec<_> {
        named(&exported(family, &record), names::RUN).iter().map(|span| span.error.is_some()).collect()
    };
    assert_eq!(failures(&family), [true, true]);

    let deleted = |pod| Arc::new(SeenPod { deletion_requested: Some(at(31)), ..pod });
    family.pods = failed.into_iter().chain([exited(2, 30, 1, "Error")]).map(deleted).collect();
    assert_eq!(failures(&family), [true, true, false]);
}

#[test]
fn a_pod_that_we_stopped_has_not_failed_however_late_its_deletion_is_stamped() {
    for (finished, deleted, has_failed) in [(30, 30, false), (30, 31, false), (29, 30, true)] {
        let stopped = SeenPod { deletion_requested: Some(at(deleted)), ..exited(0, finished, 143, "Error") };
        let (family, mut record) = noted(vec![stopped]);
        record.close(&family, &finish(State::Complete, Ending::AllJobsCompleted, at(30)));
        assert_eq!(
            named(&exported(&family, &record), names::RUN)[0].error.is_some(),
            has_failed,
            "{finished} {deleted}"
        );
    }
}
