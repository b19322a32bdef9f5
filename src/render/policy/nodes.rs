//! The trainer's pods, as a framework sees them.

use k8s_openapi::api::core::v1::{EnvVar, ResourceRequirements};

use crate::{
    api::{devices::Devices, env, keys, quantity},
    render::workload::{Group, Workload},
};

pub const PORT: i32 = 29500;

pub struct Nodes {
    pub count: i32,
    /// The first one's address.
    pub head: String,
    pub devices: Devices,
    pub cpus: i64,
}

impl Nodes {
    /// With no trainer, these are what Kubeflow Trainer assumes: one pod, of the replicated job `node`.
    pub fn of(workload: &Workload) -> Self {
        let trainer = workload.trainer();
        let name = trainer.map_or(keys::NODE, |trainer| &trainer.name);
        let resources = workload.groups.iter().find(|group| group.name == name).map(resources).unwrap_or_default();
        let lists = [&resources.requests, &resources.limits].into_iter().flatten();
        Self {
            count: trainer.map_or(1, |trainer| trainer.pods),
            head: workload.hostname(name, 0, 0),
            devices: Devices::of(&resources),
            cpus: lists.filter_map(|list| quantity::units(list.get("cpu")?)).find(|cpus| *cpus > 0).unwrap_or(1),
        }
    }
}

pub fn resources(group: &Group) -> ResourceRequirements {
    let container = env::containers(&group.pod).find(|container| container.name == keys::NODE);
    container.and_then(|container| container.resources.clone()).unwrap_or_default()
}

pub fn rank(name: &str) -> EnvVar {
    env::from_field(name, env::COMPLETION_INDEX_PATH)
}

/// The warning for a policy that has to state a number of processes, and cannot count the devices.
pub fn uncounted(assumption: &str) -> String {
    format!(
        "The devices behind a claim or a GPU share cannot be counted, so {assumption}; set spec.trainer.numProcPerNode."
    )
}
