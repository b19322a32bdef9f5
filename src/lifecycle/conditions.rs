//! The conditions that Kubeflow's clients read: Suspended, Complete and Failed.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::inputs::Finish;
use crate::api::{
    record::Record,
    status::{SUSPENDED, Status},
};

/// A condition left behind after a resume would keep the Kubeflow SDK from ever reporting Running, so it is removed.
pub fn show_suspension(status: &mut Status, record: &Record, generation: i64) {
    match record.spells.last().filter(|_| record.is_suspended()) {
        Some(suspension) => set(status, [SUSPENDED, SUSPENDED, "The job is suspended"], suspension.from, generation),
        None => status.conditions.retain(|condition| condition.type_ != SUSPENDED),
    }
}

pub fn show_finish(status: &mut Status, record: &Record, finish: &Finish, generation: i64) {
    let (reason, message) = (finish.ending.to_string(), record.message.as_ref().unwrap_or(&finish.message));
    set(status, [finish.state.name(), &reason, message], record.since.unwrap_or(finish.time), generation);
}

/// A condition that is true already is left as it is.
fn set(status: &mut Status, [kind, reason, message]: [&str; 3], since: Timestamp, generation: i64) {
    if status.condition(kind).is_none() {
        status.conditions.retain(|condition| condition.type_ != kind);
        status.conditions.push(Condition {
            type_: kind.into(),
            status: "True".into(),
            reason: reason.into(),
            message: message.into(),
            last_transition_time: Time(Timestamp::from_second(since.as_second()).unwrap_or(since)),
            observed_generation: Some(generation),
        });
    }
}
