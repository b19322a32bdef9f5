//! Turns the Rust types into CustomResourceDefinitions.
//!
//! The types use three shorthands, expanded here: `x-key` for a list keyed by one field,
//! `x-immutable`, and `x-rules` for pairs of a CEL rule and its message.

use schemars::{JsonSchema, schema_for};
use serde_json::{Map, Value, json};

use super::{
    keys, policy::TracingPolicySpec, runtime::RuntimeSpec, status::TrainJobStatus, trainjob::TrainJobSpec, update_rules,
};

const RULES: &str = "x-kubernetes-validations";
const IMMUTABLE: &str = "self == oldSelf";
const QUANTITY: &str = r"^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$";

/// Our four CRDs.
pub fn all() -> [Value; 4] {
    [train_job(), runtime(keys::NAMESPACED_RUNTIME), runtime(keys::CLUSTER_RUNTIME), policy()]
}

pub fn train_job() -> Value {
    let mut schema =
        resource::<TrainJobSpec>("A distributed training job, traced from its submission into every rank.");
    schema["properties"]["status"] = structural::<TrainJobStatus>();
    keep_unknown_fields(&mut schema["properties"]["status"]["properties"]["traintrace"]);
    schema["required"] = json!(["spec"]);
    schema["properties"]["metadata"]["properties"] =
        json!({"name": {"type": "string", "maxLength": 63, "pattern": "^[a-z]([-a-z0-9]*[a-z0-9])?$"}});
    schema[RULES] = update_rules::all().into();
    let columns = [
        column("State", ".status.traintrace.state", 0),
        // The first of these that is set is shown.
        column("Reason", ".status.traintrace['cause','reason']", 0),
        json!({"name": "Progress", "type": "integer", "jsonPath": ".status.trainerStatus.progressPercentage"}),
        json!({"name": "Step", "type": "integer", "jsonPath": ".status.traintrace.training.progress.step"}),
        age(),
        column("Trace ID", ".status.traceId", 0),
        column("Condition", ".status.conditions[?(@.status==\"True\")].type", 1),
        column("Message", ".status.traintrace.message", 1),
    ];
    let mut crd = definition(keys::TRAINER_GROUP, "TrainJob", "trainjobs", "Namespaced", schema, &columns);
    crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    crd
}

pub fn runtime(kind: &str) -> Value {
    let scope = if kind == keys::CLUSTER_RUNTIME { "Cluster" } else { "Namespaced" };
    let schema = resource::<RuntimeSpec>("A reusable template for TrainJobs.");
    let columns = [column("Framework", r".metadata.labels.trainer\.kubeflow\.org/framework", 0), age()];
    definition(keys::TRAINER_GROUP, kind, &format!("{}s", kind.to_lowercase()), scope, schema, &columns)
}

pub fn policy() -> Value {
    let schema = resource::<TracingPolicySpec>(
        "A namespace's tracing settings. Several merge in name order, and the last wins.",
    );
    let columns = [column("Endpoint", ".spec.exporterEndpoint", 0), column("Sampler", ".spec.sampler", 0), age()];
    definition(keys::OUR_GROUP, "TracingPolicy", "tracingpolicies", "Namespaced", schema, &columns)
}

