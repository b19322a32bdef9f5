//! The connections under the OTLP exporter: one TLS set-up for both protocols.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use opentelemetry_http::{HttpClient, HttpError};
use parking_lot::Mutex;
use pem::{EncodeConfig, LineEnding, Pem};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tonic::transport::{Channel, Endpoint};

use super::config::ExportConfig;
use crate::cluster::errors::chain;

const MAX_REPLY: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error("{} holds no PEM certificate", .0.display())]
    NoCertificate(PathBuf),
    #[error("{} holds no PEM private key", .0.display())]
    NoKey(PathBuf),
    #[error("{} is not a certificate for its key: {}", .0.display(), .1)]
    Mismatch(PathBuf, rustls::Error),
    #[error("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY must be set together")]
    HalfAnIdentity,
    #[error(transparent)]
    Tls(#[from] rustls::Error),
    #[error(transparent)]
    Endpoint(#[from] tonic::transport::Error),
}

/// The contents of the credential files, so that a change can be noticed.
#[derive(Clone, PartialEq)]
pub struct Credentials {
    ca: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
    pub headers: Option<String>,
}

impl Credentials {
    pub(crate) fn load(config: &ExportConfig) -> Result<Self, Error> {
        let read = |path: Option<&Path>| {
            path.map(|path| std::fs::read_to_string(path).map_err(|error| Error::Unreadable(path.into(), error)))
                .transpose()
        };
        Ok(Self {
            ca: read(config.ca_file.as_deref())?,
            certificate: read(config.certificate_file.as_deref())?,
            key: read(config.key_file.as_deref())?,
            headers: read(config.headers_file.as_deref())?,
        })
    }

    fn tls(&self, config: &ExportConfig) -> Result<ClientConfig, Error> {
        let file = |path: &Option<PathBuf>| path.clone().unwrap_or_default();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.ca {
            Some(pem) => certificates(pem),
            None if config.url.starts_with("https") => rustls_native_certs::load_native_certs().certs,
            None => Vec::new(),
        });
        if self.ca.is_some() && roots.is_empty() {
            return Err(Error::NoCertificate(file(&config.ca_file)));
        }
        let builder = ClientConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
        match (&self.certificate, &self.key) {
            (Some(chain), Some(key)) => {
                let key =
                    PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| Error::NoKey(file(&config.key_file)))?;
                builder
                    .with_client_auth_cert(certificates(chain), key)
                    .map_err(|why| Error::Mismatch(file(&config.certificate_file), why))
            }
            (None, None) => Ok(builder.with_no_client_auth()),
            _ => Err(Error::HalfAnIdentity),
        }
    }
}

/// The certificates in a PEM file, written out again without anything else that it holds.
pub fn certificate_blocks(text: &str) -> String {
    let style = EncodeConfig::new().set_line_ending(LineEnding::LF);
    let block = |der: &CertificateDer| pem::encode_config(&Pem::new("CERTIFICATE", der.to_vec()), style);
    certificates(text).iter().map(block).collect()
}

pub(crate) fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes()).filter_map(Result::ok).collect()
}

/// The provider that kube uses too. It has no post-quantum key exchange, but builds with a C compiler alone.
#[allow(deprecated)]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(Duration::from_secs(60)));
    tcp
}

pub(crate) fn grpc_channel(config: &ExportConfig, credentials: &Credentials) -> Result<Channel, Error> {
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(credentials.tls(config)?)
        .https_or_http()
        .enable_http2()
        .wrap_connector(tcp());
    Ok(Endpoint::from_shared(config.url.clone())?.connect_with_connector_lazy(connector))
}

/// An HTTP client that remembers why its last request failed.
#[derive(Clone, Debug)]
pub struct Http {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    pub last_error: Arc<Mutex<Option<String>>>,
}

impl Http {
    pub(crate) fn to(config: &ExportConfig, credentials: &Credentials) -> Result<Self, Error> {
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(credentials.tls(config)?)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp());
        Ok(Self { client: Client::builder(TokioExecutor::new()).build(connector), last_error: Arc::default() })
    }

    async fn exchange(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (head, body) = self.client.request(request.map(Full::new)).await?.into_parts();
        // The status stands without its body. Were this an error, spans that were taken would be sent again.
        let body = Limited::new(body, MAX_REPLY).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        Ok(Response::from_parts(head, body))
    }
}

#[async_trait::async_trait]
impl HttpClient for Http {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        self.exchange(request).await.inspect_err(|error| *self.last_error.lock() = Some(chain(error.as_ref())))
    }
}
