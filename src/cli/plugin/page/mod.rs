//! The HTML page: what `-o html` prints and `ui` serves. It draws the same models as the terminal, and decides nothing.
//!
//! maud escapes every value, and others' text goes through `inert` as well, so that it cannot reorder what is around it.

mod curves;
mod evidence;
mod grid;
pub(super) mod job;
mod lanes;
pub(super) mod parts;
mod ranks;
mod scale;
mod split;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{explanation::Explanation, text::inert};

/// A saved page runs no script and loads nothing.
pub(super) const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'";

/// One file that stands by itself.
pub(super) fn file(job: &Explanation) -> String {
    standalone(&job::title(job), job::page(job, html! {}), job.as_of)
}

pub(super) fn standalone(title: &str, main: Markup, as_of: jiff::Timestamp) -> String {
    let head = html! { meta http-equiv="Content-Security-Policy" content=(POLICY); };
    let body = html! {
        main { (main) }
        footer { "As of " (parts::time(as_of)) ". Made by traintrace " (env!("CARGO_PKG_VERSION")) "." }
    };
    document(title, head, body).into_string() + "\n"
}

pub(super) fn document(title: &str, head: Markup, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content="no-referrer";
                (head)
                title { (inert(title)) }
                // Without one, the browser asks for /favicon.ico.
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    }
}
