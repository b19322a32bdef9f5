//! The figures that the terminal and the page both show of a comparison.

use super::{
    comparison::{Comparison, Difference},
    parts::Part,
    run::Run,
};
use crate::{api::wording::short_duration, cli::plugin::text::duration};

const MAX_PARTS: usize = 6;
/// A smaller difference would be shown as none.
const LEAST_SECONDS: f64 = 0.05;

impl Comparison {
    /// Those that are known of either run.
    pub(super) fn totals(&self) -> Vec<(&'static str, [String; 2])> {
        let total = |name, show: fn(&Run) -> Option<String>| {
            let cells = [&self.a, &self.b].map(show);
            cells.iter().any(Option::is_some).then(|| (name, cells.map(|cell| cell.unwrap_or("-".into()))))
        };
        let totals = [
            total("State", |run| Some(run.state.to_string())),
            total("Time", |run| run.seconds.map(duration)),
            total("Steps", |run| run.steps.map(|steps| steps.to_string())),
            total("Step time", |run| run.step_seconds.map(short_duration)),
            total("Goodput", |run| run.goodput.map(|share| format!("{:.0}%", 100.0 * share))),
        ];
        totals.into_iter().flatten().collect()
    }

    pub(super) fn differing(&self) -> Vec<&Part> {
        self.parts.iter().filter(|part| part.difference.abs() >= LEAST_SECONDS).take(MAX_PARTS).collect()
    }

    /// What the parts of a step are summed over, if the runs took different numbers of them.
    pub(super) fn basis(&self) -> Option<String> {
        let (a, b) = self.a.steps.zip(self.b.steps).filter(|(a, b)| a != b)?;
        Some(format!("the parts of a step, over {} steps", a.min(b)))
    }

    pub(super) fn sameness(&self) -> Option<String> {
        let same = self.same.join(", ").replace("env", "names of variables");
        (!same.is_empty()).then(|| format!("The same: {same}"))
    }
}

impl Part {
    pub(super) fn signed(&self) -> String {
        format!("{}{}", if self.difference < 0.0 { '-' } else { '+' }, duration(self.difference.abs()))
    }

    pub(super) fn in_a_step(&self) -> Option<String> {
        self.per_step.map(|[a, b]| format!("{} → {} a step", short_duration(a), short_duration(b)))
    }
}

impl Difference {
    /// Each side is a list of names, and not one value.
    pub(super) fn is_of_names(&self) -> bool {
        matches!(self.what.as_str(), "nodes" | "env")
    }
}
