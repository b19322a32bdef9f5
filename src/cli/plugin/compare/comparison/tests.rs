use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    api::{record::State, training::Split},
    testing::{from, seeded},
};

/// It waits `queued` seconds, starts up for 10, and takes its steps: so many seconds for data, and 0.1 to compute.
fn run(name: &str, queued: f64, steps: u64, data: f64) -> Run {
    let split = Split { startup: 10.0, data: data * steps as f64, compute: 0.1 * steps as f64, ..Split::default() };
    Run {
        name: name.into(),
        namespace: "team".into(),
        state: State::Complete,
        seconds: Some(queued + split.total()),
        steps: Some(steps),
        step_seconds: Some(split.in_steps() / steps as f64),
        setup: Some(Setup::default()),
        phases: vec![("queued", queued), ("running", split.total())],
        training: Some(split),
        ..Run::default()
    }
}

fn told(a: Run, b: Run) -> Vec<String> {
    let comparison = Comparison::new(a, b);
    [vec![comparison.verdict], comparison.sequel].concat()
}

#[test]
fn the_answer_names_the_part_in_which_the_slower_run_lost_most() {
    let base = || run("base", 0.0, 500, 0.02);
    let unwatched = Run { training: None, steps: None, step_seconds: None, ..run("new", 0.0, 500, 0.1) };
    let cases = [
        (
            run("new", 0.0, 500, 0.1),
            vec![
                "new took 40s longer than base (110s against 70s), mostly waiting for data: 100 ms a step against 20 ms.",
            ],
        ),
        (
            run("new", 30.0, 500, 0.03),
            vec!["new took 35s longer than base (105s against 70s), mostly waiting in the queue: 30s against none."],
        ),
        (run("new", 1.0, 500, 0.02), vec!["base took about as long as new: 70s against 71s."]),
        (
            run("new", 0.0, 1000, 0.02),
            vec![
                "new took 60s longer than base (2m10s against 70s), mostly taking more steps: 1000 against 500.",
                "Step for step, they are about as fast: 120 ms against 120 ms.",
            ],
        ),
        (
            run("new", 0.0, 100, 0.2),
            vec![
                "base took 30s longer than new (70s against 40s), mostly taking more steps: 500 against 100.",
                "Step for step, new is slower (300 ms against 120 ms), mostly waiting for data: 200 ms a step against 20 ms.",
            ],
        ),
        (
            unwatched,
            vec![
                "new took 40s longer than base (110s against 70s), mostly running: 110s against 70s.",
                "No rank of new has reported, so the running time is compared as a whole.",
            ],
        ),
        (
            Run { state: State::Failed, namespace: "other".into(), ..base() },
            vec![
                "team/base took about as long as other/base: 70s against 70s.",
                "other/base failed, so it may not have done the same work.",
            ],
        ),
        (
            Run { state: State::Running, ..base() },
            vec!["A took about as long as B: 70s against 70s.", "B has not ended yet."],
        ),
        (
            Run { name: "new".into(), namespace: "team".into(), ..Run::default() },
            vec![
                "Their times cannot be compared: the trace of new has not ended.",
                "The image, resources, nodes and variables of new are not known.",
            ],
        ),
    ];
    for (other, expected) in cases {
        assert_eq!(told(base(), other), expected);
    }
}

#[test]
fn only_what_differs_in_the_setup_is_listed() {
    let with = |setup: Value| Run { setup: Some(from(setup)), ..Run::default() };
    let a =
        json!({"image": "t:1", "resources": {"limits.cpu": "8"}, "nodes": ["m", "n"], "env": ["A", "B"], "pods": 2});
    let b = json!({"image": "t:1", "resources": {"limits.cpu": "2", "limits.memory": "1Gi"}, "nodes": ["n", "o"], "env": ["A"], "pods": 2});
    let comparison = Comparison::new(with(a), with(b));
    let expected = json!([
        {"what": "limits.cpu", "a": ["8"], "b": ["2"]},
        {"what": "limits.memory", "a": [], "b": ["1Gi"]},
        {"what": "nodes", "a": ["m"], "b": ["o"]},
        {"what": "env", "a": ["B"], "b": []},
    ]);
    assert_eq!((json!(comparison.differences), comparison.same), (expected, vec!["runtime", "image"]));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_parts_add_up_to_the_difference_whichever_run_is_first(runs in [(0.0..100.0, 1..5000u64, 0.0..1.0), (0.0..100.0, 1..5000u64, 0.0..1.0)]) {
        let [a, b] = runs.map(|(queued, steps, data)| run("", queued, steps, data));
        let expected = b.seconds.unwrap() - a.seconds.unwrap();
        let sum = |a: &Run, b: &Run| parts::of(a, b).iter().map(|part| part.difference).sum::<f64>();
        prop_assert!((sum(&a, &b) - expected).abs() < 0.01 && (sum(&b, &a) + expected).abs() < 0.01);
    }
}
