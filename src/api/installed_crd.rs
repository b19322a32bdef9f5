//! Whether the TrainJob CRD that a cluster has can hold our record.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Whole,
    /// It is from a release that listed the record's fields, and drops any others.
    Prunes,
    /// It has no place for the record.
    Kubeflows,
}

/// Just the path to `status.traintrace`, since the whole is large.
#[derive(Deserialize)]
pub struct InstalledCrd {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Version {
    schema: Validation,
}

#[derive(Deserialize)]
struct Validation {
    #[serde(rename = "openAPIV3Schema")]
    root: Schema,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    properties: Properties,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    keeps_unknown_fields: bool,
}

#[derive(Default, Deserialize)]
struct Properties {
    status: Option<Box<Schema>>,
    traintrace: Option<Box<Schema>>,
}

impl InstalledCrd {
    pub fn fit(&self) -> Fit {
        let mut statuses =
            self.spec.versions.iter().filter_map(|version| version.schema.root.properties.status.as_ref());
        match statuses.find_map(|status| status.properties.traintrace.as_ref()) {
            Some(record) if record.keeps_unknown_fields => Fit::Whole,
            Some(_) => Fit::Prunes,
            None => Fit::Kubeflows,
        }
    }
}
