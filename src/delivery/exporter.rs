//! Sends one request's spans and says what the collector made of them. Retrying is the caller's business.

use opentelemetry::KeyValue;
use opentelemetry_proto::{
    tonic::collector::trace::v1::ExportTraceServiceRequest,
    transform::{common::tonic::ResourceAttributesWithSchema, trace::tonic::group_spans_by_resource_and_scope},
};
use opentelemetry_sdk::trace::SpanData;

use super::{
    answer::{Answer, Verdict},
    client::Client,
    config::ExportConfig,
    diagnosis::ExportError,
    transport::Credentials,
};

pub struct Exporter {
    config: ExportConfig,
    client: Option<Client>,
}

pub(crate) struct Outcome {
    pub verdict: Verdict,
    /// What went wrong, or a warning from a collector that took every span.
    pub complaint: Option<ExportError>,
}

impl Exporter {
    pub fn new(config: ExportConfig) -> Self {
        Self { config, client: None }
    }

    pub fn config(&self) -> &ExportConfig {
        &self.config
    }

    /// Reads the credential files, and connects anew if they have changed.
    pub fn prepare(&mut self) -> Result<(), ExportError> {
        self.client = Some(self.take_client()?);
        Ok(())
    }

    /// Succeeds if the collector took every span.
    pub async fn send(&mut self, spans: Vec<SpanData>) -> Result<(), ExportError> {
        let Outcome { verdict, complaint } = self.export(spans).await;
        complaint.filter(|_| verdict != Verdict::Accepted { rejected: 0 }).map_or(Ok(()), Err)
    }

    pub(crate) async fn export(&mut self, spans: Vec<SpanData>) -> Outcome {
        let client = match self.take_client() {
            Ok(client) => client,
            Err(error) => return Outcome { verdict: Verdict::SetUp, complaint: Some(error) },
        };
        let timeout = self.config.timeout;
        let answer = tokio::time::timeout(timeout, client.export(&self.config, self.request(spans))).await;
        let answer = answer.unwrap_or_else(|_| Answer::missing(format!("timed out after {timeout:?}")));
        // After any other answer, the connection may have died silently, or lead to a broken replica.
        if matches!(answer.verdict, Verdict::Accepted { .. } | Verdict::BadData | Verdict::TooLarge) {
            self.client = Some(client);
        }
        Outcome { verdict: answer.verdict, complaint: ExportError::from_answer(&answer, &self.config) }
    }

    fn take_client(&mut self) -> Result<Client, ExportError> {
        let credentials = Credentials::load(&self.config).map_err(ExportError::of_config)?;
        match self.client.take() {
            Some(client) if client.credentials == credentials => Ok(client),
            _ => Client::new(&self.config, credentials),
        }
    }

    fn request(&self, spans: Vec<SpanData>) -> ExportTraceServiceRequest {
        // In a fixed order, with nothing about this process: a span resent by another replica must be the same bytes.
        let attributes = self.config.resource.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        let resource = ResourceAttributesWithSchema { attributes: attributes.into(), schema_url: None };
        ExportTraceServiceRequest { resource_spans: group_spans_by_resource_and_scope(spans, &resource) }
    }
}
