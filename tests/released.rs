//! A program written against release 0.1.0. It has to compile unchanged, so add to it and never edit it.

#![allow(clippy::type_complexity)]

use std::{collections::BTreeMap, str::FromStr};

use k8s_openapi::{api::core::v1::PodSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::{Value, json};
use traintrace::{
    api::{self, Labels, policy::TracingPolicySpec, seen::SeenTrainJob, trainjob::TrainJobSpec},
    controller::PodDefaults,
    inject::{
        job::Surroundings,
        protocol::Protocol,
        settings::{Policies, parse_pairs},
    },
    telemetry::{
        config::{Environment, ExportConfig},
        transport::{self, Credentials, Http},
    },
    trace::{
        context::{self, TraceContext},
        sampler::Sampler,
    },
    webhook::patch::{self, Change},
};

#[allow(unused_imports)]
mod every_path {
    use traintrace::{
        api::{
            Labels as _, contains as _,
            crd::{all as _, policy as _, runtime as _, train_job as _},
            env::{
                COMPLETION_INDEX_PATH as _, containers as _, containers_mut as _, escape as _, field as _, find as _,
                from_field as _, from_source as _, literal as _, mount as _, mounts as _, set as _,
            },
            jobset::{
                Coordinator as _, Dependency as _, FailureAction as _, FailurePolicy as _, FailureRule as _,
                JobSetSpec as _, Milestone as _, Network as _, ReplicatedJob as _, RestartStrategy as _,
                Retention as _, RetentionPolicy as _, StartupOrder as _, StartupPolicy as _, SuccessOperator as _,
                SuccessPolicy as _, VolumeClaimPolicy as _,
            },
            keys::{
                ANCESTOR_STEP as _, BAGGAGE as _, CA_BUNDLE as _, CLUSTER_RUNTIME as _, COMPLETION_INDEX as _,
                CONTROLLER as _, DATASET_INITIALIZER as _, INJECT as _, JOB_INDEX as _, JOB_NAME as _, JOB_TTL as _,
                JOBSET_NAME as _, JOBSET_UID as _, KUBEFLOW_NAMESPACE as _, LAUNCHED_AT as _, LAUNCHER as _,
                LEASE as _, MODEL_INITIALIZER as _, NAMESPACED_RUNTIME as _, NODE as _, OPERATOR_NAMESPACE as _,
                OUR_GROUP as _, OUR_PREFIX as _, PUBLIC_CONFIG_MAP as _, REPLICATED_JOB as _, RESTART_ATTEMPT as _,
                ROLE as _, SKIP_CONTAINERS as _, TEMPLATE_DIGEST as _, TRACEPARENT as _, TRACESTATE as _, TRACING as _,
                TRAINED_BY as _, TRAINER as _, TRAINER_API_VERSION as _, TRAINER_GROUP as _, VERSION as _,
                is_dns_subdomain as _, is_initializer as _, is_label_key as _,
            },
            kind::{
                CLAIM as _, CLUSTER_RUNTIME as _, CONFIG_MAP as _, COSCHEDULING_GROUP as _, CRD as _, EVENT as _,
                JOB as _, JOB_SET as _, Kind as _, LEASE as _, NAMESPACE as _, POD as _, POLICY as _,
                PRIORITY_CLASS as _, RUNTIME as _, SECRET as _, SERVICE as _, TOKEN_REVIEW as _, TRAIN_JOB as _,
                VOLCANO_GROUP as _, WEBHOOK_CONFIGURATION as _, segment as _,
            },
            parse as _,
            patch::{
                ContainerPatch as _, JobPatch as _, JobSetPatch as _, PodPatch as _, PodSpecOverride as _,
                PodTemplateOverride as _, ReplicatedJobPatch as _, RuntimePatch as _, RuntimeSpecPatch as _,
                TargetJob as _, TemplatePatch as _,
            },
            policy::{KeyRef as _, NameRef as _, TracingPolicySpec as _},
            quantity::{from_millis as _, gpus as _, millis as _, units as _},
            record::{
                Attributes as _, Failure as _, Launch as _, Origin as _, Record as _, Spell as _, Stall as _,
                State as _, Stint as _, Totals as _, Warning as _,
            },
            runtime::{
                Coscheduling as _, EnvInjection as _, EnvTarget as _, FluxPolicy as _, JobSetTemplate as _,
                MlPolicy as _, MpiPolicy as _, NetworkTopology as _, NoSettings as _, PodGroupPolicy as _,
                RuntimeSpec as _, TorchPolicy as _, Volcano as _,
            },
            seen::{
                Disruption as _, Ending as _, Family as _, Key as _, Meta as _, Owner as _, Run as _,
                SeenContainer as _, SeenEvent as _, SeenJob as _, SeenObject as _, SeenPod as _, SeenTrainJob as _,
                Waiting as _,
            },
            status::{
                COMPLETE as _, FAILED as _, JobCounts as _, Metric as _, SUSPENDED as _, Status as _,
                TrainJobStatus as _, TrainerStatus as _,
            },
            to_json as _,
            trainjob::{Initializer as _, Initializers as _, RuntimeRef as _, TrainJobSpec as _, Trainer as _},
            upsert as _,
        },
        cli::{
            main as _,
            operator::{Command as _, Offline as _, Run as _},
            plugin::Plugin as _,
        },
        controller::{
            Config as _, Mode as _, Operator as _, PodDefaults as _,
            cache::{
                Batch as _, Cache as _, Cached as _, ClusterRuntime as _, Delivery as _, Entry as _, Namespace as _,
                Outbox as _, Policy as _, RecordMap as _, Runtime as _, Service as _, Settings as _, Shared as _,
            },
            client::{
                ApiError as _, Cluster as _, OnlyMeta as _, Patch as _, Result as _, merge_patch as _, unless as _,
            },
            leader::{Election as _, Fence as _, live_holder as _},
            now as _,
            public::{KEY as _, Report as _, keep_current as _},
            run as _,
        },
        inject::{
            Subject as _, asks_for_instrumentation as _,
            inherited::{Inherited as _, source as _},
            job::{INVALID_SETTINGS as _, JobTracing as _, Place as _, Surroundings as _, Training as _},
            lone_pod as _, pod as _,
            protocol::{HOST_IP as _, Protocol as _},
            python::{add as _, config_map_name as _, files as _},
            settings::{Authority as _, Defaults as _, Policies as _, Resolved as _, Settings as _, parse_pairs as _},
            ssh::{authorized_key as _, save_variables as _},
        },
        plan::{
            Problem as _,
            children::{Renderer as _, Slot as _, job_name as _},
            haste::Haste as _,
            lifecycle::{Action as _, Finish as _, Plan as _, Readiness as _, Situation as _, plan as _},
            limits::{JOBS as _, NAME as _, PODS as _},
            notices::{Notice as _, STUCK as _, between as _},
            observe::{Notebook as _, RECORD_LABEL as _, config_map_name as _, follow as _},
            progress::{audience as _, ca_config_map_name as _},
            shape::{GroupShape as _, Shape as _, digest as _, hex as _},
            snapshot::{Decisions as _, Snapshot as _, merge as _, name as _},
            supporting::{
                Child as _, Credentials as _, claim_name as _, claims as _, prerequisites as _, service as _,
            },
            workload::{Group as _, Workload as _},
        },
        telemetry::{
            config::{Environment as _, ExportConfig as _},
            diagnosis::{Cause as _, ExportError as _, probe as _},
            exporter::{
                Exporter as _, job_spans as _, mark_failed as _, scope as _, span_context as _, span_data as _,
            },
            logs::init as _,
            metrics::Metrics as _,
            passes::{Passes as _, TARGET as _},
            transport::{Credentials as _, Http as _, certificate_blocks as _, chain as _, crypto as _, grpc as _},
        },
        trace::{
            breakdown::{add as _, add_startup as _, pull as _},
            budget::{DEFAULT as _, EARLY as _, Ledger as _, MINIMUM as _, Quota as _, last_launch as _},
            cause::{
                DELETED as _, IMAGE_PULL as _, UNSCHEDULABLE as _, failure as _, first as _, is_accounted_for as _,
                job_stall as _, run_failure as _, stall as _,
            },
            chronicle::{RESTARTED as _, SUSPENDED as _},
            context::{MAX_BAGGAGE as _, TraceContext as _, baggage as _, tracestate as _},
            ids::{span_id as _, trace_id as _},
            origin::{Carrier as _, Decision as _, Wishes as _, decide as _},
            redact::{denial as _, message as _, quotations as _},
            sampler::{Rule as _, Sampler as _},
            span::{
                Fault as _, Span as _,
                attributes::{
                    ATTEMPT as _, CONTAINER as _, ERROR_TYPE as _, JOB_NAME as _, JOB_UID as _, NAMESPACE as _,
                    NODE as _, NODE_RANK as _, POD as _, POD_UID as _, REPLICATED_JOB as _, RUNTIME as _,
                },
                common_attributes as _,
                names::{
                    IMAGE_PULL as _, INIT as _, LAUNCH as _, LIFE as _, POD as _, QUEUED as _, RUN as _, SCHEDULE as _,
                    STUCK as _, SUBMIT as _,
                },
            },
            timeline::{spans as _, traced_pods as _},
        },
        webhook::{
            Config as _,
            admission::{handle as _, review as _},
            authority::{Current as _, start as _},
            patch::{Change as _, apply as _, edit as _},
            start as _,
        },
    };
}

type Told<T> = Result<T, String>;

const _: fn(&str) -> Told<Labels> = api::parse;
const _: fn(&SeenTrainJob) -> Told<TrainJobSpec> = SeenTrainJob::spec;
const _: fn(&PodDefaults) -> Told<Option<String>> = PodDefaults::ca_bundle;
const _: fn(&str) -> Told<Protocol> = Protocol::from_str;
const _: fn(&str) -> Told<Labels> = parse_pairs;
const _: fn(Surroundings) -> BTreeMap<String, Told<TracingPolicySpec>> = |around| -> Policies { around.policies };
const _: fn(&Environment) -> Told<Option<ExportConfig>> = Environment::export;
const _: fn(&Environment, &str, Protocol) -> Told<ExportConfig> = Environment::aimed_at;
const _: fn(&ExportConfig) -> Told<Credentials> = Credentials::read;
const _: fn(&ExportConfig, &Credentials) -> Told<tonic::transport::Channel> = transport::grpc;
const _: fn(&ExportConfig, &Credentials) -> Told<Http> = Http::new;
const _: fn(&str) -> Told<TraceContext> = TraceContext::from_str;
const _: fn(&str) -> Told<String> = context::tracestate;
const _: fn(&str) -> Told<String> = context::baggage;
const _: fn(&str, Option<&str>) -> Told<Sampler> = Sampler::parse;
const _: fn(&Value, fn(&mut ObjectMeta, &mut PodSpec) -> Vec<String>) -> Told<Change> = patch::edit;
const _: fn(&mut Value, Vec<Value>) -> Told<()> = patch::apply;

/// What has since been renamed or reshaped.
mod reshaped {
    use jiff::Timestamp;
    use opentelemetry::SpanId;
    use traintrace::{
        api::{
            record::{Failure, Record, Stall, State, Stint},
            seen::{Family, Run, SeenEvent, SeenJob, SeenPod},
            status::Status,
        },
        controller::cache::{Batch, Cache},
        inject::job::JobTracing,
        plan::{
            Problem,
            haste::Haste,
            lifecycle::{self, Action, Plan, Situation},
            observe::Notebook,
            shape,
            workload::{Group, Workload},
        },
        trace::{breakdown, cause, span::Span},
    };

    const _: fn(&'static str, String) -> Problem = Problem::new;
    const _: fn(&Record) -> Option<&Stint> = Record::open_stint;
    const _: for<'a> fn(&'a Record, &SeenPod) -> Option<&'a Stint> = Record::stint_of;
    const _: fn(&mut Record, &Family, Timestamp) = Record::follow_suspension;
    const _: fn(&Record, &Record) -> bool = Record::is_turn_from;
    const _: fn(&mut Record, &Family, State, &str, &str, Timestamp) = Record::finish;
    const _: fn(&Record, &Family) -> Vec<Stall> = |record, family| record.current_stalls(family).collect();
    const _: fn(String, SpanId, SpanId, Timestamp) -> Span = Span::marker;
    const _: fn(&Family, JobTracing) -> Notebook = Notebook::open;
    const _: fn(&mut Cache, usize) -> Batch = Cache::next_batch;
    const _: fn(&mut Cache, Batch, bool) = Cache::settle;
    const _: fn(&Cache) -> usize = Cache::pending_spans;
    const _: fn(&SeenEvent) -> Option<(Timestamp, Timestamp)> = breakdown::pull;
    const _: for<'a> fn(&'a SeenPod, &'a Run) -> Option<&'a str> = cause::run_failure;
    const _: fn(Vec<Failure>) -> Option<Failure> = cause::first;
    const _: fn(&SeenJob) -> Option<Stall> = cause::job_stall;
    const _: fn(&Workload, &Group) -> String = shape::digest;
    const _: fn(&Status, &Family) -> Haste = Haste::of;
    const _: fn(&Situation) -> Plan = lifecycle::plan;
    const _: fn(&Action) -> bool = Action::starts_something;
}

#[test]
fn errors_read_as_they_did() {
    let job: SeenTrainJob = api::parse(r#"{"metadata": {}, "spec": {"suspend": 1}}"#).unwrap();
    let environment = Environment::from_iter(
        [("ENDPOINT", "http://c"), ("PROTOCOL", "udp")]
            .map(|(name, value)| (format!("OTEL_EXPORTER_OTLP_{name}"), value.into())),
    );
    let no_bundle = PodDefaults { ca_file: Some("Cargo.toml".into()), ..PodDefaults::default() };
    let table = [
        (api::parse::<Labels>(r#"{"a": 1}"#).err(), "a: invalid type: integer `1`, expected a string"),
        (job.spec().err(), "spec.suspend: invalid type: integer `1`, expected a boolean"),
        ("00-1".parse::<TraceContext>().err(), "its trace ID is not 32 lowercase hex digits"),
        (context::tracestate("a=1,B=2").err(), "member 2 is not a valid key=value"),
        (context::baggage("a\n").err(), "it holds a control character"),
        (Sampler::parse("traceidratio", Some("2")).err(), "the sampler's argument must be a ratio from 0 to 1"),
        (parse_pairs("a").err(), "it must be a list of key=value"),
        (environment.export().err(), "OTEL_EXPORTER_OTLP_PROTOCOL: the protocol must be grpc or http/protobuf"),
        (
            environment.aimed_at("ftp://c", Protocol::Grpc).err(),
            "the OTLP endpoint ftp://c is not an http:// or https:// URL",
        ),
        (no_bundle.ca_bundle().err(), "pods get no CA bundle from Cargo.toml: it holds no PEM certificate"),
        (patch::edit(&json!({}), |_, _| Vec::new()).err(), ".: missing field `spec`"),
    ];
    for (error, expected) in table {
        assert_eq!(error.as_deref(), Some(expected));
    }
}

#[test]
fn an_edit_applies() {
    let mut pod = json!({"spec": {"containers": [], "future": 1}});
    let change = patch::edit(&pod, |_, spec| {
        spec.hostname = Some("h".into());
        vec!["warned".into()]
    })
    .unwrap();
    assert_eq!(change.warnings, ["warned"]);
    assert_eq!(patch::apply(&mut pod, change.operations), Ok(()));
    assert_eq!(pod, json!({"spec": {"containers": [], "future": 1, "hostname": "h"}}));
}

#[test]
fn certificates_are_written_as_they_were() {
    let block = format!("-----BEGIN CERTIFICATE-----\n{}\nQUJD\n-----END CERTIFICATE-----\n", "QUJD".repeat(16));
    assert_eq!(transport::certificate_blocks(&format!("a note\n{block}\n{block}")), block.repeat(2));
}
