//! Puts a policy's variables beside those that the job and its runtime set.

use k8s_openapi::api::core::v1::EnvVar;

use crate::{
    api::{
        env,
        problem::{Problem, require},
        trainjob::Trainer,
    },
    render::workload::Workload,
};

/// Whose value a variable takes when the template has one already.
#[derive(Clone, Copy, PartialEq)]
pub enum Winner {
    Policy,
    Template,
}

/// Sets the variables in a replicated job's container, and warns of each that the template has another value for.
pub fn set_variables(workload: &mut Workload, (group, name): (&str, &str), variables: &[EnvVar], winner: Winner) {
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

pub fn reserve(trainer: &Trainer, ours: &[EnvVar]) -> Result<(), Problem> {
    for EnvVar { name, .. } in &trainer.env {
        require!(
            ours.iter().all(|reserved| reserved.name != *name),
            "spec.trainer.env sets {name}, which is reserved for the runtime's mlPolicy; remove it"
        );
    }
    Ok(())
}
