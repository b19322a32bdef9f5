//! The exporter's settings, from the standard `OTEL_*` variables.

use std::{path::PathBuf, time::Duration};

use http::{HeaderMap, HeaderName, HeaderValue};

use crate::{
    api::{Labels, redact},
    inject::{
        protocol::{self, Protocol, UnknownProtocol},
        values::{self, read_pairs},
    },
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct ExportConfig {
    /// With a scheme, and for HTTP with the path too.
    pub url: String,
    pub protocol: Protocol,
    pub timeout: Duration,
    pub ca_file: Option<PathBuf>,
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub headers_file: Option<PathBuf>,
    pub resource: Labels,
    /// These win over the file's.
    pub headers: HeaderMap,
    pub gzip: bool,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("it must be a number of milliseconds")]
    Timeout,
    #[error("it must be gzip or none")]
    Compression,
    #[error(transparent)]
    Pairs(values::Error),
    #[error("OTEL_EXPORTER_OTLP_PROTOCOL: {0}")]
    Protocol(UnknownProtocol),
    #[error("the OTLP endpoint {0} is not an http:// or https:// URL")]
    Endpoint(String),
}

/// The `OTEL_*` variables. An empty one counts as unset.
#[derive(Clone, Debug, Default)]
pub struct Environment(Labels);

