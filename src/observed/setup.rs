//! Reads a job's setup off its Jobs and pods.

use std::collections::{BTreeMap, BTreeSet};

use super::{family::Family, pod::SeenPod};
use crate::api::{
    keys,
    record::Record,
    redact,
    setup::{MAX_NAMES, Setup},
};

impl Record {
    /// Writes down the setup of the latest run period. One that never got a pod onto a node leaves the last one's nodes.
    pub(crate) fn note_setup(&mut self, family: &Family) {
        let pods = self.stints.last().map(|period| self.pods_of(period, family)).unwrap_or_default();
        let Some(mut setup) = read(family, &pods) else { return };
        if let Some(earlier) = self.setup.take().filter(|_| setup.nodes.is_empty()) {
            setup.nodes = earlier.nodes;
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
    })
}

fn first_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    BTreeSet::from_iter(names).into_iter().take(MAX_NAMES).map(|name| redact::line(name, 253)).collect()
}
