use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{
    api::record::Record,
    health::{examples::*, failures},
    observed::family::Family,
    testing::{at, seeded},
};

fn look(record: &mut Record, pods: &[SeenPod], seconds: i64) {
    let family = Family { pods: pods.iter().cloned().map(Arc::new).collect(), ..Family::default() };
    record.findings = weigh(
        &record.findings,
        failures::of(record, &family),
        &record.current_pods(&family),
        Some(0),
        None,
        at(seconds),
    );
}

/// As in "Exception 1, then Exception 0, survived Exit 2", with each pod's index.
fn outline(findings: &[Finding]) -> String {
    let word = |it: &Finding| {
        let role = if it.survived {
            "survived "
        } else if it.consequence {
            "then "
        } else {
            ""
        };
        format!("{role}{} {}", it.kind, it.slot.node_rank)
    };
    findings.iter().map(word).collect::<Vec<_>>().join(", ")
}

fn deleted(rank: u32, seconds: i64) -> SeenPod {
    SeenPod { deletion_requested: Some(at(seconds)), ..exited(rank, seconds + 1, 143, "") }
}

fn versioned(pod: SeenPod, version: u64) -> SeenPod {
    SeenPod { troubled_at: Some(version), ..pod }
}

fn out_of_memory(rank: u32, seconds: i64) -> SeenPod {
    let mut state = exit(3, seconds, 137, "");
    state["terminated"]["reason"] = "OOMKilled".into();
    with_status(rank, json!({"state": state}))
}

