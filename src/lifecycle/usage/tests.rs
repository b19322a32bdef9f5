use serde_json::{Value, json};

use super::*;
use crate::testing::{at, from};

/// A job that has run on one GPU since second 0.
fn usage(mut fields: Value, second: i64) -> Usage {
    let meter = json!({"at": at(0), "holding": {"pods": 1, "gpus": 1, "phase": "Running"}});
    json_patch::merge(&mut fields, &json!({"meter": meter}));
    from::<Record>(fields).usage(Unit::Gpu, at(second))
}

fn told(usage: &Usage) -> String {
    let parts = usage.parts().map(|(activity, seconds)| (<&str>::from(activity), seconds));
    let parts = parts.chain(usage.lost.iter().map(|(cause, seconds)| (cause.as_str(), *seconds)));
    Vec::from_iter(parts.filter(|it| it.1 > 0.0).map(|(name, seconds)| format!("{name} {seconds:.0}"))).join(", ")
}

fn training(seconds: Value) -> Value {
    json!({"watching": "On", "training": {"run": {"from": at(0), "seconds": seconds}}})
}

#[test]
fn running_time_is_split_as_far_as_the_ranks_have_said() {
    let steps = || training(json!({"startup": 20, "data": 10, "compute": 70}));
    let with = |mut base: Value, more| {
        json_patch::merge(&mut base, &more);
        base
    };
    let hang = json!({"findings": [{"kind": "NoProgress", "since": at(100)}]});
    let lost = |reason, seconds: i64| json!({"meter": {"lost": [{"reason": reason, "millis": seconds * 1000}]}});
    let cases = [
        (json!({}), 1000, "unknown 1000", None),
        (json!({"watching": "On"}), 100, "startup 100", Some(0)),
        (json!({"watching": "On"}), 1000, "startup 300, unknown 700", None),
        (json!({"watching": "On", "state": "Complete"}), 100, "unknown 100", None),
        (steps(), 100, "startup 20, data 10, compute 70", Some(80)),
        (steps(), 110, "startup 22, data 11, compute 77", Some(80)),
        (steps(), 1000, "startup 140, data 70, compute 490, unknown 300", Some(80)),
        (with(steps(), hang), 1000, "startup 20, data 10, compute 70, stalled 900", Some(8)),
        (with(steps(), lost("OOMKilled", 30)), 100, "startup 20, data 10, compute 70, OOMKilled 30", Some(50)),
        (with(steps(), lost("\"}", 500)), 100, "startup 20, data 10, compute 70, Other 80", Some(0)),
    ];
    for (fields, second, expected, goodput) in cases {
        let usage = usage(fields.clone(), second);
        let percent = usage.goodput().map(|goodput| (goodput * 100.0).round() as i32);
        assert_eq!((&*told(&usage), percent), (expected, goodput), "{fields}");
    }
}

#[test]
fn a_counter_keeps_to_the_total_and_never_goes_down_when_past_time_is_seen_anew() {
    let stages = [
        (usage(json!({"watching": "On"}), 30), "startup 30"),
        (usage(training(json!({"startup": 20, "compute": 20})), 40), "compute 10"),
        (usage(training(json!({"startup": 20, "compute": 15})), 35), ""),
        (usage(training(json!({"startup": 20, "compute": 80})), 100), "compute 60"),
    ];
    let mut counted = Usage::default();
    for (usage, expected) in stages {
        let more = usage.beyond(&counted);
        assert_eq!(told(&more), expected);
        counted += &more;
    }
    assert_eq!(counted.total().round(), 100.0);
}
