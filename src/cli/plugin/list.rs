//! `kubectl traintrace list`.

use jiff::Timestamp;
use serde::Serialize;

use super::{
    lookup::{Lookup, Story},
    output::{self, Output},
    screen,
    text::{self, BOLD},
    told::ToldProgress,
    verdict,
};
use crate::{
    api::{
        finding::Kind,
        record::{Record, State},
    },
    cli::print,
    cluster::time::now,
};

/// Kueue puts what matters at the end of a long sentence.
const MAX_CAUSE: usize = 300;

#[derive(Debug, clap::Args)]
pub struct List {
    /// List the jobs of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// A label selector, such as team=vision
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    namespace: String,
    name: String,
    state: State,
    since: Timestamp,
    cause: Option<String>,
    trace_id: Option<String>,
    progress: Option<ToldProgress>,
}

impl List {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<()> {
        let namespace = if self.all_namespaces { "" } else { &lookup.namespace };
        let rows: Vec<Row> = lookup.stories(namespace, self.selector.as_deref()).await?.iter().map(Row::from).collect();
        match self.output {
            Output::Json => print(&output::json(&rows)?)?,
            Output::Text if rows.is_empty() => eprintln!("No TrainJobs found."),
            Output::Text => print(&self.table(&rows))?,
        }
        Ok(())
    }

    fn table(&self, rows: &[Row]) -> String {
        let width = |heading: &str, of: fn(&Row) -> &String| {
            rows.iter().map(|row| of(row).len()).fold(heading.len(), usize::max)
        };
        let (namespaces, names) = (width("NAMESPACE", |row| &row.namespace), width("NAME", |row| &row.name));
        let brief = |row: &Row| row.progress.as_ref().map(ToldProgress::brief);
        // The column is there only if some job has made progress.
        let progresses = rows.iter().filter_map(brief).map(|brief| brief.len().max("PROGRESS".len())).max();
        let line = |[namespace, name, state, age, progress, trace, cause]: [&str; 7], style: anstyle::Style| {
            let progress = progresses.map(|width| format!("{progress:<width$}  ")).unwrap_or_default();
            let namespace = if self.all_namespaces { format!("{namespace:<namespaces$}  ") } else { String::new() };
            format!("{namespace}{name:<names$}  {style}{state:<9}{style:#}  {age:<7}  {progress}{trace:<32}  {cause}")
                .trim_end()
                .to_owned()
                + "\n"
        };
        let now = now();
        let row = |row: &Row| {
            let (age, cause) = (
                text::duration(now.duration_since(row.since).as_secs_f64()),
                shortened(text::inert(row.cause.as_deref().unwrap_or_default())),
            );
            let (progress, trace) = (brief(row).unwrap_or("-".into()), row.trace_id.as_deref().unwrap_or("-"));
            line(
                [&row.namespace, &row.name, row.state.name(), &age, &progress, trace, &cause],
                screen::state_style(row.state, row.cause.is_some()),
            )
        };
        std::iter::once(line(["NAMESPACE", "NAME", "STATE", "FOR", "PROGRESS", "TRACE ID", "CAUSE"], BOLD))
            .chain(rows.iter().map(row))
            .collect()
    }
}

impl From<&Story> for Row {
    fn from(story: &Story) -> Self {
        let (job, record) = (&story.job, story.record.as_ref());
        let (state, outcome) = (job.status.state(record), job.status.outcome());
        let unrecorded =
            outcome.filter(|_| state == State::Failed).map(|failed| format!("{}: {}", failed.reason, failed.message));
        let wait = job.workload.as_ref().and_then(|workload| workload.wait.as_ref());
        Self {
            namespace: job.key.namespace.to_string(),
            name: job.key.name.to_string(),
            state,
            since: record
                .and_then(|record| record.since)
                .or(outcome.map(|outcome| outcome.last_transition_time.0))
                .unwrap_or(job.created),
            cause: record.and_then(|record| cause(record, now())).or(unrecorded).or(wait.map(ToString::to_string)),
            trace_id: story.parent().map(|parent| parent.trace_id.to_string()),
            progress: record.and_then(ToldProgress::of),
        }
    }
}

fn cause(record: &Record, now: Timestamp) -> Option<String> {
    let is_stalled = record.stalls.iter().any(|stall| record.reason.as_ref() == Some(&stall.reason));
    if let Some(finding) = verdict::headline(record, is_stalled) {
        let sentence = verdict::sentence(record, finding, now);
        // That one's sentence begins with its kind.
        return Some(if finding.kind() == Kind::NoProgress {
            sentence
        } else {
            format!("{}: {sentence}", finding.kind)
        });
    }
    let cause = record.cause()?;
    // The first release recorded a failure, and no findings.
    Some(match record.first_failure().filter(|failure| failure.reason == cause && record.findings.is_empty()) {
        Some(failure) => format!("{cause} in pod {} (node rank {})", failure.pod, failure.rank),
        None => {
            format!("{cause}: {}", record.message.as_deref().unwrap_or_default().lines().next().unwrap_or_default())
        }
    })
}

/// Cuts a long cause between words.
fn shortened(cause: String) -> String {
    let start = &cause[..cause.floor_char_boundary(MAX_CAUSE)];
    if start.len() == cause.len() {
        cause
    } else {
        format!("{} …", start.rsplit_once(' ').map_or("", |(words, _)| words))
    }
}
