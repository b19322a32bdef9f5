//! A client of the heartbeat endpoint, for a standby and for `doctor`'s test pod. It trusts our own authority and no other.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::TokioExecutor,
};
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::time::timeout;

use crate::{cluster::errors::chain, delivery::transport, inject::watch::HeartbeatEndpoint};

const TIMEOUT: Duration = Duration::from_secs(3);
const MAX_REPLY: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", chain(.0.as_ref()))]
    Failed(Box<dyn std::error::Error + Send + Sync>),
    #[error("no answer within 3 s")]
    TimedOut,
    #[error("it answered {0}")]
    Unexpected(StatusCode),
}

fn failed(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Failed(error.into())
}

#[derive(Clone)]
pub struct Client(legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

impl Client {
    /// Whatever address it is sent to must show a certificate for `name`.
    pub fn new(ca_bundle: &str, name: &str) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(transport::certificates(ca_bundle));
        let tls = ClientConfig::builder_with_provider(transport::crypto()).with_safe_default_protocol_versions();
        let name = ServerName::try_from(name.trim_matches(['[', ']']).to_owned()).map_err(failed)?;
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls.map_err(failed)?.with_root_certificates(roots).with_no_client_auth())
            .https_only()
            .with_server_name_resolver(FixedServerNameResolver::new(name))
            .enable_http1()
            .wrap_connector(transport::tcp());
        Ok(Self(legacy::Client::builder(TokioExecutor::new()).build(connector)))
    }

    pub async fn send(&self, request: http::request::Builder, body: Bytes) -> Result<Response<Bytes>, Error> {
        let exchange = async {
            let request = request.body(Full::new(body)).map_err(failed)?;
            let (head, body) = self.0.request(request).await.map_err(failed)?.into_parts();
            Ok(Response::from_parts(head, Limited::new(body, MAX_REPLY).collect().await.map_err(failed)?.to_bytes()))
        };
        timeout(TIMEOUT, exchange).await.or(Err(Error::TimedOut))?
    }
}

/// Whether a reporter could get through from here.
pub async fn reach(endpoint: &HeartbeatEndpoint) -> Result<(), Error> {
    let url: Uri = endpoint.url.parse().map_err(failed)?;
    let client = Client::new(&endpoint.ca_bundle, url.host().unwrap_or_default())?;
    match client.send(Request::get(url), Bytes::new()).await?.status() {
        StatusCode::NO_CONTENT => Ok(()),
        other => Err(Error::Unexpected(other)),
    }
}
