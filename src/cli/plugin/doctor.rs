//! `kubectl traintrace doctor`: checks the wiring before any GPU time is spent.

mod heartbeats;

use std::process::ExitCode;

use k8s_openapi::api::coordination::v1::Lease;
use serde_json::{Value, json};

use super::{
    finding::{Finding, Grade},
    lookup::Lookup,
    output::Output,
    probe_pod::{self, Probed},
    text,
    text::{BAD, DIM, GOOD, WARY},
};
use crate::{
    api::{self, Labels, crd, keys, kind, object::SeenObject},
    cli::print,
    cluster::{client::unless, lease},
    controller::{config::Mode, public::Report},
    delivery::{
        config::{Environment, ExportConfig},
        courier::Rejections,
        diagnosis::{Cause, ExportError},
        probe::probe,
    },
    inject::{
        protocol::Protocol,
        settings::{Authority, Resolved},
    },
};

#[derive(Debug, clap::Args)]
pub struct Doctor {
    /// Do not start a test pod
    #[arg(long)]
    no_pod: bool,
    /// The test pod's image [default: the operator's]
    #[arg(long)]
    image: Option<String>,
    /// Where this machine sends its test span [default: by the OTEL_* variables, else the operator's endpoint]
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// That endpoint's protocol: grpc or http/protobuf
    #[arg(long, requires = "endpoint", value_parser = Protocol::named)]
    protocol: Option<Protocol>,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
}

impl Doctor {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<ExitCode> {
        let report = lookup.report();
        let resolved = resolve(lookup, report.as_ref()).await;
        let skipped = |why| Ok(Probed { span: Some(Finding::new(Grade::Skipped, why)), heartbeats: None });
        let from_pod = async {
            let heartbeats = report.as_ref().and_then(|report| report.heartbeats.as_ref());
            match (&resolved, self.image.as_ref().or(lookup.public.get("image"))) {
                _ if self.no_pod => skipped("--no-pod was given"),
                (Ok(resolved), Some(image)) => probe_pod::run(lookup, &resolved.settings, image, heartbeats).await,
                (Ok(_), None) => skipped("the operator's image is not known; give --image"),
                (Err(_), _) => skipped("the settings could not be read"),
            }
        };
        let mode = report.as_ref().map(|report| report.mode).unwrap_or_default();
        let (crds, operator, local, pod) = tokio::join!(
            crds(lookup, mode),
            operator(lookup, report.as_ref()),
            self.local_span(report.as_ref()),
            from_pod
        );
        let layers = resolved.as_ref().map(layers).unwrap_or_default();
        let heartbeats = heartbeats::check(report.as_ref(), pod.as_ref().ok().and_then(|pod| pod.heartbeats.as_ref()));
        let pod = pod.map(|pod| pod.span.unwrap_or_else(|| Finding::new(Grade::Skipped, "pods here have no endpoint")));
        let checks = [
            ("crds", Finding::or_unknown(crds)),
            ("operator", Finding::or_unknown(operator)),
            ("kueue", Finding::or_unknown(kueue(lookup).await)),
            ("export", export(report.as_ref())),
            ("settings", Finding::or_unknown(resolved.map(|resolved| settings(&resolved, &layers)))),
            ("local-span", local),
            ("pod-span", Finding::or_unknown(pod)),
            ("heartbeats", heartbeats),
        ];
        print(&match self.output {
            Output::Text => checks.iter().map(|(name, finding)| describe(name, finding)).collect(),
            Output::Json => {
                let named = |(name, finding): &(&str, Finding)| json!({"name": name, "status": finding.status, "cause": finding.cause, "message": finding.message, "fix": finding.fix});
                let settings: Vec<_> = layers
                    .iter()
                    .map(|(name, value, source)| json!({"name": name, "value": value, "source": source}))
                    .collect();
                serde_json::to_string_pretty(
                    &json!({"checks": checks.iter().map(named).collect::<Vec<_>>(), "settings": settings}),
                )? + "\n"
            }
        })?;
        Ok(if checks.iter().any(|(_, finding)| finding.status == Grade::Fail) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }

