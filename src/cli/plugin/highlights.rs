//! What the terminal and the page both pick out of an explanation, so that they pick the same.

use super::{explanation::Explanation, told::ToldFinding};
use crate::api::stack::Stack;

/// A finding that the verdict does not tell of.
pub(super) struct Other<'a> {
    pub label: &'static str,
    pub finding: &'a ToldFinding,
    /// Unless it has been said already, or is no longer needed.
    pub fix: Option<&'a str>,
}

impl Explanation {
    /// The finding that the verdict tells of.
    pub fn headline(&self) -> Option<&ToldFinding> {
        self.findings.first().filter(|finding| finding.is_in_verdict)
    }

    pub fn others(&self) -> impl Iterator<Item = Other<'_>> {
        self.findings.iter().filter(|finding| !finding.is_in_verdict).filter_map(|finding| {
            let label = match (finding.survived, finding.consequence) {
                // The failure that it followed from has a line.
                (true, true) => return None,
                (true, false) => "Survived",
                (false, true) => "Consequence",
                (false, false) => "Also",
            };
            let is_news = !finding.survived && self.headline().is_none_or(|headline| headline.fix != finding.fix);
            Some(Other { label, finding, fix: finding.fix.as_deref().filter(|_| is_news) })
        })
    }

    pub fn is_troubled(&self) -> bool {
        !self.stuck.is_empty() || self.headline().is_some()
    }

    /// As in "Running, stuck".
    pub fn standing(&self) -> String {
        format!("{}{}", self.state, if self.is_hung_for_long { ", stuck" } else { "" })
    }

    /// Those of the hang that the verdict tells of.
    pub fn stacks(&self) -> &[Stack] {
        let hang = self.findings.iter().find(|finding| !finding.stacks.is_empty() && finding.is_in_verdict);
        hang.map_or(&[], |hang| &hang.stacks)
    }

    /// Whose lines `logs` holds. That a trace has none is told among what it lacks.
    pub fn culprit_name(&self) -> Option<String> {
        let culprit = self.culprit.as_ref().filter(|_| !self.from_trace || !self.logs.is_empty())?;
        let pod = culprit.pod.clone().unwrap_or_default();
        Some(culprit.rank.map_or(pod.clone(), |rank| format!("rank {rank}, in {pod}")))
    }

    /// The seconds in each phase, under the name that people read.
    pub fn phases(&self) -> Vec<(&'static str, f64)> {
        let named = |(phase, seconds)| (if phase == "lost" { "lost to restarts" } else { phase }, seconds);
        self.totals.all_phases().map(named).collect()
    }

    /// The pod that the others waited for, and what that cost.
    pub fn last_to_start(&self) -> Option<String> {
        let pod = self.last_pod.as_ref().filter(|_| self.totals.pods > 1)?;
        let held = Some(self.idle_gpu_seconds).filter(|seconds| *seconds > 0.0);
        let held = held.map(|seconds| format!("; the others held {seconds:.0} GPU-seconds waiting"));
        Some(format!("last pod to start: {pod}{}", held.unwrap_or_default()))
    }
}
