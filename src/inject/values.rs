//! Checks the value of one tracing setting.

use percent_encoding::percent_decode_str;

use super::protocol::{self, HOST_IP, UnknownProtocol};
use crate::{
    api::{Labels, keys, policy::KeyRef},
    trace::sampler,
};

pub(super) const MAX_ANNOTATION: usize = 4096;

/// Why a value is passed over.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("it is over {MAX_ANNOTATION} bytes")]
    AnnotationTooLong,
    #[error("there is no such annotation")]
    UnknownAnnotation,
    #[error("the value must be enabled, disabled or always")]
    UnknownTracing,
    #[error("the value must be true or false")]
    NotABoolean,
    #[error("it must be a list of key=value")]
    NotPairs,
    #[error("a value is not percent-encoded UTF-8")]
    NotPercentEncoded,
    #[error("it holds credentials; put them in a headers Secret")]
    EndpointWithCredentials,
    #[error("it must be an http:// or https:// URL")]
    NotAUrl,
    #[error("it must name exporters, such as otlp, console or none")]
    NotExporters,
    #[error("it is not a valid object name and key")]
    BadReference,
    #[error("a key may hold only letters, digits and -_./")]
    BadAttributeKey,
    #[error("the value of {0} is over 255 bytes")]
    AttributeTooLong(String),
    #[error("{0:.64} is not a label key")]
    NotALabelKey(String),
    #[error(transparent)]
    Sampler(#[from] sampler::Error),
    #[error(transparent)]
    Protocol(#[from] UnknownProtocol),
}

/// Reads `key=value,key=value` with percent-encoded values, as the OTEL_* variables write it.
pub(crate) fn read_pairs(text: &str) -> Result<Labels, Error> {
    let pair = |item: &str| {
        let (key, value) = item.split_once('=').ok_or(Error::NotPairs)?;
        let value = percent_decode_str(value.trim()).decode_utf8().map_err(|_| Error::NotPercentEncoded)?;
        Ok((key.trim().to_owned(), value.into_owned()))
    };
    text.split([',', '\n']).filter(|item| !item.trim().is_empty()).map(pair).collect()
}

pub(super) fn check_endpoint(endpoint: &str) -> Result<String, Error> {
    let uri = endpoint.replace(HOST_IP, "host").parse::<http::Uri>().ok();
    match uri.as_ref().and_then(|uri| uri.scheme_str().zip(uri.authority())) {
        Some((_, authority)) if authority.as_str().contains('@') => Err(Error::EndpointWithCredentials),
        Some(("http" | "https", _)) => Ok(protocol::base_url(endpoint)),
        _ => Err(Error::NotAUrl),
    }
}

pub(super) fn check_exporter(exporter: &str) -> Result<String, Error> {
    let valid = exporter.chars().all(|c| c.is_ascii_alphanumeric() || "_-/,".contains(c));
    if valid { Ok(exporter.into()) } else { Err(Error::NotExporters) }
}

/// The API server would refuse a pod with a malformed reference.
pub(super) fn check_reference(reference: &KeyRef) -> Result<KeyRef, Error> {
    let is_key = |key: &String| {
        !key.is_empty()
            && key != "."
            && !key.starts_with("..")
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let valid = keys::is_dns_subdomain(&reference.name) && reference.key.as_ref().is_none_or(is_key);
    if valid { Ok(reference.clone()) } else { Err(Error::BadReference) }
}

/// Not every SDK decodes keys, so they must need no encoding.
pub(super) fn check_attribute(key: &str, value: &str) -> Result<String, Error> {
    if key.is_empty() || key.len() > 255 || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
        Err(Error::BadAttributeKey)
    } else if value.len() > 255 {
        Err(Error::AttributeTooLong(key.into()))
    } else {
        Ok(key.into())
    }
}
