//! An object that a TrainJob owns.

use serde_json::{Value, json};

use crate::{
    api::{
        Labels, keys,
        kind::{self, Kind},
        seen_train_job::SeenTrainJob,
    },
    inject::python,
};

/// An object to create.
#[derive(Debug)]
pub struct Child {
    pub kind: Kind,
    pub name: String,
    pub body: Value,
}

impl Child {
    /// Adds the type, the name, our label and the TrainJob as owner to `body`.
    pub fn new(job: &SeenTrainJob, kind: Kind, name: String, mut body: Value) -> Self {
        body["apiVersion"] = kind.api_version.into();
        body["kind"] = kind.name.into();
        let metadata = &mut body["metadata"];
        metadata["name"] = name.as_str().into();
        metadata["namespace"] = json!(job.key.namespace);
        metadata["labels"][keys::JOBSET_NAME] = json!(job.key.name);
        metadata["ownerReferences"] = json!([{
            "apiVersion": kind::TRAIN_JOB.api_version,
            "kind": kind::TRAIN_JOB.name,
            "name": job.key.name,
            "uid": job.uid,
            "controller": true,
            "blockOwnerDeletion": true,
        }]);
        Self { kind, name, body }
    }

    pub fn config_map(job: &SeenTrainJob, name: String, data: Labels) -> Self {
        Self::new(job, kind::CONFIG_MAP, name, json!({"data": data}))
    }

    pub fn python_bootstrap(job: &SeenTrainJob) -> Self {
        Self::config_map(job, python::config_map_name(&job.key.name), python::files())
    }

    /// The Python that all of a namespace's jobs mount. No job owns it.
    pub(crate) fn mounted_code(namespace: &str) -> Self {
        let (kind, name) = (kind::CONFIG_MAP, python::shared_name());
        let labels = json!({python::SHARED_LABEL: env!("CARGO_PKG_VERSION")});
        let body = json!({
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "metadata": {"name": name, "namespace": namespace, "labels": labels},
            "immutable": true,
            "data": python::files(),
        });
        Self { kind, name: name.into(), body }
    }

    /// Blocking an owner's deletion takes a permission on TrainJobs that observe mode does without.
    pub fn without_blocking_deletion(mut self) -> Self {
        self.body["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = false.into();
        self
    }

    pub fn is_owned(&self) -> bool {
        self.body["metadata"].get("ownerReferences").is_some()
    }
}
