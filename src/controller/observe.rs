//! Observe mode's pass: keeps the record in a ConfigMap, and touches nothing else.

use serde_json::json;

use super::{children::Children, commit, error::Error, load, lookup, pass::Pass};
use crate::{
    api::{kind, record::Record},
    cluster::time::now,
    inject::job::JobTracing,
    lifecycle::observe::follow,
    render::{
        child::Child,
        observed_record::{ObservedRecord, RECORD_LABEL, RecordMap, config_map_name},
    },
};

pub async fn observe(pass: &mut Pass<'_>) -> Result<(), Error> {
    load::catch_up_on_pods(pass).await;
    load::refresh(pass)?;
    let job = pass.job();
    let (map, acknowledged) = pass
        .operator
        .read(|cache| cache.entry(&job.key).map(|entry| (entry.record_map().cloned(), entry.is_acknowledged())))
        .unwrap_or_default();
    let stored = map.as_ref().and_then(|map| map.notebook.clone());
    let mut next = match &stored {
        Some(stored) => ObservedRecord::clone(stored),
        None if job.status.outcome().is_some() => return Ok(()),
        None => first_sight(pass).await?,
    };
    pass.set_origin(next.record.origin.clone());
    let (before, now) = (stored.as_ref().map(|stored| &stored.record), now());
    if !next.record.state.is_final() {
        next.record.adopt(&pass.operator.read(|cache| cache.settings.watchdog(&job)));
    }
    next.record = follow(&next.record, &pass.family, acknowledged, now);
    pass.wake_at(before.and_then(|before| next.record.hold_back(before, now)));
    pass.wake_at(next.record.next_diagnosis(&pass.family, now));

    if before.is_none_or(|it| next.record.is_urgent_change_from(it) || commit::is_due(pass, next.record != *it)) {
        store(pass, map, &mut next).await?;
        commit::announce(pass, before, &next.record).await;
    }
    Ok(())
}

async fn first_sight(pass: &Pass<'_>) -> Result<ObservedRecord, Error> {
    let job = lookup::with_spec(pass.operator, pass.job()).await?;
    let tracing =
        JobTracing::decide(&job, job.read_spec().ok().as_ref(), &pass.operator.surroundings(&job.key.namespace));
    let mut record = Record::open(&pass.family, tracing.origin.clone());
    record.warnings.clone_from(&tracing.warnings);
    Ok(ObservedRecord { record, tracing })
}

async fn store(pass: &mut Pass<'_>, map: Option<RecordMap>, next: &mut ObservedRecord) -> Result<(), Error> {
    let (job, cluster) = (pass.job(), commit::prepare_write(pass, &mut next.record));
    let mut child = Child::config_map(&job, config_map_name(&job.key.name), next.to_data()).without_blocking_deletion();
    child.body["metadata"]["labels"][RECORD_LABEL] = "true".into();
    let written: RecordMap = if let Some(map) = map {
        child.body["metadata"]["resourceVersion"] = json!(map.version.to_string());
        cluster.replace(kind::CONFIG_MAP, &job.key.namespace, &child.name, &child.body).await?
    } else {
        if next.tracing.may_be_watched()
            && let Err(error) = pass.operator.mounted_code.provide(&cluster, &job.key.namespace).await
        {
            pass.log(&format!("the ranks will not be watched: {error}"));
        }
        Children::of(pass, &job).create(child).await?.ok_or(Error::Unsettled)?
    };
    pass.operator.update(|cache| cache.write_through(written));
    Ok(())
}
