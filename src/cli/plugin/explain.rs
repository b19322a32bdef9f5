//! `kubectl traintrace explain`.

use std::{io::IsTerminal, time::Duration};

pub(super) use super::explanation::LOG_LINES;
use super::{
    excerpt,
    explanation::Explanation,
    lookup::{Lookup, Story},
    output::{self, Drawn},
    page, screen,
    subject::{Subject, Trace},
    traced::{self, JaegerAddress},
};
use crate::{cli::print, cluster::time::now, observed::family::Family};

const REFRESH: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Debug, clap::Args)]
pub struct Explain {
    /// The TrainJob; with --trace, which of the trace's jobs if it has several
    #[arg(required_unless_present = "trace")]
    name: Option<String>,
    /// Read a trace and not the cluster: its ID, its link in Jaeger, or a JSON file (- for standard input)
    #[arg(long, value_name = "ID|FILE", conflicts_with = "watch", value_hint = clap::ValueHint::FilePath)]
    trace: Option<Trace>,
    /// Keep showing it until it finishes
    #[arg(short, long)]
    watch: bool,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Drawn,
    #[command(flatten)]
    jaeger: JaegerAddress,
}

impl Explain {
    /// A file needs no cluster, so `connect` is awaited only if one is needed.
    pub async fn execute(&self, connect: impl Future<Output = anyhow::Result<Lookup>>) -> anyhow::Result<()> {
        let Some(trace) = self.trace.clone() else {
            return self.follow(&connect.await?, self.name.as_deref().unwrap_or_default()).await;
        };
        let trace = Trace { job: trace.job.or(self.name.clone()), ..trace };
        let lookup = traced::cluster_for(&[&Subject::Trace(trace.clone())], &self.jaeger, connect).await?;
        self.show(&traced::explain(&trace, &self.jaeger, lookup.as_ref()).await?)
    }

    fn show(&self, explanation: &Explanation) -> anyhow::Result<()> {
        Ok(print(&match self.output {
            Drawn::Text => screen::explanation(explanation),
            Drawn::Json => output::json(explanation)?,
            Drawn::Html => page::file(explanation),
        })?)
    }

    async fn follow(&self, lookup: &Lookup, name: &str) -> anyhow::Result<()> {
        anyhow::ensure!(
            !(self.watch && self.output == Drawn::Html),
            "a file cannot be watched: for a live page, run kubectl traintrace ui"
        );
        let redraws = self.watch && self.output == Drawn::Text && std::io::stdout().is_terminal();
        let mut previous: Option<Explanation> = None;
        loop {
            let explanation = explain(lookup, name, previous.as_ref()).await?;
            if redraws {
                print!("{CLEAR_SCREEN}");
            }
            if redraws || previous.is_none_or(|previous| gist(&previous) != gist(&explanation)) {
                self.show(&explanation)?;
            }
            if !self.watch || explanation.state.is_final() {
                return Ok(());
            }
            previous = Some(explanation);
            tokio::time::sleep(REFRESH).await;
        }
    }
}

/// What counts as news in a pipe. Time passing does not.
fn gist(job: &Explanation) -> impl PartialEq {
    let findings = job.findings.iter().map(|it| (&it.kind, it.rank, it.since, it.until, it.survived, it.stacks.len()));
    let spans = job.spans.iter().filter(|span| !span.open).count();
    (job.state, &job.reason, &job.queue, spans, Vec::from_iter(findings), &job.recoveries, job.progress)
}

/// All but the culprit's lines, which take a request.
pub(super) fn of_story(lookup: &Lookup, story: Story, family: &Family) -> Explanation {
    let parent = story.parent();
    let mut explanation = Explanation::new(family, story.record, now());
    explanation.trace_id = parent.map(|parent| parent.trace_id.to_string());
    explanation.sampled = parent.is_some_and(|parent| parent.is_sampled());
    explanation.link =
        explanation.trace_id.as_deref().filter(|_| explanation.sampled).and_then(|trace_id| lookup.link(trace_id));
    explanation
}

/// A failure's lines are fetched once, however long it is watched.
async fn explain(lookup: &Lookup, name: &str, previous: Option<&Explanation>) -> anyhow::Result<Explanation> {
    let story = lookup.story(name).await?;
    let family = lookup.family(story.job.clone()).await?;
    let mut explanation = of_story(lookup, story, &family);
    let known = previous.filter(|previous| previous.culprit == explanation.culprit && !previous.logs.is_empty());
    explanation.logs = match (known, &explanation.culprit) {
        (Some(previous), _) => previous.logs.clone(),
        (None, Some(culprit)) => {
            excerpt::excerpt(&lookup.within(&explanation.namespace), &family, culprit, LOG_LINES).await
        }
        (None, None) => Vec::new(),
    };
    Ok(explanation)
}
