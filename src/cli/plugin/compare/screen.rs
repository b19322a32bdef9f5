//! Draws a comparison: the answer, the parts of the time, and what else differs.

use super::{
    comparison::{Comparison, Difference},
    parts::Part,
    run::Run,
    wording::{amount, short_duration},
};
use crate::{
    api::wording::capitalised,
    cli::plugin::text::{BOLD, DIM, WARY, duration, inert},
};

const MAX_PARTS: usize = 6;
const MAX_NAMES: usize = 8;

pub fn draw(comparison: &Comparison) -> String {
    let sides = [&comparison.a, &comparison.b];
    let answer = [format!("{BOLD}{}{BOLD:#}", inert(&comparison.verdict))];
    let sections = [
        answer.into_iter().chain(comparison.sequel.iter().map(|line| inert(line))).collect(),
        table(comparison),
        setup(comparison),
        sides.into_iter().flat_map(notes).collect(),
    ];
    let sections = sections.into_iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n");
    Vec::from_iter(sections).join("\n")
}

fn table(Comparison { a, b, parts, .. }: &Comparison) -> Vec<String> {
    let labels = [a, b].map(|run| inert(&run.label));
    let width = labels.iter().map(|label| label.chars().count()).fold(9, usize::max).min(80);
    let row = |name: &str, [a, b]: [String; 2], rest: &str| {
        format!("{name:<12}  {a:>width$}  {b:>width$}  {rest}").trim_end().to_owned()
    };
    let total = |name, show: fn(&Run) -> Option<String>| {
        let cells = [a, b].map(show);
        cells.iter().any(Option::is_some).then(|| row(name, cells.map(|cell| cell.unwrap_or("-".into())), ""))
    };
    let totals = [
        total("State", |run| Some(run.state.to_string())),
        total("Time", |run| run.seconds.map(duration)),
        total("Steps", |run| run.steps.map(|steps| steps.to_string())),
        total("Step time", |run| run.step_seconds.map(short_duration)),
        total("Goodput", |run| run.goodput.map(|share| format!("{:.0}%", 100.0 * share))),
    ];
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", row("", labels, ""))];
    lines.extend(totals.into_iter().flatten());

    let differing = Vec::from_iter(parts.iter().filter(|part| part.difference.abs() >= 0.05).take(MAX_PARTS));
    if !differing.is_empty() {
        let common = a.steps.zip(b.steps).filter(|(a, b)| a != b).map(|(a, b)| a.min(b));
        let basis = common.map(|steps| format!("{DIM}  (the parts of a step, over {steps} steps){DIM:#}"));
        lines.extend([String::new(), format!("{BOLD}Where the time differs{BOLD:#}{}", basis.unwrap_or_default())]);
    }
    lines.extend(differing.into_iter().map(|part| row(part.name, [part.a, part.b].map(amount), &change(part))));
    lines
}

fn change(part: &Part) -> String {
    let signed = format!("{}{}", if part.difference < 0.0 { '-' } else { '+' }, duration(part.difference.abs()));
    let steps = part.per_step.map(|[a, b]| format!("{DIM}{} → {} a step{DIM:#}", short_duration(a), short_duration(b)));
    format!("{signed:>8}{}", steps.map(|text| format!("  {text}")).unwrap_or_default())
}

fn setup(comparison: &Comparison) -> Vec<String> {
    let Comparison { differences, same, .. } = comparison;
    let width = differences.iter().map(|it| it.what.chars().count()).fold(12, usize::max).min(80);
    let line = |difference: &Difference| format!("{:<width$}  {}", difference.what, sides(comparison, difference));
    let mut lines = Vec::from_iter((!differences.is_empty()).then(|| format!("{BOLD}What else differs{BOLD:#}")));
    lines.extend(differences.iter().map(|difference| inert(&line(difference))));
    let same = same.join(", ").replace("env", "names of variables");
    lines.extend((!same.is_empty()).then(|| format!("{DIM}The same: {same}{DIM:#}")));
    lines
}

fn sides(comparison: &Comparison, Difference { what, a, b }: &Difference) -> String {
    if !matches!(what.as_str(), "nodes" | "env") {
        return [a, b].map(|values| values.first().map_or("unset", String::as_str)).join(" → ");
    }
    let only = |(run, names): (&Run, &Vec<String>)| {
        let more = names.len().checked_sub(MAX_NAMES).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        format!("only {}: {}{}", run.label, names[..names.len().min(MAX_NAMES)].join(", "), more.unwrap_or_default())
    };
    let sides = [(&comparison.a, a), (&comparison.b, b)].into_iter().filter(|(_, names)| !names.is_empty());
    Vec::from_iter(sides.map(only)).join("; ")
}

fn notes(run: &Run) -> Vec<String> {
    let label = inert(&run.label);
    let findings = run.findings.iter().map(|it| format!("{WARY}In {label}{WARY:#}: {}.", capitalised(&inert(it))));
    let lacks = run.lacks.iter().map(|line| format!("{DIM}{label}: {}{DIM:#}", inert(line)));
    findings.chain(lacks).collect()
}
