//! `kubectl traintrace link`.

use anyhow::Context;

use super::lookup::Lookup;

pub(super) async fn url(lookup: &Lookup, name: &str) -> anyhow::Result<String> {
    let story = lookup.story(name).await?;
    let origin = story.origin.flatten().with_context(|| {
        format!("TrainJob {name} has no trace: tracing is off for it, or the operator has not seen it yet")
    })?;
    let trace_id = origin.trace_id().unwrap_or_default();
    anyhow::ensure!(
        origin.parent().is_some_and(|parent| parent.is_sampled()),
        "trace {trace_id} was not sampled; annotate a job with traintrace.dev/tracing: always to trace it regardless"
    );
    lookup
        .link(&trace_id)
        .with_context(|| format!("the trace ID is {trace_id}, but the chart's traceUrlTemplate is not set"))
}
