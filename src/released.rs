//! The paths and signatures of released items that have since been moved, renamed or reshaped.
//!
//! They are here so that programs written against a release still compile. Nothing else in the crate uses them.

use std::str::FromStr;

use jiff::Timestamp;
use opentelemetry::SpanId;

use crate::{
    api::{
        problem::Problem,
        reason::Ending,
        record::{Record, RunPeriod, Stall, State},
        redact,
        seen_train_job::SeenTrainJob,
        trainjob::TrainJobSpec,
    },
    cluster::time::now,
    controller::{cache::index::Cache, config::PodDefaults},
    delivery::{
        config::{Environment, ExportConfig},
        outbox::Batch,
        transport::{Credentials, Http},
        triage::Fate,
    },
    health::stalls,
    inject::{job::JobTracing, protocol::Protocol},
    lifecycle::{inputs::Finish, observe},
    observed::{family::Family, pod::SeenPod},
    render::observed_record::ObservedRecord,
    trace::{context::TraceContext, sampler::Sampler, span::Span},
};

/// Releases gave their errors as text.
fn text(error: impl ToString) -> String {
    error.to_string()
}

pub mod api {
    pub fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, String> {
        crate::api::from_json(json).map_err(super::text)
    }

    pub mod seen {
        pub use crate::{
            api::{
                object::{Key, Meta, Owner, SeenObject},
                seen_train_job::SeenTrainJob,
            },
            observed::{
                event::SeenEvent,
                family::Family,
                job::{JobEnding as Ending, SeenJob},
                pod::{Disruption, Run, SeenContainer, SeenPod, Waiting},
            },
        };
    }
}

pub mod record {
    pub use crate::api::record::{RunPeriod as Stint, Suspension as Spell};
}

pub mod quantity {
    pub use crate::api::devices::gpus;
}

pub mod budget {
    pub use crate::trace::ledger::Ledger;
}

pub mod job {
    pub use crate::inject::subject::Training;
}

pub mod context {
    use super::text;
    use crate::trace::context::{clean_baggage, clean_tracestate};

    pub fn tracestate(value: &str) -> Result<String, String> {
        clean_tracestate(value).map_err(text)
    }

    pub fn baggage(value: &str) -> Result<String, String> {
        clean_baggage(value).map_err(text)
    }
}

pub mod settings {
    pub fn parse_pairs(text: &str) -> Result<crate::api::Labels, String> {
        crate::inject::values::read_pairs(text).map_err(super::text)
    }
}

pub mod trace {
    pub mod breakdown {
        pub use crate::lifecycle::breakdown::{add, add_startup};

        pub fn pull(event: &crate::observed::event::SeenEvent) -> Option<(jiff::Timestamp, jiff::Timestamp)> {
            event.pull()
        }
    }

    pub mod cause {
        use crate::{
            api::{reason::Cause, record::Failure},
            observed::{
                cause,
                pod::{Run, SeenPod},
            },
        };
        pub use crate::{
            health::stalls::refused_pods as job_stall,
            observed::cause::{failure, is_accounted_for, stall},
        };

        pub const UNSCHEDULABLE: &str = "Unschedulable";
        pub const IMAGE_PULL: &str = "ErrImagePull";
        pub const DELETED: &str = "Deleted";

        /// The earliest of an attempt's failures. Within one second, the likeliest root cause is named.
        pub fn first(failures: impl IntoIterator<Item = Failure>) -> Option<Failure> {
            let consequence = |failure: &Failure| (failure.reason == DELETED, failure.cause() == Cause::Error);
            let mut failures: Vec<_> = failures.into_iter().collect();
            failures.sort_by_key(|failure| (failure.time, consequence(failure), failure.rank));
            let mut failures = failures.into_iter();
            let mut first = failures.next()?;
            for other in failures.take_while(|other| other.time == first.time) {
                let rival = (other.reason != DELETED || first.reason == DELETED).then_some(other.pod);
                for pod in rival.into_iter().chain(other.tied_with) {
                    if pod != first.pod && first.tied_with.len() < 4 && !first.tied_with.contains(&pod) {
                        first.tied_with.push(pod);
                    }
                }
            }
            Some(first)
        }

