//! The certificate that this replica serves, and the bundle that pods are given to trust it. `server` keeps both fresh.

use std::sync::Arc;

use parking_lot::Mutex;
use rustls::{
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

#[derive(Clone, Debug, Default)]
pub struct Current(pub(crate) Arc<Mutex<Serving>>);

#[derive(Debug, Default)]
pub(crate) struct Serving {
    pub bundle: String,
    /// The certificate of the authority that signed it.
    pub signer: String,
    pub certificate: Option<Arc<CertifiedKey>>,
}

impl Current {
    pub fn bundle(&self) -> String {
        self.0.lock().bundle.clone()
    }
}

impl ResolvesServerCert for Current {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        self.0.lock().certificate.clone()
    }
}
