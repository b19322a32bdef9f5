//! `kubectl traintrace doctor`: checks the wiring before any GPU time is spent.

mod check;
mod heartbeats;
mod probe_pod;
mod settings;

use std::process::ExitCode;

use k8s_openapi::api::coordination::v1::Lease;
use serde_json::{Value, json};

use self::{
    check::{Check, Grade},
    probe_pod::Probed,
};
use super::{
    lookup::Lookup,
    output::{self, Output},
    text,
    text::{BAD, DIM, GOOD, WARY},
};
use crate::{
    api::{self, crd, keys, kind},
    cli::print,
    cluster::{client::unless, lease},
    controller::{config::Mode, public::Report},
    delivery::{
        config::{Environment, ExportConfig},
        courier::Rejections,
        diagnosis::{Cause, ExportError},
        probe::probe,
    },
    inject::protocol::Protocol,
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
        let resolved = settings::resolve(lookup, report.as_ref()).await;
        let skipped = |why| Ok(Probed { span: Some(Check::new(Grade::Skipped, why)), heartbeats: None });
        let from_pod = async {
            let heartbeats = report.as_ref().and_then(|report| report.heartbeats.as_ref());
            match (&resolved, self.image.as_ref().or(lookup.public.get("image"))) {
                _ if self.no_pod => skipped("--no-pod was given"),
                (Ok((resolved, _)), Some(image)) => probe_pod::run(lookup, &resolved.settings, image, heartbeats).await,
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
        let layers = resolved.as_ref().map(|(_, layers)| layers.clone()).unwrap_or_default();
        let heartbeats = heartbeats::check(report.as_ref(), pod.as_ref().ok().and_then(|pod| pod.heartbeats.as_ref()));
        let pod = pod.map(|pod| pod.span.unwrap_or_else(|| Check::new(Grade::Skipped, "pods here have no endpoint")));
        let checks = [
            ("crds", Check::or_unknown(crds)),
            ("operator", Check::or_unknown(operator)),
            ("kueue", Check::or_unknown(kueue(lookup).await)),
            ("export", export(report.as_ref())),
            ("settings", Check::or_unknown(resolved.map(|(resolved, layers)| settings::check(&resolved, &layers)))),
            ("local-span", local),
            ("pod-span", Check::or_unknown(pod)),
            ("heartbeats", heartbeats),
        ];
        print(&match self.output {
            Output::Text => checks.iter().map(|(name, check)| describe(name, check)).collect(),
            Output::Json => {
                let named = |(name, check): &(&str, Check)| json!({"name": name, "status": check.status, "cause": check.cause, "message": check.message, "fix": check.fix});
                let settings: Vec<_> = layers
                    .iter()
                    .map(|(name, value, source)| json!({"name": name, "value": value, "source": source}))
                    .collect();
                output::json(&json!({"checks": checks.iter().map(named).collect::<Vec<_>>(), "settings": settings}))?
            }
        })?;
        Ok(if checks.iter().any(|(_, check)| check.status == Grade::Fail) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }

    async fn local_span(&self, report: Option<&Report>) -> Check {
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
            None => return Check::new(Grade::Skipped, "no endpoint is known; give --endpoint"),
        };
        let mut check = Check::of_probe(probe(&config).await, &config.endpoint());
        // A laptop is not expected to reach the cluster's own collector.
        if check.status == Grade::Fail && !was_asked {
            check.status = Grade::Warn;
            check.fix = check.fix.map(|fix| format!("{fix} Jobs are traced regardless; only spans made on this machine need OTEL_EXPORTER_OTLP_ENDPOINT here."));
        }
        check
    }
}

async fn crds(lookup: &Lookup, mode: Mode) -> anyhow::Result<Check> {
    const FIX: &str = "Upgrade the chart, or run: traintrace crds | kubectl apply --server-side --force-conflicts -f -";
    for ours in crd::all() {
        let name = ours["metadata"]["name"].as_str().unwrap_or_default();
        let Some(live) = unless(&[403], lookup.cluster.get::<Value>(kind::CRD, "", name).await)? else {
            return Ok(Check::new(Grade::Skipped, "you may not read CRDs"));
        };
        let Some(live) = live else {
            return Ok(Check::new(Grade::Fail, format!("{name} is not installed")).because("missing", FIX));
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
        return Ok(Check::new(Grade::Fail, format!("{name} {state}")).because(cause, FIX));
    }
    Ok(Check::new(
        Grade::Ok,
        if mode == Mode::Observe {
            "Kubeflow's are installed, and ours is current"
        } else {
            "all four are ours and current"
        },
    ))
}

async fn operator(lookup: &Lookup, report: Option<&Report>) -> anyhow::Result<Check> {
    let namespace = &lookup.operator_namespace;
    let look = format!("Look at: kubectl -n {namespace} get pods. If it runs elsewhere, give --operator-namespace.");
    let Some(report) = report else {
        return Ok(Check::new(Grade::Fail, format!("no operator has reported in namespace {namespace}"))
            .because("missing", &look));
    };
    if let Some(why) = &report.standing_aside {
        return Ok(Check::new(Grade::Fail, why)
            .because("standing-aside", "See the migration guide, or install with mode=observe."));
    }
    let about = format!("version {} in {} mode", report.version, json!(report.mode).as_str().unwrap_or_default());
    if !report.leader_elect {
        return Ok(Check::new(
            Grade::Warn,
            format!("{about}; it holds no lease, so whether it is still running cannot be told"),
        )
        .because("no-lease", "Run it with --leader-elect."));
    }
    let lease: Option<Lease> = lookup.cluster.get(kind::LEASE, namespace, keys::LEASE).await?;
    Ok(match lease.as_ref().and_then(lease::live_holder) {
        Some(holder) => Check::new(Grade::Ok, format!("{about}, led by {holder}")),
        None => Check::new(Grade::Fail, "no replica holds the lease").because("not-running", &look),
    })
}

fn export(report: Option<&Report>) -> Check {
    match report {
        None => Check::new(Grade::Skipped, "the operator has not reported"),
        Some(Report { export_error: Some(error), .. }) => error.clone().into(),
        Some(Report { endpoint: None, .. }) => Check::new(Grade::Warn, "the operator exports no spans")
            .because("no-endpoint", "Give the chart an OTLP endpoint."),
        Some(Report { rejections: Some(Rejections { spans, latest, message }), .. }) => Check::new(
            Grade::Warn,
            format!("the collector rejected {spans} span(s), which were dropped; last at {latest:.0}: {message}"),
        )
        .because(Cause::Rejected, "Check the collector's log and its limits. Other spans are still exported."),
        Some(Report { endpoint: Some(endpoint), protocol, .. }) => {
            Check::new(Grade::Ok, format!("the operator reports no failure to reach {endpoint} over {protocol}"))
        }
    }
}

fn describe(name: &str, check: &Check) -> String {
    let (word, style) = match check.status {
        Grade::Ok => ("ok", GOOD),
        Grade::Warn => ("warn", WARY),
        Grade::Fail => ("FAIL", BAD),
        Grade::Skipped => ("skip", DIM),
    };
    let fix = check.fix.iter().map(|fix| format!("cause: {}. {fix}", check.cause.as_str().unwrap_or_default()));
    let lines: Vec<_> = check.message.lines().map(text::inert).chain(fix).collect();
    format!("{style}{word:<4}{style:#}  {name:<10}  {}\n", lines.join(&format!("\n{:18}", "")))
}

/// Whether Kueue has what it needs to stay up beside our CRDs.
async fn kueue(lookup: &Lookup) -> anyhow::Result<Check> {
    let (kueue, job_sets) =
        tokio::try_join!(lookup.cluster.serves(kind::WORKLOAD), lookup.cluster.serves(kind::JOB_SET))?;
    Ok(match (kueue, job_sets) {
        (false, _) => Check::new(Grade::Skipped, "Kueue is not installed"),
        (true, true) => Check::new(Grade::Ok, "Kueue is installed, with the JobSet CRD that it watches"),
        (true, false) => Check::new(
            Grade::Fail,
            "the JobSet CRD is missing, so a Kueue that manages TrainJobs exits, and its webhooks then refuse every Job",
        )
        .because(
            "no-jobset-crd",
            "Upgrade the chart with --set kueue.jobSetCRD=null, or create charts/traintrace/files/jobset-stand-in.json.",
        ),
    })
}
