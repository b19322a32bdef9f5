use std::sync::Arc;

use super::*;
use crate::{
    api::{
        heartbeat::{Group, Pace, Phase, ProcessState, RankReport},
        training::Training,
    },
    health::examples::*,
    testing::at,
};

/// Four pods, of which those with a report have just been heard.
fn look(record: &mut Record, reports: Vec<RankReport>, seconds: i64) -> Assessment {
    let pods = (0..4).map(live).map(Arc::new).collect();
    let assessment =
        assess(record, &Family { pods, heartbeats: one_a_pod(reports, seconds), ..Family::default() }, at(seconds));
    record.findings.clone_from(&assessment.findings);
    assessment
}

fn said(reports: Vec<RankReport>, seconds: i64) -> String {
    let findings = look(&mut open_record(), reports, seconds).findings;
    let told = |it: &Finding| format!("{} {:?}: {}", it.kind, it.rank, it.detail);
    findings.iter().map(told).collect::<Vec<_>>().join(" | ")
}

/// Rank 2 is `odd`, and the others are `usual`.
fn world(usual: impl Fn(u32) -> RankReport, odd: RankReport) -> Vec<RankReport> {
    (0..4).map(|rank| if rank == 2 { odd.clone() } else { usual(rank) }).collect()
}

fn hung(seconds: i64) -> Vec<RankReport> {
    world(|rank| waiting(rank, 4, seconds), stuck(2, 4, seconds))
}

fn exiting(rank: u32, seconds: i64) -> RankReport {
    RankReport { state: ProcessState::Exiting, stack: Vec::new(), groups: Vec::new(), ..stuck(rank, 4, seconds) }
}

fn unanswered(rank: u32, seconds: i64) -> RankReport {
    RankReport { unanswered: true, stack: Vec::new(), groups: Vec::new(), ..stuck(rank, 4, seconds) }
}

#[test]
fn a_hang_names_the_rank_that_the_others_wait_for_or_none() {
    let (waits, culprit) = (|rank| waiting(rank, 4, 32), || stuck(2, 4, 32));
    let in_group = |rank, group| RankReport { groups: vec![inside(group, "all_reduce")], ..waits(rank) };
    let behind_in_b = Group { name: "b".into(), size: 2, issued: 6, pending: None };
    let cases = [
        (hung(29), ""),
        (
            hung(32),
            "NoProgress Some(2): rank 2 is in load_batch, at data.py:88. The other 3 ranks wait for it in all_reduce 7, at train.py:61",
        ),
        (
            world(waits, RankReport { state: ProcessState::HoldsGil, ..culprit() }),
            "NoProgress Some(2): rank 2 holds the GIL in load_batch",
        ),
        (
            world(waits, RankReport { state: ProcessState::Stopped, ..waits(2) }),
            "NoProgress Some(2): rank 2 is stopped",
        ),
        (
            world(waits, RankReport { state: ProcessState::Exited, ..culprit() }),
            "NoProgress Some(2): rank 2 has exited",
        ),
        // Ranks 0 and 1 wait for rank 3, which itself waits for rank 2.
        (
            vec![
                in_group(0, "a"),
                in_group(1, "a"),
                RankReport { groups: vec![behind_in_b], ..culprit() },
                in_group(3, "b"),
            ],
            "NoProgress Some(2): rank 2 is in load_batch",
        ),
        (world(waits, waits(2)), "NoProgress None: all 4 ranks wait in all_reduce 7, at train.py:61. None is missing"),
        (vec![waits(0), stuck(1, 4, 32), culprit(), waits(3)], "NoProgress None: ranks 1-2 are in load_batch"),
        (
            world(waits, RankReport { groups: vec![inside("all", "broadcast")], ..waits(2) }),
            "CollectiveMismatch Some(2): the ranks disagree on collective 7: rank 2 is in broadcast, at train.py:61, but ranks 0-1,3 are in all_reduce",
        ),
        (world(waits, RankReport { phase: Phase::Saving, ..culprit() }), ""),
        (world(waits, RankReport { phase: Phase::Compiling, ..culprit() }), ""),
        // It evaluates by itself, and gets one batch after another.
        (world(waits, RankReport { idle_seconds: 1.0, ..culprit() }), ""),
        (world(waits, RankReport { slow_step_seconds: 2.0, ..culprit() }), ""),
        (vec![waits(0), waits(1), waits(3)], ""),
        (
            vec![
                in_group(0, "a"),
                waits(1),
                RankReport { groups: Vec::new(), communicating: true, ..waits(2) },
                waits(3),
            ],
            "NoProgress None: all 4 ranks wait for one another, in all_reduce 7, at train.py:61 (1 of them elsewhere)",
        ),
        (
            world(waits, exiting(2, 32)),
            "NoProgress Some(2): rank 2 is exiting. The other 3 ranks wait for it in all_reduce 7",
        ),
        // For all that we know, it waits as the others do.
        (world(waits, unanswered(2, 32)), ""),
        (
            world(|rank| waiting(rank, 4, 40), unanswered(2, 40)),
            "NoProgress None: no rank has ended a step, and not all have sent their stacks",
        ),
    ];
    for (number, (reports, expected)) in cases.into_iter().enumerate() {
        let seconds = reports[0].age_seconds as i64 + 4;
        let said = said(reports, seconds);
        assert!(said.starts_with(expected) && said.is_empty() == expected.is_empty(), "case {number}: {said}");
    }
}

