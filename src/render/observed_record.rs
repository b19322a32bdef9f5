//! Observe mode's ConfigMap, which holds a job's record in place of the status and the snapshot.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    api::{
        Labels, carry,
        object::{Key, SeenObject},
        record::Record,
        to_json,
    },
    inject::job::JobTracing,
};

const RECORD_KEY: &str = "record";
const TRACING_KEY: &str = "tracing";
/// Marks the ConfigMaps that hold records, so that only those are watched.
pub const RECORD_LABEL: &str = "traintrace.dev/record";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ObservedRecord {
    pub record: Record,
    pub tracing: JobTracing,
}

/// The ConfigMap as the cache holds it.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "SeenObject")]
pub struct RecordMap {
    pub(crate) train_job: Key,
    pub(crate) uid: String,
    pub version: u64,
    pub owner: String,
    /// What it holds, if that can be read.
    pub notebook: Option<Arc<ObservedRecord>>,
}

pub fn config_map_name(train_job: &str) -> String {
    format!("{train_job}-traintrace")
}

impl ObservedRecord {
    pub fn read(data: &Labels) -> Option<Self> {
        Some(Self {
            record: data.get(RECORD_KEY)?.parse().and_then(carry::read).ok()?,
            tracing: serde_json::from_str(data.get(TRACING_KEY)?).ok()?,
        })
    }

    pub fn to_data(&self) -> Labels {
        let record = carry::write(&self.record).to_string();
        Labels::from([(RECORD_KEY.into(), record), (TRACING_KEY.into(), to_json(&self.tracing))])
    }
}

impl From<SeenObject> for RecordMap {
    fn from(SeenObject { metadata, data, .. }: SeenObject) -> Self {
        Self {
            train_job: metadata.train_job(),
            version: metadata.version(),
            owner: metadata.controller_uid(),
            uid: metadata.uid,
            notebook: ObservedRecord::read(&data).map(Arc::new),
        }
    }
}
