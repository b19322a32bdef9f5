//! `status.jobsStatus`: how many Jobs of each replicated job are in each state.

use super::shape::{GroupShape, Shape};
use crate::{
    api::{jobset::Milestone, record::Record, status::JobCounts},
    observed::{family::Family, job::SeenJob},
};

/// The Jobs of the record's current attempt, but for those that have since been restarted by themselves.
pub fn current<'a>(family: &'a Family, record: &Record) -> impl Iterator<Item = &'a SeenJob> + use<'a> {
    Vec::from_iter(family.jobs.iter().map(AsRef::as_ref).filter(|job| record.is_current(job))).into_iter()
}

/// The counts of each replicated job. Without a shape, those are the ones that have been counted before.
pub fn of(family: &Family, record: &Record, shape: Option<&Shape>, stored: &[JobCounts]) -> Vec<JobCounts> {
    match shape {
        Some(shape) => shape.groups.iter().map(|group| count(family, record, &group.name)).collect(),
        None => stored.iter().map(|kept| count(family, record, &kept.name)).collect(),
    }
}

/// A finished job's successes and failures are final, however long its Jobs stay.
pub fn after_the_end(family: &Family, record: &Record, stored: &[JobCounts]) -> Vec<JobCounts> {
    let recount = |kept: &JobCounts| JobCounts {
        succeeded: kept.succeeded,
        failed: kept.failed,
        ..count(family, record, &kept.name)
    };
    stored.iter().map(recount).collect()
}

/// Successes come from the record, so a Job that has since been deleted still counts.
pub fn count(family: &Family, record: &Record, replicated_job: &str) -> JobCounts {
    let prefix = format!("{}-{replicated_job}", family.train_job.key.name);
    let is_own = |job: &&String| job.rsplit_once('-').is_some_and(|(stem, _replica)| stem == prefix);
    let succeeded = record.succeeded.iter().filter(is_own).count() as i32;
    let mut counts = JobCounts { name: replicated_job.into(), succeeded, ..JobCounts::default() };
    for job in current(family, record).filter(|job| job.replicated_job == replicated_job) {
        counts.failed += i32::from(job.failure().is_some());
        if job.ending.is_none() && !record.succeeded.contains(&job.name) {
            counts.ready += i32::from(job.ready && !job.suspended);
            // A wide Job is marked complete seconds after its last pod, and that moment is not worth a write.
            counts.active += i32::from(job.active || job.is_closing() && !job.suspended);
            counts.suspended += i32::from(job.suspended);
        }
    }
    counts
}

/// Whether everything that `group` depends on has got far enough.
pub fn is_released(group: &GroupShape, shape: &Shape, counts: &[JobCounts]) -> bool {
    group.depends_on.iter().all(|needed| {
        shape.groups.iter().zip(counts).filter(|(other, _)| other.name == needed.name).all(|(other, counts)| {
            match needed.status {
                Milestone::Complete => counts.succeeded >= other.replicas,
                Milestone::Ready => counts.ready + counts.succeeded + counts.failed >= other.replicas,
            }
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::from;

    #[test]
    fn a_dependency_is_met_once_all_of_its_jobs_have_got_that_far() {
        // Of two Jobs, how many are ready, have succeeded and have failed.
        let cases = [
            ("Ready", [1, 0, 0], false),
            ("Ready", [2, 0, 0], true),
            ("Ready", [1, 1, 0], true),
            ("Ready", [1, 0, 1], true),
            ("Complete", [1, 1, 0], false),
            ("Complete", [0, 1, 1], false),
            ("Complete", [0, 2, 0], true),
        ];
        for (status, [ready, succeeded, failed], expected) in cases {
            let group = |name: &str, needs| GroupShape {
                name: name.into(),
                replicas: 2,
                depends_on: from(needs),
                digest: String::new(),
            };
            let shape = Shape { groups: vec![group("first", json!([]))], ..Shape::default() };
            let next = group("next", json!([{"name": "first", "status": status}]));
            let counts = [JobCounts { ready, succeeded, failed, ..JobCounts::default() }];
            assert_eq!(is_released(&next, &shape, &counts), expected, "{status} {counts:?}");
        }
    }
}
