//! The variables that one container gets.

use k8s_openapi::api::core::v1::{Container, EnvVar, EnvVarSource, SecretKeySelector};

use super::{
    attributes, flags,
    injection::Injection,
    protocol::{self, HOST_IP, Protocol},
    role::Role,
};
use crate::{api::env, trace::sampler::Sampler};

pub const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
pub const TRACES_ENDPOINT: &str = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";
const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";
const TRACES_PROTOCOL: &str = "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL";
const HOST_IP_HELPER: &str = "TRAINTRACE_HOST_IP";

impl Injection<'_> {
    pub fn apply(&self, container: &mut Container) -> Vec<String> {
        let mut warnings = Vec::new();
        let endpoint = self.settings.endpoint.as_deref().filter(|ours| !self.exports_elsewhere(container, ours));
        if let Some(argument) = self.endpoint_argument(container) {
            warnings.extend(flags::add_to_vllm(container, &argument));
        } else if matches!(self.role, Role::Scheduler) {
            warnings.extend(flags::add_to_scheduler(container));
            warnings.extend(self.lack_of_grpc(container));
        }
        let mut variables = self.context(container);
        // The variable would beat a service.name among the user's attributes.
        if !attributes::names_service(container) {
            variables.push(env::literal(
                "OTEL_SERVICE_NAME",
                self.role.service_name(self.subject, self.labels, &container.name),
            ));
        }
        if let Some(endpoint) = endpoint {
            warnings.extend(self.protocol_clash(container));
            variables.extend(self.export(endpoint));
            variables.extend(self.files.mount(container));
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

    fn own_endpoint(&self, container: &Container) -> Option<&'static str> {
        [TRACES_ENDPOINT, ENDPOINT].into_iter().find(|name| self.user_sets(container, name))
    }

    /// Our protocol and credentials are for our endpoint alone.
    fn exports_elsewhere(&self, container: &Container, ours: &str) -> bool {
        let is_ours =
            |flag: &str| flag.contains("OTEL_EXPORTER_OTLP_") || authority(flag) == authority(&expandable(ours));
        self.own_endpoint(container).is_some()
            || self.role.is_vllm() && flags::vllm_endpoint(container).is_some_and(|flag| !is_ours(flag))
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
            variables.push(env::literal(TRACES_PROTOCOL, Protocol::Http));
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
            Some(ENDPOINT)
                if literal(container, TRACES_PROTOCOL)
                    .is_some_and(|name| Protocol::named(name) == Ok(Protocol::Http)) =>
            {
                // Only the signal's path is added, as far as their base lacks it.
                let base = literal(container, ENDPOINT).unwrap_or_default();
                format!("$({ENDPOINT}){}", protocol::traces_url(base).strip_prefix(base).unwrap_or_default())
            }
            Some(variable) => format!("$({variable})"),
            None if self.settings.protocol == Protocol::Http && !self.settings.per_signal => {
                expandable(&protocol::traces_url(ours))
            }
            None => expandable(ours),
        })
    }

    /// The scheduler exports over gRPC, whatever the protocol variables say.
    fn lack_of_grpc(&self, container: &Container) -> Option<String> {
        let fix = match self.own_endpoint(container) {
            Some(variable) if Protocol::usual_at(literal(container, variable)?) == Some(Protocol::Http) => {
                format!("Set its {variable} to the collector's gRPC port, usually 4317")
            }
            None if self.settings.endpoint.is_some() && self.settings.protocol == Protocol::Http => {
                "Annotate the pod with traintrace.dev/exporter-endpoint and traintrace.dev/protocol=grpc".into()
            }
            _ => return None,
        };
        Some(format!(
            "Container {} speaks only gRPC, and its endpoint is for {}. {fix}.",
            container.name,
            Protocol::Http
        ))
    }

    fn protocol_clash(&self, container: &Container) -> Option<String> {
        let (theirs, ours) = (literal(container, PROTOCOL)?, self.settings.protocol);
        (Protocol::named(theirs) != Ok(ours)).then(|| {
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

fn literal<'a>(container: &'a Container, name: &str) -> Option<&'a str> {
    env::find(container, name)?.value.as_deref()
}

/// The host and port. vLLM also takes `grpc://`, or no scheme.
fn authority(endpoint: &str) -> Option<&str> {
    endpoint.split_once("://").map_or(endpoint, |(_, rest)| rest).split('/').next()
}

/// The endpoint with nothing left to expand but the host's address.
fn expandable(endpoint: &str) -> String {
    endpoint.split(HOST_IP).map(env::escape).collect::<Vec<_>>().join(&format!("$({HOST_IP_HELPER})"))
}
