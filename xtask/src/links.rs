//! Keeps heavy dependencies out of the crates that promise to be light.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{CARGO, SENDER_ONLY};

/// A package, Cargo's flags for its features, and the crates that it must not link then.
const RULES: &[(&str, &[&str], &[&str])] = &[
    ("peks-client", &["--all-features"], &["rusqlite", "libsqlite3-sys"]),
    (
        "peks-seal",
        &["--all-features"],
        &["tokio", "rayon", "tonic", "hyper", "rustls", "mio", "rusqlite", "libsqlite3-sys"],
    ),
    ("peks-cli", &[SENDER_ONLY], &["rusqlite", "libsqlite3-sys", "peks-server", "axum", "tantivy"]),
];

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let known = linked(sh, &["--workspace", "--all-features"])?;
    for &(package, features, forbidden) in RULES {
        // A rule that names a misspelt or renamed crate would hold for ever.
        for &name in forbidden.iter().chain([&package]) {
            ensure!(known.contains(name), "no crate is named {name}; mend the rule in {}", file!());
        }
        let flags = [&["--package", package], features].concat();
        let shown = flags.join(" ");
        let linked = linked(sh, &flags)?;
        for &name in forbidden {
            ensure!(
                !linked.contains(name),
                "{package} links {name}; `cargo tree {shown} -e normal --invert {name}` shows why"
            );
        }
        println!("{package} {} links none of: {}.", features.join(" "), forbidden.join(", "));
    }
    Ok(())
}

/// The names of the crates that a build links on any platform, without those that only build it.
fn linked(sh: &Shell, flags: &[&str]) -> Result<BTreeSet<String>> {
    let tree = cmd!(sh, "{CARGO} tree --edges normal --target all --prefix none {flags...}");
    let tree = tree.read()?;
    Ok(tree.lines().filter_map(|line| line.split_whitespace().next()).map(String::from).collect())
}
