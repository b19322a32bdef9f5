//! What a release stored in a cluster must open whole in every later one.
//!
//! Each file in `stored/` is an example of one release's formats. Add a file when a format grows, and edit none.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use traintrace::{
    api::{self, Labels, policy::TracingPolicySpec, seen::SeenTrainJob, status::Status},
    plan::{observe::Notebook, snapshot::Snapshot},
};

const RELEASES: [&str; 4] = [
    include_str!("stored/0.1.0.json"),
    include_str!("stored/record-version-1.json"),
    include_str!("stored/record-version-2.json"),
    include_str!("stored/record-version-3.json"),
];

/// Opens one part of each release's file and writes it out again.
fn assert_opens_whole(part: &str, reopen: fn(&Value) -> Value) {
    for release in RELEASES {
        let stored = serde_json::from_str::<Value>(release).unwrap()[part].take();
        let reopened = reopen(&stored);
        assert!(stored.is_object() && api::contains(&reopened, &stored), "{stored:#}\nbecame\n{reopened:#}");
    }
}

fn through<T: DeserializeOwned + Serialize>(stored: &Value) -> Value {
    json!(api::parse::<T>(&stored.to_string()).unwrap())
}

/// A ConfigMap holds each value as JSON text.
fn as_data(stored: &Value) -> Labels {
    stored.as_object().unwrap().iter().map(|(key, value)| (key.clone(), value.to_string())).collect()
}

fn from_data(data: Labels) -> Value {
    data.into_iter().map(|(key, text)| (key, text.parse::<Value>().unwrap())).collect()
}

#[test]
fn a_status_opens_whole() {
    assert_opens_whole("status", through::<Status>);
}

#[test]
fn a_policy_opens_whole() {
    assert_opens_whole("policy", through::<TracingPolicySpec>);
}

#[test]
fn a_snapshot_opens_whole() {
    assert_opens_whole("snapshot", |stored| {
        let job = json!({"metadata": {"name": "train"}, "spec": {"runtimeRef": {"name": "torch"}}});
        let job: SeenTrainJob = api::parse(&job.to_string()).unwrap();
        let snapshot = Snapshot::read(&as_data(stored), &job, || panic!("the stored decisions were passed over"));
        from_data(serde_json::from_value(snapshot.unwrap().to_child(&job).body["data"].take()).unwrap())
    });
}

#[test]
fn observe_modes_record_opens_whole() {
    assert_opens_whole("notebook", |stored| from_data(Notebook::read(&as_data(stored)).unwrap().to_data()));
}
