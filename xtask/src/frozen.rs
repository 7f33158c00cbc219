//! Refuses a change to the evidence that released formats still open: samples and pinned digests.
//!
//! What they must be is read from git's history, so there is no manifest to edit along with them.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use xshell::{Shell, cmd};

use crate::releases::{self, Release};

/// A release freezes every file under a folder of one of these names.
const FOLDERS: [&str; 3] = ["frozen", "vectors", "secret_keys"];

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let faults = Vec::from_iter(faults(sh)?);
    ensure!(
        faults.is_empty(),
        "{}\nPut these back. A new format gets a new version, and new samples beside the old.",
        faults.join("\n")
    );
    println!("Every released sample and pinned digest is unchanged.");
    Ok(())
}

/// What the working tree has changed or lost.
fn faults(sh: &Shell) -> Result<BTreeSet<String>> {
    let mut releases = releases::all(sh)?;
    releases.extend(releases::frozen_ahead(sh)?);
    let pinned = digests(sh, None)?;
    let mut faults = BTreeSet::new();
    for release in releases {
        for (path, blob) in frozen_files(sh, &release)? {
            if !sh.path_exists(&path) {
                faults.insert(format!("{path} is gone"));
            } else if cmd!(sh, "git hash-object --no-filters -- {path}").read()? != blob {
                faults.insert(format!("{path} has changed"));
            }
        }
        for (package, digest) in digests(sh, Some(&release.commit))?.difference(&pinned) {
            faults.insert(format!("{package} has lost the pinned digest {digest}"));
        }
    }
    Ok(faults)
}

/// The path and git's hash of each file that a release froze.
fn frozen_files(sh: &Shell, release: &Release) -> Result<BTreeMap<String, String>> {
    let Release { commit, samples } = release;
    let git = || cmd!(sh, "git -c core.quotePath=false");
    let mut files = BTreeMap::new();

    // Each line is `MODE blob HASH`, a tab and a path.
    for line in git().args(["ls-tree", "-r", commit]).read()?.lines() {
        let (path, blob) = entry(line, 2)?;
        if path.split('/').any(|part| FOLDERS.contains(&part)) {
            files.insert(path, blob);
        }
    }

    // A sample of the release's formats that came later stays as it was first committed.
    let additions = git()
        .args(["log", "--reverse", "--topo-order", "--diff-merges=first-parent", "--format="])
        .args(["--raw", "--no-abbrev", "--no-renames", "--diff-filter=A"])
        .arg(format!("{commit}..HEAD"))
        .read()?;
    // Each line is `:MODE MODE HASH HASH A`, a tab and a path.
    for line in additions.lines().filter(|line| line.starts_with(':')) {
        let (path, blob) = entry(line, 3)?;
        if format!("/{path}").contains(&format!("/frozen/{samples}/")) {
            files.entry(path).or_insert(blob);
        }
    }
    Ok(files)
}

/// The path in a line of git's, and the hash at this position before it.
fn entry(line: &str, position: usize) -> Result<(String, String)> {
    let parts = line.split_once('\t').and_then(|(fields, path)| {
        Some((path.to_owned(), fields.split(' ').nth(position)?.to_owned()))
    });
    parts.with_context(|| format!("cannot read git's `{line}`"))
}

/// Each Rust string of 32 hexadecimal digits outside a comment, in a commit or else in the working
/// tree. It comes with its package and not its file, since tests may move.
fn digests(sh: &Shell, commit: Option<&str>) -> Result<BTreeSet<(String, String)>> {
    let pattern = r#""[0-9a-f]{32}""#;
    let literal = Regex::new(pattern)?;
    let source = commit.unwrap_or("--untracked");
    let grep =
        cmd!(sh, "git grep --no-color --null --extended-regexp -e {pattern} {source} -- *.rs");
    // It exits with 1 if it finds nothing.
    let found = grep.ignore_status().output()?;
    ensure!(matches!(found.status.code(), Some(0 | 1)), "git grep failed in {source}");

    let mut digests = BTreeSet::new();
    for line in String::from_utf8(found.stdout)?.lines() {
        let (path, text) = line.split_once('\0').context("git grep names no file")?;
        let path = path.strip_prefix(&format!("{source}:")).unwrap_or(path);
        let package = Vec::from_iter(path.split('/').take_while(is_above_sources)).join("/");
        let code = text.split("//").next().unwrap_or(text);
        digests.extend(
            literal.find_iter(code).map(|digest| (package.clone(), digest.as_str().into())),
        );
    }
    Ok(digests)
}

fn is_above_sources(folder: &&str) -> bool {
    !matches!(*folder, "src" | "tests")
}
