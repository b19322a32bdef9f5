//! `kubectl traintrace explain`.

use std::{io::IsTerminal, time::Duration};

use super::{
    excerpt,
    explanation::Explanation,
    lookup::{Lookup, Story},
    output::{self, Drawn},
    page, screen,
};
use crate::{cli::print, cluster::time::now, observed::family::Family};

pub(super) const LOG_LINES: usize = 12;
const REFRESH: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Debug, clap::Args)]
pub struct Explain {
    /// The TrainJob
    name: String,
    /// Keep showing it until it finishes
    #[arg(short, long)]
    watch: bool,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Drawn,
}

impl Explain {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<()> {
        anyhow::ensure!(
            !(self.watch && self.output == Drawn::Html),
            "a file cannot be watched: for a live page, run kubectl traintrace ui"
        );
        let redraws = self.watch && self.output == Drawn::Text && std::io::stdout().is_terminal();
        let mut previous: Option<Explanation> = None;
        loop {
            let explanation = explain(lookup, &self.name, previous.as_ref()).await?;
            if redraws {
                print!("{CLEAR_SCREEN}");
            }
            if redraws || previous.is_none_or(|previous| gist(&previous) != gist(&explanation)) {
                print(&match self.output {
                    Drawn::Text => screen::explanation(&explanation),
                    Drawn::Json => output::json(&explanation)?,
                    Drawn::Html => page::file(&explanation),
                })?;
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
