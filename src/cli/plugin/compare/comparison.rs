//! Why one run is slower than another. The terminal, the JSON and the page all draw this.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    parts::{self, Part},
    run::Run,
    wording,
};
use crate::api::setup::Setup;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The answer, in a sentence.
    pub verdict: String,
    /// The lines under it: the pace of their steps, and what makes the comparison less than fair.
    pub sequel: Vec<String>,
    pub a: Run,
    pub b: Run,
    /// The largest difference first. The differences add up to that of the two runs' times.
    pub parts: Vec<Part>,
    pub differences: Vec<Difference>,
    /// Which of image, resources, nodes and env do not differ.
    pub same: Vec<&'static str>,
}

/// What each side has and the other has not.
#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    /// runtime, image, pods, ranks, a resource such as limits.memory, nodes or env.
    pub what: String,
    pub a: Vec<String>,
    pub b: Vec<String>,
}

impl Comparison {
    pub fn new(mut a: Run, mut b: Run) -> Self {
        (a.label, b.label) = labels(&a, &b);
        let parts = parts::of(&a, &b);
        let (differences, same) = differences(&a, &b);
        Self {
            verdict: wording::verdict(&a, &b, &parts),
            sequel: wording::sequel(&a, &b, &parts),
            a,
            b,
            parts,
            differences,
            same,
        }
    }
}

/// The shortest names that tell the two apart.
fn labels(a: &Run, b: &Run) -> (String, String) {
    match (a.namespace == b.namespace, a.name == b.name) {
        (true, false) => (a.name.clone(), b.name.clone()),
        (false, _) => (format!("{}/{}", a.namespace, a.name), format!("{}/{}", b.namespace, b.name)),
        (true, true) => ("A".into(), "B".into()),
    }
}

fn differences(a: &Run, b: &Run) -> (Vec<Difference>, Vec<&'static str>) {
    let Some((ours, theirs)) = a.setup.as_ref().zip(b.setup.as_ref()) else { return Default::default() };
    let compare = |what: &str, values: &dyn Fn(&Setup) -> Vec<String>| difference(what, values(ours), values(theirs));
    let keys = BTreeSet::from_iter(ours.resources.keys().chain(theirs.resources.keys()));
    let amounts = keys.into_iter().map(|key| compare(key, &|setup| Vec::from_iter(setup.resources.get(key).cloned())));
    let ranks = a.ranks.zip(b.ranks).and_then(|(a, b)| difference("ranks", vec![a.to_string()], vec![b.to_string()]));
    let resources = [compare("pods", &|setup| vec![setup.pods.to_string()]), ranks].into_iter().chain(amounts);
    let groups: [(_, Vec<_>); 5] = [
        ("runtime", Vec::from_iter(compare("runtime", &|setup| vec![setup.runtime.clone()]))),
        ("image", Vec::from_iter(compare("image", &|setup| vec![setup.image.clone()]))),
        ("resources", resources.flatten().collect()),
        ("nodes", Vec::from_iter(compare("nodes", &|setup| setup.nodes.clone()))),
        ("env", Vec::from_iter(compare("env", &|setup| setup.env.clone()))),
    ];
    let same = groups.iter().filter(|(_, found)| found.is_empty()).map(|(group, _)| *group).collect();
    (groups.into_iter().flat_map(|(_, found)| found).collect(), same)
}

fn difference(what: &str, a: Vec<String>, b: Vec<String>) -> Option<Difference> {
    let (a, b) = (BTreeSet::from_iter(a), BTreeSet::from_iter(b));
    let (only_a, only_b) = (a.difference(&b).cloned().collect(), b.difference(&a).cloned().collect());
    (a != b).then(|| Difference { what: what.into(), a: only_a, b: only_b })
}

#[cfg(test)]
mod tests;