        pub fn run_failure<'a>(pod: &'a SeenPod, run: &'a Run) -> Option<&'a str> {
            let cause: Cause = cause::of_run(pod, run)?;
            let disruption = pod.disruption.as_ref().map(|disruption| disruption.reason.as_str());
            let words = [Some(run.reason.as_str()), disruption, Some(DELETED), Some("Error")];
            words.into_iter().flatten().find(|word| Cause::named(word) == cause)
        }
    }

    pub mod chronicle {
        pub const SUSPENDED: &str = "Suspended";
        pub const RESTARTED: &str = "Restarted";
    }

    pub mod redact {
        pub use crate::api::redact::{denial, message, quotations};
    }
}

pub mod plan {
    pub use crate::{
        api::problem::Problem,
        lifecycle::notices,
        render::{limits, progress, snapshot, workload},
    };

    pub mod supporting {
        pub use crate::render::{child::Child, supporting::*};
    }

    pub mod children {
        pub use crate::{
            api::jobset::{Slot, job_name},
            render::children::Renderer,
        };
    }

    pub mod observe {
        pub use crate::{
            lifecycle::observe::follow,
            render::observed_record::{ObservedRecord as Notebook, RECORD_LABEL, config_map_name},
        };
    }

    pub mod shape {
        pub use crate::{
            lifecycle::shape::{GroupShape, Shape},
            render::digest::{hex, of_template as digest},
        };
    }

    pub mod haste {
        use crate::{api::status::Status, observed::family::Family};

        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Haste {
            Prompt,
            Routine,
            Fleeting,
        }

        impl Haste {
            pub fn of(next: &Status, family: &Family) -> Self {
                let job = &family.train_job;
                let (stored, next) = (job.status.record.as_ref(), next.record.as_ref());
                let has_recovered =
                    stored.zip(next).is_some_and(|(was, is)| was.reason.is_some() && was.reason != is.reason);
                let mut open = family.jobs.iter().filter(|job| !job.is_over()).peekable();
                if job.suspend || has_recovered {
                    Self::Prompt
                } else if stored.is_some() && open.peek().is_some() && open.all(|job| job.is_closing()) {
                    Self::Fleeting
                } else {
                    Self::Routine
                }
            }
        }
    }

    pub mod lifecycle {
        use std::sync::Arc;

        use jiff::Timestamp;
        use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

        use crate::{
            api::{
                jobset::Slot,
                problem::Problem,
                reason::Ending,
                record::{Origin, State, Warning},
                status::Status,
            },
            lifecycle::{actions, inputs, shape::Shape},
            observed::{family::Family, job::SeenJob},
        };

        pub struct Situation<'a> {
            pub family: &'a Family,
            pub has_service: bool,
            pub readiness: &'a Readiness,
            pub refusal: Option<&'a Problem>,
            pub origin: Option<&'a Origin>,
            pub warnings: &'a [Warning],
            pub acknowledged: bool,
            pub now: Timestamp,
        }

        #[derive(Clone, Debug)]
        pub enum Readiness {
            Ready(Shape),
            Blocked(Problem),
            Over(Finish),
        }

        #[derive(Clone, Debug, PartialEq)]
        pub struct Finish {
            pub state: State,
            pub reason: String,
            pub message: String,
            pub time: Timestamp,
        }

        #[derive(Debug, Default)]
        pub struct Plan {
            pub status: Status,
            /// The status must be stored at once, and the job planned again. There are no actions until then.
            pub urgent: bool,
            pub actions: Vec<Action>,
            pub wake: Option<Timestamp>,
        }

        #[derive(Clone, Debug)]
        pub enum Action {
            CreateService,
            CreateJob(Slot),
            SuspendJob(Arc<SeenJob>),
            ResumeJob(Arc<SeenJob>),
            DeleteJob(Arc<SeenJob>),
            Release(Vec<String>),
        }

        impl Action {
            pub fn starts_something(&self) -> bool {
                matches!(self, Self::CreateService | Self::CreateJob(_) | Self::ResumeJob(_))
            }
        }

        impl From<&Condition> for Finish {
            fn from(condition: &Condition) -> Self {
                let inputs::Finish { state, ending, message, time } = condition.into();
                Self { state, reason: ending.to_string(), message, time }
            }
        }

