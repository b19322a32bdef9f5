//! Resolves the layers of tracing settings: the operator's defaults, TracingPolicies, then annotations.
//!
//! A bad value is reported and passed over, so the layer beneath it applies.

use std::{collections::BTreeMap, fmt::Display};

use serde::{Deserialize, Serialize};

use super::{
    protocol::{self, Protocol},
    values::{Error, MAX_ANNOTATION, check_attribute, check_endpoint, check_exporter, check_reference, read_pairs},
};
use crate::{
    api::{
        Labels, keys,
        policy::{KeyRef, TracingPolicySpec},
        watchdog,
    },
    trace::sampler::Sampler,
};

#[doc(hidden)]
pub use crate::released::settings::*;

const PYTHON: &str = "pythonAutoInstrumentation";

/// Stored with each job, so that its pods keep their env whatever changes later.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub enabled: bool,
    pub always: bool,
    pub endpoint: Option<String>,
    /// The endpoint is the whole URL for spans, and not a base.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub per_signal: bool,
    pub protocol: Protocol,
    pub exporter: Option<String>,
    pub sampler: Option<Sampler>,
    pub headers: Option<KeyRef>,
    pub ca: Option<Authority>,
    pub client_certificate: Option<String>,
    pub attributes: Labels,
    pub label_keys: Vec<String>,
    pub python: bool,
    pub skip_containers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Authority {
    ConfigMap(KeyRef),
    /// The operator's own copy, in PEM.
    Bundle(String),
}

/// The weakest layer.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Defaults {
    pub policy: TracingPolicySpec,
    pub ca_bundle: Option<String>,
    /// The policy's endpoint is the whole URL for spans, and not a base.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub per_signal: bool,
}

/// A namespace's TracingPolicies by name. One that could not be read holds the reason, as its users are shown it.
pub type Policies = BTreeMap<String, Result<TracingPolicySpec, String>>;

#[derive(Debug, Default)]
pub struct Resolved {
    pub settings: Settings,
    /// The layer that each setting came from.
    pub sources: BTreeMap<&'static str, String>,
    pub faults: Vec<String>,
    layer: String,
}

impl Settings {
    /// For a program that speaks only gRPC. A collector with OTLP's usual HTTP port has the usual gRPC port beside it.
    pub(super) fn over_grpc(&self) -> Option<Self> {
        let endpoint = self.endpoint.as_deref().filter(|_| self.protocol == Protocol::Http)?;
        let endpoint = Some(format!("{}:4317", protocol::base_url(endpoint).strip_suffix(":4318")?));
        Some(Self { endpoint, per_signal: false, protocol: Protocol::Grpc, ..self.clone() })
    }
}

impl Defaults {
    pub fn resolve(&self) -> Resolved {
        let mut resolved = Resolved { layer: "the operator's defaults".into(), ..Resolved::default() };
        resolved.settings.enabled = true;
        if let Some(bundle) = resolved.accept("ca", self.ca_bundle.clone().map(Ok)) {
            resolved.settings.ca = Some(Authority::Bundle(bundle));
        }
        resolved.overlay(&self.policy);
        if self.per_signal && resolved.settings.endpoint.is_some() {
            resolved.settings.endpoint.clone_from(&self.policy.exporter_endpoint);
            resolved.settings.per_signal = true;
        }
        resolved
    }

    /// Faults in the defaults themselves are left out: they are the operator's to report, not each job's.
    pub fn resolve_with(&self, policies: &Policies, annotations: &Labels) -> Resolved {
        let mut resolved = Resolved { faults: Vec::new(), ..self.resolve() };
        for (name, policy) in policies {
            resolved.layer = format!("TracingPolicy {name}");
            match policy {
                Ok(policy) => resolved.overlay(policy),
                Err(why) => resolved.fault("spec", why),
            }
        }
        resolved.layer = "the annotations".into();
        resolved.overlay_annotations(annotations);
        resolved
    }
}

impl Resolved {
    /// `pythonAutoInstrumentation`, if any layer sets it.
    pub(super) fn python(&self) -> Option<bool> {
        self.sources.contains_key(PYTHON).then_some(self.settings.python)
    }

