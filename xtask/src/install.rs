//! Installing as a stranger would: from a git URL, and from the packages alone.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{CARGO, PRIVATE, target_dir};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn run(project: &Shell) -> Result<()> {
    let root = project.current_dir();
    let sh = &Shell::new()?;
    let folder = sh.create_temp_dir()?;
    sh.change_dir(folder.path());
    // The builds share their dependencies, and are not optimised.
    sh.set_var("CARGO_TARGET_DIR", target_dir(project).join("install"));
    sh.set_var("CARGO_PROFILE_DEV_DEBUG", "false");

    cmd!(sh, "git init --quiet repository").run()?;
    let git =
        || cmd!(sh, "git -C repository -c user.name=xtask -c user.email=xtask@example.org").quiet();
    git().arg("--work-tree").arg(&root).args(["add", "--all"]).run()?;
    git().args(["commit", "--quiet", "--message", "The working tree"]).run()?;
    let url = format!("file://{}/repository", folder.path().display());
    cmd!(sh, "{CARGO} install --debug --locked --root from-git --git {url} peks-cli").run()?;
    demo(sh, &folder.path().join("from-git"))?;

    let excluded = PRIVATE.map(|name| format!("--exclude={name}"));
    cmd!(project, "{CARGO} package --workspace {excluded...} --allow-dirty --no-verify --quiet")
        .run()?;
    let mut patches = "[patch.crates-io]\n".to_owned();
    let suffix = format!("-{VERSION}.crate");
    for package in project.read_dir(target_dir(project).join("package"))? {
        if let Some(name) =
            package.file_name().and_then(|name| name.to_str()?.strip_suffix(&suffix))
        {
            cmd!(sh, "tar -xzmf {package}").quiet().run()?;
            patches += &format!("{name}.path = '{name}-{VERSION}'\n");
        }
    }
    // The packages stand in for a registry that has them.
    sh.write_file(".cargo/config.toml", patches)?;
    for name in ["peks-cli", "peks-server", "peks-lab"] {
        let package = format!("{name}-{VERSION}");
        sh.copy_file(root.join("Cargo.lock"), &package)?;
        cmd!(sh, "{CARGO} update --quiet --workspace --manifest-path {package}/Cargo.toml")
            .run()?;
        cmd!(sh, "{CARGO} install --quiet --debug --locked --root from-packages --path {package}")
            .run()?;
    }
    demo(sh, &folder.path().join("from-packages"))?;

    let manifest = format!(
        "[package]\nname = 'outside'\nedition = '2024'\n[dependencies]\npeks = '{VERSION}'\ntempfile = '3'\n"
    );
    sh.write_file("outside/Cargo.toml", manifest)?;
    sh.write_file("outside/src/main.rs", project.read_file("crates/peks/examples/inbox.rs")?)?;
    sh.copy_file(root.join("Cargo.lock"), "outside")?;
    cmd!(sh, "{CARGO} run --quiet --manifest-path outside/Cargo.toml").run()?;
    println!("It installs from git and from its packages, and an outside crate runs on them.");
    Ok(())
}

fn demo(sh: &Shell, prefix: &Path) -> Result<()> {
    let shown = sh.cmd(prefix.join("bin/peks")).arg("demo").read()?;
    ensure!(shown.contains("By the index: "), "the installed demo printed:\n{shown}");
    Ok(())
}
