//! The releases that later versions must honour, as git remembers them.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

pub(crate) const LIST: &str = ".ci/releases";
const FROZEN: &str = ".ci/frozen/";

pub(crate) struct Release {
    pub(crate) commit: String,
    /// The folder under `frozen/` that holds samples of its formats.
    pub(crate) samples: String,
}

/// Every release that the list names or has ever named, so that no commit can excuse itself.
pub(crate) fn all(sh: &Shell) -> Result<Vec<Release>> {
    let is_shallow = cmd!(sh, "git rev-parse --is-shallow-repository").read();
    ensure!(
        is_shallow.context("this check compares with git's history; run it in a clone")? == "false",
        "this clone is shallow, and lacks the releases; run `git fetch --unshallow`"
    );
    let history =
        cmd!(sh, "git log --full-history --format= --patch --no-color -- {LIST}").read()?;
    let added = history.lines().filter_map(|line| line.strip_prefix('+'));
    let current = sh.read_file(LIST).unwrap_or_default();
    // This leaves out comments, and the `+++` that heads a patch.
    let is_entry = |line: &&str| line.starts_with(|first: char| first.is_ascii_hexdigit());
    let lines: BTreeSet<&str> = added.chain(current.lines()).filter(is_entry).collect();
    ensure!(!lines.is_empty(), "{LIST} names no release");
    lines.into_iter().map(|line| parse(sh, line)).collect()
}

/// The formats that were frozen ahead of their release, each as of the commit that added its file.
pub(crate) fn frozen_ahead(sh: &Shell) -> Result<Vec<Release>> {
    let flags = ["--full-history", "--no-renames", "--diff-filter=A", "--name-only", "--format=%H"];
    let additions = cmd!(sh, "git log {flags...} -- {FROZEN}").read()?;
    let mut commit = "";
    let mut frozen = Vec::new();
    for line in additions.lines().filter(|line| !line.is_empty()) {
        match line.strip_prefix(FROZEN) {
            Some(samples) => {
                frozen.push(Release { commit: commit.into(), samples: samples.into() })
            }
            None => commit = line,
        }
    }
    Ok(frozen)
}

fn parse(sh: &Shell, line: &str) -> Result<Release> {
    let (commit, samples) =
        line.split_once(' ').with_context(|| format!("{LIST}: `{line}` names no folder"))?;
    cmd!(sh, "git merge-base --is-ancestor {commit} HEAD")
        .quiet()
        .run()
        .with_context(|| format!("the release {commit} is not in this branch's history"))?;
    Ok(Release { commit: commit.into(), samples: samples.trim().into() })
}
