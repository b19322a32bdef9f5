//! What the policies' tables of examples are built from.

use serde_json::{Value, json};

use crate::{
    api::{env, keys, problem::Problem},
    render::workload::Workload,
    testing::from,
};

/// A replicated job whose container `node` has these fields.
pub fn group(name: &str, mut container: Value) -> Value {
    container["name"] = keys::NODE.into();
    json!({"name": name, "template": {"spec": {"template": {"spec": {"containers": [container]}}}}})
}

pub fn trainer(name: &str, container: Value) -> Value {
    let mut group = group(name, container);
    group["template"]["metadata"] = json!({"labels": {keys::ANCESTOR_STEP: keys::TRAINER}});
    group
}

/// Container fields that ask for 8 CPUs, and for that much of a resource. The resource `claim` is a claim.
pub fn asking(resource: &str, amount: u32) -> Value {
    match resource {
        "claim" => json!({"resources": {"limits": {"cpu": 8}, "claims": [{"name": "gpus"}]}}),
        _ => json!({"resources": {"limits": {"cpu": 8, resource: amount}}}),
    }
}

/// The job `train`, with `overrides` as its `spec.trainer`.
pub fn merge(policy: Value, groups: &[Value], overrides: Value) -> Result<Workload, Problem> {
    merge_on("runtime", policy, groups, overrides)
}

pub fn merge_on(runtime: &str, policy: Value, groups: &[Value], overrides: Value) -> Result<Workload, Problem> {
    let spec = from(json!({"runtimeRef": {"name": runtime}, "trainer": overrides}));
    Workload::new("train", &spec, from(json!({"mlPolicy": policy, "template": {"spec": {"replicatedJobs": groups}}})))
}

/// A literal's text, or the field that the variable reads.
pub fn value(workload: &Workload, group: &str, name: &str) -> Option<String> {
    let pod = &workload.groups.iter().find(|candidate| candidate.name == group)?.pod;
    let variable = env::containers(pod).find_map(|container| env::find(container, name))?.clone();
    variable.value.or_else(|| Some(variable.value_from?.field_ref?.field_path))
}

pub fn warns(workload: &Workload, words: &str) -> bool {
    workload.without_effect.iter().any(|warning| warning.contains(words))
}
