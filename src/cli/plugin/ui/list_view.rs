//! Draws the list of jobs.

use std::collections::BTreeSet;

use http::StatusCode;
use jiff::Timestamp;
use maud::{Markup, html};

use super::{
    app::Fleet,
    listing::{Choice, NEEDS_ATTENTION, Order, Page},
    mirror::Feed,
    notice::Notice,
    shell::{View, job_path, trace_path},
};
use crate::{
    api::{
        record::State,
        wording::{capitalised, counted},
    },
    cli::plugin::{
        page::parts::badge,
        row::Row,
        subject,
        text::{duration, inert},
    },
    cluster::time::now,
};

struct List<'a> {
    rows: &'a [Row],
    choice: &'a Choice,
    /// `None` for all.
    namespace: Option<&'a str>,
    is_loading: bool,
    /// A notice says why there may be more.
    is_doubtful: bool,
    now: Timestamp,
}

pub fn view(fleet: &Fleet, choice: &Choice) -> View {
    let now = now();
    let notices = Notice::select(fleet.stories.feeds().into_iter().filter_map(Feed::notice).collect());
    let list = List {
        rows: &fleet.stories.rows(now),
        choice,
        namespace: fleet.namespace.as_deref(),
        is_loading: !fleet.stories.feeds().into_iter().all(Feed::has_answered),
        is_doubtful: notices.iter().any(|notice| notice.is_grave),
        now,
    };
    View { status: StatusCode::OK, title: "Jobs · traintrace".into(), body: list.draw(), notices }
}

impl List<'_> {
    fn draw(&self) -> Markup {
        let (page, needy) = (self.choice.apply(self.rows), self.rows.iter().filter(|row| row.needs_attention).count());
        let place = self.namespace.map_or("any namespace".into(), |namespace| format!("namespace {namespace}"));
        html! {
            header #heading .title {
                h1 { "Jobs" @if let Some(namespace) = self.namespace { span { " in " (inert(namespace)) } } }
                @if needy > 0 {
                    a .badge .wary href=(Choice { state: NEEDS_ATTENTION.into(), ..Choice::default() }.link()) {
                        (needy) @if needy == 1 { " needs" } @else { " need" } " a person"
                    }
                }
                span #count .note {
                    @if page.matching < self.rows.len() { (page.matching) " of " }
                    (counted(self.rows.len() as u64, "job"))
                    @if self.is_loading { " so far…" }
                }
            }
            (self.filters())
            @if !page.rows.is_empty() {
                (self.table(&page))
                (self.pages(&page))
            } @else if self.is_loading {
                p .card .empty { "Asking the cluster…" }
            } @else if subject::trace_id(self.choice.q.trim()).is_some() {
                p .card .empty { "No job here has that trace. " a href=(trace_path(self.choice.q.trim())) { "Read it from Jaeger" } }
            } @else if !self.rows.is_empty() {
                p .card .empty { "No job matches. " a href="/" { "Show all" } }
            } @else if !self.is_doubtful {
                p .card .empty { "There is no TrainJob in " (inert(&place)) ". One that you create shows here at once." }
            }
        }
    }

    fn filters(&self) -> Markup {
        let choice = self.choice;
        let found = |of: fn(&Row) -> Option<&str>| self.rows.iter().filter_map(of).collect::<BTreeSet<_>>();
        let plain = |name| (name, name);
        let states = [(NEEDS_ATTENTION, "Needs a person")].into_iter().chain(State::ALL.map(State::name).map(plain));
        html! {
            form #filters .controls role="search" action="/" autocomplete="off" {
                label .grows { "Search" input type="search" name="q" value=(choice.q) placeholder="A name, a cause or a trace ID"; }
                (select("Namespace", "namespace", &choice.namespace, found(|row| Some(&row.namespace)).into_iter().map(plain)))
                (select("Queue", "queue", &choice.queue, found(|row| row.queue.as_deref()).into_iter().map(plain)))
                (select("State", "state", &choice.state, states))
                @if choice.sort != Order::default() { input type="hidden" name="sort" value=(choice.sort); }
                @if choice.reverse { input type="hidden" name="reverse" value="true"; }
                noscript { button { "Apply" } }
            }
        }
    }

    fn table(&self, page: &Page) -> Markup {
        let has_queues = self.rows.iter().any(|row| row.queue.is_some());
        html! {
            table #jobs .card {
                thead { tr {
                    (self.heading("Job", Order::Name))
                    (self.heading("Namespace", Order::Namespace))
                    @if has_queues { (self.heading("Queue", Order::Queue)) }
                    (self.heading("State", Order::State))
                    (self.heading("For", Order::Since))
                    (self.heading("Cause or progress", Order::Attention))
                } }
                tbody { @for row in &page.rows { (self.row(row, has_queues)) } }
            }
        }
    }

    fn heading(&self, label: &str, order: Order) -> Markup {
        let direction = if self.choice.reverse { "descending" } else { "ascending" };
        html! {
            th scope="col" aria-sort=[(self.choice.sort == order).then_some(direction)] {
                a href=(self.choice.sorted_by(order).link()) { (label) }
            }
        }
    }

    fn row(&self, row: &Row, has_queues: bool) -> Markup {
        let is_troubled = row.needs_attention || row.cause.is_some() && row.state != State::Suspended;
        let path = job_path(&row.namespace, &row.name);
        html! {
            tr #(path) {
                th scope="row" { a href=(path) { (inert(&row.name)) } }
                td { (inert(&row.namespace)) }
                @if has_queues { td { (inert(row.queue.as_deref().unwrap_or_default())) } }
                td { (badge(row.state, is_troubled, row.state.name())) }
                td .age { (duration(self.now.duration_since(row.since).as_secs_f64())) }
                td .why {
                    (capitalised(&row.short_cause()))
                    @if let Some(progress) = &row.progress { small .line { (progress.brief()) } }
                }
            }
        }
    }

    fn pages(&self, page: &Page) -> Markup {
        let link = |page| Choice { page, ..self.choice.clone() }.link();
        html! {
            @if page.last > 1 {
                nav #pages aria-label="Pages" {
                    @if page.number > 1 { a #previous href=(link(page.number - 1)) rel="prev" { "Previous" } }
                    span { "Page " (page.number) " of " (page.last) }
                    @if page.number < page.last { a #next href=(link(page.number + 1)) rel="next" { "Next" } }
                }
            }
        }
    }
}

/// What was chosen stays on offer when no job has it any longer.
fn select<'a>(label: &str, name: &str, chosen: &'a str, options: impl Iterator<Item = (&'a str, &'a str)>) -> Markup {
    let mut options: Vec<_> = [("", "All")].into_iter().chain(options).collect();
    if options.iter().all(|(value, _)| *value != chosen) {
        options.push((chosen, chosen));
    }
    html! {
        label { (label)
            select name=(name) {
                @for (value, text) in options { option value=(value) selected[value == chosen] { (inert(text)) } }
            }
        }
    }
}