        pub fn plan(situation: &Situation) -> Plan {
            let Situation { family, has_service, refusal, origin, warnings, acknowledged, now, .. } = *situation;
            let readiness = &match situation.readiness.clone() {
                Readiness::Ready(shape) => inputs::Readiness::Ready(shape),
                Readiness::Blocked(problem) => inputs::Readiness::Blocked(problem),
                Readiness::Over(Finish { state, reason, message, time }) => {
                    inputs::Readiness::Over(inputs::Finish { state, ending: Ending::named(&reason), message, time })
                }
            };
            let plan = crate::lifecycle::plan::plan(&inputs::Inputs {
                family,
                readiness,
                refusal,
                origin,
                warnings,
                watchdog: Default::default(),
                hearing_since: None,
                has_service,
                may_have_pod_group: true,
                acknowledged,
                now,
            });
            let actions = plan.actions.into_iter().filter(|_| !plan.is_urgent).filter_map(|action| match action {
                actions::Action::CreateService => Some(Action::CreateService),
                actions::Action::CreateJob(slot) => Some(Action::CreateJob(slot)),
                actions::Action::SuspendJob(job) => Some(Action::SuspendJob(job)),
                actions::Action::ResumeJob(job) => Some(Action::ResumeJob(job)),
                actions::Action::DeleteJob(job) => Some(Action::DeleteJob(job)),
                actions::Action::Release(claims) => Some(Action::Release(claims)),
                actions::Action::DeletePod { .. } | actions::Action::DeletePodGroup(_) => None,
            });
            Plan { actions: actions.collect(), status: plan.status, urgent: plan.is_urgent, wake: plan.wake }
        }
    }
}

pub mod telemetry {
    pub use crate::delivery::config;

    pub mod diagnosis {
        pub use crate::delivery::{
            diagnosis::{Cause, ExportError},
            probe::probe,
        };
    }

    pub mod exporter {
        pub use crate::{
            delivery::exporter::Exporter,
            telemetry::span_data::{job_spans, mark_failed, scope, span_context, span_data},
        };
    }

    pub mod transport {
        pub use crate::{
            cluster::errors::chain,
            delivery::transport::{Credentials, Http, certificate_blocks, crypto},
        };
        use crate::{
            delivery::{config::ExportConfig, transport::grpc_channel},
            released::text,
        };

        pub fn grpc(config: &ExportConfig, credentials: &Credentials) -> Result<tonic::transport::Channel, String> {
            grpc_channel(config, credentials).map_err(text)
        }
    }
}

pub mod controller {
    use crate::telemetry::passes::Passes;
    pub use crate::{
        cluster::time::now,
        controller::{
            config::{Config, Mode, PodDefaults},
            operator::Operator,
        },
    };

    pub mod client {
        pub use crate::{
            api::object::OnlyMeta,
            cluster::client::{ApiError, Cluster, Patch, Result, merge_patch, unless},
        };
    }

    pub mod leader {
        pub use crate::cluster::{
            fence::Fence,
            lease::{Election, live_holder},
        };
    }

    pub async fn run(client: kube::Client, config: Config, passes: Passes, faults: Vec<String>) -> anyhow::Result<()> {
        crate::cli::run::run(move || Ok(client.clone()), config, passes, faults).await
    }
}

pub mod cache {
    pub use crate::{
        controller::cache::{
            entry::Entry,
            index::{Cache, Cached},
            settings::{ClusterRuntime, Namespace, Policy, Runtime, Settings},
            shared::Shared,
        },
        delivery::outbox::{Batch, Delivery, Sender as Outbox},
        observed::service::SeenService as Service,
        render::observed_record::RecordMap,
    };
}

pub mod webhook {
    pub use crate::{
        controller::config::HttpsConfig as Config,
        server::{admission, start},
    };

    pub mod patch {
        use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};
        use serde_json::Value;

        pub use crate::server::patch::Change;
        use crate::{released::text, server::patch};

        pub fn edit(
            pod: &Value,
            inject: impl FnOnce(&mut ObjectMeta, &mut PodSpec) -> Vec<String>,
        ) -> Result<Change, String> {
            patch::make(pod, inject).map_err(text)
        }

        pub fn apply(pod: &mut Value, operations: Vec<Value>) -> Result<(), String> {
            patch::apply_to(pod, operations).map_err(text)
        }
    }

    pub mod authority {
        pub use crate::{controller::authority::Current, server::authority::start};
    }
}

