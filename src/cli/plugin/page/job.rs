//! A job's page: the verdict and its fix first, then the evidence.

use maud::{Markup, html};

use super::{
    curves, evidence, grid,
    parts::{self, badge, meter, section, tone},
    split, timeline,
};
use crate::cli::plugin::{
    explanation::Explanation,
    text::{duration, inert},
    told,
};

pub fn title(job: &Explanation) -> String {
    format!("{}: {} · {}", job.name, job.standing(), job.namespace)
}

/// `actions` stand beside its name.
pub fn page(job: &Explanation, actions: Markup) -> Markup {
    html! {
        header #job .title {
            h1 { span { (inert(&job.namespace)) " / " } (inert(&job.name)) }
            (badge(job.state, job.is_troubled(), &job.standing()))
            @if job.from_trace { span .tag { "from its trace" } }
            span .note { "Submitted " (parts::time(job.created)) }
            (actions)
        }
        (verdict(job))
        (figures(job))
        (timeline::draw(job))
        (curves::draw(job))
        (grid::draw(job))
        (split::draw(job))
        (evidence::stacks(job))
        (evidence::last_lines(job))
        (trace(job))
    }
}

fn verdict(job: &Explanation) -> Markup {
    html! {
        section #verdict .card .(tone(job.state, job.is_troubled())) aria-label="Verdict" {
            p .headline { (inert(&job.verdict)) }
            @for line in &job.sequel { p { (inert(line)) } }
            (fix(job.headline().and_then(|finding| finding.fix.as_deref())))
            // What it survived is on the timeline.
            @for other in job.others().filter(|other| !other.finding.survived) {
                p { strong { (other.label) ": " } (inert(&other.finding.message)) "." }
                (fix(other.fix))
            }
            @for warning in &job.warnings { p { strong { "Warning: " } (inert(&warning.message)) } }
            @for line in &job.advice { p .note { (inert(line)) } }
            @if !job.lacks.is_empty() {
                p .note { "The trace lacks:" }
                ul .note { @for lack in &job.lacks { li { (inert(lack)) } } }
            }
        }
    }
}

fn fix(fix: Option<&str>) -> Markup {
    html! {
        @if let Some(fix) = fix { p .fix { strong { "Fix: " } (inert(fix.trim_end_matches('.'))) "." } }
    }
}

fn figures(job: &Explanation) -> Markup {
    let figure = |name: &str, value: Option<String>, more: Markup| {
        html! { @if let Some(value) = value { .card { dt { (name) } dd { (value) (more) } } } }
    };
    let progress = job.progress.as_ref();
    let total = progress.and_then(|it| it.total_steps.map(|total| (total, it.step as f64 / total as f64)));
    let of_total = html! { @if let Some((total, done)) = total { small { " of " (total) } (meter(done, "work")) } };
    let kept = html! { small .line { "of its time on nodes made progress" } };
    html! {
        @if progress.is_some() || job.goodput.is_some() {
            dl #figures {
                (figure("Step", progress.map(|it| it.step.to_string()), of_total))
                (figure("Step time", progress.and_then(|it| it.step_time()), html! {}))
                (figure("Loss", progress.and_then(|it| it.loss).map(told::significant), html! {}))
                (figure("Time left", progress.and_then(|it| it.remaining_seconds).map(duration), html! {}))
                (figure("Goodput", job.goodput.map(|share| format!("{:.0}%", 100.0 * share)), kept))
            }
        }
    }
}

fn trace(job: &Explanation) -> Markup {
    let body = html! {
        p {
            @match (&job.trace_id, job.link.as_ref().filter(|link| parts::is_web_address(link))) {
                (Some(id), Some(link)) => a href=(link) rel="noreferrer" { "Open trace " code { (inert(id)) } },
                (Some(id), None) => { code { (inert(id)) } @if !job.sampled { " (not sampled)" } }
                (None, _) => "This job has no trace.",
            }
        }
    };
    section("trace", "Trace", body)
}
