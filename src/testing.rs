//! What the unit tests share: seeded property tests, and objects built from the JSON that the API server would send.

use std::sync::Arc;

use jiff::Timestamp;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::{keys, seen_train_job::SeenTrainJob},
    observed::{job::SeenJob, pod::SeenPod},
};

pub const UID: &str = "5c1f6a52-0d0b-4c57-9a55-3f1f5d1f0a01";
pub const CALLER: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

/// `FUZZ_SEED` and `FUZZ_SCALE` turn the same properties into a longer search.
pub fn seeded(cases: u32) -> Config {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u32>().unwrap());
    let (seed, scale) = (number("FUZZ_SEED").unwrap_or(7), number("FUZZ_SCALE").unwrap_or(1));
    Config {
        cases: cases * scale,
        rng_seed: RngSeed::Fixed(seed.into()),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The sample, with a few of its values swapped for ones of any type.
pub fn json_like(sample: Value) -> impl Strategy<Value = Value> {
    fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| pointers(field, format!("{at}/{}", key.replace('/', "~1")), all))
            }
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(index, item)| pointers(item, format!("{at}/{index}"), all))
            }
            _ => {}
        }
        all.push(at);
    }
    let mut all = Vec::new();
    pointers(&sample, String::new(), &mut all);
    let odd = [
        json!(null),
        json!([]),
        json!({}),
        json!(true),
        json!(0),
        json!(-1),
        json!(0.5),
        json!(i32::MAX),
        json!(i32::MIN),
        json!(u64::MAX),
    ];
    let replacement = prop_oneof![prop::sample::select(odd.to_vec()), "[-a-c0-9$(),=€ ]{0,70}".prop_map(Value::from)];
    prop::collection::vec((prop::sample::select(all), replacement), 0..3).prop_map(move |swaps| {
        let mut value = sample.clone();
        for (pointer, replacement) in swaps {
            value.pointer_mut(&pointer).into_iter().for_each(|slot| *slot = replacement.clone());
        }
        value
    })
}

pub fn from<T: DeserializeOwned>(value: Value) -> T {
    crate::api::from_json(&value.to_string()).unwrap()
}

/// That many seconds after the job was created.
pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

pub fn train_job(spec: Value) -> SeenTrainJob {
    from(
        json!({"metadata": {"name": "mnist", "namespace": "team", "uid": UID, "creationTimestamp": at(0)}, "spec": spec}),
    )
}

pub fn launched_job(attempt: u32, launched: Timestamp) -> Arc<SeenJob> {
    Arc::new(SeenJob { replicated_job: keys::NODE.into(), attempt, launched: Some(launched), ..SeenJob::default() })
}

/// A pod of the first attempt, created at second 1, whose one container has the given status.
pub fn pod(rank: u32, scheduled: Option<i64>, container: Value) -> SeenPod {
    let mut status = container;
    status["name"] = "node".into();
    let placement = match scheduled {
        Some(seconds) => json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": at(seconds)}),
        None => {
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes fit"})
        }
    };
    from(json!({
        "metadata": {
            "name": format!("mnist-node-0-{rank}-x"),
            "uid": format!("pod-{rank}"),
            "creationTimestamp": at(1),
            "labels": {keys::REPLICATED_JOB: "node", keys::COMPLETION_INDEX: rank.to_string()},
        },
        "spec": {
            "nodeName": scheduled.map(|_| format!("gpu-{rank}")),
            "containers": [{"name": "node", "image": "trainer", "resources": {"limits": {"nvidia.com/gpu": 2}}}],
        },
        "status": {"conditions": [placement], "containerStatuses": [status]},
    }))
}

/// A replicated job with one container, named as its step requires.
pub fn replicated_job(name: &str, step: Option<&str>) -> Value {
    let container = [step, Some(name)].into_iter().flatten().find(|it| keys::is_initializer(it)).unwrap_or(keys::NODE);
    let labels = step.map_or(json!({}), |step| json!({keys::ANCESTOR_STEP: step}));
    let pod = json!({"spec": {"containers": [{"name": container, "image": "trainer"}]}});
    json!({"name": name, "template": {"metadata": {"labels": labels}, "spec": {"template": pod}}})
}

/// A runtime's spec.
pub fn runtime(ml_policy: Value, job_set: Value) -> Value {
    json!({"mlPolicy": ml_policy, "template": {"spec": job_set}})
}
