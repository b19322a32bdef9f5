//! Tells the scheduler where a Job's pods may go. It is all in the pod template, so it needs no webhook.

use k8s_openapi::{
    api::core::v1::{
        NodeSelectorRequirement, NodeSelectorTerm, PodAffinityTerm, PodSpec, PreferredSchedulingTerm, Toleration,
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta},
};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use super::{
    digest::hex,
    limits,
    workload::{Group, Workload},
};

pub(super) const EXCLUSIVE_TOPOLOGY: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";
/// Beside that, it says that an administrator has labelled and tainted nodes for each Job.
const NODE_SELECTOR_STRATEGY: &str = "alpha.jobset.sigs.k8s.io/node-selector";
const NAMESPACED_JOB: &str = "alpha.jobset.sigs.k8s.io/namespaced-job";
const NO_SCHEDULE_TAINT: &str = "alpha.jobset.sigs.k8s.io/no-schedule";
const JOB_KEY: &str = "jobset.sigs.k8s.io/job-key";
/// On a pod that has a PriorityClass. JobSet's webhook copies the priority's number, which a template does not have yet.
const PRIORITY_CLASS: &str = "traintrace.dev/priority-class";

const MAX_WEIGHT: i32 = 100;
/// How often a term is repeated, at most, to outweigh the user's own preferences.
const MAX_COPIES: i64 = 8;

/// The annotation's value for a replicated job. As in JobSet, its Job template wins over the whole runtime.
fn annotation<'a>(workload: &'a Workload, group: &'a Group, key: &str) -> Option<&'a String> {
    [&group.job_meta, &workload.metadata, &group.pod_meta].iter().find_map(|meta| meta.annotations.as_ref()?.get(key))
}

/// The node label whose domains the replicated job's Jobs each have to themselves.
pub(super) fn exclusive_topology<'a>(workload: &'a Workload, group: &'a Group) -> Option<&'a String> {
    annotation(workload, group, EXCLUSIVE_TOPOLOGY)
}

/// The value of JobSet's label that tells one Job from every other in the cluster.
pub(super) fn job_key(namespace: &str, job_name: &str) -> String {
    hex(digest(&SHA1_FOR_LEGACY_USE_ONLY, format!("{namespace}/{job_name}").as_bytes()).as_ref())
}

/// Applies exclusive placement if it is asked for, and the label by which other Jobs keep away from this one.
pub(super) fn place(
    (workload, group): (&Workload, &Group),
    (namespace, job_name): (&str, &str),
    meta: &mut ObjectMeta,
    pod: &mut PodSpec,
) {
    let class = pod.priority_class_name.as_deref().filter(|class| !class.is_empty()).map(label_value);
    if let Some(class) = &class {
        meta.labels.get_or_insert_default().insert(PRIORITY_CLASS.into(), class.clone());
    }
    match exclusive_topology(workload, group) {
        Some(_) if annotation(workload, group, NODE_SELECTOR_STRATEGY).is_some() => {
            select_reserved_nodes(pod, format!("{namespace}_{job_name}"))
        }
        Some(topology) => take_one_domain(pod, topology, &job_key(namespace, job_name), class.as_deref()),
        None => {}
    }
}

/// Jobs of another priority are not kept away, so that the scheduler can still preempt them.
fn take_one_domain(pod: &mut PodSpec, topology: &str, key: &str, class: Option<&str>) {
    let is = |key: &str, operator: &str, value: Option<&str>| LabelSelectorRequirement {
        key: key.into(),
        operator: operator.into(),
        values: value.map(|value| vec![value.into()]),
    };
    let term = |requirements| PodAffinityTerm {
        label_selector: Some(LabelSelector { match_expressions: Some(requirements), match_labels: None }),
        namespace_selector: Some(LabelSelector::default()),
        topology_key: topology.into(),
        ..PodAffinityTerm::default()
    };
    let same_priority = is(PRIORITY_CLASS, if class.is_some() { "In" } else { "DoesNotExist" }, class);
    let affinity = pod.affinity.get_or_insert_default();
    add(
        &mut affinity.pod_affinity.get_or_insert_default().required_during_scheduling_ignored_during_execution,
        term(vec![is(JOB_KEY, "In", Some(key))]),
    );
    add(
        &mut affinity.pod_anti_affinity.get_or_insert_default().required_during_scheduling_ignored_during_execution,
        term(vec![is(JOB_KEY, "Exists", None), is(JOB_KEY, "NotIn", Some(key)), same_priority]),
    );
}

fn select_reserved_nodes(pod: &mut PodSpec, namespaced_job: String) {
    pod.node_selector.get_or_insert_default().insert(NAMESPACED_JOB.into(), namespaced_job);
    let toleration = Toleration {
        key: Some(NO_SCHEDULE_TAINT.into()),
        operator: Some("Exists".into()),
        effect: Some("NoSchedule".into()),
        ..Toleration::default()
    };
    add(&mut pod.tolerations, toleration);
}

/// Only a preference, so a cluster with no other room still runs the job. It outweighs all of the user's together.
pub(super) fn avoid(pod: &mut PodSpec, nodes: &[String]) {
    if nodes.is_empty() {
        return;
    }
    // A requirement on a field takes exactly one value.
    let not_on = |node: &String| NodeSelectorRequirement {
        key: "metadata.name".into(),
        operator: "NotIn".into(),
        values: Some(vec![node.clone()]),
    };
    let preference =
        NodeSelectorTerm { match_fields: Some(nodes.iter().map(not_on).collect()), match_expressions: None };
    let affinity = pod.affinity.get_or_insert_default().node_affinity.get_or_insert_default();
    let terms = affinity.preferred_during_scheduling_ignored_during_execution.get_or_insert_default();
    let theirs: i64 = terms.iter().map(|term| i64::from(term.weight.max(0))).sum();
    let copies = (2 * theirs / i64::from(MAX_WEIGHT) + 1).min(MAX_COPIES);
    terms.extend((0..copies).map(|_| PreferredSchedulingTerm { preference: preference.clone(), weight: MAX_WEIGHT }));
}