impl Environment {
    pub fn current() -> Self {
        let text =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        text.filter(|(name, _)| name.starts_with("OTEL_")).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    fn otlp(&self, setting: &str) -> Option<&str> {
        self.get(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
            .or_else(|| self.get(&format!("OTEL_EXPORTER_OTLP_{setting}")))
    }

    pub fn is_disabled(&self) -> bool {
        is_true(self.get("OTEL_SDK_DISABLED"))
            || self.get("OTEL_TRACES_EXPORTER").is_some_and(|name| name.eq_ignore_ascii_case("none"))
    }

    /// The variables that cannot be read, and so count as unset.
    pub fn faults(&self) -> Vec<String> {
        let headers = read_pairs(self.otlp("HEADERS").unwrap_or_default());
        let faults = [
            ("OTEL_EXPORTER_OTLP_TIMEOUT", self.timeout().err()),
            ("OTEL_EXPORTER_OTLP_HEADERS", headers.err().map(Error::Pairs)),
            ("OTEL_EXPORTER_OTLP_COMPRESSION", self.gzip().err()),
            ("OTEL_RESOURCE_ATTRIBUTES", self.resource().err()),
        ];
        faults.into_iter().filter_map(|(name, why)| Some(format!("Ignored {name}: {}.", why?))).collect()
    }

    fn timeout(&self) -> Result<Duration, Error> {
        let millis = self.otlp("TIMEOUT").map_or(Ok(0), str::parse::<u32>).map_err(|_| Error::Timeout)?;
        Ok(if millis == 0 { DEFAULT_TIMEOUT } else { Duration::from_millis(millis.into()) })
    }

    fn gzip(&self) -> Result<bool, Error> {
        match self.otlp("COMPRESSION").map(str::to_ascii_lowercase).as_deref() {
            Some("gzip") => Ok(true),
            Some("none") | None => Ok(false),
            Some(_) => Err(Error::Compression),
        }
    }

    fn resource(&self) -> Result<Labels, Error> {
        read_pairs(self.get("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default()).map_err(Error::Pairs)
    }

    /// Where these variables say to export; `None` if they name no endpoint.
    pub(crate) fn export_config(&self) -> Result<Option<ExportConfig>, Error> {
        let Some(endpoint) = self.otlp("ENDPOINT") else { return Ok(None) };
        let protocol = self.otlp("PROTOCOL").map(Protocol::named).transpose().map_err(Error::Protocol)?;
        let mut config = self.export_config_for(endpoint, protocol.unwrap_or_default())?;
        // The variable for one signal is used as it is.
        if self.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").is_some() && config.protocol == Protocol::Http {
            config.url = self.with_scheme(endpoint);
        }
        Ok(Some(config))
    }

    /// The same credentials and resource, for any endpoint.
    pub(crate) fn export_config_for(&self, endpoint: &str, protocol: Protocol) -> Result<ExportConfig, Error> {
        let url = self.with_scheme(endpoint);
        let valid = |uri: http::Uri| {
            matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|host| !host.is_empty())
        };
        if !url.parse().is_ok_and(valid) {
            return Err(Error::Endpoint(redact::message(&url)));
        }
        let mut resource = self.resource().unwrap_or_default();
        resource.extend(self.get("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name.into())));
        resource.entry("service.name".into()).or_insert_with(|| "traintrace".into());
        let mut headers = HeaderMap::new();
        for pair in self.otlp("HEADERS").unwrap_or_default().split(',') {
            headers.extend(parse_headers(pair).unwrap_or_default());
        }
        let config = ExportConfig {
            url,
            protocol: Protocol::Grpc,
            timeout: self.timeout().unwrap_or(DEFAULT_TIMEOUT),
            ca_file: self.otlp("CERTIFICATE").map(Into::into),
            certificate_file: self.otlp("CLIENT_CERTIFICATE").map(Into::into),
            key_file: self.otlp("CLIENT_KEY").map(Into::into),
            headers_file: None,
            resource,
            headers,
            gzip: self.gzip().unwrap_or_default(),
        };
        Ok(config.speaking(protocol))
    }

    fn with_scheme(&self, endpoint: &str) -> String {
        let scheme = if is_true(self.otlp("INSECURE")) { "http" } else { "https" };
        if endpoint.contains("://") { endpoint.to_owned() } else { format!("{scheme}://{endpoint}") }
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        Self(variables.into_iter().collect())
    }
}

impl ExportConfig {
    /// The endpoint as others may see it and as pods should get it: no credentials, and no `/v1/traces` at its end.
    pub fn endpoint(&self) -> String {
        redact::message(&if self.is_per_signal() { self.url.clone() } else { protocol::base_url(&self.url) })
    }

    /// Whether [`Self::endpoint`] is the whole URL, because no base endpoint leads to it.
    pub(crate) fn is_per_signal(&self) -> bool {
        self.protocol == Protocol::Http && protocol::traces_url(&self.url) != self.url
    }

    /// The same collector, over the given protocol.
    pub fn speaking(&self, protocol: Protocol) -> Self {
        let url = if protocol == Protocol::Http { protocol::traces_url } else { protocol::base_url };
        Self { url: url(&self.url), protocol, ..self.clone() }
    }
}

/// Reads `key=value` pairs, and marks each value as a secret.
pub(super) fn parse_headers(text: &str) -> Option<HeaderMap> {
    let header = |(name, value): (String, String)| {
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name).ok()?, value))
    };
    read_pairs(text.trim_start_matches('\u{feff}')).ok()?.into_iter().map(header).collect()
}

fn is_true(value: Option<&str>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn export(variables: &[(&str, &str)]) -> Result<Option<ExportConfig>, Error> {
        let variables =
            variables.iter().map(|(name, value)| (format!("OTEL_EXPORTER_OTLP_{name}"), (*value).to_owned()));
        variables.collect::<Environment>().export_config()
    }

    #[test]
    fn the_url_follows_the_specification() {
        let url = |variables| export(variables).unwrap().unwrap().url;
        assert_eq!(url(&[("ENDPOINT", "http://c:4318/base/")]), "http://c:4318/base/v1/traces");
        assert_eq!(url(&[("ENDPOINT", "http://c:4318"), ("TRACES_ENDPOINT", "http://d/spans")]), "http://d/spans");
        assert_eq!(url(&[("TRACES_ENDPOINT", "http://d/v1/traces")]), "http://d/v1/traces");
        assert_eq!(url(&[("ENDPOINT", "c:4317"), ("PROTOCOL", "grpc")]), "https://c:4317");
        assert_eq!(url(&[("ENDPOINT", "c:4317"), ("PROTOCOL", "grpc"), ("INSECURE", "TRUE")]), "http://c:4317");
    }

    #[test]
    fn a_base_gets_the_signal_path_and_a_per_signal_url_is_left_alone() {
        // The variable, its value, where we post, what others are told, and whether that is the whole URL.
        let table = [
            ("ENDPOINT", "http://c", "http://c/v1/traces", "http://c", false),
            ("ENDPOINT", "http://c/", "http://c/v1/traces", "http://c", false),
            ("ENDPOINT", "http://c/otlp?key=k", "http://c/otlp/v1/traces?key=k", "http://c/otlp", false),
            ("ENDPOINT", "http://c/v1/traces", "http://c/v1/traces", "http://c", false),
            ("TRACES_ENDPOINT", "http://c/otlp/v1/traces", "http://c/otlp/v1/traces", "http://c/otlp", false),
            ("TRACES_ENDPOINT", "http://c/v1/traces/", "http://c/v1/traces/", "http://c/v1/traces/", true),
            ("TRACES_ENDPOINT", "http://c/spans/?key=k", "http://c/spans/?key=k", "http://c/spans/", true),
            ("TRACES_ENDPOINT", "http://c", "http://c", "http://c", true),
        ];
        for (name, value, url, shared, whole) in table {
            let config = export(&[(name, value)]).unwrap().unwrap();
            assert_eq!((&*config.url, &*config.endpoint(), config.is_per_signal()), (url, shared, whole), "{value}");
        }
    }

    #[test]
    fn an_empty_endpoint_is_none_and_a_bad_one_is_named() {
        assert!(export(&[("ENDPOINT", " ")]).unwrap().is_none());
        assert!(export(&[("ENDPOINT", "ftp://c")]).unwrap_err().to_string().contains("ftp://c is not"));
        assert!(
            export(&[("ENDPOINT", "http://c"), ("PROTOCOL", "http/json")])
                .unwrap_err()
                .to_string()
                .contains("PROTOCOL")
        );
    }

    #[test]
    fn credentials_stay_out_of_the_shared_endpoint() {
        assert_eq!(export(&[("ENDPOINT", "https://me:pw@c:4318")]).unwrap().unwrap().endpoint(), "https://c:4318");
    }
}
