//! Lists the Python that the operator mounts in training pods, so that `src/inject/python.rs` can embed all of it.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

const ROOT: &str = "python/bootstrap";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={ROOT}");
    let mut entries = Vec::new();
    for path in modules(Path::new(ROOT))? {
        let name = path.strip_prefix(ROOT)?.to_string_lossy().replace('\\', "/");
        entries.push(format!(r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/{ROOT}/", {name:?})))"#));
    }
    entries.sort();
    fs::write(Path::new(&env::var("OUT_DIR")?).join("python_files.rs"), format!("&[{}]", entries.join(",\n")))?;
    Ok(())
}

fn modules(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(modules(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "py") {
            found.push(path);
        }
    }
    Ok(found)
}