    async fn local_span(&self, report: Option<&Report>) -> Finding {
        let environment = Environment::current();
        let asked = match &self.endpoint {
            Some(endpoint) => environment
                .export_config_for(endpoint, self.protocol.or(Protocol::usual_at(endpoint)).unwrap_or_default())
                .map(Some),
            None => environment.export_config(),
        };
        let was_asked = !matches!(asked, Ok(None));
        let operators = || {
            let (report, endpoint) = report.zip(report?.endpoint.as_ref())?;
            let as_it_is =
                |config| if report.per_signal { ExportConfig { url: endpoint.clone(), ..config } } else { config };
            Some(environment.export_config_for(endpoint, report.protocol).map(as_it_is))
        };
        let config = match asked.transpose().or_else(operators) {
            Some(Ok(config)) => config,
            Some(Err(why)) => return ExportError::of_config(why).into(),
            None => return Finding::new(Grade::Skipped, "no endpoint is known; give --endpoint"),
        };
        let mut finding = Finding::of_probe(probe(&config).await, &config.endpoint());
        // A laptop is not expected to reach the cluster's own collector.
        if finding.status == Grade::Fail && !was_asked {
            finding.status = Grade::Warn;
            finding.fix = finding.fix.map(|fix| format!("{fix} Jobs are traced regardless; only spans made on this machine need OTEL_EXPORTER_OTLP_ENDPOINT here."));
        }
        finding
    }
}

async fn crds(lookup: &Lookup, mode: Mode) -> anyhow::Result<Finding> {
    const FIX: &str = "Upgrade the chart, or run: traintrace crds | kubectl apply --server-side --force-conflicts -f -";
    for ours in crd::all() {
        let name = ours["metadata"]["name"].as_str().unwrap_or_default();
        let Some(live) = unless(&[403], lookup.cluster.get::<Value>(kind::CRD, "", name).await)? else {
            return Ok(Finding::new(Grade::Skipped, "you may not read CRDs"));
        };
        let Some(live) = live else {
            return Ok(Finding::new(Grade::Fail, format!("{name} is not installed")).because("missing", FIX));
        };
        let schema = |crd: &Value| crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
        if mode == Mode::Observe && name.ends_with(keys::TRAINER_GROUP) || api::contains(&schema(&live), &schema(&ours))
        {
            continue;
        }
        let is_foreign = name == kind::TRAIN_JOB.crd_name()
            && schema(&live).pointer("/properties/status/properties/traintrace").is_none();
        let (cause, state) = if is_foreign {
            ("foreign", "is Kubeflow's, not ours")
        } else {
            ("outdated", "is not the version that this plugin knows")
        };
        return Ok(Finding::new(Grade::Fail, format!("{name} {state}")).because(cause, FIX));
    }
    Ok(Finding::new(
        Grade::Ok,
        if mode == Mode::Observe {
            "Kubeflow's are installed, and ours is current"
        } else {
            "all four are ours and current"
        },
    ))
}

async fn operator(lookup: &Lookup, report: Option<&Report>) -> anyhow::Result<Finding> {
    let namespace = &lookup.operator_namespace;
    let look = format!("Look at: kubectl -n {namespace} get pods. If it runs elsewhere, give --operator-namespace.");
    let Some(report) = report else {
        return Ok(Finding::new(Grade::Fail, format!("no operator has reported in namespace {namespace}"))
            .because("missing", &look));
    };
    if let Some(why) = &report.standing_aside {
        return Ok(Finding::new(Grade::Fail, why)
            .because("standing-aside", "See the migration guide, or install with mode=observe."));
    }
    let about = format!("version {} in {} mode", report.version, json!(report.mode).as_str().unwrap_or_default());
    if !report.leader_elect {
        return Ok(Finding::new(
            Grade::Warn,
            format!("{about}; it holds no lease, so whether it is still running cannot be told"),
        )
        .because("no-lease", "Run it with --leader-elect."));
    }
    let lease: Option<Lease> = lookup.cluster.get(kind::LEASE, namespace, keys::LEASE).await?;
    Ok(match lease.as_ref().and_then(lease::live_holder) {
        Some(holder) => Finding::new(Grade::Ok, format!("{about}, led by {holder}")),
        None => Finding::new(Grade::Fail, "no replica holds the lease").because("not-running", &look),
    })
}

fn export(report: Option<&Report>) -> Finding {
    match report {
        None => Finding::new(Grade::Skipped, "the operator has not reported"),
        Some(Report { export_error: Some(error), .. }) => error.clone().into(),
        Some(Report { endpoint: None, .. }) => Finding::new(Grade::Warn, "the operator exports no spans")
            .because("no-endpoint", "Give the chart an OTLP endpoint."),
        Some(Report { rejections: Some(Rejections { spans, latest, message }), .. }) => Finding::new(
            Grade::Warn,
            format!("the collector rejected {spans} span(s), which were dropped; last at {latest:.0}: {message}"),
        )
        .because(Cause::Rejected, "Check the collector's log and its limits. Other spans are still exported."),
        Some(Report { endpoint: Some(endpoint), protocol, .. }) => {
            Finding::new(Grade::Ok, format!("the operator reports no failure to reach {endpoint} over {protocol}"))
        }
    }
}

async fn resolve(lookup: &Lookup, report: Option<&Report>) -> anyhow::Result<Resolved> {
    let listed = unless(&[404], lookup.cluster.list::<SeenObject>(kind::POLICY, &lookup.namespace, &[]).await)?;
    let read = |policy: &SeenObject| api::from_json(policy.spec()).map_err(|why| why.to_string());
    let policies = listed.iter().flatten().map(|policy| (policy.metadata.name.clone(), read(policy))).collect();
    let defaults = report.map(|report| report.pod_defaults.clone()).unwrap_or_default();
    let mut resolved = defaults.resolve_with(&policies, &Labels::new());
    resolved.faults.splice(0..0, defaults.resolve().faults);
    Ok(resolved)
}

/// Each setting that a layer sets, with its value and that layer.
fn layers(resolved: &Resolved) -> Vec<(&'static str, String, String)> {
    let settings = &resolved.settings;
    let value = |name: &str| match name {
        "enabled" => Some(settings.enabled.to_string()),
        "endpoint" => settings.endpoint.clone(),
        "protocol" => Some(settings.protocol.to_string()),
        "exporter" => settings.exporter.clone(),
        "sampler" => settings
            .sampler
            .map(|sampler| [sampler.name()].into_iter().chain(sampler.argument()).collect::<Vec<_>>().join(" ")),
        "headers" => settings.headers.as_ref().map(|secret| format!("Secret {}", secret.name)),
        "ca" => settings.ca.as_ref().map(|ca| {
            if let Authority::ConfigMap(map) = ca {
                format!("ConfigMap {}", map.name)
            } else {
                "the cluster-wide bundle".into()
            }
        }),
        "clientCertificate" => settings.client_certificate.as_ref().map(|name| format!("Secret {name}")),
        "resourceAttributes" => {
            Some(settings.attributes.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","))
        }
        "labelAttributes" => Some(settings.label_keys.join(",")),
        "pythonAutoInstrumentation" => Some(settings.python.to_string()),
        _ => None,
    };
    resolved.sources.iter().filter_map(|(name, source)| Some((*name, value(name)?, source.clone()))).collect()
}

