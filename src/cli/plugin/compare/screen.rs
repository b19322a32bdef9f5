//! Draws a comparison: the answer, the parts of the time, and what else differs.

use super::{
    comparison::{Comparison, Difference},
    parts::Part,
    run::Run,
    wording::amount,
};
use crate::{
    api::wording::capitalised,
    cli::plugin::text::{BOLD, DIM, WARY, inert},
};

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

fn table(comparison: &Comparison) -> Vec<String> {
    let labels = [&comparison.a, &comparison.b].map(|run| inert(&run.label));
    let width = labels.iter().map(|label| label.chars().count()).fold(9, usize::max).min(80);
    let row = |name: &str, [a, b]: [String; 2], rest: &str| {
        format!("{name:<12}  {a:>width$}  {b:>width$}  {rest}").trim_end().to_owned()
    };
    let mut lines = vec![format!("{BOLD}{}{BOLD:#}", row("", labels, ""))];
    lines.extend(comparison.totals().into_iter().map(|(name, cells)| row(name, cells, "")));

    let differing = comparison.differing();
    if !differing.is_empty() {
        let basis = comparison.basis().map(|basis| format!("{DIM}  ({basis}){DIM:#}"));
        lines.extend([String::new(), format!("{BOLD}Where the time differs{BOLD:#}{}", basis.unwrap_or_default())]);
    }
    lines.extend(differing.into_iter().map(|part| row(part.name, [part.a, part.b].map(amount), &change(part))));
    lines
}

fn change(part: &Part) -> String {
    let steps = part.in_a_step().map(|text| format!("  {DIM}{text}{DIM:#}"));
    format!("{:>8}{}", part.signed(), steps.unwrap_or_default())
}

fn setup(comparison: &Comparison) -> Vec<String> {
    let differences = &comparison.differences;
    let width = differences.iter().map(|it| it.what.chars().count()).fold(12, usize::max).min(80);
    let line = |difference: &Difference| format!("{:<width$}  {}", difference.what, sides(comparison, difference));
    let mut lines = Vec::from_iter((!differences.is_empty()).then(|| format!("{BOLD}What else differs{BOLD:#}")));
    lines.extend(differences.iter().map(|difference| inert(&line(difference))));
    lines.extend(comparison.sameness().map(|same| format!("{DIM}{same}{DIM:#}")));
    lines
}

fn sides(comparison: &Comparison, difference @ Difference { a, b, .. }: &Difference) -> String {
    if !difference.is_of_names() {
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
