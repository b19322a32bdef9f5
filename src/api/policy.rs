//! TracingPolicy: a namespace's tracing settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Labels;

/// Tracing settings for the pods of this namespace. What is absent comes from the operator's defaults.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TracingPolicySpec {
    /// False turns tracing off, unless a job's annotation turns it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// The OTLP endpoint that pods export to. $(HOST_IP) stands for the pod's node. The operator never connects to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    pub exporter_endpoint: Option<String>,
    /// The protocol that the endpoint speaks. If absent, ports 4317 and 4318 decide.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["grpc", "http/protobuf"]))]
    pub protocol: Option<String>,
    /// OTEL_TRACES_EXPORTER for pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub exporter: Option<String>,
    /// OTEL_TRACES_SAMPLER. It also decides for a TrainJob that arrives with no trace context.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub sampler: Option<String>,
    /// The sampler's ratio, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub sampler_arg: Option<String>,
    /// A Secret key holding OTLP headers as key=value pairs. The key defaults to headers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers_secret_ref: Option<KeyRef>,
    /// A ConfigMap key holding the endpoint's CA bundle. The key defaults to ca.crt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_config_map_ref: Option<KeyRef>,
    /// A Secret with tls.crt and tls.key that pods present to the endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_certificate_secret_ref: Option<NameRef>,
    /// More resource attributes for pods.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub resource_attributes: Labels,
    /// Label keys whose values become k8s.label.KEY attributes, in addition to the operator's list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub label_attributes: Vec<String>,
    /// Watches and traces unedited Python programs. If absent, on wherever that cannot change what they import.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python_auto_instrumentation: Option<bool>,
    /// How long a job may make no progress before it is called stuck; 2m if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub stuck_after: Option<String>,
    /// How long ranks may wait for each other before their first step; 5m if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub startup_allowance: Option<String>,
    /// Ends an attempt that has made no progress for this long, such as 10m.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub no_progress_timeout: Option<String>,
    /// Gives up on the pods of a node that has not answered for this long, and restarts without them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub lost_node_timeout: Option<String>,
    /// by-cause restarts for free after a fault of the cluster, and fails at once on a repeated exception.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub recovery: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct KeyRef {
    /// The object's name, in the pod's namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The key within it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct NameRef {
    /// The object's name, in the pod's namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}
