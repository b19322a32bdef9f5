//! Has a training pod's ranks watched: the mounted code, a directory to share, and the way to the operator.

use k8s_openapi::{
    api::core::v1::{
        Container, EmptyDirVolumeSource, EnvVar, PodSpec, ProjectedVolumeSource, ServiceAccountTokenProjection, Volume,
        VolumeProjection,
    },
    apimachinery::pkg::api::resource::Quantity,
};
use serde::{Deserialize, Serialize};

use super::{
    attachment::Attachment,
    inherited::Inherited,
    python,
    python_path::{self, Licence},
};
use crate::api::{env, keys, watching::Watching};

const SCRATCH_DIRECTORY: &str = "/var/run/traintrace/watch";
const TOKEN_DIRECTORY: &str = "/var/run/traintrace/token";
/// The API server's, for a pod that states none.
const DEFAULT_GRACE_SECONDS: i64 = 30;

/// Whether and how a job's ranks are watched.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Watch {
    /// `pythonAutoInstrumentation`, if it is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub observing: bool,
    /// It is not stored, since a job can outlast the operator's address and its CA.
    #[serde(skip)]
    pub heartbeats: Option<HeartbeatEndpoint>,
}

/// Where reporters post, and whom they are to trust there.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HeartbeatEndpoint {
    /// The whole URL.
    pub url: String,
    /// In PEM.
    pub ca_bundle: String,
}

/// How one pod of one attempt is to be watched.
pub(super) struct Watcher<'a> {
    pub watch: &'a Watch,
    pub inherited: &'a Inherited,
    /// An earlier attempt could not start the stub.
    pub stub_failed: bool,
    /// The runtime's restart strategy is InPlaceRestart.
    pub in_place: bool,
}

struct Volumes {
    code: Attachment,
    scratch: Attachment,
    token: Attachment,
}

impl Watcher<'_> {
    /// Watches the container `main`, and says how that went. If the user asked, the other targets join the trace.
    pub(super) fn apply(&self, spec: &mut PodSpec, main: &str, is_target: impl Fn(&str) -> bool) -> Watching {
        // With this, the end of its log is the last word of a program that leaves none.
        for container in env::containers_mut(spec).filter(|container| is_target(&container.name)) {
            container.termination_message_policy.get_or_insert_with(|| "FallbackToLogsOnError".into());
        }
        let mut watching = Watching::SwitchedOff;
        if self.watch.asked == Some(false) {
            return watching;
        }
        let volumes = Volumes {
            code: python::shared_volume(spec),
            scratch: Attachment::new(spec, scratch_volume()),
            token: Attachment::new(spec, token_volume()),
        };
        let asked = self.watch.asked == Some(true);
        let grace = spec.termination_grace_period_seconds.unwrap_or(DEFAULT_GRACE_SECONDS).max(0);
        for container in spec.containers.iter_mut().filter(|container| is_target(&container.name)) {
            if container.name == main {
                let licence = Licence { asked, no_stub: self.no_stub() };
                let entered = self.enter(container, &volumes, licence);
                watching = entered.inspect(|_| self.report(container, &volumes, grace)).unwrap_or_else(|why| why);
            } else if asked {
                // Only the main container's stub is known to be ours if it cannot start.
                self.enter(container, &volumes, Licence { asked, no_stub: Some(Watching::UnknownCommand) }).ok();
            }
        }
        for volume in [volumes.code, volumes.scratch, volumes.token] {
            if volume.is_used_in(spec) {
                volume.declare(spec);
            }
        }
        watching
    }

    fn no_stub(&self) -> Option<Watching> {
        self.watch.observing.then_some(Watching::ObserveMode).or(self.stub_failed.then_some(Watching::StubFailed))
    }

    /// Has every interpreter of the container run our `sitecustomize`.
    fn enter(&self, container: &mut Container, volumes: &Volumes, licence: Licence) -> Result<Watching, Watching> {
        if volumes.code.is_mounted_in(container) {
            return Ok(Watching::On);
        }
        let (way, watching) = python_path::choose(container, Some(self.inherited), licence)?;
        let directory = volumes.code.mount(container, python::DIRECTORY, true);
        way.extend(container, &directory, Some(self.inherited));
        let scratch = volumes.scratch.mount(container, SCRATCH_DIRECTORY, false);
        self.inherited.add_unless_set(container, [env::literal("TRAINTRACE_WATCH_DIR", scratch)]);
        Ok(watching)
    }

    /// Tells the reporter where its words go.
    fn report(&self, container: &mut Container, volumes: &Volumes, grace_seconds: i64) {
        let log = container.termination_message_path.as_deref().filter(|path| !path.is_empty());
        let mut variables = vec![
            env::literal("TRAINTRACE_WATCH", 1),
            env::literal("TRAINTRACE_TERMINATION_LOG", env::escape(log.unwrap_or("/dev/termination-log"))),
        ];
        if let Some(endpoint) = &self.watch.heartbeats {
            let directory = volumes.token.mount(container, TOKEN_DIRECTORY, true);
            variables.extend(heartbeat_variables(endpoint, &directory, &container.name));
            if self.in_place {
                // The reporter stops the program in the kubelet's stead, and gives it as long.
                variables.push(env::literal("TRAINTRACE_IN_PLACE", 1));
                variables.push(env::literal("TRAINTRACE_GRACE_SECONDS", grace_seconds));
            }
        }
        self.inherited.add_unless_set(container, variables);
    }
}

/// The container that runs the ranks, among those that are traced.
pub(super) fn main_container(spec: &PodSpec, is_candidate: impl Fn(&str) -> bool) -> Option<String> {
    let names = spec.containers.iter().map(|container| &container.name).filter(|name| is_candidate(name));
    names.min_by_key(|name| *name != keys::NODE).cloned()
}

fn heartbeat_variables(endpoint: &HeartbeatEndpoint, directory: &str, container: &str) -> [EnvVar; 5] {
    [
        env::literal("TRAINTRACE_HEARTBEAT_URL", env::escape(&endpoint.url)),
        env::literal("TRAINTRACE_HEARTBEAT_CA", env::escape(&endpoint.ca_bundle)),
        env::literal("TRAINTRACE_HEARTBEAT_TOKEN_FILE", format!("{directory}/token")),
        env::from_field("TRAINTRACE_POD_UID", "metadata.uid"),
        env::literal("TRAINTRACE_CONTAINER", container),
    ]
}

/// The limit is a bound and not a request, so neither the scheduler nor Kueue counts it.
fn scratch_volume() -> Volume {
    let size_limit = Some(Quantity("128Mi".into()));
    let empty_dir = Some(EmptyDirVolumeSource { medium: Some("Memory".into()), size_limit, ..Default::default() });
    Volume { name: "traintrace-watch".into(), empty_dir, ..Volume::default() }
}

fn token_volume() -> Volume {
    let token = ServiceAccountTokenProjection {
        audience: Some(keys::HEARTBEAT_AUDIENCE.into()),
        expiration_seconds: Some(3600),
        path: "token".into(),
        ..Default::default()
    };
    let sources = Some(vec![VolumeProjection { service_account_token: Some(token), ..VolumeProjection::default() }]);
    let projected = Some(ProjectedVolumeSource { sources, ..Default::default() });
    Volume { name: "traintrace-token".into(), projected, ..Volume::default() }
}

#[cfg(test)]
mod tests;
