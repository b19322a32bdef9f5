use serde_json::{Value, json};

use super::*;
use crate::{
    health::examples::with_status,
    lifecycle::scenario::Scenario,
    observed::pod::SeenPod,
    testing::{at, from},
};

/// At second 100, with a pod on each of `nodes` that has run since second 40.
fn job(nodes: &[Option<&str>], record: Value) -> Explanation {
    let pod = |(rank, node): (u32, &Option<&str>)| {
        let pod = with_status(rank, json!({"state": {"running": {"startedAt": at(40)}}}));
        SeenPod { attempt: 1, created: at(40), scheduled: node.map(|_| at(40)), node: node.map(Into::into), ..pod }
    };
    let family = Scenario::training().pods((0..).zip(nodes).map(pod)).family;
    let mut whole = json!({
        "state": "Running", "attempt": 1, "since": at(40),
        "launches": [{"replicatedJob": "node", "attempt": 1, "time": at(40)}],
        "stints": [
            {"index": 0, "attempt": 0, "from": at(0), "until": at(40)},
            {"index": 1, "attempt": 1, "from": at(40)},
        ],
    });
    json_patch::merge(&mut whole, &record);
    Explanation::new(&family, Some(from(whole)), at(100))
}

fn told<'a>(lanes: impl IntoIterator<Item = &'a Lane>) -> Vec<String> {
    let second = |time: Timestamp| time.duration_since(at(0)).as_secs();
    let lane = |lane: &Lane| {
        let bars = lane.bars.iter().filter(|bar| second(bar.from) < second(bar.until));
        let bars = bars.map(|bar| format!("{:?} {}-{}", bar.phase, second(bar.from), second(bar.until)));
        let marks = lane.marks.iter().map(|mark| format!("{:?} {}", mark.sign, second(mark.time)));
        format!("{}: {}", lane.name, Vec::from_iter(bars.chain(marks)).join(", "))
    };
    lanes.into_iter().map(lane).collect()
}

#[test]
fn a_finding_is_on_its_node_and_ends_with_its_attempt_and_a_victim_is_not_marked() {
    let job = job(
        &[Some("z"), Some("a"), None],
        json!({
            "findings": [
                {"kind": "NoProgress", "node": "a", "since": at(20), "survived": true},
                {"kind": "Exception", "node": "z", "since": at(39), "consequence": true},
                {"kind": "Straggler", "node": "z", "since": at(60), "attempt": 1},
            ],
            "recoveries": [{"time": at(40), "decision": "Recreate"}, {"time": at(50), "decision": "GiveUp"}],
            "training": {"checkpoints": [{"step": 5, "time": at(10)}]},
        }),
    );
    let whole = [
        "Attempts: Attempt 0-40, Attempt 40-100, Restart 40",
        "Findings: Troubled 20-40, Troubled 60-100, Trouble 20, Trouble 60",
        "Checkpoints: Checkpoint 10",
    ];
    assert_eq!(told(&overview(&job)), whole);
    let each = [
        "z: Running 40-100, Troubled 60-100, Trouble 60",
        "a: Running 40-100, Gone 0-40, Troubled 20-40, Trouble 20",
        "No node yet: Waiting 40-100",
    ];
    assert_eq!(told(&nodes(&job)), each);
}

#[test]
fn a_failed_job_has_a_lane_for_the_nodes_whose_pods_were_deleted() {
    let first = json!({"index": 0, "attempt": 0, "from": at(0), "until": at(40)});
    let last = json!({"index": 1, "attempt": 1, "from": at(40), "until": at(70)});
    let cases: [(&[_], _, &[&str]); 3] = [
        (&[], 1, &["a: Gone 40-70"]),
        (&[Some("b")], 1, &["b: Running 40-100", "a: Gone 40-70"]),
        (&[], 0, &["a: Gone 0-40"]),
    ];
    for (pods, period, expected) in cases {
        let setup = json!({"nodes": ["a"], "period": period});
        let job = job(pods, json!({"state": "Failed", "since": at(70), "stints": [first, last], "setup": setup}));
        assert_eq!(told(&nodes(&job)), expected);
    }
}

#[test]
fn the_lanes_shown_are_those_with_a_finding_and_then_the_first() {
    let mark = Mark { sign: Sign::Failure, time: at(0), label: String::new() };
    let lane = |name: &str| Lane {
        name: name.into(),
        marks: Vec::from_iter(name.ends_with('!').then(|| mark.clone())),
        bars: Vec::new(),
    };
    let lanes = ["a", "b", "c!", "d", "e!"].map(lane);
    for (most, expected) in [(1, "c! e!"), (3, "a c! e!"), (9, "a b c! d e!")] {
        let (shown, others) = choose(&lanes, most);
        assert_eq!(Vec::from_iter(shown.iter().map(|lane| &*lane.name)).join(" "), expected);
        assert_eq!(shown.len() + others.len(), lanes.len());
    }
}
