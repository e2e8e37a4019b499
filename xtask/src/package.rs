//! `cargo xtask package`: uses the crates as a stranger would, from outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{cargo, execute, root};

struct Package {
    name: String,
    version: String,
    features: Vec<String>,
}

/// A folder outside the checkout, where everything is built.
struct Outside(PathBuf);

pub(crate) fn run() -> Result<()> {
    let (packages, folder) = (published()?, tempfile::tempdir()?);
    let outside = Outside(folder.path().into());
    // Each package is built below, so cargo need not build it too.
    let unpublished = ["--exclude", "etalon-benches", "--exclude", "xtask"];
    execute(
        outside.cargo("package", &root()).args(["--workspace", "--no-verify"]).args(unpublished),
    )?;
    let mut patches = String::from("[patch.crates-io]\n");
    for Package { name, version, .. } in &packages {
        let archive = outside.0.join(format!("target/package/{name}-{version}.crate"));
        execute(Command::new("tar").arg("-xzf").arg(archive).current_dir(&outside.0))?;
        patches += &format!("{name}.path = {:?}\n", outside.0.join(format!("{name}-{version}")));
    }
    let patch_file = outside.0.join("patches.toml");
    fs::write(&patch_file, &patches)?;
    let url = format!("file://{}", root().canonicalize()?.display());

    for Package { name, version, features } in &packages {
        let unpacked = outside.0.join(format!("{name}-{version}"));
        if name == "etalon-cli" {
            outside.install(
                outside
                    .cargo("install", &unpacked)
                    .args(["--path", ".", "--config"])
                    .arg(&patch_file),
            )?;
            outside.install(outside.cargo("install", &outside.0).args(["--git", &url, name]))?;
            continue;
        }
        let program = readme_program(&fs::read_to_string(unpacked.join("README.md"))?)?;
        let from_package = format!("{name} = {version:?}\n{patches}");
        outside.program("run", &program, &from_package)?;
        outside.program("run", &program, &format!("{name}.git = {url:?}"))?;
        for chosen in features.chunks(1).chain([&[][..]]) {
            let alone =
                format!("version = {version:?}, default-features = false, features = {chosen:?}");
            outside.program(
                "build",
                "fn main() {}",
                &format!("{name} = {{ {alone} }}\n{patches}"),
            )?;
        }
        println!("{name}: runs from its package and from git, and each feature builds alone");
    }
    Ok(())
}

fn published() -> Result<Vec<Package>> {
    let output = cargo()
        .args(["metadata", "--no-deps", "--format-version=1"])
        .current_dir(root())
        .output()?;
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let package = |found: &Value| {
        let features = found["features"].as_object()?.keys().filter(|name| *name != "default");
        let (name, version) = (found["name"].as_str()?.into(), found["version"].as_str()?.into());
        Some(Package { name, version, features: features.cloned().collect() })
    };
    let all = metadata["packages"].as_array().into_iter().flatten();
    all.filter(|found| found["publish"].is_null())
        .map(package)
        .collect::<Option<_>>()
        .context("cargo's metadata")
}

/// The first Rust snippet, as a program.
fn readme_program(readme: &str) -> Result<String> {
    let snippet = readme.split_once("```rust\n").and_then(|(_, rest)| rest.split_once("```"));
    let lines = snippet.context("a README has no Rust snippet")?.0.lines();
    let body = Vec::from_iter(lines.map(|line| line.strip_prefix("# ").unwrap_or(line))).join("\n");
    Ok(format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{body}\n}}"))
}

impl Outside {
    fn cargo(&self, verb: &str, folder: &Path) -> Command {
        let mut command = cargo();
        command.args([verb, "--quiet"]).current_dir(folder);
        // Whether it builds and runs is the question here, and not how fast.
        command
            .env("CARGO_TARGET_DIR", self.0.join("target"))
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        command.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0");
        command
    }

    fn program(&self, verb: &str, source: &str, dependencies: &str) -> Result<()> {
        let folder = self.0.join("program");
        fs::create_dir_all(folder.join("src"))?;
        fs::write(folder.join("src/main.rs"), source)?;
        let manifest = "[package]\nname = \"program\"\nedition = \"2024\"\n[dependencies]\n";
        fs::write(folder.join("Cargo.toml"), format!("{manifest}{dependencies}"))?;
        // The versions that the project is tested with.
        fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
        execute(&mut self.cargo(verb, &folder))
    }

    fn install(&self, command: &mut Command) -> Result<()> {
        execute(command.args(["--debug", "--force", "--root"]).arg(&self.0))?;
        let data = root().join("benches/data/wine.train.csv.gz");
        execute(Command::new(self.0.join("bin/etalon")).arg("fit").arg(data))
    }
}
