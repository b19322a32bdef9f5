//! A job's page as it is served: with what can be done from it, and what to say when there is no job to show.

use http::StatusCode;
use maud::html;

use super::{
    compare_view::Runs,
    followed::Sight,
    notice::Notice,
    shell::{View, job_path, trace_path},
};
use crate::{
    api::object::Key,
    cli::plugin::{explanation::Explanation, page},
};

pub fn live(key: &Key, Sight { job, notices, is_absent, is_loading }: Sight) -> View {
    let status = if is_absent { StatusCode::NOT_FOUND } else { StatusCode::OK };
    let Some(job) = job else {
        let body = html! {
            h1 .title { (key.to_string()) }
            @if is_absent {
                p .card .empty {
                    "There is no TrainJob " (key.name) " in namespace " (key.namespace) ". "
                    "If it has been deleted, search for its trace ID in " a href="/" { "the list" } "."
                }
            } @else if is_loading {
                p .card .empty { "Asking the cluster…" }
            }
        };
        return View { status, title: key.to_string(), notices, body };
    };
    let view = View { status, notices, ..view(&job, &job_path(&key.namespace, &key.name), key.to_string()) };
    if !is_absent {
        return view;
    }
    let trace = job.trace_id.as_ref().filter(|_| job.sampled).map(|id| trace_path(&format!("{key}@{id}")));
    let actions = html! { @if let Some(trace) = trace { a .button href=(trace) { "Read it from its trace" } } };
    let notices = vec![Notice::grave("This job has been deleted", "It is shown as it was last seen.")];
    View { notices, body: page::job::page(&job, actions), ..view }
}

pub fn traced(id: &str, job: &Explanation) -> View {
    view(job, &trace_path(id), id.into())
}

/// `run` is what `compare` knows it by.
fn view(job: &Explanation, path: &str, run: String) -> View {
    let actions = html! {
        a .button href=(Runs { a: String::new(), b: run }.link()) { "Compare" }
        a .button href={ (path) "/file" } { "Save as one file" }
    };
    View {
        status: StatusCode::OK,
        title: page::job::title(job),
        notices: Vec::new(),
        body: page::job::page(job, actions),
    }
}
