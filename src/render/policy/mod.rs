//! ML policies: what each framework needs in order to find its peers.
//!
//! A policy's variables describe the job, so where Kubeflow Trainer puts them over a template's, we do too, and warn.

mod jax;
mod mpi;
mod nodes;
mod open_mpi;
mod torch;
mod torchtune;
mod variables;
mod xgboost;

#[cfg(test)]
mod examples;

use k8s_openapi::api::core::v1::{ContainerPort, PodSpec};

use self::{
    nodes::{Nodes, PORT},
    variables::{Winner, set_variables},
};
use super::workload::Workload;
use crate::{
    api::{
        env, keys,
        problem::{Problem, require},
        runtime::MlPolicy,
        trainjob::{TrainJobSpec, Trainer},
    },
    inject::inherited::Inherited,
};

pub(super) use mpi::finish_launcher;
pub use mpi::{hostfile_name, ssh_secret_name};

const PREFIXES: [&str; 4] = ["PET_", "JAX_", "DMLC_", "OMPI_MCA_"];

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

fn open_port(workload: &mut Workload) {
    let Some(container) = workload.trainer_container() else { return };
    let ports = container.ports.get_or_insert_default();
    if ports.iter().all(|port| port.container_port != PORT) {
        ports.push(ContainerPort { container_port: PORT, ..ContainerPort::default() });
    }
}
