//! What stands around every view, and the two ways that a view is sent: as a document, or as a stream of drawings.

use std::{convert::Infallible, future::ready, time::Duration};

use axum::response::{
    Html, IntoResponse, Response, Sse,
    sse::{Event, KeepAlive},
};
use futures::{StreamExt, stream};
use http::StatusCode;
use maud::{Markup, PreEscaped, html};

use super::notice::Notice;
use crate::{
    api::kind::segment,
    cli::plugin::{page, text::inert},
};

/// How often a live view is drawn, from memory. Its times count in seconds.
const REDRAW: Duration = Duration::from_secs(1);

pub struct View {
    pub status: StatusCode,
    pub title: String,
    pub notices: Vec<Notice>,
    pub body: Markup,
}

pub fn job_path(namespace: &str, name: &str) -> String {
    format!("/jobs/{}/{}", segment(namespace), segment(name))
}

pub fn trace_path(id: &str) -> String {
    format!("/traces/{}", segment(id))
}

/// For someone who may not see more.
pub fn bare(status: StatusCode, notice: &Notice) -> Response {
    let body = html! { main { h1 .title { "traintrace" } (notice) } };
    (status, Html(page::document(&notice.heading, style(), body).into_string())).into_response()
}

fn style() -> Markup {
    html! { style { (PreEscaped(include_str!("style.css"))) } }
}

impl View {
    pub fn of_notice(status: StatusCode, notice: Notice) -> Self {
        let body = html! { h1 .title { "Nothing to show" } p { a href="/" { "See all jobs" } } };
        Self { status, title: notice.heading.clone(), notices: vec![notice], body }
    }

    /// With `is_live`, the page asks its own URL for the stream.
    pub fn document(&self, is_live: bool) -> Response {
        // The script is not deferred, so that no filter shows before it works.
        let head = html! { (style()) @if is_live { script src="/live.js" {} } };
        let body = html! {
            nav #top aria-label="Views" {
                div { strong { "traintrace" } a href="/" { "Jobs" } a href="/compare" { "Compare" } }
            }
            main {
                div role="alert" {
                    div #offline hidden {
                        (Notice::grave("This page is no longer live", "Start kubectl traintrace ui again, open the link that it prints, and reload."))
                    }
                }
                div #view { (self.main()) }
            }
        };
        (self.status, Html(page::document(&self.title, head, body).into_string())).into_response()
    }

    fn main(&self) -> Markup {
        html! { div #notices role="status" { @for notice in &self.notices { (notice) } } (self.body) }
    }
}

/// Sends each drawing that differs from the last, until the browser hangs up.
pub fn stream(draw: impl Fn() -> View + Send + 'static) -> Response {
    let ticks = stream::once(ready(())).chain(stream::repeat(REDRAW).then(tokio::time::sleep));
    let mut sent = String::new();
    let events = ticks.filter_map(move |()| {
        let view = draw();
        let drawing = serde_json::json!({"title": inert(&view.title), "html": view.main().into_string()}).to_string();
        let event = (drawing != sent).then(|| Ok::<_, Infallible>(Event::default().data(&drawing)));
        sent = drawing;
        ready(event)
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}
