//! Where the time went: by the clock, and within training.

use maud::{Markup, html};

use super::parts::{meter, section};
use crate::{
    api::wording::capitalised,
    cli::plugin::{
        explanation::Explanation,
        text::{duration, inert},
    },
};

pub fn draw(job: &Explanation) -> Markup {
    let body = html! {
        .columns {
            (shares("From submit", &job.phases()))
            @if let Some(split) = job.training { (shares("While running", &split.parts())) }
        }
        @if let Some(last) = job.last_to_start() { p .note { (inert(&capitalised(&last))) "." } }
    };
    if job.phases().iter().any(|(_, seconds)| *seconds > 0.0) {
        section("time", "Where the time went", body)
    } else {
        html! {}
    }
}

fn shares(caption: &str, parts: &[(&str, f64)]) -> Markup {
    let total: f64 = parts.iter().map(|(_, seconds)| seconds).sum();
    html! {
        @if total > 0.0 {
            table .shares {
                caption { (caption) }
                @for (name, seconds) in parts.iter().filter(|(_, seconds)| *seconds > 0.0) {
                    tr {
                        th scope="row" { (name) }
                        td .wide { (meter(seconds / total, if matches!(*name, "running" | "compute") { "work" } else { "overhead" })) }
                        td .number { (duration(*seconds)) }
                        td .number { (format!("{:.0}%", 100.0 * seconds / total)) }
                    }
                }
            }
        }
    }
}
