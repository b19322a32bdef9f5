//! Draws a comparison as a page.

use maud::{Markup, html};

use super::{
    comparison::{Comparison, Difference},
    run::Run,
    wording::amount,
};
use crate::{
    api::wording::capitalised,
    cli::plugin::{
        page::parts::{meter, section},
        text::inert,
    },
};

impl Comparison {
    pub fn title(&self) -> String {
        inert(&format!("{} and {}", self.a.label, self.b.label))
    }

    /// `link` gives a run's own page, if it has one.
    pub fn page(&self, link: impl Fn(&Run) -> Option<String>) -> Markup {
        let totals = self.totals().into_iter().map(|(name, cells)| (name, cells.map(|cell| html! { (cell) })));
        let differences =
            self.differences.iter().map(|it| (it.what.as_str(), [&it.a, &it.b].map(|side| values(it, side))));
        let others = html! {
            @if !self.differences.is_empty() { (self.sides(differences, &link)) }
            @if let Some(same) = self.sameness() { p .note { (same) "." } }
        };
        html! {
            section #verdict .card .idle aria-label="Verdict" {
                p .headline { (inert(&self.verdict)) }
                @for line in &self.sequel { p { (inert(line)) } }
                @for run in [&self.a, &self.b] {
                    @for finding in &run.findings { p { strong { "In " (inert(&run.label)) ": " } (inert(&capitalised(finding))) "." } }
                    @for lack in &run.lacks { p .note { "The trace of " (inert(&run.label)) " lacks: " (inert(lack)) } }
                }
            }
            @if !self.differing().is_empty() { (section("parts", "Where the time differs", self.bars())) }
            @if !others.0.is_empty() { (section("differences", "What else differs", others)) }
            (section("totals", "In all", self.sides(totals, &link)))
        }
    }

    fn bars(&self) -> Markup {
        let parts = self.differing();
        let longest = parts.iter().flat_map(|part| [part.a, part.b]).fold(0.0, f64::max);
        html! {
            ol .parts {
                @for part in parts {
                    li {
                        div {
                            strong { (part.name) } " " (part.signed())
                            @if let Some(each) = part.in_a_step() { small .line { (each) } }
                        }
                        .pair {
                            @for (run, seconds, class) in [(&self.a, part.a, "overhead"), (&self.b, part.b, "work")] {
                                span .lane-name { (inert(&run.label)) }
                                (meter(seconds / longest, class))
                                span .number { (amount(seconds)) }
                            }
                        }
                    }
                }
            }
            @if let Some(basis) = self.basis() { p .note { "With " (basis) "." } }
        }
    }

    fn sides<'a>(
        &self,
        rows: impl Iterator<Item = (&'a str, [Markup; 2])>,
        link: impl Fn(&Run) -> Option<String>,
    ) -> Markup {
        html! {
            table .sides {
                thead { tr {
                    td {}
                    @for run in [&self.a, &self.b] {
                        th scope="col" {
                            @if let Some(link) = link(run) { a href=(link) { (inert(&run.label)) } } @else { (inert(&run.label)) }
                        }
                    }
                } }
                tbody { @for (name, [a, b]) in rows { tr { th scope="row" { (inert(name)) } td { (a) } td { (b) } } } }
            }
        }
    }
}

fn values(difference: &Difference, side: &[String]) -> Markup {
    html! {
        @match (side.is_empty(), difference.is_of_names()) {
            (true, true) => small { "none that the other lacks" },
            (true, false) => small { "unset" },
            (false, is_of_names) => { @if is_of_names { small { "only here: " } } code { (inert(&side.join(", "))) } }
        }
    }
}
