//! Tells the trainer's containers how to report progress.

use k8s_openapi::api::core::v1::{
    ConfigMapProjection, KeyToPath, PodSpec, ProjectedVolumeSource, ServiceAccountTokenProjection, Volume,
    VolumeProjection,
};

use crate::{
    api::{env, keys, object::Key},
    inject::{attachment::Attachment, inherited::Inherited},
};

const VOLUME: &str = "kubeflow-trainer-token";
const DIRECTORY: &str = "/var/run/secrets/kubeflow/trainer";

/// The audience of a job's tokens. After `/apis/`, it is also the path to report to.
pub fn audience(job: &Key) -> String {
    format!("{}/namespaces/{}/trainjobs/{}/status", keys::TRAINER_API_VERSION, job.namespace, job.name)
}

pub fn ca_config_map_name(train_job: &str) -> String {
    format!("{train_job}-tls-config")
}

pub(super) fn wire(pod: &mut PodSpec, job: &Key, server_url: &str, inherited: &Inherited) {
    let url = format!("{}/apis/{}", server_url.trim_end_matches('/'), audience(job));
    let credentials = Attachment::new(pod, volume(job));
    for container in &mut pod.containers {
        let directory = credentials.mount(container, DIRECTORY, true);
        let variables = [
            env::literal("KUBEFLOW_TRAINER_SERVER_URL", &url),
            env::literal("KUBEFLOW_TRAINER_SERVER_CA_CERT", format!("{directory}/ca.crt")),
            env::literal("KUBEFLOW_TRAINER_SERVER_TOKEN", format!("{directory}/token")),
        ];
        inherited.add_unless_set(container, variables);
    }
    credentials.declare(pod);
}

fn volume(job: &Key) -> Volume {
    let token = ServiceAccountTokenProjection {
        audience: Some(audience(job)),
        expiration_seconds: Some(3600),
        path: "token".into(),
        ..Default::default()
    };
    let items = Some(vec![KeyToPath { key: "ca.crt".into(), path: "ca.crt".into(), ..KeyToPath::default() }]);
    let ca = ConfigMapProjection { name: ca_config_map_name(&job.name), items, optional: Some(true) };
    let sources = Some(vec![
        VolumeProjection { service_account_token: Some(token), ..VolumeProjection::default() },
        VolumeProjection { config_map: Some(ca), ..VolumeProjection::default() },
    ]);
    let projected = Some(ProjectedVolumeSource { sources, ..Default::default() });
    Volume { name: VOLUME.into(), projected, ..Volume::default() }
}
