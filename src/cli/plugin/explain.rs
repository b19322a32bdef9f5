//! `kubectl traintrace explain`.

use std::{io::IsTerminal, time::Duration};

use super::{explanation::Explanation, lookup::Lookup, output::Output, screen};
use crate::{api::record::Failure, cli::print, cluster::time::now, observed::family::Family};

const LOG_LINES: usize = 8;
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
    output: Output,
}

impl Explain {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<()> {
        let redraws = self.watch && self.output == Output::Text && std::io::stdout().is_terminal();
        let mut shown = None;
        loop {
            let explanation = explain(lookup, &self.name).await?;
            // In a pipe, time passing is no news.
            let gist = Some((
                explanation.state,
                explanation.reason.clone(),
                explanation.queue.clone(),
                explanation.spans.iter().filter(|span| !span.open).count(),
            ));
            if redraws {
                print!("{CLEAR_SCREEN}");
            }
            if redraws || std::mem::replace(&mut shown, gist.clone()) != gist {
                print(&match self.output {
                    Output::Text => screen::explanation(&explanation),
                    Output::Json => serde_json::to_string_pretty(&explanation)? + "\n",
                })?;
            }
            if !self.watch || explanation.state.is_final() {
                return Ok(());
            }
            tokio::time::sleep(REFRESH).await;
        }
    }
}

pub async fn explain(lookup: &Lookup, name: &str) -> anyhow::Result<Explanation> {
    let story = lookup.story(name).await?;
    let (parent, family) = (story.parent(), lookup.family(story.job).await?);
    let mut explanation = Explanation::new(&family, story.record, now());
    explanation.trace_id = parent.map(|parent| parent.trace_id.to_string());
    explanation.sampled = parent.is_some_and(|parent| parent.is_sampled());
    explanation.link =
        explanation.trace_id.as_deref().filter(|_| explanation.sampled).and_then(|trace_id| lookup.link(trace_id));
    if let Some(failure) = &explanation.first_failure {
        explanation.logs =
            last_lines(lookup, &family, failure).await.unwrap_or_default().lines().map(Into::into).collect();
    }
    Ok(explanation)
}

/// `None` once the pod is gone.
async fn last_lines(lookup: &Lookup, family: &Family, failure: &Failure) -> Option<String> {
    let pod = family.pods.iter().find(|pod| pod.name == failure.pod)?;
    let container = pod
        .all_containers()
        .find(|container| Some(&container.name) == failure.container.as_ref())
        .or(pod.containers.first())?;
    let restarted =
        container.runs.len() > 1 && container.runs.last().is_some_and(|run| run.exit_code.is_none_or(|code| code == 0));
    lookup.log(&pod.name, &container.name, restarted, LOG_LINES).await
}
