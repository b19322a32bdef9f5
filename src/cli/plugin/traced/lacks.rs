//! What a trace does not have, and so cannot tell.

use super::{choice::JobTrace, rebuild::Basis, sent};
use crate::{
    api::wording::counted,
    cli::plugin::explanation::Explanation,
    trace::{span::names, summary::Summary},
};

const LOST: &str = "a sampler dropped them, they have expired, or they have yet to arrive";

pub fn of(trace: &JobTrace, summary: &Summary, basis: Basis, job: &Explanation) -> Vec<String> {
    let totals = &summary.record.totals;
    let (pods, expected) = (trace.named(names::POD).count(), totals.pods.saturating_sub(totals.pods_summarised));
    let unreadable = counted(trace.unreadable as u64, "span");
    let lines = [
        record(trace, basis),
        summary.abridged.then(|| "Some stacks and tracebacks, for which the closing span had no room.".into()),
        job.culprit.as_ref().map(|_| match job.logs.is_empty() {
            true => "The culprit's last lines: a pod's log is never sent in a trace.".into(),
            false => "The pods' logs. The traceback is the stored one, which has no source lines.".into(),
        }),
        (totals.pods_summarised > 0).then(|| {
            format!(
                "The timeline of {} of {} pods, which the span budget left out.",
                totals.pods_summarised, totals.pods
            )
        }),
        (pods < expected as usize)
            .then(|| format!("The spans of {} of {expected} pods: {LOST}.", expected as usize - pods)),
        Some(orphans(trace))
            .filter(|count| *count > 0)
            .map(|it| format!("The parents of {}: {LOST}.", counted(it, "span"))),
        (trace.unreadable > 0)
            .then(|| format!("{unreadable} with no valid IDs or times, which may have been this job's.")),
    ];
    lines.into_iter().flatten().collect()
}

fn record(trace: &JobTrace, basis: Basis) -> Option<String> {
    let kept = "stacks, tracebacks, progress and setup";
    Some(match basis {
        Basis::Carried => return None,
        Basis::Open if trace.timeline.is_empty() => {
            format!("The operator's spans, and so the outcome, findings, pods and time: it exports none, or {LOST}.")
        }
        Basis::Open => format!(
            "The closing span, and so the outcome, the time, {kept}: the job still ran, or that span was lost. \
             If the job exists, run: kubectl traintrace explain {} -n {}",
            trace.job.name, trace.job.namespace
        ),
        Basis::NotCarried => format!(
            "The job's record, and so its {kept}: traintrace 0.1.0 sent none and watched no ranks, \
             or a collector has removed the attribute traintrace.record."
        ),
        Basis::Damaged => format!(
            "The job's record, and so its {kept}: the attribute traintrace.record is cut short or damaged. \
             Raise the backend's limit on an attribute's length to 60,000 bytes."
        ),
    })
}

/// What hangs from the caller is no orphan of ours: a caller need not export its own span. Nor is a child of the user's own
/// span, which is sent only when it ends.
fn orphans(trace: &JobTrace) -> u64 {
    let is_nested = |kind: &str| kind.starts_with(names::POD) || kind.starts_with("rank");
    trace.all().filter(|span| is_nested(sent::kind(span)) && !trace.span_ids.contains(&span.parent)).count() as u64
}
