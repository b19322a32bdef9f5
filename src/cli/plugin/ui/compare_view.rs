//! The form that chooses two runs, and their comparison under it.

use std::cmp::Reverse;

use http::StatusCode;
use maud::html;
use serde::{Deserialize, Serialize};

use super::{
    notice::Notice,
    shell::{View, job_path, trace_path},
};
use crate::{
    cli::plugin::{
        compare::{Comparison, Run},
        page::parts,
        row::Row,
    },
    cluster::time::now,
};

const MAX_SUGGESTIONS: usize = 500;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Runs {
    pub a: String,
    pub b: String,
}

impl Runs {
    pub fn link(&self) -> String {
        format!("/compare?{}", serde_urlencoded::to_string(self).unwrap_or_default())
    }
}

/// There is no `outcome` until both are chosen.
pub fn view(runs: &Runs, rows: &[Row], outcome: Option<anyhow::Result<Comparison>>) -> View {
    // The likeliest to be meant are the latest jobs of the other one's namespace.
    let near = runs.b.split('/').next().unwrap_or_default();
    let mut suggested = Vec::from_iter(rows);
    suggested.sort_by_key(|row| (row.namespace != near, Reverse(row.since)));
    let (comparison, error) = match outcome.transpose() {
        Ok(comparison) => (comparison, None),
        Err(error) => (None, Some(Notice::of_error("These cannot be compared", &error))),
    };
    let body = html! {
        h1 .title { "Compare two runs" }
        form .controls action="/compare" {
            @for (label, name, value) in [("The run to compare with", "a", &runs.a), ("The other run", "b", &runs.b)] {
                label .grows { (label)
                    input name=(name) value=(value) list="known" placeholder="namespace/name, or a trace ID" required autocomplete="off";
                }
            }
            button { "Compare" }
            datalist #known { @for row in suggested.iter().take(MAX_SUGGESTIONS) { option value={ (row.namespace) "/" (row.name) } {} } }
        }
        @if let Some(comparison) = &comparison { (comparison.page(own_page)) p .note { "As of " (parts::time(now())) "." } }
    };
    View {
        status: if error.is_some() { StatusCode::NOT_FOUND } else { StatusCode::OK },
        title: comparison.map_or("Compare · traintrace".into(), |comparison| comparison.title()),
        notices: Vec::from_iter(error),
        body,
    }
}

fn own_page(run: &Run) -> Option<String> {
    if run.from_trace {
        Some(trace_path(&format!("{}/{}@{}", run.namespace, run.name, run.trace_id.as_ref()?)))
    } else {
        Some(job_path(&run.namespace, &run.name))
    }
}
