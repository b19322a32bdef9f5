//! How soon a status change that is not a turn should be written.

use crate::api::{seen::Family, status::Status};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Haste {
    /// Someone is waiting for it, so it does not queue behind other jobs' changes.
    Prompt,
    Routine,
    /// A turn is about to overwrite it.
    Fleeting,
}

impl Haste {
    pub fn of(next: &Status, family: &Family) -> Self {
        let job = &family.train_job;
        let (stored, next) = (job.status.record.as_ref(), next.record.as_ref());
        let has_recovered = stored.zip(next).is_some_and(|(was, is)| was.reason.is_some() && was.reason != is.reason);
        let mut open = family.jobs.iter().filter(|job| !job.is_over()).peekable();
        // Kueue waits for a suspended job's counts before it gives the quota to another.
        if job.suspend || has_recovered {
            Self::Prompt
        // The Job controller lets go of every pod before it marks a Job complete, which takes seconds for a wide one.
        } else if stored.is_some() && open.peek().is_some() && open.all(|job| job.is_closing()) {
            Self::Fleeting
        } else {
            Self::Routine
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::api::{
        record::Record,
        seen::{SeenJob, SeenTrainJob},
    };

    fn status(reason: Option<&str>) -> Status {
        Status { record: Some(Record { reason: reason.map(Into::into), ..Record::default() }), ..Status::default() }
    }

    fn family(stored: Status, suspend: bool, active: &[bool]) -> Family {
        let mut job = SeenTrainJob::default();
        (job.status, job.suspend) = (stored, suspend);
        let child = |&active| Arc::new(SeenJob { active, ready: true, succeeded_pods: 1, ..SeenJob::default() });
        Family { train_job: Arc::new(job), jobs: active.iter().map(child).collect(), pods: Vec::new() }
    }

    #[test]
    fn a_change_is_fleeting_only_if_every_open_job_is_closing_and_a_status_is_shown() {
        let haste = |stored, active| Haste::of(&status(None), &family(stored, false, active));
        assert_eq!(haste(status(None), &[false, false]), Haste::Fleeting);
        assert_eq!(haste(status(None), &[false, true]), Haste::Routine);
        assert_eq!(haste(status(None), &[]), Haste::Routine);
        assert_eq!(haste(Status::default(), &[false]), Haste::Routine);
    }

    #[test]
    fn a_suspended_jobs_counts_and_a_recovery_are_prompt() {
        let stuck = || status(Some("Unschedulable"));
        assert_eq!(Haste::of(&status(None), &family(status(None), true, &[false])), Haste::Prompt);
        assert_eq!(Haste::of(&status(None), &family(stuck(), false, &[true])), Haste::Prompt);
        assert_eq!(Haste::of(&stuck(), &family(stuck(), false, &[true])), Haste::Routine);
    }
}
