//! One side of a comparison: what its explanation says, as far as that can be compared.

use serde::Serialize;

use crate::{
    api::{record::State, setup::Setup, training::Split},
    cli::plugin::explanation::Explanation,
};

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// What the comparison's sentences call it.
    pub label: String,
    pub name: String,
    pub namespace: String,
    pub trace_id: Option<String>,
    pub link: Option<String>,
    pub from_trace: bool,
    pub state: State,
    pub verdict: String,
    /// What went wrong in it, but for consequences.
    pub findings: Vec<String>,
    /// From its creation until its end, or until now. Absent if its trace does not say.
    pub seconds: Option<f64>,
    pub steps: Option<u64>,
    /// The mean over those steps.
    pub step_seconds: Option<f64>,
    pub goodput: Option<f64>,
    pub ranks: Option<u32>,
    pub setup: Option<Setup>,
    pub lacks: Vec<String>,
    #[serde(skip)]
    pub phases: Vec<(&'static str, f64)>,
    #[serde(skip)]
    pub training: Option<Split>,
}

impl From<Explanation> for Run {
    fn from(job: Explanation) -> Self {
        let phases = Vec::from_iter(job.totals.all_phases());
        let findings = job.findings.into_iter().filter(|finding| !finding.consequence);
        Self {
            label: job.name.clone(),
            name: job.name,
            namespace: job.namespace,
            trace_id: job.trace_id,
            link: job.link,
            from_trace: job.from_trace,
            state: job.state,
            verdict: job.verdict,
            findings: findings.map(|finding| finding.message).collect(),
            seconds: (!job.time.is_empty()).then(|| phases.iter().map(|(_, seconds)| seconds).sum()),
            steps: job.steps,
            step_seconds: job.training.zip(job.steps).map(|(split, steps)| split.in_steps() / steps as f64),
            goodput: job.goodput,
            ranks: job.world_size,
            setup: job.setup,
            lacks: job.lacks,
            phases,
            training: job.training,
        }
    }
}
