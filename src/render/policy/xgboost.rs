//! XGBoost: where the tracker is, and one worker per device or else per pod.

use k8s_openapi::{api::core::v1::EnvVar, apimachinery::pkg::util::intstr::IntOrString};

use super::{
    nodes::{Nodes, PORT, rank, uncounted},
    variables::reserve,
};
use crate::{
    api::{devices::Devices, env::literal, problem::Problem, trainjob::Trainer},
    render::workload::Workload,
};

/// Returns the training container's variables.
pub(super) fn apply(workload: &mut Workload, trainer: &Trainer, nodes: &Nodes) -> Result<Vec<EnvVar>, Problem> {
    // Kubeflow Trainer ignores numProcPerNode here, so it counts only where nothing else can.
    let workers = match (nodes.devices, &trainer.num_proc_per_node) {
        (Devices::Uncounted, Some(IntOrString::Int(asked))) => i64::from(*asked),
        (Devices::Uncounted, _) => {
            workload.without_effect.push(uncounted("XGBoost expects one worker in each pod"));
            1
        }
        (devices, _) => devices.count().unwrap_or(1),
    };
    let variables = vec![
        literal("DMLC_TRACKER_URI", &nodes.head),
        literal("DMLC_TRACKER_PORT", PORT),
        rank("DMLC_TASK_ID"),
        literal("DMLC_NUM_WORKER", workers.saturating_mul(nodes.count.into())),
    ];
    reserve(trainer, &variables)?;
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::render::policy::examples::{asking, merge, trainer, value, warns};

    #[test]
    fn workers_follow_the_devices() {
        let cases = [
            ("nvidia.com/gpu", None, "6", false),
            ("nvidia.com/mig-1g.5gb", None, "6", false),
            ("nvidia.com/gpumem", None, "3", false),
            ("rdma/hca", Some(4), "3", false),
            ("claim", None, "3", true),
            ("claim", Some(4), "12", false),
        ];
        for (resource, asked, expected, warned) in cases {
            let job = json!({"numNodes": 3, "numProcPerNode": asked});
            let workload = merge(json!({"xgboost": {}}), &[trainer("node", asking(resource, 2))], job).unwrap();
            assert_eq!(value(&workload, "node", "DMLC_NUM_WORKER").unwrap(), expected, "{resource}");
            assert_eq!(warns(&workload, "set spec.trainer.numProcPerNode"), warned, "{resource}");
        }
    }
}
