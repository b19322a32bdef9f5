//! What the containers of one pod share while they are traced.

use k8s_openapi::api::core::v1::Container;

use super::{files::Files, inherited::Inherited, role::Role, settings::Settings, subject::Subject};
use crate::api::{Labels, env};

pub struct Injection<'a> {
    pub settings: &'a Settings,
    pub files: &'a Files<'a>,
    pub subject: &'a Subject<'a>,
    pub role: &'a Role,
    /// The pod's.
    pub labels: &'a Labels,
    /// The OpenTelemetry Operator will look at this pod too.
    pub shares_with_operator: bool,
}

impl Injection<'_> {
    pub fn user_sets(&self, container: &Container, name: &str) -> bool {
        env::find(container, name).is_some()
            || Inherited::provides(self.subject.inherited, container, name) == Some(true)
    }
}