fn definition(group: &str, kind: &str, plural: &str, scope: &str, schema: Value, columns: &[Value]) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "names": {"kind": kind, "listKind": format!("{kind}List"), "plural": plural, "singular": kind.to_lowercase()},
            "scope": scope,
            "versions": [{
                "name": keys::VERSION,
                "served": true,
                "storage": true,
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

fn column(name: &str, path: &str, priority: u8) -> Value {
    let mut column = json!({"name": name, "type": "string", "jsonPath": path});
    if priority > 0 {
        column["priority"] = priority.into();
    }
    column
}

fn age() -> Value {
    json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"})
}

fn resource<Spec: JsonSchema>(description: &str) -> Value {
    json!({
        "description": description,
        "type": "object",
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": structural::<Spec>(),
        },
    })
}

/// The schema of `T` as the API server wants it: no references, no null types.
fn structural<T: JsonSchema>() -> Value {
    let root = schema_for!(T).to_value();
    inline(&root, &root["$defs"], true)
}

/// `described` is false inside Kubernetes' own types, whose long descriptions would triple the CRDs' size.
fn inline(schema: &Value, definitions: &Value, described: bool) -> Value {
    let mut out = Map::new();
    let target = schema.get("anyOf").map_or(schema, |optional| &optional[0]);
    if let Some(name) = target["$ref"].as_str().and_then(|path| path.rsplit('/').next())
        && let Value::Object(referenced) = definition_of(name, definitions)
    {
        out = referenced;
    }
    for (key, value) in schema.as_object().into_iter().flatten() {
        let value = match (key.as_str(), value) {
            ("$ref" | "$defs" | "$schema" | "anyOf" | "title", _) => continue,
            ("description", _) if !described => continue,
            ("default", Value::Null | Value::Array(_) | Value::Object(_)) => continue,
            ("type", Value::Array(nullable)) => nullable.first().cloned().unwrap_or_default(),
            ("format", format) if format == "uint32" || format == "uint64" => "int64".into(),
            ("items" | "additionalProperties", _) => inline(value, definitions, described),
            ("properties", Value::Object(properties)) => properties
                .iter()
                .map(|(name, property)| (name.clone(), inline(property, definitions, described)))
                .collect(),
            _ => value.clone(),
        };
        out.insert(key.clone(), value);
    }
    if !out.contains_key("type") && !out.contains_key("x-kubernetes-int-or-string") {
        out.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    // Without a key, the API server cannot tell which old item a new one is.
    if let Some(items) = out.get_mut("items").filter(|_| schema.get("x-key").is_none()) {
        drop_transition_rules(items);
    }
    expand_shorthands(&mut out);
    out.into()
}

fn definition_of(name: &str, definitions: &Value) -> Value {
    let text = json!({"type": "string"});
    let labels = json!({"type": "object", "additionalProperties": text});
    match name.strip_prefix("io.k8s.").and_then(|name| name.rsplit('.').next()) {
        // The Kubeflow SDK sends `cpu: 0.5` as a float, which int-or-string refuses.
        // All else must be refused, though: one runtime that Kueue cannot parse stops its watch on all of them.
        Some("Quantity") => json!({
            "x-kubernetes-preserve-unknown-fields": true,
            "pattern": QUANTITY,
            "not": {"enum": [true, false, [], {}]},
            "maxItems": 0,
            "maxProperties": 0,
        }),
        Some("IntOrString") => json!({"x-kubernetes-int-or-string": true}),
        Some("ObjectMeta") => json!({"type": "object", "properties": {
            "name": text, "namespace": text, "labels": labels, "annotations": labels,
            "finalizers": {"type": "array", "items": text},
        }}),
        // A list's key must be required or have a default.
        Some("LocalObjectReference") => {
            json!({"type": "object", "properties": {"name": {"type": "string", "default": ""}}})
        }
        kubernetes => inline(&definitions[name], definitions, kubernetes.is_none()),
    }
}

/// After a rollback of the CRD, what a newer release wrote must still be there for `carry` to keep.
fn keep_unknown_fields(schema: &mut Value) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(keep_unknown_fields);
        schema["x-kubernetes-preserve-unknown-fields"] = true.into();
    }
    schema.get_mut("items").into_iter().for_each(keep_unknown_fields);
}

fn drop_transition_rules(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    if let Some(Value::Array(rules)) = fields.get_mut(RULES) {
        rules.retain(|rule| rule["rule"] != IMMUTABLE);
    }
    fields.retain(|key, value| key != RULES || *value != json!([]));
    fields.values_mut().for_each(drop_transition_rules);
}

fn expand_shorthands(schema: &mut Map<String, Value>) {
    if let Some(key) = schema.remove("x-key") {
        schema.insert("x-kubernetes-list-type".into(), "map".into());
        schema.insert("x-kubernetes-list-map-keys".into(), json!([key]));
    }
    let immutable = schema.remove("x-immutable").map(|_| json!([IMMUTABLE, "cannot be changed"]));
    let rules = schema.remove("x-rules").and_then(|rules| rules.as_array().cloned()).unwrap_or_default();
    for pair in immutable.into_iter().chain(rules) {
        if let Value::Array(all) = schema.entry(RULES).or_insert(json!([])) {
            all.push(json!({"rule": pair[0], "message": pair[1]}));
        }
    }
}
