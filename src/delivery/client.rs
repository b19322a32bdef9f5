//! One OTLP export request, over HTTP or gRPC.

use std::{io::Write, time::SystemTime};

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use http::{HeaderMap, HeaderValue, Request, Response, header};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, trace_service_client::TraceServiceClient,
};
use prost::Message;
use tonic::{codec::CompressionEncoding, metadata::MetadataMap, transport::Channel};

use super::{
    answer::Answer,
    config::{ExportConfig, parse_headers},
    diagnosis::ExportError,
    transport::{self, Credentials, Http},
};
use crate::{cluster::errors::chain, inject::protocol::Protocol};

const USER_AGENT: &str = concat!("traintrace/", env!("CARGO_PKG_VERSION"));
/// Shorter words of a header, such as `Bearer`, are not secrets.
const SHORTEST_SECRET: usize = 7;

pub(super) struct Client {
    pub credentials: Credentials,
    headers: HeaderMap,
    transport: Transport,
}

enum Transport {
    Http(Http),
    Grpc(TraceServiceClient<Channel>),
}

impl Client {
    pub fn new(config: &ExportConfig, credentials: Credentials) -> Result<Self, ExportError> {
        let mut headers = HeaderMap::from_iter([(header::USER_AGENT, HeaderValue::from_static(USER_AGENT))]);
        let from_file = parse_headers(credentials.headers.as_deref().unwrap_or_default());
        headers.extend(from_file.ok_or_else(|| ExportError::of_config("the headers file must hold key=value pairs"))?);
        headers.extend(config.headers.clone());
        let transport = match config.protocol {
            Protocol::Http => Transport::Http(Http::to(config, &credentials).map_err(ExportError::of_config)?),
            Protocol::Grpc => {
                let channel = transport::grpc_channel(config, &credentials).map_err(ExportError::of_config)?;
                let grpc = TraceServiceClient::new(channel);
                // Go's servers answer a compressed request in kind, whatever it says that it accepts.
                let grpc = grpc.accept_compressed(CompressionEncoding::Gzip);
                Transport::Grpc(if config.gzip { grpc.send_compressed(CompressionEncoding::Gzip) } else { grpc })
            }
        };
        Ok(Self { credentials, headers, transport })
    }

    pub async fn export(&self, config: &ExportConfig, request: ExportTraceServiceRequest) -> Answer {
        let mut answer = match &self.transport {
            Transport::Http(http) => match self.post(http, config, request.encode_to_vec()).await {
                Ok(response) => Answer::of_http(&response, SystemTime::now()),
                Err(error) => Answer::missing(chain(error.as_ref())),
            },
            Transport::Grpc(grpc) => {
                let mut request = tonic::Request::new(request);
                *request.metadata_mut() = MetadataMap::from_headers(self.headers.clone());
                Answer::of_grpc(grpc.clone().export(request).await.map(tonic::Response::into_inner))
            }
        };
        // A collector may quote the token that it objects to, and its words reach logs, Events and `doctor`.
        let secrets =
            self.headers.values().filter(|value| value.is_sensitive()).filter_map(|value| value.to_str().ok());
        for secret in secrets.flat_map(str::split_whitespace).filter(|word| word.len() >= SHORTEST_SECRET) {
            answer.message = answer.message.replace(secret, "[redacted]");
        }
        answer
    }

    async fn post(&self, http: &Http, config: &ExportConfig, mut body: Vec<u8>) -> Result<Response<Bytes>, HttpError> {
        let mut request = Request::post(&config.url).header(header::CONTENT_TYPE, "application/x-protobuf");
        if config.gzip {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(&body)?;
            (request, body) = (request.header(header::CONTENT_ENCODING, "gzip"), encoder.finish()?);
        }
        let mut request = request.body(body.into())?;
        request.headers_mut().extend(self.headers.clone());
        http.send_bytes(request).await
    }
}
