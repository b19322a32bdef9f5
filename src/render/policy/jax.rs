//! JAX: the arguments of `jax.distributed.initialize`. The user may override them.

use k8s_openapi::api::core::v1::EnvVar;

use super::nodes::{Nodes, PORT, rank};
use crate::api::env::literal;

pub(super) fn variables(nodes: &Nodes) -> Vec<EnvVar> {
    vec![
        literal("JAX_NUM_PROCESSES", nodes.count),
        rank("JAX_PROCESS_ID"),
        literal("JAX_COORDINATOR_ADDRESS", format!("{}:{PORT}", nodes.head)),
    ]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::render::policy::examples::{merge, trainer, value, warns};

    #[test]
    fn the_job_beats_the_policy_which_beats_the_template() {
        let set = |count: &str| json!([{"name": "JAX_NUM_PROCESSES", "value": count}]);
        let cases = [
            (json!([]), json!({"numNodes": 3}), "3", false),
            (json!([]), json!(null), "2", false),
            (json!([]), json!({"env": set("6")}), "6", false),
            (set("1"), json!({}), "2", true),
            (set("2"), json!({}), "2", false),
            (set("1"), json!(null), "1", true),
        ];
        for (env, job, expected, warned) in cases {
            let groups = [trainer("node", json!({"env": env}))];
            let workload = merge(json!({"jax": {}, "numNodes": 2}), &groups, job.clone()).unwrap();
            assert_eq!(value(&workload, "node", "JAX_NUM_PROCESSES").unwrap(), expected, "{env} {job}");
            assert_eq!(value(&workload, "node", "JAX_COORDINATOR_ADDRESS").unwrap(), "train-node-0-0.train:29500");
            assert_eq!(warns(&workload, "JAX_NUM_PROCESSES"), warned, "{env} {job}");
        }
    }
}
