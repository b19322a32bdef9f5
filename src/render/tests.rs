use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    children::Renderer,
    snapshot::{self, Decisions},
};
use crate::{
    api::{jobset::Slot, problem::Problem, reason::Obstacle},
    testing::{json_like, seeded, train_job},
};

fn runtime() -> Value {
    let template = json!({"spec": {"template": {"spec": {"containers": [{"name": "node", "resources": {"limits": {"cpu": 2}}}]}}}});
    let mut trainer = template.clone();
    trainer["metadata"] = json!({"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}});
    json!({"mlPolicy": {"numNodes": 2, "torch": {}}, "podGroupPolicy": {"volcano": {}}, "template": {"spec": {
        "failurePolicy": {"maxRestarts": 1},
        "successPolicy": {"operator": "All", "targetReplicatedJobs": ["node", "side"]},
        "coordinator": {"replicatedJob": "node", "podIndex": 1},
        "replicatedJobs": [
            {"name": "fetch", "template": template},
            {"name": "side", "replicas": 2, "template": template},
            {"name": "node", "template": trainer, "dependsOn": [{"name": "fetch", "status": "Complete"}, {"name": "side", "status": "Ready"}]},
        ],
    }}})
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_input_is_rendered_or_refused(runtime in json_like(runtime()), trainer in json_like(json!({"numNodes": 3, "numProcPerNode": 2, "resourcesPerNode": {"limits": {"gpu": "8"}}}))) {
        let job = train_job(json!({"runtimeRef": {"name": "r"}, "trainer": trainer}));
        match job.read_spec().map_err(Problem::from).and_then(|spec| snapshot::merge(&job, &spec, &runtime.to_string())) {
            Ok(workload) => {
                let renderer = Renderer { job: &job, workload: &workload, decisions: &Decisions::default() };
                let child = renderer.render(&Slot { group: 0, replica: 0, attempt: 0, suspended: false }, None);
                prop_assert!(child.name.len() <= 63);
            }
            Err(problem) => prop_assert_eq!(problem.obstacle(), Obstacle::InvalidSpec),
        }
    }
}
