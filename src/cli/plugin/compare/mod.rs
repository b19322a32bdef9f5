//! `kubectl traintrace compare`.

mod comparison;
mod figures;
mod parts;
mod run;
mod screen;
mod view;
mod wording;

pub(super) use self::{comparison::Comparison, run::Run};
use super::{
    explain,
    explanation::Explanation,
    lookup::Lookup,
    output::{self, Drawn},
    page,
    subject::Subject,
    traced::{self, JaegerAddress},
};
use crate::{cli::print, cluster::time::now};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
A run is one of:
  NAME, NAMESPACE/NAME   a TrainJob
  32 hex digits, a link  a trace in Jaeger
  a path with a dot      a trace file: run.json or ./run
  JOB@TRACE              one of several jobs in such a trace or file")]
pub struct Compare {
    /// The run to compare with: a TrainJob, a trace ID or a trace file
    #[arg(value_name = "A")]
    name: Subject,
    /// The other run
    #[arg(value_name = "B")]
    other: Subject,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Drawn,
    #[command(flatten)]
    jaeger: JaegerAddress,
}

impl Compare {
    /// Two files need no cluster, so `connect` is awaited only if one is needed.
    pub async fn execute(&self, connect: impl Future<Output = anyhow::Result<Lookup>>) -> anyhow::Result<()> {
        let lookup = traced::cluster_for(&[&self.name, &self.other], &self.jaeger, connect).await?;
        let comparison = compare(lookup.as_ref(), &self.jaeger, [&self.name, &self.other]).await?;
        Ok(print(&match self.output {
            Drawn::Text => screen::draw(&comparison),
            Drawn::Json => output::json(&comparison)?,
            Drawn::Html => file(&comparison),
        })?)
    }
}

fn file(comparison: &Comparison) -> String {
    let body = comparison.page(|run| run.link.clone().filter(|link| page::parts::is_web_address(link)));
    page::standalone(&comparison.title(), maud::html! { h1 .title { (comparison.title()) } (body) }, now())
}

/// For what a browser asks: each is a job or a trace ID, and never a file or an address.
pub(super) async fn between(lookup: &Lookup, jaeger: &JaegerAddress, a: &str, b: &str) -> anyhow::Result<Comparison> {
    let (a, b) = (Subject::from_browser(a)?, Subject::from_browser(b)?);
    compare(Some(lookup), jaeger, [&a, &b]).await
}

async fn compare(lookup: Option<&Lookup>, jaeger: &JaegerAddress, [a, b]: [&Subject; 2]) -> anyhow::Result<Comparison> {
    let (a, b) = tokio::try_join!(explanation(lookup, jaeger, a), explanation(lookup, jaeger, b))?;
    Ok(Comparison::new(a.into(), b.into()))
}

async fn explanation(lookup: Option<&Lookup>, jaeger: &JaegerAddress, of: &Subject) -> anyhow::Result<Explanation> {
    match (of, lookup) {
        (Subject::Trace(trace), _) => traced::explain(trace, jaeger, lookup).await,
        (Subject::Job { namespace, name }, Some(lookup)) => {
            let story = lookup.story_in(namespace.as_ref().unwrap_or(&lookup.namespace), name).await?;
            let family = lookup.family(story.job.clone()).await?;
            Ok(explain::of_story(lookup, story, &family))
        }
        (Subject::Job { name, .. }, None) => anyhow::bail!("TrainJob {name} cannot be read without a cluster"),
    }
}
