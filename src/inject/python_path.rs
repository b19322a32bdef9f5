//! Puts our directory first on a container's PYTHONPATH, and finds the way to do that which cannot hurt.
//!
//! An `env` entry would mask the image's own PYTHONPATH, which we cannot see. Only a program inside the container can
//! add to that, so the command is prefixed with one that does, and then execs the rest.

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::Container;
use regex_lite::Regex;

use super::{inherited::Inherited, role, ssh};
use crate::api::{env, watching::Watching};

const PATH: &str = "PYTHONPATH";
/// Python programs, so an image that has one has an interpreter too, though maybe not on its PATH.
const LAUNCHERS: [&str; 5] = ["torchrun", "accelerate", "deepspeed", "tune", "horovodrun"];
const MPI_LAUNCHERS: [&str; 2] = ["mpirun", "mpiexec"];

/// Its arguments are our directory and the command. Python 2 runs it too.
///
/// It imports nothing from the working directory, and passes on the environment that it was given, not the one in which
/// Python has set LC_CTYPE. Here and in the shell, a final slash tells `sitecustomize` that the path was empty.
const STUB: &str = r#"import sys  # traintrace: extends PYTHONPATH, then runs the command
sys.path[:] = filter(None, sys.path)
import os
try: env = dict(e.split(b"=", 1) for e in open("/proc/self/environ", "rb").read().split(b"\0") if e.find(b"=") > 0)
except IOError: env = dict(getattr(os, "environb", os.environ))
path = env.get(b"PYTHONPATH")
env[b"PYTHONPATH"] = sys.argv[1].encode() + (b":" + path if path else b"/")
try: os.execvpe(sys.argv[2], sys.argv[2:], env)
except OSError as e: sys.stderr.write("exec: %s: %s\n" % (sys.argv[2], e.strerror)); sys.exit(127)"#;

/// `${PYTHONPATH:-/app}`, which would not take effect once we had set the variable.
static FALLBACK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{PYTHONPATH:?[-=][^}]").unwrap());

#[derive(Debug, PartialEq)]
pub(super) enum Way {
    /// Edits `env`. That masks the image's path, unless the pod's spec has done so already.
    Variable,
    /// Prefixes the command with this shell.
    Shell(String),
    /// Prefixes the command with this interpreter.
    Python(String),
    /// Prefixes the hook that saves an MPI worker's environment for its ranks.
    SshHook,
}

/// What may be risked.
#[derive(Clone, Copy)]
pub(super) struct Licence {
    /// The user asked, and so accepts that the image's path may be masked.
    pub asked: bool,
    /// Why the command must not start with a program that the image may lack.
    pub no_stub: Option<Watching>,
}

/// The way in, with `On` or `Stub`; or else why there is none.
pub(super) fn choose(
    container: &Container,
    inherited: Option<&Inherited>,
    licence: Licence,
) -> Result<(Way, Watching), Watching> {
    let unless_asked = |why| if licence.asked { Ok((Way::Variable, Watching::On)) } else { Err(why) };
    let stub = |way| licence.no_stub.map_or(Ok((way, Watching::Stub)), unless_asked);
    let declared = env::find(container, PATH).and_then(|variable| variable.value.as_deref());
    let is_declared = declared.is_some_and(|path| !path.is_empty());
    if ssh::saves_by_hook(container) && !is_declared {
        return Ok((Way::SshHook, Watching::On));
    }
    let Some((program, arguments)) = container.command.as_deref().and_then(<[_]>::split_first) else {
        return unless_asked(Watching::Entrypoint);
    };
    let mut arguments = arguments.iter().chain(container.args.iter().flatten()).map(String::as_str);
    let name = program.rsplit('/').next().unwrap_or_default();
    match name {
        _ if is_python(name) && ignores_us(arguments.clone()) => Err(Watching::UnknownCommand),
        _ if is_declared => Ok((Way::Variable, Watching::On)),
        _ if !licence.asked && arguments.any(|text| FALLBACK.is_match(text)) => Err(Watching::UnknownCommand),
        _ if role::is_shell(name) => Ok((Way::Shell(program.clone()), Watching::On)),
        _ if is_python(name) => Ok((Way::Python(program.clone()), Watching::On)),
        _ if Inherited::provides(inherited, container, PATH) == Some(true) => Ok((Way::Variable, Watching::On)),
        _ if LAUNCHERS.contains(&name) => stub(Way::Python("python3".into())),
        _ if MPI_LAUNCHERS.contains(&name) => stub(Way::Shell("/bin/sh".into())),
        _ => unless_asked(Watching::UnknownCommand),
    }
}

fn is_python(name: &str) -> bool {
    name.strip_prefix("python").is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || ".t".contains(c)))
}

/// Whether the interpreter's options keep it from reading PYTHONPATH, or from running `sitecustomize`.
fn ignores_us<'a>(arguments: impl Iterator<Item = &'a str>) -> bool {
    for option in arguments.map_while(|argument| argument.strip_prefix('-')) {
        // What follows one of these letters is its value.
        let (switches, is_last) = option.split_once(['c', 'm', 'W', 'X']).map_or((option, false), |(it, _)| (it, true));
        if switches.contains(['I', 'E', 'S']) || is_last {
            return switches.contains(['I', 'E', 'S']);
        }
    }
    false
}

