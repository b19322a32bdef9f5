//! `kubectl traintrace submit`.
//!
//! It exports no span itself. With no caller the operator makes the root, so the trace is whole even from a laptop
//! that cannot reach the collector.

use std::{process::ExitCode, time::Duration};

use anyhow::{bail, ensure};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{
    explanation::Explanation,
    lookup::{Lookup, Story},
    text,
};
use crate::{
    api::{
        Labels, keys, kind,
        object::{Key, OnlyMeta},
        record::State,
        seen_train_job::SeenTrainJob,
    },
    cli::{
        manifests::{Files, Manifest},
        print,
    },
    cluster::{
        client::{ApiError, Patch},
        time::now,
    },
    trace::context::{self, TraceContext},
};

const POLL: Duration = Duration::from_millis(200);
const SLOW_POLL: Duration = Duration::from_secs(1);
/// How long to wait for the operator to give the job its trace.
const FIRST_SIGHT: Duration = Duration::from_secs(5);
const MAX_FAILED_POLLS: u32 = 60;

#[derive(Debug, clap::Args)]
pub struct Submit {
    #[command(flatten)]
    files: Files,
    /// Wait for the end, and exit with 1 unless every job completes
    #[arg(long)]
    wait: bool,
}

impl Submit {
    pub async fn execute(&self, lookup: &Lookup, namespace_given: bool) -> anyhow::Result<ExitCode> {
        let manifests = self.files.read()?;
        let (jobs, others): (Vec<_>, Vec<_>) = manifests.iter().partition(|manifest| manifest.is(kind::TRAIN_JOB));
        ensure!(!jobs.is_empty(), self.files.lack("TrainJob to submit", &manifests));
        if let Some(stray) =
            manifests.iter().find(|manifest| namespace_given && !manifest.is_in(Some(&lookup.namespace)))
        {
            return Err(stray.error(format!("metadata.namespace differs from --namespace {}", lookup.namespace)));
        }
        // Nothing is applied unless everything can be.
        let companions =
            [kind::CLUSTER_RUNTIME, kind::RUNTIME, kind::POLICY, kind::CONFIG_MAP, kind::SECRET, kind::CLAIM];
        let kind_of = |manifest: &Manifest| {
            companions
                .into_iter()
                .find(|kind| manifest.is(*kind))
                .ok_or_else(|| manifest.error("submit cannot apply this kind; use kubectl apply for it"))
        };
        let others = others
            .into_iter()
            .map(|manifest| Ok((manifest, kind_of(manifest)?, manifest.required_name()?)))
            .collect::<anyhow::Result<Vec<_>>>()?;
        for (manifest, kind, name) in others {
            let namespace =
                if kind == kind::CLUSTER_RUNTIME { "" } else { manifest.namespace().unwrap_or(&lookup.namespace) };
            let applied = lookup
                .cluster
                .patch::<OnlyMeta>(kind, namespace, name, Patch::Apply("kubectl-traintrace"), &manifest.object)
                .await;
            print(&format!(
                "{}/{} applied\n",
                kind.name.to_lowercase(),
                applied.map_err(|error| manifest.error(error))?.metadata.name
            ))?;
        }
        let carrier = carrier();
        let mut submitted = Vec::new();
        for manifest in jobs {
            submitted.push(create(lookup, manifest, &carrier).await?);
        }
        let mut all_complete = true;
        for job in &submitted {
            announce_trace(lookup, job).await?;
        }
        for job in submitted.iter().filter(|_| self.wait) {
            all_complete &= follow(lookup, job).await? == State::Complete;
        }
        Ok(if all_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// The caller's context, as annotations.
fn carrier() -> Labels {
    let read = |variable: &str, check: fn(&str) -> Result<String, context::Error>| {
        let text = std::env::var(variable).ok().filter(|text| !text.is_empty())?;
        check(&text).inspect_err(|why| eprintln!("warning: ignored {variable}: {why}")).ok()
    };
    let parent = read("TRACEPARENT", |text| TraceContext::from_traceparent(text).map(|parent| parent.to_string()));
    let state = parent.as_ref().and_then(|_| read("TRACESTATE", context::clean_tracestate));
    let fields = [
        (keys::TRACEPARENT, parent),
        (keys::TRACESTATE, state),
        (keys::BAGGAGE, read("BAGGAGE", context::clean_baggage)),
    ];
    fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

async fn create(lookup: &Lookup, manifest: &Manifest, carrier: &Labels) -> anyhow::Result<Key> {
    let mut object = manifest.object.clone();
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else {
        return Err(manifest.error("metadata is missing"));
    };
    if let Value::Object(annotations) = metadata.entry("annotations").or_insert(json!({})) {
        if carrier.contains_key(keys::TRACEPARENT) {
            annotations.remove(keys::TRACESTATE);
        }
        annotations.extend(carrier.iter().map(|(key, value)| (key.clone(), json!(value))));
    }
    let created: SeenTrainJob = match lookup
        .cluster
        .create(kind::TRAIN_JOB, manifest.namespace().unwrap_or(&lookup.namespace), &object)
        .await
    {
        Err(error) if error.is_already_exists() => {
            return Err(manifest.error("it already exists, and a job runs only once; delete it or choose another name"));
        }
        created => created.map_err(|error| manifest.error(error))?,
    };
    print(&format!("trainjob/{} created\n", created.key.name))?;
    Ok(created.key)
}

async fn announce_trace(lookup: &Lookup, job: &Key) -> anyhow::Result<()> {
    let deadline = Instant::now() + FIRST_SIGHT;
    let origin = loop {
        let origin = lookup.story_in(&job.namespace, &job.name).await?.origin;
        if origin.is_some() || Instant::now() > deadline {
            break origin;
        }
        sleep(POLL).await;
    };
    match origin.as_ref().and_then(|origin| origin.as_ref()?.parent()) {
        Some(parent) if parent.is_sampled() => print(&format!(
            "trace: {}\n",
            text::inert(&lookup.link(&parent.trace_id.to_string()).unwrap_or(parent.trace_id.to_string()))
        ))?,
        Some(parent) => print(&format!("trace: {} (not sampled)\n", parent.trace_id))?,
        None if origin.is_some() => print("trace: none, as tracing is off for this job\n")?,
        None => eprintln!("warning: the operator has not picked up {} yet; try kubectl traintrace doctor", job.name),
    }
    Ok(())
}

/// Prints the verdict whenever the job's state changes, and returns the last state.
async fn follow(lookup: &Lookup, job: &Key) -> anyhow::Result<State> {
    let (mut shown, mut failed_polls) = (None, 0);
    loop {
        match lookup.story_in(&job.namespace, &job.name).await {
            Ok(Story { job, record, .. }) => {
                failed_polls = 0;
                let state = job.status.state(record.as_ref());
                let gist = Some((state, record.as_ref().and_then(|record| record.reason.clone())));
                if std::mem::replace(&mut shown, gist.clone()) != gist
                    && let Ok(family) = lookup.family(job.clone()).await
                {
                    print(&format!(
                        "{}: {}\n",
                        job.key.name,
                        text::inert(&Explanation::new(&family, record, now()).verdict)
                    ))?;
                }
                if state.is_final() {
                    return Ok(state);
                }
            }
            // A long wait should outlast an API server's restart.
            Err(error) if error.is::<ApiError>() && failed_polls < MAX_FAILED_POLLS => failed_polls += 1,
            Err(error) => bail!(error),
        }
        sleep(SLOW_POLL).await;
    }
}
