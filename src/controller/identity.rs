//! A TrainJob as kube-runtime's `Controller` knows it: by name alone.
//!
//! A pass reads everything else from our own cache, which groups a job with its children and shows our own writes at once.

use std::borrow::Cow;

use kube::{Resource, api::ObjectMeta, core::NamespaceResourceScope, runtime::reflector::ObjectRef};
use serde::Deserialize;

use crate::api::{keys, kind, object::Key};

#[derive(Clone, Debug, Deserialize)]
pub struct TrainJob {
    metadata: ObjectMeta,
}

impl TrainJob {
    pub fn new(key: &Key) -> Self {
        let (namespace, name) = (Some(key.namespace.to_string()), Some(key.name.to_string()));
        Self { metadata: ObjectMeta { namespace, name, ..ObjectMeta::default() } }
    }

    pub fn reference(key: &Key) -> ObjectRef<Self> {
        ObjectRef::new(&key.name).within(&key.namespace)
    }

    pub fn key(&self) -> Key {
        let ObjectMeta { namespace, name, .. } = &self.metadata;
        Key::new(namespace.as_deref().unwrap_or_default(), name.as_deref().unwrap_or_default())
    }
}

impl Resource for TrainJob {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        kind::TRAIN_JOB.name.into()
    }

    fn group((): &()) -> Cow<'_, str> {
        keys::TRAINER_GROUP.into()
    }

    fn version((): &()) -> Cow<'_, str> {
        keys::VERSION.into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        kind::TRAIN_JOB.plural.into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