/// The pods as they are at second 400, and what is to be made of them.
fn cases() -> Vec<(Vec<SeenPod>, &'static str)> {
    let segfault = json!({"rank": 1, "worldSize": 2, "time": at(391), "signal": "SIGSEGV"});
    let crash_loop = json!({"restartCount": 5, "lastState": exit(380, 390, 1, ""), "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    vec![
        (vec![live(0), exited(1, 390, 0, "")], ""),
        (vec![died(0, lost_peer(0, 391)), died(1, raised(1, 390, "bad", 30))], "Exception 1, then Exception 0"),
        // The victim's clock is ahead of the culprit's, or the culprit took its time to dump core.
        (vec![died(0, lost_peer(0, 385)), died(1, segfault)], "Signal 1, then Exception 0"),
        (vec![died(0, lost_peer(0, 390)), live(1)], "then Exception 0"),
        (vec![exited(0, 390, 1, ""), out_of_memory(1, 390)], "OOMKilled 1, then Exit 0"),
        (vec![exited(0, 391, 1, ""), exited(1, 390, 3, "")], "Exit 1, then Exit 0"),
        (vec![exited(0, 350, 1, ""), lost(1, 390)], "NodeLost 1, then Exit 0"),
        (vec![exited(0, 200, 1, ""), lost(1, 390)], "Exit 0, NodeLost 1"),
        (vec![exited(0, 391, 1, ""), deleted(1, 390)], "Deleted 1, then Exit 0"),
        (vec![SeenPod { deletion_requested: Some(at(390)), ..exited(0, 390, 143, "") }], "Deleted 0"),
        // Within one second the versions decide, unless a list has lost their order.
        (vec![versioned(deleted(0, 390), 8), versioned(exited(1, 390, 1, ""), 9)], "Deleted 0, then Exit 1"),
        (
            vec![versioned(deleted(0, 390), 8).out_of_order(), versioned(exited(1, 390, 1, ""), 9).out_of_order()],
            "Exit 1, then Deleted 0",
        ),
        (vec![struck(SeenPod { terminal: true, ..exited(0, 20, 0, "") }, 390, "Evicted", ""), live(1)], ""),
        (
            vec![versioned(deleted(0, 390), 8), versioned(exited(1, 390, 1, ""), 7).out_of_order()],
            "Exit 1, then Deleted 0",
        ),
        (
            vec![versioned(deleted(0, 390), 8).out_of_order(), versioned(exited(1, 390, 1, ""), 7)],
            "Exit 1, then Deleted 0",
        ),
        (vec![deleted(0, 392), exited(1, 390, 1, "")], "Exit 1, then Deleted 0"),
        (vec![exited(0, 391, 1, ""), struck(live(1), 390, "Preempted", "")], "Preempted 1, then Exit 0"),
        (vec![restarted(0, exit(3, 20, 1, ""), 22), out_of_memory(1, 90)], "OOMKilled 1, survived Exit 0"),
        (vec![restarted(0, exit(3, 20, 1, ""), 22), live(1)], "survived Exit 0"),
        (vec![restarted(0, exit(3, 380, 1, ""), 382), live(1)], "Exit 0"),
        (vec![with_status(0, crash_loop), live(1)], "CrashLoop 0, Exit 0"),
    ]
}

#[test]
fn what_ended_the_job_comes_first() {
    for (number, (pods, expected)) in cases().into_iter().enumerate() {
        let mut record = open_record();
        look(&mut record, &pods, 400);
        assert_eq!(outline(&record.findings), expected, "case {number}");
        let once = record.findings.clone();
        look(&mut record, &pods, 400);
        assert_eq!(record.findings, once, "case {number}, seen again");
        look(&mut record, &[], 400);
        assert_eq!(
            outline(&record.findings[..once.len().min(1)]),
            outline(&once[..once.len().min(1)]),
            "case {number}, with its pods gone"
        );
    }
}

#[test]
fn one_death_that_is_told_twice_has_not_recurred() {
    let has_recurred = |micros| {
        let (mut record, mut again) = (open_record(), raised(1, 390, "bad", 30));
        again["time"] = json!(at(390) + SignedDuration::from_micros(micros));
        look(&mut record, &[died(1, raised(1, 390, "bad", 30))], 400);
        look(&mut record, &[exited(1, 391, 1, &last_words(again))], 400);
        record.findings[0].previous.is_some()
    };
    assert_eq!([1, 900_000].map(has_recurred), [false, true]);
}

#[test]
fn a_victim_is_not_put_first_by_what_happened_to_it_long_ago() {
    let mut record = open_record();
    let twice =
        with_status(0, json!({"restartCount": 1, "lastState": exit(3, 100, 1, ""), "state": exit(102, 5001, 1, "")}));
    look(&mut record, &[twice, out_of_memory(1, 5000)], 5002);
    assert_eq!(outline(&record.findings), "OOMKilled 1, then Exit 0");
}

#[test]
fn a_failure_is_told_with_no_more_than_the_evidence_shows() {
    let cases = [
        (
            vec![died(1, raised(1, 390, "bad label 7", 30))],
            "rank 1 raised ValueError: bad label 7, at train.py:42, in step 30 (pod mnist-node-0-1-x, node gpu-1)",
        ),
        (
            vec![died(0, raised(0, 390, "bad", 30)), died(1, raised(1, 391, "bad", 30))],
            "the program raised ValueError: bad, at train.py:42, in step 30, on all 2 ranks",
        ),
        (vec![exited(1, 390, 139, "")], "container node of pod mnist-node-0-1-x was killed by SIGSEGV (node gpu-1)"),
        (
            vec![exited(1, 390, 1, "traintrace/9 {}")],
            "container node of pod mnist-node-0-1-x exited with code 1 (node gpu-1)",
        ),
        (vec![lost(1, 390)], "node gpu-1 stopped answering (pod mnist-node-0-1-x)"),
        (
            vec![struck(live(1), 390, "Evicted", "Too much disk")],
            "pod mnist-node-0-1-x was evicted: Too much disk (node gpu-1)",
        ),
        (
            vec![exited(0, 390, 1, ""), exited(1, 390, 2, "")],
            "container node of pod mnist-node-0-0-x exited with code 1 (node gpu-0); mnist-node-0-1-x failed in the same second, so the timestamps cannot tell which was first",
        ),
    ];
    for (pods, expected) in cases {
        let mut record = open_record();
        look(&mut record, &pods, 400);
        assert_eq!(record.findings[0].sentence(None), expected);
    }
}

#[test]
fn forged_last_words_cannot_put_their_pod_first_or_reach_a_terminal() {
    let forged = json!({"rank": 9, "worldSize": 2, "time": at(-999), "exception": "E\u{1b}[2J", "message": "at s3://me:pw@b\r\n", "pod": "other"});
    let mut record = open_record();
    look(&mut record, &[exited(0, 390, 1, &last_words(forged))], 400);
    let finding = &record.findings[0];
    assert_eq!((finding.rank, finding.since, finding.pod.as_deref()), (None, at(3), Some("mnist-node-0-0-x")));
    assert!(!finding.detail.contains(char::is_control) && !finding.detail.contains("pw"), "{finding:?}");
}

#[test]
fn a_thousand_pods_that_each_fail_in_their_own_way_take_under_24_kib() {
    let pod = |rank: u32| {
        let death = json!({"rank": rank, "time": at(390), "exception": "E".repeat(200), "message": "€".repeat(400), "location": format!("{rank}{}", "f".repeat(200))});
        exited(rank, 391, 1, &format!("{}{}", last_words(death), "\n  File x, line 1".repeat(200)))
    };
    let mut record = open_record();
    look(&mut record, &(0..1000).map(pod).collect::<Vec<_>>(), 400);
    let bytes = json!(record.findings).to_string().len();
    assert!(
        record.findings.len() == MAX_CAUSES && bytes < 24 << 10,
        "{} findings in {bytes} bytes",
        record.findings.len()
    );
}

/// One rank raises, and each of the others follows in one of the ways that peers do.
fn collapse_of_a_job() -> impl Strategy<Value = Vec<SeenPod>> {
    (0..12u32, prop::collection::vec((0..4u8, 0..3i64), 12)).prop_map(|(culprit, fates)| {
        let pod = |(rank, (fate, delay)): (u32, (u8, i64))| match fate {
            _ if rank == culprit => died(rank, raised(1, 390, "bad", 30)),
            0 => died(rank, lost_peer(0, 389 + delay)),
            1 => exited(rank, 390 + delay, 1 + rank as i32, ""),
            2 => deleted(rank, 391 + delay),
            _ => live(rank),
        };
        (0..).zip(fates).map(pod).collect()
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_verdict_is_the_same_in_whatever_order_the_pods_are_seen_to_end(
        pods in prop_oneof![collapse_of_a_job(), prop::sample::select(cases()).prop_map(|(pods, _)| pods)].prop_flat_map(|pods| Just(pods).prop_shuffle()),
    ) {
        let (mut at_once, mut one_by_one) = (open_record(), open_record());
        look(&mut at_once, &pods, 400);
        (1..=pods.len()).for_each(|seen| look(&mut one_by_one, &pods[..seen], 400));
        prop_assert_eq!(one_by_one.root_cause(), at_once.root_cause());
        if pods.len() == 12 {
            prop_assert_eq!(at_once.root_cause().map(|cause| cause.error.as_str()), Some("ValueError"));
        }
    }
}
