//! The CEL rules for an update of a TrainJob that look at more than one field.
//!
//! Most are about Kueue. When it admits a job it writes the whole spec back through its own types, which drops the fields
//! that they lack, and every empty value.

use serde_json::{Value, json};

use super::{keys, trainjob::OLDER_FIELDS};

pub(super) fn all() -> Vec<Value> {
    let rules = [
        patches_change_only_at_rest(),
        is_fixed("trainer"),
        is_fixed("initializer"),
        kueue_waits_for_our_copy(),
        our_copy_stays_true(),
    ];
    rules.into_iter().map(|(rule, message)| json!({"rule": rule, "message": message})).collect()
}

fn patches_change_only_at_rest() -> (String, String) {
    let rule = format!(
        "has(self.spec.runtimePatches) == has(oldSelf.spec.runtimePatches) && {} \
         || (self.spec.suspend || oldSelf.spec.suspend) && (!has(oldSelf.status) \
         || !has(oldSelf.status.jobsStatus) || oldSelf.status.jobsStatus.all(job, job.active == 0))",
        unchanged("runtimePatches")
    );
    (rule, "runtimePatches can change only while the job is suspended and its pods have stopped".into())
}

/// Without the exception, a job with `value: ""` would be admitted, hold its quota and never start.
fn is_fixed(field: &str) -> (String, String) {
    let rule = format!("{} || {} && {}", unchanged(field), awaits_kueue(), admits());
    (rule, format!("spec.{field} cannot be changed; create a new TrainJob"))
}

/// Kueue's update is refused, and so retried, until the snapshot has what it would drop.
fn kueue_waits_for_our_copy() -> (String, String) {
    let has_droppable = |job: &str| {
        let older = OLDER_FIELDS.map(|field| format!("has({job}.spec.{field})"));
        let cleared = ["command", "args"]
            .map(|field| format!("{job}.spec.?trainer.?{field}.hasValue() && size({job}.spec.trainer.{field}) == 0"));
        let grace_period = format!(
            "{PATCHES_JOBS} && patch.trainingRuntimeSpec.template.spec.replicatedJobs.exists(job, \
             job.?template.?spec.?template.?spec.?terminationGracePeriodSeconds.hasValue())"
        );
        format!("({} || {} || {})", older.join(" || "), cleared.join(" || "), any_patch(job, &grace_period))
    };
    let (before, after) = (has_droppable("oldSelf"), has_droppable("self"));
    // Counts appear with the snapshot. An invalid job never gets one, and must be admitted in order to fail.
    let is_read = "oldSelf.?status.?traintrace.hasValue() && (has(oldSelf.status.jobsStatus) \
                   || oldSelf.status.traintrace.?reason.orValue('InvalidSpec') == 'InvalidSpec')";
    let is_unread = format!("(self.spec.managedBy == '{}' && !({is_read}))", keys::CONTROLLER);
    let rule = format!("!{} || !{is_unread} || !{before} || {after}", awaits_kueue());
    (rule, "this update drops fields that traintrace has not read yet; try again once the job has a status".into())
}

/// The snapshot is taken once, so a later edit would be lost without a word.
fn our_copy_stays_true() -> (String, String) {
    let same_values = OLDER_FIELDS.map(unchanged).join(" && ");
    let same_fields =
        OLDER_FIELDS.map(|field| format!("has(self.spec.{field}) == has(oldSelf.spec.{field})")).join(" && ");
    // Once Kueue has dropped them, applying the same manifest again puts them back.
    let has_run = "oldSelf.?status.?traintrace.?stints.hasValue()";
    let rule = format!("!{} || {same_values} && ({same_fields} || {} || {has_run})", awaits_kueue(), admits());
    (rule, format!("{} cannot change while a job waits for Kueue; use runtimePatches", OLDER_FIELDS.join(", ")))
}

const PATCHES_JOBS: &str = "patch.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.hasValue()";

fn awaits_kueue() -> String {
    let seen = any_patch("oldSelf", &format!("patch.manager == '{}'", keys::KUEUE_MANAGER));
    format!("(oldSelf.spec.suspend && {seen})")
}

/// This is the update by which Kueue admits the job.
fn admits() -> String {
    let is_admitted = |job| any_patch(job, &format!("patch.manager == '{}' && {PATCHES_JOBS}", keys::KUEUE_MANAGER));
    format!("!{} && {}", is_admitted("oldSelf"), is_admitted("self"))
}

fn any_patch(job: &str, test: &str) -> String {
    format!("(has({job}.spec.runtimePatches) && {job}.spec.runtimePatches.exists(patch, {test}))")
}

/// True too if the field is being added or removed.
fn unchanged(field: &str) -> String {
    format!("(!has(self.spec.{field}) || !has(oldSelf.spec.{field}) || self.spec.{field} == oldSelf.spec.{field})")
}
