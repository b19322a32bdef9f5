//! Draws an explanation: the verdict first, then its evidence, then where the time went.

use anstyle::Style;

use super::{
    explanation::Explanation,
    highlights::Other,
    stack_screen,
    text::{BAD, BOLD, DIM, GOOD, WARY, duration, inert},
    waterfall,
};
use crate::api::record::State;

pub(super) fn explanation(job: &Explanation) -> String {
    let sections = [
        verdict(job),
        evidence(job),
        stacks(job),
        recoveries(job),
        waterfall::draw(&job.spans),
        time(job),
        job.advice.clone(),
        lacks(job),
        vec![trace(job)],
    ];
    let sections = sections.into_iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n");
    Vec::from_iter(sections).join("\n")
}

pub fn state_style(state: State, is_troubled: bool) -> Style {
    match state {
        State::Failed | State::Blocked => BAD,
        State::Running | State::Complete if !is_troubled => GOOD,
        _ => WARY,
    }
}

fn verdict(job: &Explanation) -> Vec<String> {
    let source = if job.from_trace { format!("  {DIM}(from its trace){DIM:#}") } else { String::new() };
    let (headline, style) = (job.headline(), state_style(job.state, job.is_troubled()).bold());
    let mut lines = vec![format!(
        "{BOLD}{}/{}{BOLD:#}  {style}{}{style:#}{source}",
        inert(&job.namespace),
        inert(&job.name),
        job.standing()
    )];
    lines.extend([&job.verdict].into_iter().chain(&job.sequel).map(|line| inert(line)));
    lines.extend(headline.and_then(|finding| finding.fix.as_deref()).map(fix));
    for Other { label, finding, fix: remedy } in job.others() {
        let style = if finding.survived || finding.consequence { DIM } else { WARY };
        lines.push(format!("{style}{label}{style:#}: {}.", inert(&finding.message)));
        lines.extend(remedy.map(fix));
    }
    lines.extend(job.warnings.iter().map(|warning| format!("{WARY}Warning{WARY:#}: {}", inert(&warning.message))));
    lines.extend(job.progress.map(|progress| format!("{BOLD}Progress{BOLD:#}: {}", progress.full())));
    lines
}

fn fix(fix: &str) -> String {
    format!("{BOLD}Fix{BOLD:#}: {}.", inert(fix.trim_end_matches('.')))
}

fn evidence(job: &Explanation) -> Vec<String> {
    let Some((culprit, who)) = job.culprit.as_ref().zip(job.culprit_name()) else { return Vec::new() };
    let (pod, who) = (inert(culprit.pod.as_deref().unwrap_or_default()), inert(&who));
    if job.logs.is_empty() {
        return vec![format!("{DIM}No log of {pod} is available: the pod is gone, or printed nothing.{DIM:#}")];
    }
    let lines = job.logs.iter().map(|line| format!("  {}", inert(line)));
    [format!("{BOLD}Last lines of {who}{BOLD:#}")].into_iter().chain(lines).collect()
}

fn stacks(job: &Explanation) -> Vec<String> {
    let (stacks, is_whole) = stack_screen::abridged(job.stacks());
    let mut lines = stack_screen::draw(&stacks);
    let how = if job.from_trace { "add -o json".into() } else { format!("kubectl traintrace stacks {}", job.name) };
    lines.extend((!is_whole).then(|| format!("{DIM}… in full: {how}{DIM:#}")));
    lines
}

fn recoveries(job: &Explanation) -> Vec<String> {
    let heading = (!job.recoveries.is_empty()).then(|| format!("{BOLD}Recoveries{BOLD:#}"));
    let lines = job.recoveries.iter().map(|recovery| {
        let after = duration(recovery.time.duration_since(job.created).as_secs_f64());
        format!("  {DIM}at {after}{DIM:#}  {}", inert(&recovery.message))
    });
    heading.into_iter().chain(lines).collect()
}

fn lacks(job: &Explanation) -> Vec<String> {
    let heading = (!job.lacks.is_empty()).then(|| format!("{BOLD}The trace lacks{BOLD:#}"));
    heading.into_iter().chain(job.lacks.iter().map(|line| format!("  {}", inert(line)))).collect()
}

fn time(job: &Explanation) -> Vec<String> {
    if job.time.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![row("Time", &shares(&job.phases()))];
    lines.extend(job.last_to_start().map(|last| row("", &inert(&last))));
    if let Some(split) = job.training.filter(|split| split.total() > 0.0) {
        lines.push(row("Training", &shares(&split.parts())));
    }
    if let Some(goodput) = job.goodput {
        let share = 100.0 * goodput;
        lines.push(row("Goodput", &format!("{share:.0}% of the time on its nodes went into steps that were kept")));
    }
    lines
}

fn shares(parts: &[(&str, f64)]) -> String {
    let total: f64 = parts.iter().map(|(_, seconds)| seconds).sum();
    let share =
        |(name, seconds): &(&str, f64)| format!("{name} {} ({:.0}%)", duration(*seconds), 100.0 * seconds / total);
    Vec::from_iter(parts.iter().filter(|(_, seconds)| *seconds > 0.0).map(share)).join(", ")
}

fn trace(job: &Explanation) -> String {
    match (&job.link, &job.trace_id) {
        (Some(link), _) => row("Trace", &inert(link)),
        (None, Some(id)) => row("Trace", &format!("{id}{}", if job.sampled { "" } else { " (not sampled)" })),
        (None, None) => format!("{DIM}This job has no trace.{DIM:#}"),
    }
}

fn row(label: &str, text: &str) -> String {
    format!("{BOLD}{label:<8}{BOLD:#}  {text}")
}
