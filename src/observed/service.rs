//! A job's Service as the cache holds it.

use serde::Deserialize;

use crate::api::object::{Key, OnlyMeta};

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OnlyMeta")]
pub struct SeenService {
    pub train_job: Key,
    pub name: String,
    pub uid: String,
    pub(crate) version: u64,
    pub(crate) owner: String,
}

impl From<OnlyMeta> for SeenService {
    fn from(OnlyMeta { metadata }: OnlyMeta) -> Self {
        Self {
            train_job: metadata.train_job(),
            version: metadata.version(),
            owner: metadata.controller_uid(),
            name: metadata.name,
            uid: metadata.uid,
        }
    }
}