fn add<T: PartialEq>(list: &mut Option<Vec<T>>, item: T) {
    let list = list.get_or_insert_default();
    if !list.contains(&item) {
        list.push(item);
    }
}

/// An object's name can be too long for a label.
fn label_value(name: &str) -> String {
    if name.len() <= limits::NAME { name.into() } else { hex(&digest(&SHA256, name.as_bytes()).as_ref()[..16]) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{from, replicated_job, runtime};

    /// The pod template, given the annotations of the runtime and of the Job template.
    fn placed(on_runtime: Value, on_job: Value, pod: Value) -> Value {
        let mut job = replicated_job("node", None);
        job["template"]["metadata"]["annotations"] = on_job;
        json_patch::merge(&mut job["template"]["spec"]["template"]["spec"], &pod);
        let mut runtime = runtime(Value::Null, json!({"replicatedJobs": [job]}));
        runtime["template"]["metadata"] = json!({"annotations": on_runtime});
        let workload = Workload::new("mnist", &from(json!({"runtimeRef": {"name": "r"}})), from(runtime)).unwrap();
        let (group, mut meta) = (&workload.groups[0], ObjectMeta::default());
        let mut pod = group.pod.clone();
        for _ in 0..2 {
            place((&workload, group), ("team", "mnist-node-0"), &mut meta, &mut pod);
        }
        json!({"metadata": meta, "spec": pod})
    }

    fn required<'a>(pod: &'a Value, kind: &str) -> &'a Value {
        &pod["spec"]["affinity"][kind]["requiredDuringSchedulingIgnoredDuringExecution"]
    }

    #[test]
    fn a_job_takes_one_domain_and_keeps_out_the_others_of_its_priority() {
        let (rack, zone) = (json!({EXCLUSIVE_TOPOLOGY: "rack"}), json!({EXCLUSIVE_TOPOLOGY: "zone"}));
        let key = job_key("team", "mnist-node-0");
        let theirs = json!({"topologyKey": "host"});
        let own = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [theirs]}});
        let cases = [
            (&rack, &json!({}), None, "rack", json!({"key": PRIORITY_CLASS, "operator": "DoesNotExist"})),
            (&rack, &zone, Some("high"), "zone", json!({"key": PRIORITY_CLASS, "operator": "In", "values": ["high"]})),
        ];
        for (on_runtime, on_job, class, topology, priority) in cases {
            let pod = placed(on_runtime.clone(), on_job.clone(), json!({"priorityClassName": class, "affinity": own}));
            let term = |all: Value| json!({"labelSelector": {"matchExpressions": all}, "namespaceSelector": {}, "topologyKey": topology});
            let job = |operator| json!({"key": JOB_KEY, "operator": operator, "values": [key]});
            let others = json!([{"key": JOB_KEY, "operator": "Exists"}, job("NotIn"), priority]);
            assert_eq!(*required(&pod, "podAffinity"), json!([term(json!([job("In")]))]));
            assert_eq!(*required(&pod, "podAntiAffinity"), json!([theirs, term(others)]));
            assert_eq!(pod["metadata"]["labels"][PRIORITY_CLASS], json!(class));
        }
        let shared = placed(json!({}), json!({}), json!({"priorityClassName": "x".repeat(200)}));
        assert_eq!(shared["spec"]["affinity"], Value::Null);
        assert_eq!(shared["metadata"]["labels"][PRIORITY_CLASS].as_str().unwrap().len(), 32);
    }

    #[test]
    fn reserved_nodes_are_selected_and_tolerated() {
        let pod = placed(json!({EXCLUSIVE_TOPOLOGY: "rack", NODE_SELECTOR_STRATEGY: "true"}), json!({}), json!({}));
        assert_eq!(pod["spec"]["nodeSelector"], json!({NAMESPACED_JOB: "team_mnist-node-0"}));
        let toleration = json!({"key": NO_SCHEDULE_TAINT, "operator": "Exists", "effect": "NoSchedule"});
        assert_eq!((&pod["spec"]["tolerations"], &pod["spec"]["affinity"]), (&json!([toleration]), &Value::Null));
    }

    #[test]
    fn avoiding_nodes_keeps_the_users_affinity_and_outweighs_it() {
        let not_on = |node| json!({"key": "metadata.name", "operator": "NotIn", "values": [node]});
        let ours = json!({"weight": 100, "preference": {"matchFields": [not_on("a"), not_on("b")]}});
        for (weights, copies) in [(vec![], 1), (vec![10], 1), (vec![100], 3), (vec![i32::MAX; 2], 8)] {
            let mut terms = Vec::from_iter(weights.iter().map(|weight| json!({"weight": weight, "preference": {}})));
            let with = |terms: &[Value]| -> PodSpec {
                from(json!({"containers": [], "affinity": {"nodeAffinity": {
                    "preferredDuringSchedulingIgnoredDuringExecution": terms,
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": []},
                }}}))
            };
            let mut pod = with(&terms);
            avoid(&mut pod, &[]);
            assert_eq!(pod, with(&terms));
            avoid(&mut pod, &["a".into(), "b".into()]);
            terms.extend(vec![ours.clone(); copies]);
            assert_eq!(pod, with(&terms));
        }
    }
}
