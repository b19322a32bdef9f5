//! Gang scheduling: one PodGroup for the pods that must start together.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::json;

use super::workload::{Gang, Group, Workload};
use crate::api::{
    kind,
    problem::{Problem, require},
    quantity,
    runtime::PodGroupPolicy,
};

const VOLCANO_QUEUE: &str = "scheduling.volcano.sh/queue-name";

type Amounts = BTreeMap<String, i128>;

impl Gang {
    /// Marks the members' pods, and describes their PodGroup.
    pub fn form(workload: &mut Workload, policy: &PodGroupPolicy) -> Result<Option<Self>, Problem> {
        if policy.coscheduling.is_none() && policy.volcano.is_none() {
            return Ok(None);
        }
        let mut priority_classes: Vec<_> =
            workload.groups.iter().filter_map(|group| group.pod.priority_class_name.clone()).collect();
        let (mut pods, mut amounts) = (0, Amounts::new());
        for group in members(&mut workload.groups) {
            let (marks, key) = match policy.volcano {
                Some(_) => (&mut group.pod_meta.annotations, "scheduling.k8s.io/group-name"),
                None => (&mut group.pod_meta.labels, "scheduling.x-k8s.io/pod-group"),
            };
            marks.get_or_insert_default().insert(key.into(), workload.name.clone());
            let count = group.replicas * group.pods;
            pods += count;
            add(
                &mut amounts,
                requests(&group.pod).into_iter().map(|(name, amount)| (name, amount * i128::from(count))),
            );
        }
        let resources: BTreeMap<_, _> =
            amounts.into_iter().map(|(name, amount)| (name, quantity::from_millis(amount))).collect();
        let mut spec = json!({"minMember": pods, "minResources": resources});
        let Some(volcano) = &policy.volcano else {
            spec["scheduleTimeoutSeconds"] =
                json!(policy.coscheduling.as_ref().map(|policy| policy.schedule_timeout_seconds));
            return Ok(Some(Self { kind: kind::COSCHEDULING_GROUP, spec, priority_classes: Vec::new() }));
        };
        if let Some(queue) =
            workload.metadata.annotations.as_ref().and_then(|annotations| annotations.get(VOLCANO_QUEUE))
        {
            require!(!queue.is_empty(), "annotation {VOLCANO_QUEUE} is empty; name a queue or remove it");
            spec["queue"] = json!(queue);
        }
        if let Some(class) = priority_classes.last() {
            spec["priorityClassName"] = json!(class);
        }
        if let Some(topology) = &volcano.network_topology {
            spec["networkTopology"] = json!(topology);
        }
        priority_classes.retain(|class| !matches!(class.as_str(), "system-cluster-critical" | "system-node-critical"));
        Ok(Some(Self { kind: kind::VOLCANO_GROUP, spec, priority_classes }))
    }
}

/// The largest wave of replicated jobs that start together. A gang that counted later waves could never fill.
fn members(groups: &mut [Group]) -> impl Iterator<Item = &mut Group> {
    let mut wave_of: HashMap<String, usize> = HashMap::new();
    let mut sizes: BTreeMap<usize, i32> = BTreeMap::new();
    for group in groups.iter() {
        let wave =
            group.depends_on.iter().filter_map(|needed| wave_of.get(&needed.name)).max().map_or(0, |wave| wave + 1);
        wave_of.insert(group.name.clone(), wave);
        // An initializer is never what the gang is for.
        *sizes.entry(wave).or_default() +=
            if group.step.is_none() || group.is_trainer() { group.replicas * group.pods } else { 0 };
    }
    let largest = sizes.into_iter().rev().max_by_key(|(_, size)| *size).map(|(wave, _)| wave);
    groups.iter_mut().filter(move |group| wave_of.get(&group.name).copied() == largest)
}

/// What the scheduler reserves for one pod.
fn requests(pod: &PodSpec) -> Amounts {
    let (mut sidecars, mut peak) = (Amounts::new(), Amounts::new());
    for init in pod.init_containers.iter().flatten() {
        let mut running = sidecars.clone();
        add(&mut running, container_requests(init));
        if init.restart_policy.as_deref() == Some("Always") {
            sidecars.clone_from(&running);
        }
        raise(&mut peak, running);
    }
    add(&mut sidecars, pod.containers.iter().flat_map(container_requests));
    raise(&mut peak, sidecars);
    peak
}

/// A limit stands in for a missing request.
fn container_requests(container: &Container) -> Amounts {
    let lists = container.resources.iter().flat_map(|resources| [&resources.limits, &resources.requests]);
    lists.flatten().flatten().filter_map(|(name, amount)| Some((name.clone(), quantity::millis(amount)?))).collect()
}

fn add(total: &mut Amounts, amounts: impl IntoIterator<Item = (String, i128)>) {
    amounts.into_iter().for_each(|(name, amount)| *total.entry(name).or_default() += amount);
}

fn raise(peak: &mut Amounts, amounts: Amounts) {
    for (name, amount) in amounts {
        peak.entry(name).and_modify(|peak| *peak = amount.max(*peak)).or_insert(amount);
    }
}
