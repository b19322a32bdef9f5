//! The container that trains, as a Job's pod template has it.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::Deserialize;

use crate::api::keys;

/// The variables that tracing sets begin with one of these.
const TRACING: [&str; 5] = ["OTEL_", "TRAINTRACE_", "TRACEPARENT", "TRACESTATE", "BAGGAGE"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Template")]
pub struct MainContainer {
    pub image: String,
    /// As in `("limits.memory", "64Gi")`.
    pub resources: Vec<(String, String)>,
    /// The names of its variables, one on each line, which takes a third of the memory of a list.
    pub env: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    name: String,
    image: String,
    env: Vec<Variable>,
    resources: Resources,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    limits: BTreeMap<String, Quantity>,
    requests: BTreeMap<String, Quantity>,
}

impl From<Template> for MainContainer {
    fn from(template: Template) -> Self {
        let main = template.spec.containers.into_iter().min_by_key(|container| container.name != keys::NODE);
        let Container { image, env, resources: Resources { limits, requests }, .. } = main.unwrap_or_default();
        let resources = [("limits", limits), ("requests", requests)].into_iter().flat_map(|(kind, amounts)| {
            amounts.into_iter().map(move |(name, amount)| (format!("{kind}.{name}"), amount.0))
        });
        let names = env.iter().map(|variable| variable.name.as_str());
        let own = names.filter(|name| !TRACING.iter().any(|prefix| name.starts_with(prefix)));
        Self { image, resources: resources.collect(), env: Vec::from_iter(own).join("\n") }
    }
}
