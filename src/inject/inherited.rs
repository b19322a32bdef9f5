//! The variables that a container gets by `envFrom`, and that an `env` entry of ours would mask.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, EnvFromSource, EnvVar};
use serde::{Deserialize, Serialize};

use crate::api::{
    env,
    kind::{self, Kind},
};

/// Each name that we inject has one of these in it.
const WORDS: [&str; 12] = [
    "OTEL_",
    "TRACE",
    "BAGGAGE",
    "PYTHONPATH",
    "EXPORTER_",
    "SERVICE_NAME",
    "RESOURCE_ATTRIBUTES",
    "TRAINER_SERVER_",
    "PET_",
    "JAX_",
    "DMLC_",
    "_MCA_",
];

/// The relevant keys, never the values, of each ConfigMap and Secret that has been looked at.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Inherited(BTreeMap<String, Vec<String>>);

impl Inherited {
    pub fn learn<'a>(&mut self, kind: Kind, name: &str, keys: impl IntoIterator<Item = &'a String>) {
        // A prefix on the reference may supply the start of the name, so only plainly unrelated keys are dropped.
        let relevant = keys.into_iter().filter(|key| WORDS.iter().any(|word| key.contains(word)));
        self.0.insert(format!("{}/{name}", kind.name), relevant.take(64).cloned().collect());
    }

    /// Whether the container gets `variable` by `envFrom`; `None` if a source has not been looked at.
    pub fn provides(known: Option<&Self>, container: &Container, variable: &str) -> Option<bool> {
        let mut answer = Some(false);
        for from in container.env_from.iter().flatten() {
            let Some((kind, name)) = source(from) else { continue };
            let Some(key) = variable.strip_prefix(from.prefix.as_deref().unwrap_or_default()) else { continue };
            match known.and_then(|known| known.0.get(&format!("{}/{name}", kind.name))) {
                Some(keys) if keys.iter().any(|known| known == key) => return Some(true),
                Some(_) => {}
                None => answer = None,
            }
        }
        answer
    }

    /// Adds each variable that the container has neither in `env` nor, as far as is known, by `envFrom`.
    pub(crate) fn add_unless_set(&self, container: &mut Container, variables: impl IntoIterator<Item = EnvVar>) {
        for variable in variables {
            if !Self::is_set(Some(self), container, &variable.name) {
                env::set(container, [variable]);
            }
        }
    }

    pub(crate) fn is_set(known: Option<&Self>, container: &Container, variable: &str) -> bool {
        env::find(container, variable).is_some() || Self::provides(known, container, variable) == Some(true)
    }
}

pub fn source(from: &EnvFromSource) -> Option<(Kind, &str)> {
    let config_map = from.config_map_ref.as_ref().map(|source| (kind::CONFIG_MAP, source.name.as_str()));
    config_map.or(from.secret_ref.as_ref().map(|source| (kind::SECRET, source.name.as_str())))
}
