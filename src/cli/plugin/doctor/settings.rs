//! What a job in this namespace would get, and from which layer.

use super::check::{Check, Grade};
use crate::{
    api::{self, Labels, kind, object::SeenObject, watchdog},
    cli::plugin::lookup::Lookup,
    cluster::client::unless,
    controller::public::Report,
    delivery::diagnosis::Cause,
    inject::settings::{Authority, Policies, Resolved},
};

/// A setting, its value, and the layer that set it.
pub type Layer = (&'static str, String, String);

pub async fn resolve(lookup: &Lookup, report: Option<&Report>) -> anyhow::Result<(Resolved, Vec<Layer>)> {
    let listed = unless(&[404], lookup.cluster.list::<SeenObject>(kind::POLICY, &lookup.namespace, &[]).await)?;
    let read = |policy: &SeenObject| api::from_json(policy.spec()).map_err(|why| why.to_string());
    let policies: Policies =
        listed.iter().flatten().map(|policy| (policy.metadata.name.clone(), read(policy))).collect();
    let defaults = report.map(|report| report.pod_defaults.clone()).unwrap_or_default();
    let mut resolved = defaults.resolve_with(&policies, &Labels::new());
    resolved.faults.splice(0..0, defaults.resolve().faults);
    let mut recovery = watchdog::Resolved::default();
    for (name, policy) in &policies {
        policy.iter().for_each(|policy| recovery.overlay_policy(name, policy));
    }
    resolved.faults.extend(recovery.faults());
    let layers = tracing_layers(&resolved).into_iter().chain(recovery.of_policies()).collect();
    Ok((resolved, layers))
}

fn tracing_layers(resolved: &Resolved) -> Vec<Layer> {
    let settings = &resolved.settings;
    let value = |name: &str| match name {
        "enabled" => Some(settings.enabled.to_string()),
        "endpoint" => settings.endpoint.clone(),
        "protocol" => Some(settings.protocol.to_string()),
        "exporter" => settings.exporter.clone(),
        "sampler" => settings
            .sampler
            .map(|sampler| [sampler.name()].into_iter().chain(sampler.argument()).collect::<Vec<_>>().join(" ")),
        "headers" => settings.headers.as_ref().map(|secret| format!("Secret {}", secret.name)),
        "ca" => settings.ca.as_ref().map(|ca| {
            if let Authority::ConfigMap(map) = ca {
                format!("ConfigMap {}", map.name)
            } else {
                "the cluster-wide bundle".into()
            }
        }),
        "clientCertificate" => settings.client_certificate.as_ref().map(|name| format!("Secret {name}")),
        "resourceAttributes" => {
            Some(settings.attributes.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","))
        }
        "labelAttributes" => Some(settings.label_keys.join(",")),
        "pythonAutoInstrumentation" => Some(settings.python.to_string()),
        _ => None,
    };
    resolved.sources.iter().filter_map(|(name, source)| Some((*name, value(name)?, source.clone()))).collect()
}

pub fn check(resolved: &Resolved, layers: &[Layer]) -> Check {
    let listed = layers.iter().map(|(name, value, source)| format!("{name}: {value} (from {source})"));
    let message = resolved.faults.iter().cloned().chain(listed).collect::<Vec<_>>().join("\n");
    let settings = &resolved.settings;
    if settings.endpoint.as_deref().is_some_and(|endpoint| settings.protocol.mix_up(endpoint).is_some()) {
        Check::new(Grade::Warn, message).because(Cause::ProtocolMismatch, Cause::ProtocolMismatch.fix())
    } else if !resolved.faults.is_empty() {
        Check::new(Grade::Warn, message).because("invalid", "Correct the settings named above. Jobs run regardless.")
    } else if !settings.enabled || settings.endpoint.is_none() {
        Check::new(Grade::Warn, format!("pods here export no spans\n{message}"))
            .because("no-endpoint", "Enable tracing and set exporterEndpoint in a TracingPolicy.")
    } else {
        Check::new(Grade::Ok, message)
    }
}