impl Way {
    pub(super) fn extend(self, container: &mut Container, directory: &str, inherited: Option<&Inherited>) {
        let (command, prefix) = match self {
            Self::Variable => return edit_variable(container, directory, inherited),
            Self::Shell(shell) => (container.command.as_mut(), by_shell(shell, directory)),
            Self::SshHook => (ssh::hook_mut(container), by_shell("/bin/sh".into(), directory)),
            Self::Python(python) => {
                (container.command.as_mut(), vec![python, "-S".into(), "-c".into(), STUB.into(), directory.into()])
            }
        };
        if let Some(command) = command {
            command.splice(0..0, prefix);
        }
    }
}

fn by_shell(shell: String, directory: &str) -> Vec<String> {
    let script = format!(r#"export {PATH}="{directory}${{{PATH}:+:}}${{{PATH}:-/}}"; exec "$@""#);
    // The image's start-up files, such as BASH_ENV, are to run once, in the user's shell.
    let quiet = match shell.rsplit('/').next() {
        Some("bash") => Some("--posix".into()),
        Some("zsh") => Some("-f".into()),
        _ => None,
    };
    [shell].into_iter().chain(quiet).chain(["-c".into(), script, "traintrace".into()]).collect()
}

fn edit_variable(container: &mut Container, directory: &str, inherited: Option<&Inherited>) {
    let inherits_path = Inherited::provides(inherited, container, PATH) == Some(true);
    let alias = env::free_name(&format!("{PATH}_USER"), '_', |name| Inherited::is_set(inherited, container, name));
    let variables = container.env.get_or_insert_default();
    match variables.iter().rposition(|variable| variable.name == PATH) {
        Some(at) if variables[at].value_from.is_some() => {
            variables.insert(at + 1, env::literal(PATH, format!("{directory}:$({alias})")));
            variables[at].name = alias;
        }
        Some(at) => {
            let theirs = variables[at].value.take().filter(|path| !path.is_empty());
            variables[at].value = Some(theirs.map_or(directory.into(), |theirs| format!("{directory}:{theirs}")));
        }
        None if inherits_path => variables.push(env::literal(PATH, format!("{directory}:$({PATH})"))),
        None => variables.push(env::literal(PATH, directory)),
    }
}

#[cfg(test)]
mod tests {
    use Watching::{Entrypoint, ObserveMode, On, Stub, StubFailed, UnknownCommand};
    use serde_json::json;

    use super::*;
    use crate::testing::from;

    const BY_DEFAULT: Licence = Licence { asked: false, no_stub: None };

    fn way(command: &str, path: Option<&str>, licence: Licence) -> Result<(Way, Watching), Watching> {
        let command: Vec<_> = command.split_whitespace().collect();
        let env: Vec<_> = path.iter().map(|path| json!({"name": PATH, "value": path})).collect();
        choose(&from(json!({"name": "node", "command": command, "env": env})), None, licence)
    }

    #[test]
    fn by_default_only_a_way_that_masks_nothing_is_taken() {
        let (shell, python) = (|name: &str| Way::Shell(name.into()), |name: &str| Way::Python(name.into()));
        let table = [
            ("bash -c torchrun", None, Ok((shell("bash"), On))),
            ("/bin/sh train.sh", Some(""), Ok((shell("/bin/sh"), On))),
            ("sh -c PYTHONPATH=${PYTHONPATH:-}:/app", None, Ok((shell("sh"), On))),
            ("sh -c PYTHONPATH=${PYTHONPATH:-/app}", None, Err(UnknownCommand)),
            ("python -u train.py -I", None, Ok((python("python"), On))),
            ("/venv/bin/python3.13t -mISE", None, Ok((python("/venv/bin/python3.13t"), On))),
            ("python -uI train.py", None, Err(UnknownCommand)),
            ("python -u -Sc pass", Some("/app"), Err(UnknownCommand)),
            ("torchrun train.py", None, Ok((python("python3"), Stub))),
            ("accelerate launch train.py", None, Ok((python("python3"), Stub))),
            ("mpirun python train.py", None, Ok((shell("/bin/sh"), Stub))),
            ("torchrun train.py", Some("/app"), Ok((Way::Variable, On))),
            ("./train.sh", Some("/app"), Ok((Way::Variable, On))),
            ("./train.sh", None, Err(UnknownCommand)),
            ("python-config", None, Err(UnknownCommand)),
            ("", None, Err(Entrypoint)),
            ("", Some("/app"), Err(Entrypoint)),
        ];
        for (command, path, expected) in table {
            assert_eq!(way(command, path, BY_DEFAULT), expected, "{command}");
        }
    }

    #[test]
    fn with_no_stub_the_commands_own_interpreter_still_serves() {
        for why in [ObserveMode, StubFailed] {
            let licence = Licence { no_stub: Some(why), ..BY_DEFAULT };
            assert_eq!(way("torchrun", None, licence), Err(why));
            assert_eq!(way("mpirun", None, licence), Err(why));
            assert_eq!(way("python", None, licence), Ok((Way::Python("python".into()), On)));
        }
    }

    #[test]
    fn when_asked_the_variable_is_the_last_resort() {
        let asked = Licence { asked: true, no_stub: None };
        assert_eq!(way("torchrun", None, asked), Ok((Way::Python("python3".into()), Stub)));
        for command in ["", "./train.sh", "torchrun"] {
            assert_eq!(way(command, None, Licence { no_stub: Some(ObserveMode), ..asked }), Ok((Way::Variable, On)));
        }
    }

    #[test]
    fn the_kubelet_expands_nothing_in_a_prefix() {
        for text in [STUB.into(), by_shell("sh".into(), "/ours").concat()] {
            assert!(!text.contains("$(") && !text.contains("$$"), "{text}");
        }
    }
}
