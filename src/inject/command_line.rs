//! Reads what a container passes to its program: its command and arguments, a shell script among them, and the
//! variables that these refer to.
//!
//! It parses no shell. It only has to find a flag that the user set, and to notice a variable that could hide one.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use k8s_openapi::api::core::v1::{Container, EnvVar};
use regex_lite::Regex;

use super::role::is_shell;

/// `$(NAME)` for the kubelet; `$NAME` and `${NAME}` for a shell.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\(([\w.-]+)\)|\$\{?([A-Za-z_]\w*)").unwrap());

pub struct CommandLine<'a> {
    argv: Vec<&'a str>,
    /// Where the script is in `sh -c SCRIPT`.
    script: Option<usize>,
    /// Each line of the user's that may reach the program, in words.
    lines: Vec<Vec<&'a str>>,
    /// A variable that may hold flags, and whose value is not in the manifest.
    pub unreadable: Option<&'a str>,
}

impl<'a> CommandLine<'a> {
    pub fn of(container: &'a Container) -> Self {
        let argv: Vec<&str> = container.command.iter().chain(&container.args).flatten().map(String::as_str).collect();
        let script = shell_script(&argv);
        let plain = argv.iter().enumerate().filter(|(at, _)| Some(*at) != script);
        let mut lines = vec![plain.flat_map(|(_, argument)| argument.split_whitespace()).collect()];
        lines.extend(script.into_iter().flat_map(|at| logical_lines(argv[at])));
        let mut command_line = Self { argv, script, lines, unreadable: None };
        command_line.follow_references(container);
        command_line
    }

    pub fn is_empty(&self) -> bool {
        self.argv.is_empty()
    }

    /// Whether an appended argument gets past the script, if there is one.
    pub fn forwards(&self) -> bool {
        // A script's first argument becomes $0, so one must be there already.
        self.script.is_none_or(|at| at + 1 < self.argv.len() && passes_arguments_on(self.argv[at]))
    }

    pub fn lines(&self) -> impl Iterator<Item = &[&'a str]> {
        self.lines.iter().map(Vec::as_slice)
    }

    /// Adds the value of each variable that is referred to, directly or by way of another.
    fn follow_references(&mut self, container: &'a Container) {
        let variables: HashMap<&str, &EnvVar> =
            container.env.iter().flatten().map(|variable| (variable.name.as_str(), variable)).collect();
        let has_env_from = container.env_from.as_ref().is_some_and(|sources| !sources.is_empty());
        let mut assignments = HashMap::<&str, Vec<usize>>::new();
        for (at, line) in self.lines.iter().enumerate().skip(1) {
            line.iter()
                .filter_map(|word| assigned(word))
                .for_each(|(name, _)| assignments.entry(name).or_default().push(at));
        }
        // A line, and whether its words become the program's arguments.
        let is_command = |at: usize| at == 0 || self.lines[at].iter().any(|word| passes_arguments_on(word));
        let mut pending: Vec<_> = (0..self.lines.len()).rev().map(|at| (at, is_command(at))).collect();
        let (mut read, mut followed) = (HashSet::new(), HashSet::new());
        while let Some((at, is_command)) = pending.pop() {
            if !read.insert((at, is_command)) {
                continue;
            }
            for (name, could_be_flag) in references(&self.lines[at]) {
                let may_hold_flags = names_arguments(name) || is_command && could_be_flag;
                let (variable, assigned_at) =
                    (variables.get(name), assignments.get(name).map_or(&[][..], Vec::as_slice));
                // Up to and in its first assignment, as in `X="$X --more"`, the value comes from outside.
                let is_local = assigned_at.first().is_some_and(|first| *first < at);
                let is_hidden = match variable {
                    Some(variable) => is_from_elsewhere(variable),
                    None => !is_local && has_env_from,
                };
                if may_hold_flags && is_hidden {
                    self.unreadable.get_or_insert(name);
                }
                if followed.insert((name, may_hold_flags)) {
                    pending.extend(assigned_at.iter().map(|at| (*at, may_hold_flags)));
                    if let Some(value) = variable.and_then(|variable| variable.value.as_deref()) {
                        pending.push((self.lines.len(), may_hold_flags));
                        self.lines.push(value.split_whitespace().collect());
                    }
                }
            }
        }
    }
}

/// Where the script is in `sh -c SCRIPT`. The shell itself may be the image's entrypoint.
fn shell_script(argv: &[&str]) -> Option<usize> {
    let takes_script = |option: &&str| {
        option.starts_with('-') && !option.starts_with("--") && option.len() <= 5 && option.contains('c')
    };
    let options = argv
        .iter()
        .position(|word| is_shell(word))
        .map(|shell| shell + 1)
        .or((argv.first() == Some(&"-c")).then_some(0))?;
    let option = options + argv[options..].iter().position(takes_script)?;
    (option + 1..argv.len()).find(|at| argv[*at] != "--")
}

/// Without comments, and with continued lines joined.
fn logical_lines(script: &str) -> Vec<Vec<&str>> {
    let (mut lines, mut line) = (Vec::new(), Vec::new());
    for text in script.lines().map(str::trim).filter(|text| !text.starts_with('#')) {
        line.extend(text.trim_end_matches('\\').split_whitespace());
        if !text.ends_with('\\') {
            lines.push(std::mem::take(&mut line));
        }
    }
    lines.push(line);
    lines
}

fn passes_arguments_on(text: &str) -> bool {
    ["$@", "${@", "$*", "${*"].iter().any(|all| text.contains(all))
}

/// The name and the rest of `NAME=…` or `NAME+=…`.
fn assigned(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let name = name.trim_end_matches('+');
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then_some((name, value))
}

/// The variables that a line refers to, each with whether it stands where a flag could.
fn references<'a>(line: &[&'a str]) -> Vec<(&'a str, bool)> {
    let mut found = Vec::new();
    for (at, word) in line.iter().enumerate() {
        let is_value = at.checked_sub(1).is_some_and(|before| takes_a_value(line[before]));
        let word = assigned(word).map_or(*word, |(_, value)| value).trim_start_matches(['"', '\'', '(', '\\']);
        for reference in REFERENCE.captures_iter(word) {
            let Some((whole, name)) = reference.get(0).zip(reference.get(1).or(reference.get(2))) else { continue };
            // With the image's own entrypoint, the model is the first argument.
            let is_model = at == 0 && name.as_str().contains("MODEL");
            found.push((name.as_str(), whole.start() == 0 && !is_value && !is_model));
        }
    }
    found
}

fn takes_a_value(word: &str) -> bool {
    const SWITCHES: [&str; 7] = ["enable", "disable", "no-", "no_", "enforce", "trust", "skip"];
    let option = word.trim_start_matches('-');
    let is_option = option.len() < word.len() && !option.is_empty() && !option.contains('=');
    word == "serve" || is_option && !SWITCHES.iter().any(|switch| option.starts_with(switch))
}

fn names_arguments(variable: &str) -> bool {
    let words = ["ARGS", "ARGUMENTS", "FLAG", "FLAGS", "OPTS", "OPTIONS", "PARAMS", "EXTRA"];
    variable.split(['_', '-', '.']).any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
}

/// Of what the downward API gives, only an annotation is free text.
fn is_from_elsewhere(variable: &EnvVar) -> bool {
    variable.value_from.as_ref().is_some_and(|source| {
        source.resource_field_ref.is_none()
            && source.field_ref.as_ref().is_none_or(|field| field.field_path.starts_with("metadata.annotations"))
    })
}
