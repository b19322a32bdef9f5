//! The flags that turn tracing on in vLLM and in the llm-d scheduler.
//!
//! Both programs take the last of two flags, and ours come last. So ours are withheld wherever the user has, or may
//! have, their own.

#[cfg(test)]
mod tests;

use k8s_openapi::api::core::v1::Container;

use super::command_line::CommandLine;
use crate::api::env;

/// KServe's script passes this to vLLM, and so do some images' entrypoints, which we cannot see.
const ADDITIONAL_ARGS: &str = "VLLM_ADDITIONAL_ARGS";

struct Flag {
    name: &'static str,
    /// The shortest abbreviation that the program takes.
    shortest: &'static str,
}

const ENDPOINT: Flag = Flag { name: "--otlp-traces-endpoint", shortest: "--ot" };
const DETAIL: Flag = Flag { name: "--collect-detailed-traces", shortest: "--col" };
const CONFIG: Flag = Flag { name: "--config", shortest: "--config" };
const TRACING: [Flag; 2] =
    [Flag { name: "--tracing", shortest: "--tracing" }, Flag { name: "-tracing", shortest: "-tracing" }];

/// Returns a warning if the flags are needed and cannot be added.
pub fn add_to_vllm(container: &mut Container, endpoint: &str) -> Option<String> {
    let command_line = CommandLine::of(container);
    let additional = env::find(container, ADDITIONAL_ARGS);
    let additional_words: Vec<_> =
        additional.and_then(|variable| variable.value.as_deref()).unwrap_or_default().split_whitespace().collect();
    // That may never reach vLLM, which refuses to start with our second flag and no endpoint.
    if ENDPOINT.find([&additional_words[..]]).is_some() && ENDPOINT.find(command_line.lines()).is_none() {
        return None;
    }
    let is_missing = |flag: &Flag| flag.find(command_line.lines().chain([&additional_words[..]])).is_none();
    let missing = [(ENDPOINT, endpoint), (DETAIL, "all")].into_iter().filter(|(flag, _)| is_missing(flag));
    let missing: Vec<_> = missing.flat_map(|(flag, value)| [flag.name, value]).collect();
    let hidden_in = additional
        .and_then(|variable| variable.value_from.as_ref().and(Some(ADDITIONAL_ARGS)))
        .or(CONFIG.find(command_line.lines()).and(Some("its --config file")));
    let obstacle = obstacle(&command_line, hidden_in);
    append(container, &missing, obstacle)
}

/// Returns a warning if the flag is needed and cannot be added.
pub fn add_to_scheduler(container: &mut Container) -> Option<String> {
    let command_line = CommandLine::of(container);
    if TRACING.iter().any(|flag| flag.find(command_line.lines()).is_some()) {
        return None;
    }
    let obstacle = obstacle(&command_line, None);
    append(container, &["--tracing=true"], obstacle)
}

/// What the container's own `--otlp-traces-endpoint` says, unexpanded.
pub fn vllm_endpoint(container: &Container) -> Option<&str> {
    ENDPOINT.find(CommandLine::of(container).lines())
}

/// Why an appended argument would be lost or do harm.
fn obstacle(command_line: &CommandLine, hidden_in: Option<&str>) -> Option<String> {
    if command_line.is_empty() {
        Some("would replace the image's default command".into())
    } else if !command_line.forwards() {
        Some("would not reach the program that its shell script runs".into())
    } else {
        let source = hidden_in.or(command_line.unreadable)?;
        Some(format!("could override one in {source:.64}, which cannot be read here"))
    }
}

fn append(container: &mut Container, arguments: &[&str], obstacle: Option<String>) -> Option<String> {
    if arguments.is_empty() {
        return None;
    }
    let Some(obstacle) = obstacle else {
        container.args.get_or_insert_default().extend(arguments.iter().map(|argument| (*argument).into()));
        return None;
    };
    Some(format!(
        "Add {} to container {} yourself: an appended argument {obstacle}.",
        arguments.join(" "),
        container.name
    ))
}

impl Flag {
    /// The flag's value, if the flag is there.
    fn find<'a: 'b, 'b>(&self, lines: impl IntoIterator<Item = &'b [&'a str]>) -> Option<&'a str> {
        lines.into_iter().find_map(|line| {
            line.iter().enumerate().find_map(|(at, word)| {
                let rest = self.rest_of(word)?;
                let value = rest.strip_prefix('=').or(line.get(at + 1).copied()).unwrap_or_default();
                Some(value.trim_matches(['"', '\'', '\\']))
            })
        })
    }

    /// What follows the flag in a word that holds it, which may be quoted, assigned, or a shell's `${X:-default}`.
    fn rest_of<'a>(&self, word: &'a str) -> Option<&'a str> {
        let starts = word.match_indices(['"', '\'', '=', '(', ':']).map(|(at, _)| at + 1);
        let starts = starts.map(|at| at + usize::from(word[at..].starts_with("---") || word[at..].starts_with("+-")));
        std::iter::once(0).chain(starts).find_map(|start| {
            let text = &word[start..];
            let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).unwrap_or(text.len());
            let spelling = text[..end].replace('_', "-");
            (spelling.starts_with(self.shortest) && self.name.starts_with(&spelling)).then(|| &text[end..])
        })
    }
}
