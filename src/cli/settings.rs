//! The flags and variables that make the weakest layer of tracing settings, for `run`, `render` and `inject` alike.

use std::{path::PathBuf, sync::Arc};

use super::manifests::Manifest;
use crate::{
    api::{
        crd, keys, kind,
        policy::{KeyRef, NameRef, TracingPolicySpec},
    },
    controller::config::PodDefaults,
    delivery::config::{Environment, ExportConfig},
    inject::{
        self,
        inherited::Inherited,
        job::Surroundings,
        settings::{Defaults, Policies},
    },
    trace::budget,
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Tracing defaults for pods")]
pub struct PodFlags {
    /// OTLP endpoint; $(HOST_IP) is the pod's node [default: the operator's own]
    #[arg(long, value_name = "URL")]
    pod_endpoint: Option<String>,
    /// grpc or http/protobuf [default: by the endpoint's port, else the operator's own]
    #[arg(long, value_name = "PROTOCOL")]
    pod_protocol: Option<String>,
    /// OTEL_TRACES_EXPORTER [default: otlp]
    #[arg(long, value_name = "NAME")]
    pod_exporter: Option<String>,
    /// OTEL_TRACES_SAMPLER; also decides for jobs with no parent [default: the operator's own]
    #[arg(long, value_name = "NAME")]
    pod_sampler: Option<String>,
    /// OTEL_TRACES_SAMPLER_ARG
    #[arg(long, value_name = "RATIO")]
    pod_sampler_arg: Option<String>,
    /// A Secret in each job's namespace whose key `headers` holds OTLP headers
    #[arg(long, value_name = "NAME")]
    pod_headers_secret: Option<String>,
    /// A ConfigMap in each job's namespace whose key `ca.crt` holds the endpoint's CA
    #[arg(long, value_name = "NAME")]
    pod_ca_config_map: Option<String>,
    /// A CA bundle to hand to the pods of every namespace
    #[arg(long, value_name = "FILE")]
    pod_ca_file: Option<PathBuf>,
    /// A TLS Secret in each job's namespace, for pods to present
    #[arg(long, value_name = "NAME")]
    pod_client_certificate_secret: Option<String>,
    /// A resource attribute; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pod_attribute: Vec<String>,
    /// A label to copy to spans and pods as k8s.label.KEY; repeatable
    #[arg(long, value_name = "KEY", default_value = keys::KUEUE_QUEUE)]
    label_attribute: Vec<String>,
    /// Watch and trace unedited Python programs [default: wherever that cannot change what they import]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pod_python_auto_instrumentation: Option<bool>,
}

/// The settings, and what was wrong with them. Nothing that is wrong here stops a job.
pub struct Tracing {
    pub export: Option<ExportConfig>,
    pub pods: PodDefaults,
    pub faults: Vec<String>,
}

impl PodFlags {
    pub fn resolve(self, environment: &Environment) -> Tracing {
        let mut faults = environment.faults();
        let own = environment.export_config().unwrap_or_else(|why| {
            faults.push(format!("Spans are not exported: {why}."));
            None
        });
        let mut policy = TracingPolicySpec {
            exporter_endpoint: self.pod_endpoint.filter(|endpoint| !endpoint.is_empty()),
            protocol: self.pod_protocol,
            exporter: self.pod_exporter,
            sampler: self.pod_sampler,
            sampler_arg: self.pod_sampler_arg,
            headers_secret_ref: self.pod_headers_secret.map(|name| KeyRef { name, key: None }),
            ca_config_map_ref: self.pod_ca_config_map.map(|name| KeyRef { name, key: None }),
            client_certificate_secret_ref: self.pod_client_certificate_secret.map(|name| NameRef { name }),
            label_attributes: self.label_attribute.into_iter().filter(|key| !key.is_empty()).collect(),
            python_auto_instrumentation: self.pod_python_auto_instrumentation,
            ..TracingPolicySpec::default()
        };
        for attribute in &self.pod_attribute {
            match attribute.split_once('=') {
                Some((key, value)) => drop(policy.resource_attributes.insert(key.into(), value.into())),
                None => faults.push(format!("Ignored --pod-attribute {attribute}: it must be KEY=VALUE.")),
            }
        }
        if policy.sampler.is_none() && policy.sampler_arg.is_none() {
            policy.sampler = environment.get("OTEL_TRACES_SAMPLER").map(Into::into);
            policy.sampler_arg =
                policy.sampler.as_ref().and(environment.get("OTEL_TRACES_SAMPLER_ARG")).map(Into::into);
        }
        let per_signal = policy.exporter_endpoint.is_none() && own.as_ref().is_some_and(ExportConfig::is_per_signal);
        if let Some(own) = &own {
            if policy.exporter_endpoint.as_deref().and_then(inject::protocol::Protocol::usual_at).is_none() {
                policy.protocol.get_or_insert_with(|| own.protocol.to_string());
            }
            match &policy.exporter_endpoint {
                Some(_) => faults.extend(
                    own.protocol.mix_up(&own.url).map(|mix_up| format!("In the operator's own exporter, {mix_up}.")),
                ),
                None => policy.exporter_endpoint = Some(own.endpoint()),
            }
        }
        let pods = PodDefaults {
            defaults: Arc::new(Defaults { policy, ca_bundle: None, per_signal }),
            ca_file: self.pod_ca_file,
        };
        faults.extend(pods.defaults.resolve().faults);
        faults.extend(pods.read_ca_bundle().err().map(|why| why.to_string()));
        Tracing { export: own.filter(|_| !environment.is_disabled()), pods, faults }
    }
}

impl Tracing {
    /// With no cluster, the TracingPolicies and Namespaces among the manifests stand in for its own.
    pub fn offline(&self, manifests: &[Manifest], namespace: Option<&str>) -> anyhow::Result<Surroundings> {
        let mut policies = Policies::new();
        for policy in manifests.iter().filter(|manifest| manifest.is(kind::POLICY) && manifest.is_in(namespace)) {
            policies.insert(policy.name().into(), Ok(policy.strict("spec", &crd::policy())?));
        }
        let own_namespace =
            manifests.iter().filter(|manifest| manifest.is(kind::NAMESPACE) && Some(manifest.name()) == namespace);
        let mut annotations = own_namespace
            .filter_map(|manifest| serde_json::from_value(manifest.object["metadata"]["annotations"].clone()).ok());
        Ok(Surroundings {
            defaults: self.pods.current(),
            policies,
            instrumented_namespace: annotations.any(|annotations| inject::asks_for_instrumentation(&annotations)),
            span_budget: if self.export.is_some() { budget::DEFAULT } else { 0 },
            ..Surroundings::default()
        })
    }
}

/// The keys of the ConfigMaps and Secrets among the manifests.
pub fn inherited(manifests: &[Manifest], namespace: Option<&str>) -> Inherited {
    let mut inherited = Inherited::default();
    for kind in [kind::CONFIG_MAP, kind::SECRET] {
        for source in manifests.iter().filter(|manifest| manifest.is(kind) && manifest.is_in(namespace)) {
            let maps = ["data", "stringData"].into_iter().filter_map(|field| source.object[field].as_object());
            inherited.learn(kind, source.name(), maps.flat_map(|map| map.keys()));
        }
    }
    inherited
}
