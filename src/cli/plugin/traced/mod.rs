//! Explains a job from its trace, which outlives it.
//!
//! ```text
//! a file, or Jaeger ─▶ document ─▶ spans ─▶ choice ─▶ one job's ─▶ rebuild ─▶ a record ─▶ Explanation, as of a live job
//! ```

mod choice;
mod document;
mod jaeger;
mod jaeger_json;
mod lacks;
mod otlp_json;
mod rebuild;
mod retell;
mod sent;
#[cfg(test)]
mod tests;

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, ensure};

use self::document::MAX_BYTES;
pub(super) use self::jaeger::JaegerAddress;
use super::{
    explanation::Explanation,
    lookup::{self, Lookup},
    subject::{Source, Subject, Trace},
    text::inert,
};

/// Connects only if one of the subjects is a job, or Jaeger's address has to come from the cluster.
pub(super) async fn cluster_for(
    subjects: &[&Subject],
    jaeger: &JaegerAddress,
    connect: impl Future<Output = anyhow::Result<Lookup>>,
) -> anyhow::Result<Option<Lookup>> {
    let is_id = |subject: &&Subject| matches!(subject, Subject::Trace(Trace { source: Source::Id(_), .. }));
    if subjects.iter().any(|subject| matches!(subject, Subject::Job { .. })) {
        connect.await.map(Some)
    } else if subjects.iter().any(is_id) && !jaeger.is_given() {
        connect.await.map(Some).context("give Jaeger's address with --jaeger, since no cluster can be asked for it")
    } else {
        Ok(None)
    }
}

/// For what a browser asks: a trace ID, or JOB@ID, and never a file or an address.
pub(super) async fn by_id(lookup: &Lookup, jaeger: &JaegerAddress, text: &str) -> anyhow::Result<Explanation> {
    let Ok(Subject::Trace(trace)) = Subject::from_browser(text) else {
        anyhow::bail!("a trace ID has 32 hex digits");
    };
    explain(&trace, jaeger, Some(lookup)).await
}

pub(super) async fn explain(
    trace: &Trace,
    jaeger: &JaegerAddress,
    lookup: Option<&Lookup>,
) -> anyhow::Result<Explanation> {
    let template = lookup.map_or_else(lookup::template_from_env, Lookup::template).filter(|it| !it.is_empty());
    let (given, bytes, template) = match &trace.source {
        Source::File(path) => (inert(&path.to_string_lossy()), read(path)?, template),
        Source::Id(id) => {
            let address = jaeger.or_from(template.as_deref())?;
            let template = template.unwrap_or_else(|| jaeger::template(&address));
            (id.to_string(), jaeger::fetch(&address, *id).await?, Some(template))
        }
        Source::Link { address, id } => {
            (id.to_string(), jaeger::fetch(address, *id).await?, Some(jaeger::template(address)))
        }
    };
    // A large one takes seconds, in which the page's server must go on answering.
    let spans = tokio::task::spawn_blocking(move || document::read(&bytes)).await?;
    let spans = spans.with_context(|| format!("cannot read the trace in {given}"))?;
    let mut explanation = retell::retell(&choice::choose(spans, trace.job.as_deref(), &given)?);
    explanation.link = template.zip(explanation.trace_id.as_ref()).map(|(it, id)| it.replace("{traceId}", id));
    Ok(explanation)
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let name = inert(&path.to_string_lossy());
    let too_large = || format!("{name} {}; keep one trace's lines, as with: grep TRACE_ID FILE", document::TOO_LARGE);
    let input: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        let file = File::open(path)
            .with_context(|| format!("{name} is neither a trace ID of 32 hex digits nor a file that can be read"))?;
        ensure!(file.metadata()?.len() <= MAX_BYTES as u64, too_large());
        Box::new(file)
    };
    let mut bytes = Vec::new();
    input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() <= MAX_BYTES, too_large());
    Ok(bytes)
}
