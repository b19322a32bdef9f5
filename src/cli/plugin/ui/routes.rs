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
use maud::html;

use super::{
    app::App,
    followed::Sight,
    guard::{self, Guard},
    list_view::List,
    listing::Choice,
    mirror::Feed,
    notice::Notice,
    shell::{self, View, job_path},
};
use crate::{
    api::object::Key,
    cli::plugin::{page, text::inert},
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
        return shell::stream(move || list_view(&app, &choice));
    }
    let stories = app.fleet().stories;
    if stories.jobs.read().all().next().is_none() {
        settle(stories.feeds()).await;
    }
    list_view(&app, &choice).document(true)
}

fn list_view(app: &App, choice: &Choice) -> View {
    let (fleet, now) = (app.fleet(), now());
    let notices = Notice::select(fleet.stories.feeds().into_iter().filter_map(Feed::notice).collect());
    let list = List {
        rows: &fleet.stories.rows(now),
        choice,
        namespace: fleet.namespace.as_deref(),
        is_loading: !fleet.stories.jobs.feed.pulse.is_settled(),
        is_doubtful: notices.iter().any(|notice| notice.is_grave),
        now,
    };
    View { status: StatusCode::OK, title: "Jobs · traintrace".into(), body: list.draw(), notices }
}

/// The name goes into selectors, where other characters have a meaning.
fn key(Path((namespace, name)): Path<(String, String)>) -> Option<Key> {
    let is_name = |text: &str| {
        text.len() <= 63
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.ends_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'))
    };
    (is_name(&namespace) && is_name(&name)).then(|| Key::new(&namespace, &name))
}

fn look(app: &App, key: &Key) -> Sight {
    app.follow(key).look(&app.lookup(), &app.fleet().stories)
}

async fn job(State(app): State<Arc<App>>, path: Path<(String, String)>, headers: HeaderMap) -> Response {
    let Some(key) = key(path) else { return unknown() };
    settle(app.follow(&key).feeds()).await;
    let draw = move || job_view(&key, look(&app, &key));
    if wants_stream(&headers) { shell::stream(draw) } else { draw().document(true) }
}

fn job_view(key: &Key, Sight { job, mut notices, is_absent }: Sight) -> View {
    let status = if is_absent { StatusCode::NOT_FOUND } else { StatusCode::OK };
    let Some(job) = job else {
        let is_loading = !is_absent && !notices.iter().any(|notice| notice.is_grave);
        let body = html! {
            h1 .title { (key.to_string()) }
            @if is_loading { p .card .empty { "Asking the cluster…" } }
            @if is_absent {
                p .card .empty { "There is no TrainJob " (key.name) " in namespace " (key.namespace) ". " a href="/" { "See all jobs" } }
            }
        };
        return View { status, title: key.to_string(), notices, body };
    };
    if is_absent {
        notices = vec![Notice::grave("This job has been deleted", "It is shown as it was last seen.")];
    }
    let body = html! {
        (page::job::page(&job))
        div #actions .controls {
            a .button href={ (job_path(&key.namespace, &key.name)) "/file" } { "Save as one file, to share" }
        }
    };
    View { status, title: inert(&page::job::title(&job)), notices, body }
}

async fn job_file(State(app): State<Arc<App>>, path: Path<(String, String)>) -> Response {
    let Some(key) = key(path) else { return unknown() };
    settle(app.follow(&key).feeds()).await;
    let sight = look(&app, &key);
    let Some(job) = &sight.job else { return job_view(&key, sight).document(false) };
    let disposition = format!("attachment; filename=\"{}.html\"", key.name);
    ([(header::CONTENT_DISPOSITION, disposition)], Html(page::file(job))).into_response()
}
