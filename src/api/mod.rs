//! The wire types: our four custom resources, the record that we store, and well-known keys.
//!
//! Doc comments on the resource types become the descriptions that `kubectl explain` shows.

pub(crate) mod carry;
mod concern;
pub mod crd;
pub(crate) mod death;
pub(crate) mod devices;
pub mod env;
pub(crate) mod finding;
pub(crate) mod heartbeat;
pub(crate) mod installed_crd;
pub mod jobset;
pub mod keys;
pub mod kind;
pub(crate) mod last_words;
pub(crate) mod meter;
pub(crate) mod object;
pub mod patch;
pub mod policy;
pub(crate) mod problem;
pub mod quantity;
pub(crate) mod reason;
pub mod record;
pub(crate) mod recovery;
pub(crate) mod redact;
pub mod runtime;
pub(crate) mod seen_train_job;
pub(crate) mod seen_workload;
pub(crate) mod setup;
pub(crate) mod stack;
pub mod status;
pub(crate) mod training;
pub mod trainjob;
mod update_rules;
pub(crate) mod watchdog;
pub(crate) mod watching;
pub(crate) mod wording;

#[doc(hidden)]
pub use crate::released::api::*;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// Labels, annotations or attributes, in a stable order.
pub type Labels = std::collections::BTreeMap<String, String>;

/// A field that could not be read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{path}: {cause}")]
pub(crate) struct FieldError {
    pub path: String,
    pub cause: String,
}

/// Parses JSON, naming the field at fault.
pub(crate) fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, FieldError> {
    // Tracking the path is slow, so it is only done to explain a failure.
    serde_json::from_str(json).or_else(|_| {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
            let cause = error.inner().to_string().split(" at line ").next().unwrap_or_default().into();
            FieldError { path: error.path().to_string(), cause }
        })
    })
}

/// For our own types, whose keys are all strings, serialising cannot fail.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Whether `whole` has all that `part` has. The API server adds defaults to what it is given.
pub fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, part)| contains(whole.get(key).unwrap_or(&Value::Null), part))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| contains(whole, part))
        }
        // It also rewrites quantities: 1024Mi becomes 1Gi.
        (Value::String(whole), Value::String(part)) if whole != part => {
            let amount = |text: &String| quantity::millis(&Quantity(text.clone()));
            amount(whole).is_some() && amount(whole) == amount(part)
        }
        _ => whole == part || whole.is_number() && whole.as_f64() == part.as_f64(),
    }
}

/// Replaces the item that has the same key, in place, or else appends.
pub fn upsert<T, K: PartialEq + ?Sized>(
    list: &mut Option<Vec<T>>,
    items: impl IntoIterator<Item = T>,
    key: fn(&T) -> &K,
) {
    for item in items {
        let list = list.get_or_insert_default();
        match list.iter_mut().find(|existing| key(existing) == key(&item)) {
            Some(existing) => *existing = item,
            None => list.push(item),
        }
    }
}

fn one() -> i32 {
    1
}

pub(crate) fn unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
