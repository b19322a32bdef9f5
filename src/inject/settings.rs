//! Resolves the layers of tracing settings: the operator's defaults, TracingPolicies, then annotations.
//!
//! A bad value is reported and passed over, so the layer beneath it applies.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::protocol::{self, HOST_IP, Protocol};
use crate::{
    api::{
        Labels, keys,
        policy::{KeyRef, TracingPolicySpec},
    },
    trace::sampler::Sampler,
};

const MAX_ANNOTATION: usize = 4096;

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

/// A namespace's TracingPolicies by name, each as far as it could be read.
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
        if let Some(sampler) = self.accept("sampler", sampler.map(|name| Sampler::parse(name, argument))) {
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
            let checked =
                if keys::is_label_key(key) { Ok(key.clone()) } else { Err(format!("{key:.64} is not a label key")) };
            let key = self.accept("labelAttributes", Some(checked));
            self.settings.label_keys.extend(key);
        }
        if let Some(python) = self.accept("pythonAutoInstrumentation", layer.python_auto_instrumentation.map(Ok)) {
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
        let named = self.accept("protocol", present(&layer.protocol).map(str::parse));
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
                self.fault(key, &why);
            }
        }
        let endpoint = self.settings.endpoint.clone();
        self.overlay(&layer);
        if self.settings.endpoint != endpoint {
            // They were meant for another collector.
            (self.settings.headers, self.settings.client_certificate) = (None, None);
        }
    }

    fn read_annotation(&mut self, layer: &mut TracingPolicySpec, name: &str, value: &str) -> Result<(), String> {
        let list = || value.split(',').map(str::trim).filter(|item| !item.is_empty());
        match (name, value) {
            ("role" | "container" | "trainjob" | "ca-bundle" | "inject", _) => {}
            _ if value.len() > MAX_ANNOTATION => return Err(format!("it is over {MAX_ANNOTATION} bytes")),
            ("tracing", "enabled" | "disabled" | "always") => {
                (layer.enabled, self.settings.always) = (Some(value != "disabled"), value == "always");
            }
            ("tracing", _) => return Err("the value must be enabled, disabled or always".into()),
            ("exporter-endpoint", _) => layer.exporter_endpoint = Some(value.into()),
            ("protocol", _) => layer.protocol = Some(value.into()),
            ("exporter", _) => layer.exporter = Some(value.into()),
            ("sampler", _) => layer.sampler = Some(value.into()),
            ("sampler-arg", _) => layer.sampler_arg = Some(value.into()),
            ("resource-attributes", _) => layer.resource_attributes = parse_pairs(value)?,
            ("python-auto-instrumentation", _) => {
                layer.python_auto_instrumentation = Some(value.parse().map_err(|_| "the value must be true or false")?);
            }
            ("skip-containers", _) => self.settings.skip_containers = list().map(Into::into).collect(),
            _ => return Err("there is no such annotation".into()),
        }
        Ok(())
    }

    fn accept<T>(&mut self, setting: &'static str, value: Option<Result<T, String>>) -> Option<T> {
        let value = value?.map_err(|why| self.fault(setting, &why)).ok()?;
        self.sources.insert(setting, self.layer.clone());
        Some(value)
    }

    fn fault(&mut self, setting: &str, why: &str) {
        self.faults.push(format!("Ignored {setting} in {}: {why}.", self.layer));
    }
}

/// Reads `key=value,key=value` with percent-encoded values, as the OTEL_* variables write it.
pub fn parse_pairs(text: &str) -> Result<Labels, String> {
    let pair = |item: &str| {
        let (key, value) = item.split_once('=').ok_or("it must be a list of key=value")?;
        let value =
            percent_decode_str(value.trim()).decode_utf8().map_err(|_| "a value is not percent-encoded UTF-8")?;
        Ok((key.trim().to_owned(), value.into_owned()))
    };
    text.split([',', '\n']).filter(|item| !item.trim().is_empty()).map(pair).collect()
}

/// An empty setting counts as unset.
fn present(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn check_endpoint(endpoint: &str) -> Result<String, String> {
    let uri = endpoint.replace(HOST_IP, "host").parse::<http::Uri>().ok();
    match uri.as_ref().and_then(|uri| uri.scheme_str().zip(uri.authority())) {
        Some((_, authority)) if authority.as_str().contains('@') => {
            Err("it holds credentials; put them in a headers Secret".into())
        }
        Some(("http" | "https", _)) => Ok(protocol::base_url(endpoint)),
        _ => Err("it must be an http:// or https:// URL".into()),
    }
}

fn check_exporter(exporter: &str) -> Result<String, String> {
    let valid = exporter.chars().all(|c| c.is_ascii_alphanumeric() || "_-/,".contains(c));
    if valid { Ok(exporter.into()) } else { Err("it must name exporters, such as otlp, console or none".into()) }
}

/// The API server would refuse a pod with a malformed reference.
fn check_reference(reference: &KeyRef) -> Result<KeyRef, String> {
    let is_key = |key: &String| {
        !key.is_empty()
            && key != "."
            && !key.starts_with("..")
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let valid = keys::is_dns_subdomain(&reference.name) && reference.key.as_ref().is_none_or(is_key);
    if valid { Ok(reference.clone()) } else { Err("it is not a valid object name and key".into()) }
}

/// Not every SDK decodes keys, so they must need no encoding.
fn check_attribute(key: &str, value: &str) -> Result<String, String> {
    if key.is_empty() || key.len() > 255 || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
        Err("a key may hold only letters, digits and -_./".into())
    } else if value.len() > 255 {
        Err(format!("the value of {key} is over 255 bytes"))
    } else {
        Ok(key.into())
    }
}
