//! The variables that one container gets.

use k8s_openapi::api::core::v1::{Container, EnvVar, EnvVarSource, SecretKeySelector};

use super::{
    Subject, attributes, files,
    inherited::Inherited,
    protocol::{self, HOST_IP, Protocol},
    role::Role,
    settings::Settings,
};
use crate::{
    api::{Labels, env},
    trace::sampler::Sampler,
};

pub const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
pub const TRACES_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";
const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";
const HOST_IP_HELPER: &str = "TRAINTRACE_HOST_IP";

pub struct Injection<'a> {
    pub settings: &'a Settings,
    pub subject: &'a Subject<'a>,
    pub role: &'a Role,
    /// The pod's.
    pub labels: &'a Labels,
    /// The OpenTelemetry Operator will look at this pod too.
    pub shares_with_operator: bool,
}

impl Injection<'_> {
    pub fn apply(&self, container: &mut Container) -> Vec<String> {
        let mut warnings = Vec::new();
        warnings.extend(self.role.add_arguments(container, self.endpoint_argument(container).as_deref()));
        let mut variables = self.context(container);
        // The variable would beat a service.name among the user's attributes.
        if !attributes::names_service(container) {
            variables.push(env::literal(
                "OTEL_SERVICE_NAME",
                self.role.service_name(self.subject, self.labels, &container.name),
            ));
        }
        if let Some(endpoint) = self.settings.endpoint.as_deref().filter(|_| self.own_endpoint(container).is_none()) {
            warnings.extend(self.protocol_clash(container));
            variables.extend(self.export(endpoint));
            variables.extend(files::mount(container, self.settings));
        }
        variables.push(env::literal("OTEL_TRACES_EXPORTER", self.settings.exporter.as_deref().unwrap_or("otlp")));
        variables.extend(self.sampler(container));
        variables
            .extend(self.subject.trained_by.map(|context| env::literal("TRAINTRACE_TRAINING_TRACEPARENT", context)));

        variables.retain(|variable| !self.user_sets(container, &variable.name));
        env::set(container, variables);
        attributes::merge(container, self);
        warnings
    }

    pub fn user_sets(&self, container: &Container, name: &str) -> bool {
        env::find(container, name).is_some()
            || Inherited::provides(self.subject.inherited, container, name) == Some(true)
    }

    fn own_endpoint(&self, container: &Container) -> Option<&'static str> {
        [TRACES_ENDPOINT, ENDPOINT].into_iter().find(|name| self.user_sets(container, name))
    }

    fn context(&self, container: &Container) -> Vec<EnvVar> {
        let training = self
            .subject
            .training
            .as_ref()
            .filter(|_| !self.role.is_serving() && !self.user_sets(container, "TRACEPARENT"));
        let Some((training, context)) = training.and_then(|training| Some((training, training.context?))) else {
            return Vec::new();
        };
        let carried = [("TRACESTATE", training.tracestate), ("BAGGAGE", training.baggage)];
        let carried = carried
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| env::literal(name, env::escape(text)));
        std::iter::once(env::literal("TRACEPARENT", context)).chain(carried).collect()
    }

    fn export(&self, endpoint: &str) -> Vec<EnvVar> {
        let mut variables = Vec::new();
        if endpoint.contains(HOST_IP) {
            variables.push(env::from_field(HOST_IP_HELPER, "status.hostIP"));
        }
        let name = if self.settings.per_signal { TRACES_ENDPOINT } else { ENDPOINT };
        variables.extend([env::literal(name, expandable(endpoint)), env::literal(PROTOCOL, self.settings.protocol)]);
        if self.role.is_vllm() && self.settings.protocol == Protocol::Http {
            // vLLM reads only this one, and otherwise speaks gRPC.
            variables.push(env::literal("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", Protocol::Http));
        }
        if let Some(secret) = &self.settings.headers {
            let key = secret.key.clone().unwrap_or_else(|| "headers".into());
            let secret_key_ref = Some(SecretKeySelector { name: secret.name.clone(), key, optional: Some(true) });
            variables.push(env::from_source(
                "OTEL_EXPORTER_OTLP_HEADERS",
                EnvVarSource { secret_key_ref, ..EnvVarSource::default() },
            ));
        }
        variables
    }

    /// vLLM takes its endpoint as an argument, and uses it as it is.
    fn endpoint_argument(&self, container: &Container) -> Option<String> {
        let ours = self.settings.endpoint.as_deref().filter(|_| self.role.is_vllm())?;
        Some(match self.own_endpoint(container) {
            Some(variable) => format!("$({variable})"),
            None if self.settings.protocol == Protocol::Http && !self.settings.per_signal => {
                expandable(&protocol::traces_url(ours))
            }
            None => expandable(ours),
        })
    }

    fn protocol_clash(&self, container: &Container) -> Option<String> {
        let (theirs, ours) = (env::find(container, PROTOCOL)?.value.as_deref()?, self.settings.protocol);
        (theirs.parse() != Ok(ours)).then(|| {
            format!(
                "Container {} sets {PROTOCOL} but no endpoint, and the one it is given speaks {ours}.",
                container.name
            )
        })
    }

    fn sampler(&self, container: &Container) -> Vec<EnvVar> {
        let (name, argument) = ("OTEL_TRACES_SAMPLER", "OTEL_TRACES_SAMPLER_ARG");
        if self.user_sets(container, name) || self.user_sets(container, argument) {
            return Vec::new();
        }
        let mut sampler =
            self.settings.sampler.unwrap_or(if self.role.is_serving() { Sampler::SERVING } else { Sampler::TRAINING });
        // A job's pods must not overrule the job's decision.
        sampler.parent_based |= self.subject.training.is_some();
        std::iter::once(env::literal(name, sampler.name()))
            .chain(sampler.argument().map(|ratio| env::literal(argument, ratio)))
            .collect()
    }
}

/// The endpoint with nothing left to expand but the host's address.
fn expandable(endpoint: &str) -> String {
    endpoint.split(HOST_IP).map(env::escape).collect::<Vec<_>>().join(&format!("$({HOST_IP_HELPER})"))
}
