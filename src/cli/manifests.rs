//! Reads manifests as people save them, and prints objects.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::kind::{self, Kind};

const MAX_FILE: u64 = 16 << 20;

#[derive(Debug, clap::Args)]
pub struct Files {
    /// YAML or JSON manifests, or folders of them; - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Yaml,
    /// One List
    Json,
}

#[derive(Clone, Debug)]
pub struct Manifest {
    file: String,
    pub object: Value,
}

impl Files {
    pub fn read(&self) -> anyhow::Result<Vec<Manifest>> {
        let mut manifests = Vec::new();
        for path in &self.paths {
            for path in expand(path).with_context(|| path.display().to_string())? {
                let file = if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() };
                let objects = read_text(&path).and_then(|text| parse(&text)).with_context(|| file.clone())?;
                for object in objects {
                    manifests.push(Manifest { file: file.clone(), object }.with_known_kind()?);
                }
            }
        }
        Ok(manifests)
    }

    /// Says that the files hold nothing of the wanted kind, and what they do hold.
    pub fn lack(&self, wanted: &str, manifests: &[Manifest]) -> String {
        let files: Vec<_> = self.paths.iter().map(|path| path.display().to_string()).collect();
        let found: BTreeSet<_> = manifests.iter().map(|manifest| format!("{:?}", manifest.kind())).collect();
        let found =
            if found.is_empty() { "no objects".into() } else { format!("only {}", Vec::from_iter(found).join(", ")) };
        format!("{}: there is no {wanted}; found {found}", files.join(", "))
    }
}

impl Manifest {
    pub fn kind(&self) -> &str {
        self.object["kind"].as_str().unwrap_or_default()
    }

    /// Objects of other kinds are passed over, which must not be the fate of a misspelt one of ours.
    fn with_known_kind(self) -> anyhow::Result<Self> {
        let group = self.object["apiVersion"].as_str().unwrap_or_default().split('/').next();
        let ours = [kind::TRAIN_JOB, kind::RUNTIME, kind::CLUSTER_RUNTIME, kind::POLICY];
        let known: Vec<_> =
            ours.iter().filter(|kind| kind.api_version.split('/').next() == group).map(|kind| kind.name).collect();
        if known.is_empty() || known.contains(&self.kind()) {
            return Ok(self);
        }
        Err(self.error(format!("kind is not one that {} has; use {}", group.unwrap_or_default(), known.join(" or "))))
    }

    /// By kind and API group, whatever the version.
    pub fn is(&self, kind: Kind) -> bool {
        let group = |api_version: &str| api_version.rsplit_once('/').map(|(group, _)| group.to_owned());
        self.kind() == kind.name
            && group(self.object["apiVersion"].as_str().unwrap_or_default()) == group(kind.api_version)
    }

    pub fn name(&self) -> &str {
        self.object["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// The prefix that the API server is to make a name from.
    pub fn generate_name(&self) -> Option<&str> {
        self.object["metadata"]["generateName"].as_str().filter(|_| self.name().is_empty())
    }

    /// The name, for a call that cannot do without one.
    pub fn required_name(&self) -> anyhow::Result<&str> {
        Some(self.name()).filter(|name| !name.is_empty()).ok_or_else(|| self.error("metadata.name is missing"))
    }

    pub fn namespace(&self) -> Option<&str> {
        self.object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    /// Whether it applies in `namespace`. One that names none goes wherever the rest does.
    pub fn is_in(&self, namespace: Option<&str>) -> bool {
        self.namespace().zip(namespace).is_none_or(|(own, other)| own == other)
    }

    /// Says which file and object a message is about.
    pub fn says(&self, message: impl std::fmt::Display) -> String {
        let name = self.generate_name().unwrap_or(self.name());
        format!("{}: {} {}: {message}", self.file, self.kind().escape_debug(), name.escape_debug())
    }

    pub fn error(&self, message: impl std::fmt::Display) -> anyhow::Error {
        anyhow!(self.says(message))
    }

    /// Parses one top-level field, refusing unknown fields within it as `kubectl apply` does.
    pub fn strict<T: DeserializeOwned>(&self, field: &str, crd: &Value) -> anyhow::Result<T> {
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        if let Some(path) = unknown_field(&self.object, schema) {
            return Err(self.error(format!("unknown field {}", path.trim_start_matches('.'))));
        }
        crate::api::from_json(&self.object.get(field).unwrap_or(&json!({})).to_string())
            .map_err(|why| self.error(format!("{field}.{why}").replace("..:", ":")))
    }
}

fn unknown_field(value: &Value, schema: &Value) -> Option<String> {
    match value {
        Value::Object(fields) if schema["properties"].is_object() => {
            fields.iter().filter(|(key, _)| *key != "metadata").find_map(|(key, field)| {
                let rest =
                    schema["properties"].get(key).map_or(Some(String::new()), |schema| unknown_field(field, schema))?;
                Some(format!(".{key}{rest}"))
            })
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(format!("[{index}]{}", unknown_field(item, &schema["items"])?))),
        _ => None,
    }
}

fn expand(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut paths = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
    });
    paths.sort();
    Ok(paths)
}

fn read_text(path: &Path) -> anyhow::Result<String> {
    let source: Box<dyn Read> =
        if path.as_os_str() == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    if source.take(MAX_FILE + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE {
        bail!("it is over the limit of 16 MiB");
    }
    decode(&bytes)
}

/// UTF-8, or the UTF-16 that PowerShell's `>` writes.
fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
            .context("it is not valid UTF-16")
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes)?,
        _ => std::str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
            let line = bytes[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count() + 1;
            anyhow!("line {line} is not UTF-8; save the file as UTF-8")
        })?,
    };
    // Files joined with `cat` have a byte-order mark at the start of each part.
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n"))
}

