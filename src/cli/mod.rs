//! The two command lines: `traintrace` and `kubectl traintrace`.

mod connect;
mod inject;
mod manifests;
pub mod operator;
pub mod plugin;
mod probe;
mod render;
pub(crate) mod run;
mod runtimes;
mod settings;

use std::{io::ErrorKind, process::ExitCode, sync::Arc};

use crate::delivery::transport;

/// Runs a command on one thread, and reports its failure in one line.
pub fn main(command: impl Future<Output = anyhow::Result<ExitCode>>) -> ExitCode {
    Arc::unwrap_or_clone(transport::crypto()).install_default().ok();
    let result =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let result = runtime.block_on(command);
            // A name lookup that hangs must not hold up the exit.
            runtime.shutdown_background();
            result
        });
    result.unwrap_or_else(|error| {
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// Writes to standard output, dropping colour unless that is a terminal.
fn print(text: &str) -> std::io::Result<()> {
    std::io::Write::write_all(&mut anstream::stdout(), text.as_bytes())
}
