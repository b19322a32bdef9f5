//! Splits the difference between two runs' times into parts.
//!
//! A run that took twice the steps has waited twice as long for data, and its loader is no slower. So the parts of a step
//! are compared over as many steps as both runs took, and the other steps are a part of their own.

use serde::Serialize;

use super::run::Run;
use crate::api::training::rounded;

pub const EXTRA_STEPS: &str = "extra steps";
const OF_A_STEP: [&str; 3] = ["data", "compute", "collectives"];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    /// A key of `explain`'s `time` or `training`, or "extra steps".
    pub name: &'static str,
    /// Seconds. For a part of a step, they are those of as many steps as both runs took.
    pub a: f64,
    pub b: f64,
    /// `b` less `a`.
    pub difference: f64,
    /// Seconds in each step of `a` and of `b`, for a part of a step.
    pub per_step: Option<[f64; 2]>,
}

/// The largest difference first.
pub fn of(a: &Run, b: &Run) -> Vec<Part> {
    if a.seconds.is_none() || b.seconds.is_none() {
        return Vec::new();
    }
    let is_split = a.training.is_some() && b.training.is_some();
    let common = a.steps.zip(b.steps).map(|(a, b)| a.min(b) as f64).filter(|_| is_split);
    let part = |((name, a), (_, b)): ((&'static str, f64), (_, f64))| Part {
        name,
        a: rounded(a),
        b: rounded(b),
        difference: rounded(b - a),
        per_step: common.filter(|_| OF_A_STEP.contains(&name)).map(|steps| [a / steps, b / steps]),
    };
    let pairs = seconds(a, is_split, common).into_iter().zip(seconds(b, is_split, common));
    let mut parts = Vec::from_iter(pairs.map(part).filter(|part| part.a > 0.0 || part.b > 0.0));
    parts.sort_by(|first, second| second.difference.abs().total_cmp(&first.difference.abs()));
    parts
}

fn seconds(run: &Run, is_split: bool, common_steps: Option<f64>) -> Vec<(&'static str, f64)> {
    let Some(split) = run.training.filter(|_| is_split) else { return run.phases.clone() };
    let share = common_steps.zip(run.steps).map_or(1.0, |(common, own)| common / own as f64);
    let in_common = |(name, seconds)| (name, if OF_A_STEP.contains(&name) { seconds * share } else { seconds });
    let phases = run.phases.iter().copied().filter(|(phase, _)| *phase != "running");
    phases.chain(split.parts().map(in_common)).chain([(EXTRA_STEPS, split.in_steps() * (1.0 - share))]).collect()
}