fn parse(text: &str) -> anyhow::Result<Vec<Value>> {
    let as_json: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(text).into_iter().collect();
    let documents = match as_json {
        Ok(documents) => documents,
        Err(_) => serde_saphyr::from_multiple_with_options(text, yaml_options()).map_err(|error| anyhow!("{error}"))?,
    };
    let mut objects = Vec::new();
    for (number, document) in (1..).zip(documents) {
        flatten(document, &mut objects).with_context(|| format!("document {number}"))?;
    }
    Ok(objects)
}

fn yaml_options() -> serde_saphyr::Options {
    // Like kubectl, it reads 0644 as octal. Snippets are left out, since they could show a secret.
    // No count can be over the file's size, so that is the only limit, but for those on aliases and on depth.
    let size = MAX_FILE as usize;
    let budget = serde_saphyr::budget! {
        max_documents: size, max_nodes: size, max_events: size, max_anchors: size, max_aliases: size, max_merge_keys: size,
    };
    serde_saphyr::options! { legacy_octal_numbers: true, with_snippet: false, budget: budget }
}

fn flatten(mut document: Value, objects: &mut Vec<Value>) -> anyhow::Result<()> {
    let is_list =
        document["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) && document.get("items").is_some();
    match document {
        Value::Null => {}
        Value::Array(items) => items.into_iter().try_for_each(|item| flatten(item, objects))?,
        _ if is_list => flatten(document["items"].take(), objects)?,
        _ if document["kind"].is_string() && document["apiVersion"].is_string() => objects.push(normalised(document)),
        _ => bail!("it is not a Kubernetes object: it needs apiVersion and kind"),
    }
    Ok(())
}

/// As with kubectl, `key:` with no value is no key, and 2.0 is 2.
fn normalised(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key, normalised(field)))
            .collect(),
        Value::Array(items) => items.into_iter().map(normalised).collect(),
        Value::Number(number) => {
            let whole = number.as_f64().filter(|float| number.is_f64() && float.fract() == 0.0 && float.abs() < 1e15);
            whole.map_or(number.into(), |whole| (whole as i64).into())
        }
        other => other,
    }
}

pub fn to_yaml(object: &Value) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(object)?)
}

/// Prints each object as it comes, since one TrainJob can give a gigabyte of Jobs.
pub fn print_all(objects: impl IntoIterator<Item = Value>, format: Format) -> anyhow::Result<()> {
    let (start, between, end) = match format {
        Format::Yaml => ("", "---\n", ""),
        Format::Json => {
            ("{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [\n    ", ",\n    ", "\n  ]\n}\n")
        }
    };
    let mut out = BufWriter::new(std::io::stdout().lock());
    write!(out, "{start}")?;
    for (index, object) in objects.into_iter().enumerate() {
        let text = match format {
            Format::Yaml => to_yaml(&object)?,
            Format::Json => serde_json::to_string_pretty(&object)?.replace('\n', "\n    "),
        };
        write!(out, "{}{text}", if index == 0 { "" } else { between })?;
    }
    write!(out, "{end}")?;
    Ok(out.flush()?)
}
