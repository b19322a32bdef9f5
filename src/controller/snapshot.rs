//! Finds or takes a job's snapshot: its runtime and its tracing settings as they were at first sight.

use std::sync::Arc;

use serde::de::IgnoredAny;

use super::{children::Children, error::Error, lookup, pass::Pass};
use crate::{
    api::{kind, object::SeenObject, problem::Problem, seen_train_job::SeenTrainJob, status::Status},
    inject::job::{INVALID_SETTINGS, JobTracing},
    render::{
        admission,
        children::Renderer,
        kueue::{CHARGED_DIFFERENTLY, Charge, Kept, Reading, UNEXPLAINED_CHARGE},
        snapshot::{self, Decisions, Snapshot},
        supporting,
        workload::{Resources, Workload},
    },
};

/// All that a job's children are made from.
pub struct Blueprint {
    /// With its spec.
    pub job: Arc<SeenTrainJob>,
    pub snapshot: Snapshot,
    pub workload: Workload,
    /// This pass stored the snapshot.
    pub is_new: bool,
}

pub enum Found {
    Ours(SeenObject),
    Kubeflows(SeenObject),
    Nothing,
    NotLookedFor,
}

impl Blueprint {
    pub fn renderer(&self) -> Renderer<'_> {
        Renderer { job: &self.job, workload: &self.workload, decisions: &self.snapshot.decisions }
    }
}

pub async fn find(pass: &Pass<'_>, job: &SeenTrainJob) -> Result<Found, Error> {
    // A job that appeared on our watch has no past to look into, and its launch is the path that must be quick.
    let leading_since = pass.operator.standing.lock().leading_since;
    let is_new = job.status == Status::default()
        && leading_since.is_some_and(|since| job.created.as_second() > since.as_second())
        && pass.session.failures == 0
        && pass.session.provisioned.is_none();
    if is_new {
        return Ok(Found::NotLookedFor);
    }
    let name = snapshot::name(&job.key.name);
    let stored: Option<SeenObject> = pass.operator.cluster.get(kind::CONFIG_MAP, &job.key.namespace, &name).await?;
    Ok(match stored.filter(|stored| stored.metadata.is_controlled_by(&job.uid)) {
        Some(stored) if Snapshot::is_ours(&stored) => Found::Ours(stored),
        Some(stored) => Found::Kubeflows(stored),
        None => Found::Nothing,
    })
}

pub fn open(pass: &mut Pass, job: Arc<SeenTrainJob>, stored: &SeenObject) -> Result<Blueprint, Error> {
    let mut snapshot = Snapshot::read(&stored.data, &job, || decide(pass, &job))?;
    snapshot.decisions.tracing.report_to(pass.operator.heartbeat_endpoint());
    adopt(pass, &snapshot.decisions.tracing);
    let runtime = snapshot::parse_runtime(&job, &snapshot.runtime)?;
    let workload = Workload::read(&job.key.name, &snapshot.spec(&job)?, runtime, Resources::Merged)?;
    Ok(Blueprint { job, snapshot, workload, is_new: false })
}

/// Checks the job against its live runtime, and stores the snapshot if it can run.
pub async fn take(pass: &mut Pass<'_>, job: Arc<SeenTrainJob>) -> Result<Blueprint, Error> {
    let (operator, mut decisions) = (pass.operator, decide(pass, &job));
    let spec = job.read_spec().map_err(Problem::from)?;
    let runtime: Box<str> = lookup::runtime(operator, &job).await?.spec().into();
    let workload = admission::admit(&job, &spec, snapshot::parse_runtime(&job, &runtime)?)?;
    lookup::check_priority_classes(operator, &workload).await?;
    decisions.tracing.inherited = lookup::inherited_variables(operator, &job, &workload).await;
    let advice = Renderer { job: &job, workload: &workload, decisions: &decisions }.warnings();
    decisions.tracing.warn(INVALID_SETTINGS, &advice);
    decisions.tracing.warn("FieldWithoutEffect", &workload.without_effect);
    adopt(pass, &decisions.tracing);

    let (snapshot, children) = (Snapshot { runtime, decisions }, Children::of(pass, &job));
    // The Service is made alongside, to save the launch a round trip. If that fails, the plan asks for it again.
    let service = async { children.service(supporting::service(&job, &workload)?).await.ok() };
    let (created, borrowed) = tokio::join!(children.create::<IgnoredAny>(snapshot.to_child(&job)), service);
    pass.session.borrowed_service = borrowed == Some(true);
    // If an earlier try or another controller got there first, the next pass finds what it stored.
    created?.ok_or(Error::Unsettled)?;
    Ok(Blueprint { job, snapshot, workload, is_new: true })
}

/// Decides how the job is traced, so that even a job which cannot be launched has a trace.
pub fn decide(pass: &mut Pass, job: &SeenTrainJob) -> Decisions {
    let (operator, spec) = (pass.operator, job.read_spec().ok());
    let tracing = JobTracing::decide(job, spec.as_ref(), &operator.surroundings(&job.key.namespace));
    adopt(pass, &tracing);
    Decisions {
        tracing,
        kueue: spec.filter(|_| job.seen_by_kueue).map(|spec| Kept::of(job, &spec)),
        progress_url: operator.config.https.as_ref().and_then(|https| https.progress_url.clone()),
    }
}

/// Reads an admitted job as Kueue did, where that differs from our own reading.
pub async fn follow_kueue(pass: &mut Pass<'_>, blueprint: Blueprint) -> Result<Blueprint, Error> {
    let Blueprint { job, snapshot, .. } = &blueprint;
    if snapshot.decisions.kueue.is_none() || !job.holds_quota {
        return Ok(blueprint);
    }
    let Some(charged) = lookup::charge(pass.operator, job).await? else { return Ok(blueprint) };
    let (spec, live) = (snapshot.spec(job)?, lookup::runtime(pass.operator, job).await.ok());
    let read = |reading: Reading| {
        let runtime = if reading.live_runtime { live.as_ref()?.spec() } else { &snapshot.runtime };
        Workload::read(&job.key.name, &spec, snapshot::parse_runtime(job, runtime).ok()?, reading.resources).ok()
    };
    let reading = Reading::charged(&Charge::from(&charged), read);
    let warnings = reading.as_ref().map_or(vec![UNEXPLAINED_CHARGE.into()], |(reading, _)| reading.warnings());
    let mut tracing = snapshot.decisions.tracing.clone();
    tracing.warn(CHARGED_DIFFERENTLY, &warnings);
    adopt(pass, &tracing);
    Ok(Blueprint { workload: reading.map_or(blueprint.workload, |(_, workload)| workload), ..blueprint })
}

fn adopt(pass: &mut Pass, tracing: &JobTracing) {
    pass.set_origin(tracing.origin.clone());
    pass.session.warnings = tracing.warnings.clone();
}
