//! Answers kubectl's own completion.

use clap::{Arg, Command};

enum Offer {
    Words(Vec<String>),
    Jobs,
    Files,
}

/// Candidates for the last of `words`, one a line, then kubectl's directive. `jobs` gets the words before it.
pub(super) async fn answer(
    root: Command,
    words: &[String],
    jobs: impl AsyncFn(&[String]) -> Option<Vec<String>>,
) -> String {
    let (partial, before) = words.split_last().map_or(("", words), |(partial, before)| (partial.as_str(), before));
    let candidates = match offer(root, before, partial) {
        Offer::Words(words) => words,
        Offer::Jobs => jobs(before).await.unwrap_or_default(),
        Offer::Files => return ":0\n".into(),
    };
    // 4 means that file names are not candidates.
    candidates.into_iter().filter(|it| it.starts_with(partial)).chain([":4".into()]).map(|line| line + "\n").collect()
}

fn offer(mut root: Command, before: &[String], partial: &str) -> Offer {
    root.build();
    let verb = before.iter().find_map(|word| root.find_subcommand(word));
    let arguments = || verb.unwrap_or(&root).get_arguments();
    let long = |flag: &Arg| Some(format!("--{}", flag.get_long()?));
    let is_last = |flag: &&Arg| {
        long(flag).into_iter().chain(flag.get_short().map(|it| format!("-{it}"))).any(|it| Some(&it) == before.last())
    };
    let flag = arguments().filter(|flag| flag.get_action().takes_values()).find(is_last);
    let argument = flag.or(arguments().find(|argument| argument.is_positional()));
    let choices = argument.map(Arg::get_possible_values).unwrap_or_default();
    let words = match verb {
        _ if partial.starts_with('-') => arguments().filter_map(long).collect(),
        _ if !choices.is_empty() => choices.iter().map(|choice| choice.get_name().into()).collect(),
        None if flag.is_none() => {
            root.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name().into()).collect()
        }
        // A run can be a trace file.
        _ if argument.is_some_and(|it| it.get_id() == "name") && !partial.starts_with(['.', '/', '~']) => {
            return Offer::Jobs;
        }
        _ => return Offer::Files,
    };
    Offer::Words(words)
}
