//! The success policy: whether enough of the current attempt's Jobs have succeeded.

use jiff::Timestamp;

use super::{counts, inputs::Finish, shape::Shape};
use crate::{
    api::{
        jobset::SuccessOperator,
        reason::Ending,
        record::{Record, State},
    },
    observed::family::Family,
};

pub fn decide(family: &Family, record: &Record, shape: &Shape, now: Timestamp) -> Option<Finish> {
    let names = shape.success.as_ref().map_or(&[][..], |policy| &policy.target_replicated_jobs);
    let targets = || shape.groups.iter().filter(|group| names.is_empty() || names.contains(&group.name));
    let needed = match shape.success.as_ref().map(|policy| policy.operator) {
        Some(SuccessOperator::Any) => 1,
        Some(SuccessOperator::All) | None => targets().map(|group| group.replicas).sum(),
    };
    let succeeded: i32 = targets().map(|group| counts::count(family, record, &group.name).succeeded).sum();
    let last = counts::current(family, record).filter_map(|job| job.ending.as_ref()).map(|ending| ending.time).max();
    (succeeded >= needed).then(|| Finish {
        state: State::Complete,
        ending: Ending::AllJobsCompleted,
        message: "The job completed".into(),
        time: last.unwrap_or(now),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{lifecycle::scenario::Scenario, testing::at};

    #[test]
    fn all_or_any_of_the_targets_must_succeed() {
        let policy = |operator, targets: &[&str]| json!({"operator": operator, "targetReplicatedJobs": targets});
        let cases: [(_, &[_], _); 8] = [
            (Value::Null, &["node-0", "side-0"], false),
            (Value::Null, &["node-0", "side-0", "side-1"], true),
            (policy("All", &["node"]), &["node-0"], true),
            (policy("All", &["side"]), &["node-0", "side-1"], false),
            (policy("Any", &[]), &[], false),
            (policy("Any", &[]), &["side-1"], true),
            (policy("Any", &["side"]), &["node-0"], false),
            (policy("Any", &["side"]), &["side-0"], true),
        ];
        for (policy, done, expected) in cases {
            let scenario = Scenario::new().group("side", 2, json!([])).success_policy(policy.clone());
            let record =
                Record { succeeded: done.iter().map(|job| format!("mnist-{job}")).collect(), ..Record::default() };
            let inputs = scenario.inputs();
            assert_eq!(
                decide(inputs.family, &record, inputs.shape().unwrap(), at(0)).is_some(),
                expected,
                "{policy} {done:?}"
            );
        }
    }
}
