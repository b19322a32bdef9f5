//! Injects a pod given as JSON, and expresses the change as a minimal JSON patch, so that fields we do not know survive.

use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize, Serialize)]
struct Pod {
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<ObjectMeta>,
    spec: PodSpec,
}

#[derive(Debug, Default)]
pub struct Change {
    pub operations: Vec<Value>,
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{}: {}", .0.path(), .0.inner())]
    NotAPod(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error(transparent)]
    NotAPatch(#[from] serde_json::Error),
    #[error(transparent)]
    DoesNotApply(#[from] json_patch::PatchError),
}

/// `pod` is a Pod or a pod template. `inject` edits it, and returns its warnings.
pub(crate) fn make(
    pod: &Value,
    inject: impl FnOnce(&mut ObjectMeta, &mut PodSpec) -> Vec<String>,
) -> Result<Change, Error> {
    let mut typed: Pod = serde_path_to_error::deserialize(pod)?;
    let before = json!(typed);
    let mut meta = typed.metadata.take().unwrap_or_default();
    let warnings = inject(&mut meta, &mut typed.spec);
    typed.metadata = Some(meta).filter(|meta| before.get("metadata").is_some() || *meta != ObjectMeta::default());
    let mut operations = Vec::new();
    diff("", &before, &json!(typed), &mut operations);
    Ok(Change { operations, warnings })
}

/// The injector only adds and edits, and a list's items are known by their names.
fn diff(path: &str, before: &Value, after: &Value, operations: &mut Vec<Value>) {
    let operation = |op: &str, path: &str, value: &Value| json!({"op": op, "path": path, "value": value});
    let child = |key: &str| format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
    match (before, after) {
        _ if before == after => {}
        (Value::Object(before), Value::Object(after)) => {
            operations.extend(
                before
                    .keys()
                    .filter(|key| !after.contains_key(*key))
                    .map(|key| json!({"op": "remove", "path": child(key)})),
            );
            for (key, value) in after {
                match before.get(key) {
                    Some(old) => diff(&child(key), old, value, operations),
                    None => operations.push(operation("add", &child(key), value)),
                }
            }
        }
        (Value::Array(before), Value::Array(after)) if is_subsequence(before, after) => {
            let mut old = before.iter().peekable();
            for (index, item) in after.iter().enumerate() {
                match old.next_if(|old| is_same_item(old, item)) {
                    Some(old) => diff(&child(&index.to_string()), old, item, operations),
                    None => operations.push(operation("add", &child(&index.to_string()), item)),
                }
            }
        }
        _ => operations.push(operation("replace", path, after)),
    }
}

fn is_same_item(old: &Value, new: &Value) -> bool {
    old == new || old.get("name").is_some_and(|name| Some(name) == new.get("name"))
}

fn is_subsequence(before: &[Value], after: &[Value]) -> bool {
    let mut after = after.iter();
    before.iter().all(|old| after.any(|new| is_same_item(old, new)))
}

pub(crate) fn apply_to(pod: &mut Value, operations: Vec<Value>) -> Result<(), Error> {
    let patch: json_patch::Patch = serde_json::from_value(operations.into())?;
    Ok(json_patch::patch(pod, &patch)?)
}
