//! Our own certificate authority, shared by the replicas in a Secret and rotated without a gap.
//!
//! Halfway through an authority's life its successor joins the bundle. It starts signing only later, when every
//! client has had time to learn of it. Each replica keeps its own serving key in memory.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::{pki_types::PrivatePkcs8KeyDer, sign::CertifiedKey};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{
    api::{kind, to_json},
    cluster::{
        client::{Cluster, Patch},
        time::now,
    },
    controller::{authority::Serving, config::HttpsConfig, operator::Operator},
};

const SECRET: &str = "traintrace-ca";
const KEY: &str = "authorities";
/// Allows for clocks that are behind ours.
const BACKDATING: i64 = 3600;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Authority {
    certificate: String,
    key: String,
    /// In seconds since the epoch.
    born: i64,
    expires: i64,
}

/// Returns once there is a certificate, and keeps it fresh in the background.
pub async fn start(operator: Arc<Operator>, config: HttpsConfig) {
    let interval = (config.ca_lifetime / 32).clamp(Duration::from_millis(200), Duration::from_secs(10));
    let (ready, is_ready) = tokio::sync::oneshot::channel();
    tokio::spawn(async move {
        let (mut ready, mut complained) = (Some(ready), false);
        loop {
            let result = refresh(&operator, &config).await;
            if let Some(error) = result.as_ref().err().filter(|_| !complained) {
                tracing::warn!(error = format!("{error:#}"), "cannot refresh the serving certificate; retrying");
            }
            complained = result.is_err();
            ready.take_if(|_| operator.authority.0.lock().certificate.is_some()).map(|ready| ready.send(()));
            tokio::time::sleep(if complained { interval.min(Duration::from_secs(1)) } else { interval }).await;
        }
    });
    is_ready.await.ok();
}

async fn refresh(operator: &Operator, config: &HttpsConfig) -> anyhow::Result<()> {
    let (cluster, namespace) = (operator.cluster.unfenced(), &operator.config.namespace);
    let mut secret: Secret = cluster.get(kind::SECRET, namespace, SECRET).await?.unwrap_or_default();
    let stored = secret
        .data
        .as_ref()
        .and_then(|data| serde_json::from_slice::<Vec<Authority>>(&data.get(KEY)?.0).ok())
        .unwrap_or_default();
    let (now, lifetime) = (now().as_second(), config.ca_lifetime.as_secs() as i64);

    let mut authorities: Vec<_> = stored.iter().filter(|authority| now < authority.expires).cloned().collect();
    if authorities.last().is_none_or(|newest| newest.has_lived(now, 4)) {
        authorities.push(Authority::generate(now, lifetime)?);
    }
    let bundle: String = authorities.iter().map(|authority| authority.certificate.as_str()).collect();
    if authorities != stored {
        secret.metadata.name = Some(SECRET.into());
        secret.data = Some(
            [(KEY, to_json(&authorities)), ("ca.crt", bundle.clone())]
                .map(|(key, text)| (key.into(), ByteString(text.into())))
                .into(),
        );
        // If another replica wins this race, the next round takes its authority.
        let _: IgnoredAny = match secret.metadata.resource_version {
            Some(_) => cluster.replace(kind::SECRET, namespace, SECRET, &json!(secret)).await?,
            None => cluster.create(kind::SECRET, namespace, &json!(secret)).await?,
        };
    }

    let signer = authorities
        .iter()
        .rfind(|authority| authority.has_lived(now, 2))
        .or(authorities.first())
        .context("no authority")?;
    if operator.authority.0.lock().signer != signer.certificate {
        let certificate = Some(Arc::new(signer.sign(&config.names)?));
        *operator.authority.0.lock() =
            Serving { bundle: String::new(), signer: signer.certificate.clone(), certificate };
    }
    operator.authority.0.lock().bundle.clone_from(&bundle);
    match &config.webhook_configuration {
        Some(name) => publish(&cluster, name, &bundle).await,
        None => Ok(()),
    }
}

async fn publish(cluster: &Cluster, name: &str, bundle: &str) -> anyhow::Result<()> {
    let configuration: Option<Value> = cluster.get(kind::WEBHOOK_CONFIGURATION, "", name).await?;
    let configuration = configuration.with_context(|| format!("MutatingWebhookConfiguration {name} does not exist"))?;
    let bundle = BASE64_STANDARD.encode(bundle);
    let outdated = configuration["webhooks"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|hook| hook["clientConfig"]["caBundle"] != bundle);
    let webhooks: Vec<_> =
        outdated.map(|hook| json!({"name": hook["name"], "clientConfig": {"caBundle": bundle}})).collect();
    if !webhooks.is_empty() {
        let patch = json!({"metadata": {"resourceVersion": configuration["metadata"]["resourceVersion"]}, "webhooks": webhooks});
        cluster.patch::<IgnoredAny>(kind::WEBHOOK_CONFIGURATION, "", name, Patch::Strategic, &patch).await?;
    }
    Ok(())
}

impl Authority {
    fn generate(now: i64, lifetime: i64) -> anyhow::Result<Self> {
        let mut authority = Self { certificate: String::new(), key: String::new(), born: now, expires: now + lifetime };
        let key = KeyPair::generate()?;
        (authority.certificate, authority.key) =
            (authority.own_parameters().self_signed(&key)?.pem(), key.serialize_pem());
        Ok(authority)
    }

    /// Whether that many eighths of its life have passed.
    fn has_lived(&self, now: i64, eighths: i64) -> bool {
        (now - self.born) * 8 >= (self.expires - self.born) * eighths
    }

    fn sign(&self, names: &[String]) -> anyhow::Result<CertifiedKey> {
        let mut parameters = self.parameters("traintrace");
        parameters.subject_alt_names = CertificateParams::new(names)?.subject_alt_names;
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        parameters.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate =
            parameters.signed_by(&key, &Issuer::new(self.own_parameters(), KeyPair::from_pem(&self.key)?))?;
        let key =
            rustls::crypto::ring::sign::any_supported_type(&PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        Ok(CertifiedKey::new(vec![certificate.der().clone()], key))
    }

    fn own_parameters(&self) -> CertificateParams {
        let mut parameters = self.parameters(&format!("traintrace CA {}", self.born));
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        parameters
    }

    fn parameters(&self, common_name: &str) -> CertificateParams {
        let time = |seconds: i64| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(seconds.unsigned_abs());
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, common_name);
        (parameters.not_before, parameters.not_after) = (time(self.born - BACKDATING), time(self.expires));
        parameters
    }
}
