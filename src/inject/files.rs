//! The CA bundle and client certificate that a pod's exporter needs, as one volume that cannot hold the pod up.

use k8s_openapi::{
    api::core::v1::{
        ConfigMapProjection, Container, DownwardAPIProjection, DownwardAPIVolumeFile, EnvVar, KeyToPath, PodSpec,
        ProjectedVolumeSource, SecretProjection, Volume, VolumeProjection,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};

use super::{
    attachment::Attachment,
    settings::{Authority, Settings},
};
use crate::api::{env, keys};

const VOLUME: &str = "traintrace-tls";
const DIRECTORY: &str = "/var/run/traintrace/tls";

pub struct Files<'a> {
    settings: &'a Settings,
    attachment: Attachment,
}

impl<'a> Files<'a> {
    pub fn new(spec: &PodSpec, settings: &'a Settings) -> Self {
        Self { settings, attachment: Attachment::new(spec, volume(settings)) }
    }

    /// Mounts the files, and returns the variables that point to them.
    pub fn mount(&self, container: &mut Container) -> Vec<EnvVar> {
        let Settings { ca, client_certificate, .. } = self.settings;
        if ca.is_none() && client_certificate.is_none() {
            return Vec::new();
        }
        let directory = self.attachment.mount(container, DIRECTORY, true);
        let ca = ca.iter().map(|_| ("CERTIFICATE", "ca.crt"));
        let client =
            client_certificate.iter().flat_map(|_| [("CLIENT_CERTIFICATE", "tls.crt"), ("CLIENT_KEY", "tls.key")]);
        let variable =
            |(name, file)| env::literal(&format!("OTEL_EXPORTER_OTLP_{name}"), format!("{directory}/{file}"));
        ca.chain(client).map(variable).collect()
    }

    /// Adds the volume if a container mounts it. Returns a warning if the pod brings a bundle of its own.
    pub fn add_volume(self, meta: &mut ObjectMeta, spec: &mut PodSpec) -> Option<String> {
        if !self.attachment.is_used_in(spec) {
            return None;
        }
        self.attachment.declare(spec);
        let Some(Authority::Bundle(pem)) = &self.settings.ca else { return None };
        let annotations = meta.annotations.get_or_insert_default();
        (annotations.entry(keys::CA_BUNDLE.into()).or_insert_with(|| pem.clone()) != pem).then(|| {
            format!("The pod's own {} annotation is trusted in place of the operator's CA bundle.", keys::CA_BUNDLE)
        })
    }
}

fn volume(settings: &Settings) -> Volume {
    let item = |key: &str, path: &str| KeyToPath { key: key.into(), path: path.into(), ..KeyToPath::default() };
    let ca = settings.ca.as_ref().map(|authority| match authority {
        Authority::ConfigMap(source) => {
            let items = Some(vec![item(source.key.as_deref().unwrap_or("ca.crt"), "ca.crt")]);
            let config_map = Some(ConfigMapProjection { name: source.name.clone(), items, optional: Some(true) });
            VolumeProjection { config_map, ..VolumeProjection::default() }
        }
        Authority::Bundle(_) => {
            let field_ref = Some(env::field(&format!("metadata.annotations['{}']", keys::CA_BUNDLE)));
            let items = Some(vec![DownwardAPIVolumeFile { path: "ca.crt".into(), field_ref, ..Default::default() }]);
            VolumeProjection { downward_api: Some(DownwardAPIProjection { items }), ..VolumeProjection::default() }
        }
    });
    let client = settings.client_certificate.as_ref().map(|name| {
        let items = Some(vec![item("tls.crt", "tls.crt"), item("tls.key", "tls.key")]);
        let secret = Some(SecretProjection { name: name.clone(), items, optional: Some(true) });
        VolumeProjection { secret, ..VolumeProjection::default() }
    });
    let projected =
        Some(ProjectedVolumeSource { sources: Some(ca.into_iter().chain(client).collect()), ..Default::default() });
    Volume { name: VOLUME.into(), projected, ..Volume::default() }
}
