//! Python with the packages of `interop/requirements.txt`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::tools;

/// Installs what is missing, and gives the interpreter.
pub(crate) fn install(project: &Shell) -> Result<PathBuf> {
    let environment = tools::cache("python")?;
    let python = environment.join("bin/python");
    cmd!(project, "python3 -m venv {environment}").run()?;
    let pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];
    cmd!(project, "{python} {pip...} -r interop/requirements.txt").run()?;
    Ok(python)
}

/// Lints a script, and checks its layout and its types.
pub(crate) fn check(sh: &Shell, python: &Path, script: &Path) -> Result<()> {
    cmd!(sh, "{python} -m ruff check --no-cache {script}").run()?;
    cmd!(sh, "{python} -m ruff format --no-cache --check {script}").run()?;
    Ok(cmd!(sh, "{python} -m mypy --strict --follow-imports silent {script}").run()?)
}