#[doc(hidden)]
impl Problem {
    pub const INVALID: &str = "InvalidSpec";
    pub const NO_RUNTIME: &str = "RuntimeNotFound";
    pub const REFUSED: &str = "ChildRefused";
    pub const DAMAGED: &str = "SnapshotDamaged";
    pub const NAME_TAKEN: &str = "NameTaken";
    pub const UNDER_JOBSET: &str = "ManagedByJobSet";

    pub fn new(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { reason, message: redact::message(message.as_ref()) }
    }
}

#[doc(hidden)]
impl Record {
    pub fn open_stint(&self) -> Option<&RunPeriod> {
        self.open_period()
    }

    pub fn stint_of(&self, pod: &SeenPod) -> Option<&RunPeriod> {
        self.period_of(pod)
    }

    pub fn follow_suspension(&mut self, family: &Family, now: Timestamp) {
        observe::follow_suspension(self, family, now);
    }

    pub fn is_turn_from(&self, stored: &Self) -> bool {
        self.is_urgent_change_from(stored)
    }

    pub fn finish(&mut self, family: &Family, state: State, reason: &str, message: &str, at: Timestamp) {
        self.close(family, &Finish { state, ending: Ending::named(reason), message: message.into(), time: at });
    }

    pub fn current_stalls<'a>(&self, family: &'a Family) -> impl Iterator<Item = Stall> + use<'a> {
        stalls::current(self, family, now()).into_iter()
    }

    pub fn note(&mut self, family: &Family) {
        self.diagnose(family, now());
    }
}

#[doc(hidden)]
impl Span {
    pub fn marker(name: impl Into<std::borrow::Cow<'static, str>>, id: SpanId, parent: SpanId, at: Timestamp) -> Self {
        Self::instant(name, id, parent, at)
    }
}

#[doc(hidden)]
impl ObservedRecord {
    pub fn open(family: &Family, tracing: JobTracing) -> Self {
        let record = Record { warnings: tracing.warnings.clone(), ..Record::open(family, tracing.origin.clone()) };
        Self { record, tracing }
    }
}

#[doc(hidden)]
impl Cache {
    pub fn next_batch(&mut self, limit: usize) -> Batch {
        self.outbox.dropped += self.outbox.outbox.close_deleted();
        self.outbox.outbox.next_batch(limit, |job| self.view(job))
    }

    pub fn settle(&mut self, batch: Batch, taken: bool) {
        let fates = std::iter::repeat(if taken { Fate::Taken } else { Fate::Waiting });
        self.outbox.outbox.settle(batch, fates).into_iter().for_each(|job| self.note_caught_up(job));
    }

    pub fn pending_spans(&self) -> usize {
        self.outbox.outbox.pending_spans()
    }
}

#[doc(hidden)]
impl SeenTrainJob {
    pub fn spec(&self) -> Result<TrainJobSpec, String> {
        self.read_spec().map_err(text)
    }
}

#[doc(hidden)]
impl Sampler {
    pub fn parse(name: &str, argument: Option<&str>) -> Result<Self, String> {
        Self::named(name, argument).map_err(text)
    }
}

#[doc(hidden)]
impl Environment {
    pub fn export(&self) -> Result<Option<ExportConfig>, String> {
        self.export_config().map_err(text)
    }

    pub fn aimed_at(&self, endpoint: &str, protocol: Protocol) -> Result<ExportConfig, String> {
        self.export_config_for(endpoint, protocol).map_err(text)
    }
}

#[doc(hidden)]
impl Credentials {
    pub fn read(config: &ExportConfig) -> Result<Self, String> {
        Self::load(config).map_err(text)
    }
}

#[doc(hidden)]
impl Http {
    pub fn new(config: &ExportConfig, credentials: &Credentials) -> Result<Self, String> {
        Self::to(config, credentials).map_err(text)
    }
}

#[doc(hidden)]
impl PodDefaults {
    pub fn ca_bundle(&self) -> Result<Option<String>, String> {
        self.read_ca_bundle().map_err(text)
    }
}

#[doc(hidden)]
impl FromStr for TraceContext {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        Self::from_traceparent(value).map_err(text)
    }
}

#[doc(hidden)]
impl FromStr for Protocol {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        Self::named(value).map_err(text)
    }
}
