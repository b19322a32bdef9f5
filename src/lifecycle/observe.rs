//! The record of a job that we only watch: one that Kubeflow Trainer runs, or one that has been deleted.

use jiff::Timestamp;

use super::{
    inputs::Finish,
    transition::{self, Transition},
};
use crate::{
    api::{
        reason::Ending,
        record::{self, Record, State},
        redact,
    },
    observed::family::Family,
};

/// Observe mode's whole plan.
pub fn follow(stored: &Record, family: &Family, acknowledged: bool, now: Timestamp) -> Record {
    let mut record = stored.clone();
    if record.state.is_final() {
        record.delivered |= acknowledged;
        return record;
    }
    record.version = record.version.max(record::VERSION);
    record.diagnose(family, now);
    if let Some(attempt) = family.jobs.iter().map(|job| job.attempt).max().filter(|attempt| *attempt > record.attempt) {
        record.follow_restart(family, attempt, now);
        record.diagnose(family, now);
    }
    if let Some(finish) = family.train_job.status.outcome().map(Finish::from) {
        record.close(family, &Finish { message: redact::message(&finish.message), ..finish });
    } else {
        follow_suspension(&mut record, family, now);
        record.assess(family, now);
    }
    record.note_usage(family, now);
    record
}

pub fn follow_suspension(record: &mut Record, family: &Family, now: Timestamp) {
    match transition::suspension(record, &family.train_job) {
        Some(Transition::Suspend) => record.suspend(family, now),
        Some(Transition::Resume) => record.resume(family, now),
        Some(Transition::Recover(_) | Transition::Finish(_)) | None => {}
    }
}

/// Ends the record of a TrainJob that has been deleted, so that its trace can be closed.
pub fn close_deleted(record: &mut Record, family: &Family, now: Timestamp) {
    if !record.state.is_final() {
        // Its trace is all that will be left to say why it never ran.
        let blocked = record.message.as_ref().filter(|_| record.state == State::Blocked);
        let queued = record.current_wait(family).map(|wait| format!(". It was suspended: {wait}"));
        let held = blocked.map(|why| format!(". It was blocked: {why}")).or(queued).unwrap_or_default();
        let message = format!("The TrainJob was deleted before it finished{held}");
        record.close(family, &Finish::failed(Ending::Deleted, &message, now));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        lifecycle::scenario::{Scenario, running, succeeded},
        observed::job::SeenJob,
        testing::{at, from},
    };

    #[test]
    fn the_record_follows_what_the_other_controller_does() {
        let ended = |it: &mut Scenario| {
            let failed = json!({"type": "Failed", "status": "True", "reason": "Theirs", "message": "s3://me:pw@b", "lastTransitionTime": at(9)});
            it.train_job().status.conditions = vec![from(failed)];
        };
        let seen = || Scenario::new().job(running("node")).stored();
        let cases = [
            (seen(), (State::Running, 0, 1, None)),
            (seen().job(SeenJob { attempt: 2, ..running("node") }), (State::Running, 2, 2, None)),
            (seen().suspend(true), (State::Suspended, 0, 1, None)),
            (seen().suspend(true).stored().suspend(false), (State::Running, 0, 2, None)),
            (seen().with(ended), (State::Failed, 0, 1, Some("s3://b"))),
        ];
        for (scenario, expected) in cases {
            let record = follow(&scenario.record(), &scenario.family, true, at(10));
            assert_eq!((record.state, record.attempt, record.stints.len(), record.message.as_deref()), expected);
            assert!(!record.delivered);
        }
    }

    #[test]
    fn a_finished_record_changes_only_by_being_delivered() {
        let done = Scenario::new().job(succeeded("node", 8)).stored();
        let delivered = follow(&done.record(), &done.family, true, at(20));
        assert_eq!(delivered, Record { delivered: true, ..done.record() });
        assert_eq!(follow(&delivered, &done.family, true, at(30)), delivered);
    }

    #[test]
    fn a_job_that_is_deleted_while_it_is_blocked_keeps_the_reason() {
        let mut record: Record = from(json!({"state": "Blocked", "message": "There is no runtime torch"}));
        close_deleted(&mut record, &Family::default(), at(20));
        assert!(record.message.unwrap().ends_with("finished. It was blocked: There is no runtime torch"));
    }

    #[test]
    fn deletion_ends_only_a_job_that_had_not_finished() {
        for (scenario, ending) in
            [(Scenario::new(), Ending::Deleted), (Scenario::new().job(succeeded("node", 8)), Ending::AllJobsCompleted)]
        {
            let scenario = scenario.stored();
            let mut record = scenario.record();
            close_deleted(&mut record, &scenario.family, at(20));
            assert_eq!(record.stints[0].ending(), Some(ending));
        }
    }
}
