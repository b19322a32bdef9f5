//! PyTorch: the `PET_*` variables that torchrun reads.

use k8s_openapi::{api::core::v1::EnvVar, apimachinery::pkg::util::intstr::IntOrString};

use super::{
    nodes::{Nodes, PORT, rank},
    torchtune,
    variables::{Winner, reserve, set_variables},
};
use crate::{
    api::{
        devices::Devices,
        env,
        problem::{Problem, require},
        runtime::TorchPolicy,
        trainjob::Trainer,
    },
    render::workload::Workload,
};

/// Returns the training container's variables.
pub(super) fn apply(
    workload: &mut Workload,
    policy: &TorchPolicy,
    trainer: &Trainer,
    nodes: &Nodes,
    runtime_name: &str,
) -> Result<Vec<EnvVar>, Problem> {
    require!(
        policy.elastic_policy.is_none(),
        "the runtime's mlPolicy.torch.elasticPolicy is not implemented; remove it and set numNodes"
    );
    let fixed = fixed_processes(trainer.num_proc_per_node.as_ref().or(policy.num_proc_per_node.as_ref()), nodes)?;
    let mut variables = vec![
        env::literal("PET_NNODES", nodes.count),
        env::literal("PET_NPROC_PER_NODE", fixed.map_or("auto".into(), |processes| processes.to_string())),
        rank("PET_NODE_RANK"),
        env::literal("PET_MASTER_ADDR", &nodes.head),
        env::literal("PET_MASTER_PORT", PORT),
    ];
    reserve(trainer, &variables)?;
    for target in &policy.env_injection.targets {
        for name in &target.container_names {
            require!(
                workload.group(&target.job_name).and_then(|group| group.container(name)).is_some(),
                "envInjection names container {name} of replicated job {}, which the runtime does not have",
                target.job_name
            );
            set_variables(workload, (&target.job_name, name), &variables, Winner::Policy);
        }
    }
    if torchtune::is_requested(trainer) {
        // It is given a rendezvous endpoint in place of the master's address.
        variables.retain(|variable| !variable.name.starts_with("PET_MASTER_"));
        torchtune::apply(workload, trainer, nodes, fixed, runtime_name)?;
    }
    Ok(variables)
}

/// Processes in each pod; `None` leaves torchrun to count the GPUs.
fn fixed_processes(asked: Option<&IntOrString>, nodes: &Nodes) -> Result<Option<i64>, Problem> {
    let asked = match asked {
        Some(IntOrString::Int(count)) => &count.to_string(),
        Some(IntOrString::String(word)) => word,
        None => "auto",
    };
    Ok(match (asked, asked.parse(), nodes.devices) {
        (_, Ok(count @ 1..), _) => Some(count),
        // Where torchrun sees no device that it knows, it counts the CPUs of the whole machine.
        ("auto", _, Devices::Others(count)) => Some(count),
        ("auto", _, Devices::None) | ("cpu", ..) => Some(nodes.cpus),
        ("auto" | "gpu", ..) => None,
        _ => return Err(Problem::invalid("numProcPerNode must be an integer of 1 or more, auto, cpu or gpu")),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::render::policy::examples::{asking, group, merge, trainer, value, warns};

    #[test]
    fn processes_follow_the_devices() {
        let cases = [
            ("nvidia.com/gpu", json!(null), "auto"),
            ("nvidia.com/mig-1g.5gb", json!(null), "auto"),
            ("nvidia.com/A100", json!(null), "auto"),
            ("claim", json!(null), "auto"),
            ("habana.ai/gaudi", json!(null), "2"),
            ("google.com/tpu", json!("auto"), "2"),
            ("vpc.amazonaws.com/efa", json!(null), "8"),
            ("nvidia.com/hostdev", json!(null), "8"),
            ("nvidia.com/gpu", json!(3), "3"),
            ("nvidia.com/gpu", json!("cpu"), "8"),
            ("memory", json!("gpu"), "auto"),
        ];
        for (resource, asked, expected) in cases {
            let policy = json!({"torch": {"numProcPerNode": asked}});
            let workload = merge(policy, &[trainer("node", asking(resource, 2))], json!({})).unwrap();
            assert_eq!(value(&workload, "node", "PET_NPROC_PER_NODE").unwrap(), expected, "{resource} {asked}");
        }
    }

    #[test]
    fn a_templates_value_goes_the_way_that_it_does_under_kubeflow_with_a_warning() {
        let placeholder = json!({"name": "PET_NNODES", "value": "1"});
        let cases = [
            (json!([placeholder]), json!({"numNodes": 4}), "4"),
            (json!([placeholder, placeholder]), json!({"numNodes": 4}), "4"),
            (json!([placeholder]), json!(null), "1"),
        ];
        for (env, job, expected) in cases {
            let groups = [trainer("node", json!({"env": env}))];
            let workload = merge(json!({"torch": {}, "numNodes": 2}), &groups, job).unwrap();
            assert_eq!(value(&workload, "node", "PET_NNODES").unwrap(), expected, "{env}");
            assert!(warns(&workload, "its own values for PET_NNODES;"), "{env}");
        }
    }

    #[test]
    fn with_no_trainer_only_the_injection_targets_get_the_variables() {
        let mut check = group("check", json!({}));
        check["template"]["spec"]["template"]["spec"]["containers"][0]["name"] = "ping".into();
        let policy =
            json!({"torch": {"envInjection": {"targets": [{"jobName": "check", "containerNames": ["ping"]}]}}});
        let workload = merge(policy, &[group("node", json!({})), check], json!(null)).unwrap();
        assert_eq!(value(&workload, "check", "PET_MASTER_ADDR").unwrap(), "train-node-0-0.train");
        assert_eq!(value(&workload, "node", "PET_MASTER_ADDR"), None);
    }
}
