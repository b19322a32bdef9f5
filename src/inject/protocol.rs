//! The two OTLP transports, and the ports and paths that they are known by.

use std::fmt;

use serde::{Deserialize, Serialize};

/// In an endpoint, stands for the address of the pod's node.
pub const HOST_IP: &str = "$(HOST_IP)";
const TRACES_PATH: &str = "/v1/traces";

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub enum Protocol {
    #[serde(rename = "grpc")]
    Grpc,
    #[default]
    #[serde(rename = "http/protobuf")]
    Http,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the protocol must be grpc or http/protobuf")]
pub(crate) struct UnknownProtocol;

impl Protocol {
    pub(crate) fn named(name: &str) -> Result<Self, UnknownProtocol> {
        let mut known = [Self::Grpc, Self::Http].into_iter();
        known.find(|protocol| name.eq_ignore_ascii_case(&protocol.to_string())).ok_or(UnknownProtocol)
    }

    /// The protocol that an endpoint's port is known for.
    pub fn usual_at(endpoint: &str) -> Option<Self> {
        match endpoint.replace(HOST_IP, "host").parse::<http::Uri>().ok()?.port_u16()? {
            4317 => Some(Self::Grpc),
            4318 => Some(Self::Http),
            _ => None,
        }
    }

    pub fn mix_up(self, endpoint: &str) -> Option<String> {
        let usual = Self::usual_at(endpoint).filter(|usual| *usual != self)?;
        let (port, own_port) = if usual == Self::Grpc { (4317, 4318) } else { (4318, 4317) };
        Some(format!("port {port} usually speaks {usual}, but the protocol is {self}; use {usual} or port {own_port}"))
    }
}

/// Where OTLP/HTTP posts spans, given a base endpoint.
pub(crate) fn traces_url(endpoint: &str) -> String {
    let (base, query) = split_base(endpoint);
    format!("{base}{TRACES_PATH}{query}")
}

pub(crate) fn base_url(endpoint: &str) -> String {
    let (base, query) = split_base(endpoint);
    format!("{base}{query}")
}

/// People paste a backend's whole URL as a base endpoint, and never mean the signal's path to be there twice.
fn split_base(endpoint: &str) -> (&str, &str) {
    let (url, query) = endpoint.split_at(endpoint.find('?').unwrap_or(endpoint.len()));
    let url = url.trim_end_matches('/');
    (url.strip_suffix(TRACES_PATH).unwrap_or(url), query)
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Grpc { "grpc" } else { "http/protobuf" })
    }
}
