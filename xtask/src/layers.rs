//! Holds the workspace to the layers that the architecture page shows.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{CARGO, PRIVATE};

const PAGE: &str = "docs/architecture.md";

pub(crate) fn run(sh: &Shell) -> Result<()> {
    let page = sh.read_file(PAGE)?;
    let depths = depths(&page);
    let depth_of = |name: &str| {
        depths.get(name).copied().with_context(|| format!("{PAGE} gives {name} no layer"))
    };
    let members = local_crates(sh, &["--workspace", "--depth", "0"])?;
    for name in depths.keys() {
        ensure!(members.iter().any(|member| member == name), "{PAGE} names no crate in {name}");
    }
    for member in members.iter().filter(|member| !PRIVATE.contains(&member.as_str())) {
        let depth = depth_of(member)?;
        for used in local_crates(sh, &["--package", member, "--depth", "1"])? {
            let is_below = used == *member || depth_of(&used)? > depth;
            ensure!(is_below, "{member} uses {used}, which {PAGE} does not show below it");
        }
    }
    println!("Each of {} crates uses only the layers below its own.", depths.len());
    Ok(())
}

/// Each crate's layer, counted from the top. A row that names no layer continues the one above.
fn depths(page: &str) -> BTreeMap<&str, usize> {
    let table = page.lines().skip_while(|line| !line.starts_with("| Layer |"));
    let mut depths = BTreeMap::new();
    let mut depth = 0;
    for row in table.take_while(|line| line.starts_with('|')).skip(2) {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        depth += usize::from(!cells[1].is_empty());
        depths.extend(cells[2].split(", ").map(|name| (name.trim_matches('`'), depth)));
    }
    depths
}

/// The crates of this workspace in a dependency tree.
fn local_crates(sh: &Shell, flags: &[&str]) -> Result<Vec<String>> {
    let tree = cmd!(sh, "{CARGO} tree --all-features --edges normal --prefix none {flags...}");
    // Cargo shows the folder of each crate that comes from no registry.
    let root = sh.current_dir().canonicalize()?.display().to_string();
    let tree = tree.read()?;
    let local = tree.lines().filter(|line| line.contains(&root));
    Ok(local.filter_map(|line| line.split_whitespace().next()).map(String::from).collect())
}