fn settings(resolved: &Resolved, layers: &[(&str, String, String)]) -> Finding {
    let listed = layers.iter().map(|(name, value, source)| format!("{name}: {value} (from {source})"));
    let message = resolved.faults.iter().cloned().chain(listed).collect::<Vec<_>>().join("\n");
    let settings = &resolved.settings;
    if settings.endpoint.as_deref().is_some_and(|endpoint| settings.protocol.mix_up(endpoint).is_some()) {
        Finding::new(Grade::Warn, message).because(Cause::ProtocolMismatch, Cause::ProtocolMismatch.fix())
    } else if !resolved.faults.is_empty() {
        Finding::new(Grade::Warn, message).because("invalid", "Correct the settings named above. Jobs run regardless.")
    } else if !settings.enabled || settings.endpoint.is_none() {
        Finding::new(Grade::Warn, format!("pods here export no spans\n{message}"))
            .because("no-endpoint", "Enable tracing and set exporterEndpoint in a TracingPolicy.")
    } else {
        Finding::new(Grade::Ok, message)
    }
}

fn describe(name: &str, finding: &Finding) -> String {
    let (word, style) = match finding.status {
        Grade::Ok => ("ok", GOOD),
        Grade::Warn => ("warn", WARY),
        Grade::Fail => ("FAIL", BAD),
        Grade::Skipped => ("skip", DIM),
    };
    let fix = finding.fix.iter().map(|fix| format!("cause: {}. {fix}", finding.cause.as_str().unwrap_or_default()));
    let lines: Vec<_> = finding.message.lines().map(text::inert).chain(fix).collect();
    format!("{style}{word:<4}{style:#}  {name:<10}  {}\n", lines.join(&format!("\n{:18}", "")))
}

/// Whether Kueue has what it needs to stay up beside our CRDs.
async fn kueue(lookup: &Lookup) -> anyhow::Result<Finding> {
    let (kueue, job_sets) =
        tokio::try_join!(lookup.cluster.serves(kind::WORKLOAD), lookup.cluster.serves(kind::JOB_SET))?;
    Ok(match (kueue, job_sets) {
        (false, _) => Finding::new(Grade::Skipped, "Kueue is not installed"),
        (true, true) => Finding::new(Grade::Ok, "Kueue is installed, with the JobSet CRD that it watches"),
        (true, false) => Finding::new(
            Grade::Fail,
            "the JobSet CRD is missing, so a Kueue that manages TrainJobs exits, and its webhooks then refuse every Job",
        )
        .because(
            "no-jobset-crd",
            "Upgrade the chart with --set kueue.jobSetCRD=null, or create charts/traintrace/files/jobset-stand-in.json.",
        ),
    })
}