    fn overlay(&mut self, layer: &TracingPolicySpec) {
        if let Some(enabled) = self.accept("enabled", layer.enabled.map(Ok)) {
            self.settings.enabled = enabled;
        }
        self.overlay_endpoint(layer);
        if let Some(exporter) = self.accept("exporter", present(&layer.exporter).map(check_exporter)) {
            self.settings.exporter = Some(exporter);
        }
        // An argument alone retunes the sampler beneath, or else implies a ratio.
        let argument = present(&layer.sampler_arg);
        let beneath =
            self.settings.sampler.filter(|sampler| sampler.argument().is_some()).unwrap_or(Sampler::SERVING).name();
        let sampler = present(&layer.sampler).or(argument.map(|_| beneath.as_str()));
        if let Some(sampler) = self.accept("sampler", sampler.map(|name| Ok(Sampler::named(name, argument)?))) {
            self.settings.sampler = Some(sampler);
        }
        if let Some(headers) = self.accept("headers", layer.headers_secret_ref.as_ref().map(check_reference)) {
            self.settings.headers = Some(headers);
        }
        if let Some(ca) = self.accept("ca", layer.ca_config_map_ref.as_ref().map(check_reference)) {
            self.settings.ca = Some(Authority::ConfigMap(ca));
        }
        let certificate =
            layer.client_certificate_secret_ref.as_ref().map(|secret| KeyRef { name: secret.name.clone(), key: None });
        if let Some(secret) = self.accept("clientCertificate", certificate.as_ref().map(check_reference)) {
            self.settings.client_certificate = Some(secret.name);
        }
        for (key, value) in &layer.resource_attributes {
            if let Some(key) = self.accept("resourceAttributes", Some(check_attribute(key, value))) {
                self.settings.attributes.insert(key, value.clone());
            }
        }
        for key in &layer.label_attributes {
            let checked = if keys::is_label_key(key) { Ok(key.clone()) } else { Err(Error::NotALabelKey(key.clone())) };
            let key = self.accept("labelAttributes", Some(checked));
            self.settings.label_keys.extend(key);
        }
        if let Some(python) = self.accept(PYTHON, layer.python_auto_instrumentation.map(Ok)) {
            self.settings.python = python;
        }
    }

    fn overlay_endpoint(&mut self, layer: &TracingPolicySpec) {
        let endpoint = self.accept("endpoint", present(&layer.exporter_endpoint).map(check_endpoint));
        if endpoint.is_none() && present(&layer.exporter_endpoint).is_some() {
            return; // Its protocol was meant for the endpoint that was refused.
        }
        let usual = endpoint.as_deref().and_then(Protocol::usual_at).map(Ok);
        self.settings.per_signal &= endpoint.is_none();
        self.settings.endpoint = endpoint.or(self.settings.endpoint.take());
        let named = self.accept("protocol", present(&layer.protocol).map(|name| Ok(Protocol::named(name)?)));
        let Some(protocol) = named.or_else(|| self.accept("protocol", usual)) else { return };
        self.settings.protocol = protocol;
        if let Some(mix_up) = self.settings.endpoint.as_deref().and_then(|endpoint| protocol.mix_up(endpoint)) {
            self.faults.push(format!("In {}, {mix_up}.", self.layer));
        }
    }

    fn overlay_annotations(&mut self, annotations: &Labels) {
        let mut layer = TracingPolicySpec::default();
        for (key, value) in annotations {
            let Some(name) = key.strip_prefix(keys::OUR_PREFIX) else { continue };
            if let Err(why) = self.read_annotation(&mut layer, name, value.trim()) {
                self.fault(key, why);
            }
        }
        let endpoint = self.settings.endpoint.clone();
        self.overlay(&layer);
        if self.settings.endpoint != endpoint {
            // They were meant for another collector.
            (self.settings.headers, self.settings.client_certificate) = (None, None);
        }
    }

    fn read_annotation(&mut self, layer: &mut TracingPolicySpec, name: &str, value: &str) -> Result<(), Error> {
        let list = || value.split(',').map(str::trim).filter(|item| !item.is_empty());
        match (name, value) {
            ("role" | "container" | "trainjob" | "ca-bundle" | "inject" | "watching" | "stacks" | "restart", _) => {}
            _ if watchdog::NAMES.contains(&name) => {}
            _ if value.len() > MAX_ANNOTATION => return Err(Error::AnnotationTooLong),
            ("tracing", "enabled" | "disabled" | "always") => {
                (layer.enabled, self.settings.always) = (Some(value != "disabled"), value == "always");
            }
            ("tracing", _) => return Err(Error::UnknownTracing),
            ("exporter-endpoint", _) => layer.exporter_endpoint = Some(value.into()),
            ("protocol", _) => layer.protocol = Some(value.into()),
            ("exporter", _) => layer.exporter = Some(value.into()),
            ("sampler", _) => layer.sampler = Some(value.into()),
            ("sampler-arg", _) => layer.sampler_arg = Some(value.into()),
            ("resource-attributes", _) => layer.resource_attributes = read_pairs(value)?,
            ("python-auto-instrumentation", _) => {
                layer.python_auto_instrumentation = Some(value.parse().map_err(|_| Error::NotABoolean)?);
            }
            ("skip-containers", _) => self.settings.skip_containers = list().map(Into::into).collect(),
            _ => return Err(Error::UnknownAnnotation),
        }
        Ok(())
    }

    fn accept<T>(&mut self, setting: &'static str, value: Option<Result<T, Error>>) -> Option<T> {
        let value = value?.map_err(|why| self.fault(setting, why)).ok()?;
        self.sources.insert(setting, self.layer.clone());
        Some(value)
    }

    fn fault(&mut self, setting: &str, why: impl Display) {
        self.faults.push(format!("Ignored {setting} in {}: {why}.", self.layer));
    }
}

/// An empty setting counts as unset.
fn present(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
