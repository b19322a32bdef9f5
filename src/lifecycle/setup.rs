//! Writes down what a job ran with and where, from its Jobs and pods.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::{
        keys,
        record::Record,
        redact,
        setup::{MAX_NAMES, Setup},
    },
    observed::{family::Family, pod::SeenPod},
};

impl Record {
    /// Of the latest run period. One that never got a pod onto a node leaves the last one's nodes.
    pub(crate) fn note_setup(&mut self, family: &Family) {
        let pods = self.stints.last().map(|period| self.pods_of(period, family)).unwrap_or_default();
        let Some(mut setup) = read(family, &pods) else { return };
        setup.period = self.stints.last().map_or(0, |period| period.index);
        if let Some(earlier) = self.setup.take().filter(|_| setup.nodes.is_empty()) {
            (setup.nodes, setup.period) = (earlier.nodes, earlier.period);
        }
        self.setup = Some(Box::new(setup));
    }
}

/// Under MPI the workers have the image and the resources, and the launcher has the variables.
fn read(family: &Family, pods: &[&SeenPod]) -> Option<Setup> {
    // The Jobs of two attempts can be there at once, under the same names.
    let by_name = BTreeMap::from_iter(family.jobs.iter().filter(|job| !job.initializer).map(|job| (&job.name, job)));
    let trainers = Vec::from_iter(by_name.into_values());
    let main = &trainers.iter().max_by_key(|job| (job.replicated_job == keys::NODE, job.pods))?.container;
    let nodes = pods.iter().filter(|pod| !keys::is_initializer(&pod.replicated_job)).flat_map(|pod| &pod.node);
    Some(Setup {
        runtime: family.train_job.runtime.name.clone(),
        image: redact::message(&main.image),
        resources: main.resources.iter().take(MAX_NAMES).cloned().collect(),
        env: first_names(trainers.iter().flat_map(|job| job.container.env.lines())),
        pods: trainers.iter().map(|job| job.pods).sum::<usize>().try_into().unwrap_or(u32::MAX),
        nodes: first_names(nodes.map(String::as_str)),
        period: 0,
    })
}

fn first_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    BTreeSet::from_iter(names).into_iter().take(MAX_NAMES).map(|name| redact::line(name, 253)).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::{
        observed::job::SeenJob,
        testing::{at, from, pod},
    };

    fn job(name: &str, pods: u32, containers: Value) -> Arc<SeenJob> {
        let metadata = json!({"name": name, "labels": {keys::REPLICATED_JOB: name}});
        Arc::new(from(
            json!({"metadata": metadata, "spec": {"parallelism": pods, "template": {"spec": {"containers": containers}}}}),
        ))
    }

    #[test]
    fn it_is_the_trainers_with_the_launchers_variables_and_no_value() {
        let env = json!([{"name": "LR", "value": "0.1"}, {"name": "OTEL_SERVICE_NAME", "value": "ours"}]);
        let worker = json!({"name": "node", "image": "trainer", "resources": {"limits": {"cpu": "8"}}});
        let mut family = Family {
            jobs: vec![
                job(keys::DATASET_INITIALIZER, 1, json!([{"image": "fetcher", "env": [{"name": "URI"}]}])),
                job(keys::LAUNCHER, 1, json!([{"name": "node", "image": "launcher", "env": env}])),
                job(keys::NODE, 2, json!([{"name": "proxy", "image": "proxy"}, worker])),
            ],
            pods: vec![pod(1, Some(2), json!({})).into(), pod(0, Some(2), json!({})).into()],
            ..Family::default()
        };
        let mut record: Record = from(json!({"stints": [{"index": 2, "attempt": 0, "from": at(0)}]}));
        let expected = json!({
            "image": "trainer", "resources": {"limits.cpu": "8"}, "env": ["LR"], "pods": 3, "nodes": ["gpu-0", "gpu-1"],
            "period": 2,
        });
        for _ in ["with its pods", "without them"] {
            record.note_setup(&family);
            assert_eq!(json!(record.setup), expected);
            family.pods.clear();
        }
    }
}
