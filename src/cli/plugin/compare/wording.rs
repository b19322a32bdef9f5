//! The sentences of a comparison.

use super::{
    parts::{EXTRA_STEPS, Part},
    run::Run,
};
use crate::{
    api::{record::State, setup::MAX_NAMES, wording::short_duration},
    cli::plugin::text::duration,
};

/// Two times are alike within this share of the longer.
const ALIKE: f64 = 0.03;
/// Kubernetes' times have whole seconds.
const RESOLUTION: f64 = 1.0;

pub fn verdict(a: &Run, b: &Run, parts: &[Part]) -> String {
    let (Some(of_a), Some(of_b)) = (a.seconds, b.seconds) else {
        let unknown = if a.seconds.is_none() { a } else { b };
        return format!("Their times cannot be compared: the trace of {} has not ended.", unknown.label);
    };
    let took = |run: &Run| if run.state.is_final() { "took" } else { "has so far taken" };
    let gap = (of_a - of_b).abs();
    if gap <= RESOLUTION.max(ALIKE * of_a.max(of_b)) {
        return format!("{} {} about as long as {}: {}.", a.label, took(a), b.label, against(duration, [of_a, of_b]));
    }
    let sides = Sides { runs: [a, b], slower: usize::from(of_b > of_a) };
    let ([slow, fast], times) = (sides.order(sides.runs), against(duration, sides.order([of_a, of_b])));
    let why = sides.why(parts.iter()).unwrap_or_default();
    format!("{} {} {} longer than {} ({times}){why}.", slow.label, took(slow), duration(gap), fast.label)
}

pub fn sequel(a: &Run, b: &Run, parts: &[Part]) -> Vec<String> {
    pace(a, b, parts).into_iter().chain(caveats(a, b)).chain(caveats(b, a)).collect()
}

/// The totals say little where the numbers of steps differ.
fn pace(a: &Run, b: &Run, parts: &[Part]) -> Option<String> {
    let (steps, paces) = ([a.steps?, b.steps?], [a.step_seconds?, b.step_seconds?]);
    let sides = Sides { runs: [a, b], slower: usize::from(paces[1] > paces[0]) };
    let (slow, [longer, shorter]) = (sides.runs[sides.slower], sides.order(paces));
    let times = against(short_duration, [longer, shorter]);
    if steps[0] == steps[1] {
        None
    } else if longer - shorter <= ALIKE * longer {
        Some(format!("Step for step, they are about as fast: {}.", against(short_duration, paces)))
    } else {
        let why = sides.why(parts.iter().filter(|part| part.per_step.is_some())).unwrap_or_default();
        Some(format!("Step for step, {} is slower ({times}){why}.", slow.label))
    }
}

fn caveats(run: &Run, other: &Run) -> impl Iterator<Item = String> {
    let is_cut = run.setup.as_ref().is_some_and(|setup| setup.nodes.len().max(setup.env.len()) >= MAX_NAMES);
    let label = &run.label;
    let lines = [
        (run.state == State::Failed).then(|| format!("{label} failed, so it may not have done the same work.")),
        (!run.state.is_final() && run.seconds.is_some()).then(|| format!("{label} has not ended yet.")),
        (run.seconds.is_some() && run.training.is_none() && other.training.is_some())
            .then(|| format!("No rank of {label} has reported, so the running time is compared as a whole.")),
        run.setup.is_none().then(|| format!("The image, resources, nodes and variables of {label} are not known.")),
        is_cut.then(|| format!("Only the first {MAX_NAMES} nodes and variables of {label} are compared.")),
    ];
    lines.into_iter().flatten()
}

/// The two runs, and which of them is the slower.
struct Sides<'a> {
    runs: [&'a Run; 2],
    slower: usize,
}

impl Sides<'_> {
    /// From A's and B's to the slower's and the faster's.
    fn order<T>(&self, mut pair: [T; 2]) -> [T; 2] {
        pair.swap(0, self.slower);
        pair
    }

    /// The part in which the slower lost most, as the end of a sentence.
    fn why<'p>(&self, parts: impl Iterator<Item = &'p Part> + Clone) -> Option<String> {
        let lost = |part: &Part| if self.slower == 1 { part.difference } else { -part.difference }.max(0.0);
        let worst = parts.clone().filter(|part| lost(part) > 0.0).max_by(|x, y| lost(x).total_cmp(&lost(y)))?;
        let how_much = if 2.0 * lost(worst) > parts.map(lost).sum() { "mostly" } else { "above all" };
        let figures = match worst.per_step.map(|pair| self.order(pair)) {
            Some([slow, fast]) => format!("{} a step against {}", short_duration(slow), short_duration(fast)),
            None if worst.name == EXTRA_STEPS => {
                against(|steps: u64| steps.to_string(), self.order(self.runs.map(|run| run.steps.unwrap_or(0))))
            }
            None => against(amount, self.order([worst.a, worst.b])),
        };
        Some(format!(", {how_much} {}: {figures}", doing(worst.name)))
    }
}

/// What a run does in that part of its time.
pub fn doing(part: &str) -> &str {
    match part {
        "queued" => "waiting in the queue",
        "scheduling" => "waiting for nodes",
        "pulling" => "pulling images",
        "initializing" => "starting its containers",
        "lost" => "on work lost to restarts",
        "startup" => "starting up",
        "compile" => "compiling",
        "data" => "waiting for data",
        "compute" => "computing",
        "collectives" => "waiting for other ranks",
        "checkpoint" => "saving and loading checkpoints",
        "stalled" => "standing still",
        "other" => "outside its steps",
        EXTRA_STEPS => "taking more steps",
        blocked_or_running => blocked_or_running,
    }
}

fn against<T>(show: impl Fn(T) -> String, [first, second]: [T; 2]) -> String {
    format!("{} against {}", show(first), show(second))
}

pub fn amount(seconds: f64) -> String {
    if seconds > 0.0 { duration(seconds) } else { "none".into() }
}
