//! What we read of any object, parsed straight from the wire.

use std::{fmt, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Labels, keys};

/// Identifies a TrainJob, or any other object.
#[derive(Clone, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Key {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// An object's metadata, without the managed fields that make up most of it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Timestamp,
    pub deletion_timestamp: Option<Timestamp>,
    pub deletion_grace_period_seconds: i64,
    pub labels: Labels,
    pub annotations: Labels,
    pub owner_references: Vec<Owner>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
}

impl Meta {
    /// The resource version, which orders the states of one kind of object.
    pub fn version(&self) -> u64 {
        self.resource_version.parse().unwrap_or(0)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn controller_uid(&self) -> String {
        self.controller().map(|owner| owner.uid.clone()).unwrap_or_default()
    }

    pub fn is_controlled_by(&self, uid: &str) -> bool {
        self.controller().is_some_and(|owner| owner.uid == uid)
    }

    pub fn label(&self, key: &str) -> &str {
        self.labels.get(key).map_or("", String::as_str)
    }

    /// The TrainJob that this child's labels point to.
    pub fn train_job(&self) -> Key {
        Key::new(&self.namespace, self.label(keys::JOBSET_NAME))
    }

    pub(crate) fn number(&self, key: &str) -> u32 {
        self.labels.get(key).or_else(|| self.annotations.get(key)).and_then(|text| text.parse().ok()).unwrap_or(0)
    }
}

/// Any object, with its body left unparsed so that a malformed one cannot break a watch.
#[derive(Clone, Debug, Deserialize)]
pub struct SeenObject {
    pub metadata: Meta,
    spec: Option<Box<RawValue>>,
    #[serde(default)]
    pub data: Labels,
}

impl SeenObject {
    pub fn spec(&self) -> &str {
        self.spec.as_deref().map_or("{}", RawValue::get)
    }

    pub(crate) fn drop_spec(&mut self) {
        self.spec = None;
    }
}

#[derive(Deserialize)]
pub struct OnlyMeta {
    pub metadata: Meta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WireCondition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

pub(crate) fn condition<'a>(conditions: &'a [WireCondition], kind: &str, status: &str) -> Option<&'a WireCondition> {
    conditions.iter().find(|condition| condition.kind == kind && condition.status == status)
}
