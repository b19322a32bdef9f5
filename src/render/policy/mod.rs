//! ML policies: what each framework needs in order to find its peers.
//!
//! A policy's variables describe the job, so where Kubeflow Trainer puts them over a template's, we do too, and warn.

mod jax;
mod mpi;
mod open_mpi;
mod torch;
mod torchtune;
mod xgboost;

#[cfg(test)]
mod examples;

use k8s_openapi::api::core::v1::{ContainerPort, EnvVar, PodSpec, ResourceRequirements};
pub(super) use mpi::finish_launcher;
pub use mpi::{hostfile_name, ssh_secret_name};

use super::workload::{Group, Workload};
use crate::{
    api::{
        devices::Devices,
        env, keys,
        problem::{Problem, require},
        quantity,
        runtime::MlPolicy,
        trainjob::{TrainJobSpec, Trainer},
    },
    inject::inherited::Inherited,
};

const PORT: i32 = 29500;
const PREFIXES: [&str; 4] = ["PET_", "JAX_", "DMLC_", "OMPI_MCA_"];

/// The trainer's pods, as a framework sees them.
struct Nodes {
    count: i32,
    /// The first one's address.
    head: String,
    devices: Devices,
    cpus: i64,
}

pub fn apply(workload: &mut Workload, policy: &MlPolicy, spec: &TrainJobSpec) -> Result<(), Problem> {
    let MlPolicy { torch, mpi, jax, xgboost, flux, num_nodes: _ } = policy;
    require!(flux.is_none(), "the runtime's mlPolicy.flux is not implemented; use mpi or torch");
    let no_overrides = Trainer::default();
    let trainer = spec.trainer.as_ref().unwrap_or(&no_overrides);
    if let Some(mpi) = mpi {
        return mpi::apply(workload, mpi, trainer);
    }
    let nodes = Nodes::of(workload);
    let variables = if let Some(torch) = torch {
        torch::apply(workload, torch, trainer, &nodes, &spec.runtime_ref.name)?
    } else if jax.is_some() {
        jax::variables(&nodes)
    } else if xgboost.is_some() {
        xgboost::apply(workload, trainer, &nodes)?
    } else {
        return Ok(());
    };
    let Some(group) = workload.trainer().map(|trainer| trainer.name.clone()) else { return Ok(()) };
    // Kubeflow Trainer leaves the training container alone if the job has no `spec.trainer`.
    let winner = if spec.trainer.is_some() { Winner::Policy } else { Winner::Template };
    set_variables(workload, (&group, keys::NODE), &variables, winner);
    open_port(workload);
    Ok(())
}

/// Whether the policy builds the command, in place of `trainer.command`.
pub fn writes_command(policy: Option<&MlPolicy>, trainer: &Trainer) -> bool {
    policy.is_some_and(|policy| policy.torch.is_some()) && torchtune::is_requested(trainer)
}

/// Warns of the framework variables that an `env` entry hides. A policy is applied before `envFrom` has been read.
pub(super) fn masked_variables(pod: &PodSpec, inherited: &Inherited) -> Vec<String> {
    let mut warnings = Vec::new();
    for container in env::containers(pod) {
        let names = container.env.iter().flatten().map(|variable| variable.name.as_str());
        let masked: Vec<_> = names
            .filter(|name| PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
            .filter(|name| Inherited::provides(Some(inherited), container, name) == Some(true))
            .collect();
        if !masked.is_empty() {
            let (name, masked) = (&container.name, masked.join(", "));
            warnings.push(format!("Container {name} gets {masked} by envFrom to no effect: its env comes first."));
        }
    }
    warnings
}

impl Nodes {
    /// With no trainer, these are what Kubeflow Trainer assumes: one pod, of the replicated job `node`.
    fn of(workload: &Workload) -> Self {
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

fn resources(group: &Group) -> ResourceRequirements {
    let container = env::containers(&group.pod).find(|container| container.name == keys::NODE);
    container.and_then(|container| container.resources.clone()).unwrap_or_default()
}

fn rank(name: &str) -> EnvVar {
    env::from_field(name, env::COMPLETION_INDEX_PATH)
}

/// Whose value a variable takes when the template has one already.
#[derive(Clone, Copy, PartialEq)]
enum Winner {
    Policy,
    Template,
}

/// Sets the variables in a replicated job's container, and warns of each that the template has another value for.
fn set_variables(workload: &mut Workload, (group, name): (&str, &str), variables: &[EnvVar], winner: Winner) {
    let Some(container) = workload.group(group).and_then(|group| group.container(name)) else { return };
    let mut disputed = Vec::new();
    for ours in variables {
        let differs = env::find(container, &ours.name).is_some_and(|theirs| theirs != ours);
        disputed.extend(differs.then_some(ours.name.as_str()));
        if !differs || winner == Winner::Policy {
            env::set(container, [ours.clone()]);
        }
    }
    if !disputed.is_empty() {
        let outcome = match winner {
            Winner::Policy => "the runtime's mlPolicy replaces them",
            Winner::Template => "with no spec.trainer, they beat those of the runtime's mlPolicy",
        };
        workload.without_effect.push(format!(
            "Container {name} of replicated job {group} has its own values for {}; as in Kubeflow Trainer, {outcome}.",
            disputed.join(", ")
        ));
    }
}

fn open_port(workload: &mut Workload) {
    let Some(container) = workload.trainer_container() else { return };
    let ports = container.ports.get_or_insert_default();
    if ports.iter().all(|port| port.container_port != PORT) {
        ports.push(ContainerPort { container_port: PORT, ..ContainerPort::default() });
    }
}

fn reserve(trainer: &Trainer, ours: &[EnvVar]) -> Result<(), Problem> {
    for EnvVar { name, .. } in &trainer.env {
        require!(
            ours.iter().all(|reserved| reserved.name != *name),
            "spec.trainer.env sets {name}, which is reserved for the runtime's mlPolicy; remove it"
        );
    }
    Ok(())
}

/// The warning for a policy that has to state a number of processes, and cannot count the devices.
fn uncounted(assumption: &str) -> String {
    format!(
        "The devices behind a claim or a GPU share cannot be counted, so {assumption}; set spec.trainer.numProcPerNode."
    )
}