#[test]
fn start_up_has_a_longer_allowance() {
    let starting = |seconds: i64| {
        let report = |rank, phase| RankReport {
            phase,
            first_step_age_seconds: None,
            groups: Vec::new(),
            ..stuck(rank, 4, seconds)
        };
        said(world(|rank| report(rank, Phase::Joining), report(2, Phase::Starting)), seconds)
    };
    assert_eq!(starting(319), "");
    assert!(
        starting(320).starts_with("NoProgress Some(2): rank 2 has not joined, and is in load_batch"),
        "{}",
        starting(320)
    );
}

#[test]
fn an_exit_has_the_allowance_of_start_up_whatever_the_ranks_last_waited_for() {
    let ending = |seconds| {
        let waited = RankReport { groups: vec![inside("all", "all_gather")], ..exiting(2, seconds) };
        said(world(|rank| exiting(rank, seconds), waited), seconds)
    };
    assert_eq!(ending(319), "");
    assert_eq!(ending(320), "NoProgress None: ranks 0-3 are exiting. No rank is seen to wait for another");
}

#[test]
fn a_program_that_takes_no_steps_does_not_hang_by_answering_late() {
    let stepless = |report| RankReport { first_step_age_seconds: None, ..report };
    assert_eq!(said(world(|rank| stepless(stuck(rank, 4, 900)), stepless(unanswered(2, 900))), 900), "");
}

#[test]
fn a_hang_is_a_plain_fact_at_first_and_silence_neither_announces_nor_ends_it() {
    let mut record = open_record();
    assert!(look(&mut record, hung(32), 32).hung_since.is_some());
    let found = record.findings.clone();
    assert_eq!((found[0].since, found[0].announced), (at(20), None));
    look(&mut record, hung(139), 139);
    assert!(look(&mut record, Vec::new(), 500).hung_since.is_none());
    assert_eq!(record.findings, found);
    look(&mut record, hung(501), 501);
    assert_eq!(record.findings[0].announced, Some(at(501)));
    look(&mut record, (0..4).map(|rank| moving(rank, 4, 510)).collect(), 510);
    assert_eq!((record.findings[0].until, record.findings[0].passed), (Some(at(510)), true));
}

#[test]
fn a_pause_that_clears_is_forgotten_and_gets_twice_as_long_next_time() {
    let mut record = open_record();
    look(&mut record, hung(32), 32);
    let pause = look(&mut record, (0..4).map(|rank| moving(rank, 4, 35)).collect(), 35).pause;
    assert_eq!((record.findings.len(), pause.as_ref().map(|pause| pause.seconds)), (0, Some(15)));
    record.training = Some(Box::new(Training { pauses: Vec::from_iter(pause), ..Training::default() }));
    assert_eq!([49, 50].map(|seconds| look(&mut record, hung(seconds), seconds).hung_since.is_some()), [false, true]);
}

#[test]
fn slow_ranks_starved_loaders_and_nans_are_named_with_their_reason() {
    let usual = Pace { steps: 200, seconds: 0.12, collectives: 0.02, spread: 0.005, ..Pace::default() };
    let (paced, slow) =
        (|rank, pace| RankReport { pace: Some(pace), ..moving(rank, 4, 60) }, Pace { collectives: 0.0, ..usual });
    let one = |pace| world(|rank| paced(rank, usual), paced(2, pace));
    let nan = |rank, step| RankReport { non_finite_step: step, ..moving(rank, 4, 60) };
    let straggler = "Straggler Some(2): rank 2 keeps the others waiting: it works 120 ms a step, against their 100 ms, and the difference is";
    let cases = [
        (one(usual), String::new()),
        (one(slow), format!("{straggler} compute")),
        (one(Pace { data: 0.02, ..slow }), format!("{straggler} waiting for data")),
        (one(Pace { garbage_collection: 0.015, ..slow }), format!("{straggler} garbage collection")),
        (one(Pace { throttled: 0.02, ..slow }), format!("{straggler} CPU throttling")),
        (one(Pace { collectives: 0.015, ..slow }), String::new()),
        (one(Pace { spread: 0.08, ..slow }), String::new()),
        (one(Pace { steps: 4, ..slow }), String::new()),
        (
            (0..4).map(|rank| paced(rank, Pace { data: 0.06, ..usual })).collect(),
            "SlowData None: every rank waits for its DataLoader for 50% of each step".into(),
        ),
        (
            world(|rank| nan(rank, Some(31)), nan(2, Some(30))),
            "NonFiniteLoss Some(2): the loss has been NaN or infinite since step 30, first on rank 2".into(),
        ),
        (
            world(|rank| nan(rank, Some(30)), nan(2, Some(30))),
            "NonFiniteLoss None: the loss has been NaN or infinite since step 30".into(),
        ),
    ];
    for (reports, expected) in cases {
        assert_eq!(said(reports, 60), expected);
    }
}
