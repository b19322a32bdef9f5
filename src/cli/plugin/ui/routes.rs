//! Each view and its URL. There are only GET routes, and none of them writes to the cluster.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Path, Query, State, rejection::QueryRejection},
    middleware,
    response::{Html, IntoResponse, Response},
    routing::get,
};
use futures::future::join_all;
use http::{HeaderMap, StatusCode, header};

use super::{
    app::App,
    compare_view::{self, Runs},
    guard::{self, Guard},
    job_view, list_view,
    listing::Choice,
    mirror::Feed,
    notice::Notice,
    shell::{self, View},
};
use crate::{
    api::{keys, kind::segment, object::Key},
    cli::plugin::{compare, explanation::Explanation, page, traced},
    cluster::time::now,
};

/// After this long a view is sent as far as it has come, and the stream brings the rest.
const PATIENCE: Duration = Duration::from_millis(700);

pub fn router(app: Arc<App>, guard: Guard) -> Router {
    let script = || async { ([(header::CONTENT_TYPE, "text/javascript")], include_str!("live.js")) };
    Router::new()
        .route("/", get(list))
        .route("/jobs/{namespace}/{name}", get(job))
        .route("/jobs/{namespace}/{name}/file", get(job_file))
        .route("/traces/{id}", get(trace))
        .route("/traces/{id}/file", get(trace_file))
        .route("/compare", get(comparison))
        .route("/live.js", get(script))
        .fallback(|| async { unknown() })
        .with_state(app)
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::check))
}

fn unknown() -> Response {
    View::of_notice(StatusCode::NOT_FOUND, Notice::grave("There is no such page", "")).document(false)
}

fn wants_stream(headers: &HeaderMap) -> bool {
    headers.get(header::ACCEPT).is_some_and(|accept| accept == "text/event-stream")
}

async fn settle(feeds: impl IntoIterator<Item = &Feed>) {
    tokio::time::timeout(PATIENCE, join_all(feeds.into_iter().map(|feed| feed.pulse.settled()))).await.ok();
}

async fn list(
    State(app): State<Arc<App>>,
    choice: Result<Query<Choice>, QueryRejection>,
    headers: HeaderMap,
) -> Response {
    let choice = match choice {
        Ok(Query(choice)) => choice,
        Err(error) => {
            let notice = Notice::grave("This link cannot be read", error.body_text());
            return View::of_notice(StatusCode::BAD_REQUEST, notice).document(false);
        }
    };
    if wants_stream(&headers) {
        return shell::stream(move || list_view::view(&app.fleet(), &choice));
    }
    let stories = app.fleet().stories;
    if stories.jobs.read().all().next().is_none() {
        settle(stories.feeds()).await;
    }
    list_view::view(&app.fleet(), &choice).document(true)
}

/// The name goes into selectors, where other characters have a meaning.
fn key(Path((namespace, name)): Path<(String, String)>) -> Option<Key> {
    let is_name = |text: &str| text.len() <= 63 && keys::is_dns_subdomain(text);
    (is_name(&namespace) && is_name(&name)).then(|| Key::new(&namespace, &name))
}

async fn job(State(app): State<Arc<App>>, path: Path<(String, String)>, headers: HeaderMap) -> Response {
    let Some(key) = key(path) else { return unknown() };
    settle(app.follow(&key).needed()).await;
    let draw = move || job_view::live(&key, app.look(&key));
    if wants_stream(&headers) { shell::stream(draw) } else { draw().document(true) }
}

async fn job_file(State(app): State<Arc<App>>, path: Path<(String, String)>) -> Response {
    let Some(key) = key(path) else { return unknown() };
    settle(app.follow(&key).needed()).await;
    let sight = app.look(&key);
    let Some(job) = &sight.job else { return job_view::live(&key, sight).document(false) };
    download(job)
}

/// Its name is the trace's word, and goes into a header.
fn download(job: &Explanation) -> Response {
    let disposition = format!("attachment; filename=\"{}.html\"", segment(&job.name));
    ([(header::CONTENT_DISPOSITION, disposition)], Html(page::file(job))).into_response()
}

async fn read_trace(app: &App, id: &str) -> Result<Explanation, Response> {
    traced::by_id(&app.lookup(), &app.jaeger, id).await.map_err(|error| {
        View::of_notice(StatusCode::NOT_FOUND, Notice::of_error("This trace cannot be shown", &error)).document(false)
    })
}

async fn trace(State(app): State<Arc<App>>, Path(id): Path<String>) -> Result<Response, Response> {
    Ok(job_view::traced(&id, &read_trace(&app, &id).await?).document(false))
}

async fn trace_file(State(app): State<Arc<App>>, Path(id): Path<String>) -> Result<Response, Response> {
    Ok(download(&read_trace(&app, &id).await?))
}

async fn comparison(State(app): State<Arc<App>>, Query(runs): Query<Runs>) -> Response {
    let is_chosen = !runs.a.is_empty() && !runs.b.is_empty();
    let outcome =
        if is_chosen { Some(compare::between(&app.lookup(), &app.jaeger, &runs.a, &runs.b).await) } else { None };
    compare_view::view(&runs, &app.fleet().stories.rows(now()), outcome).document(false)
}
