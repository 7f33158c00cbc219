//! Estimates the security of every parameter set, from the constants in its crate.

#![forbid(unsafe_code)]

mod attacks;
mod estimate;
mod sets;
mod tables;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::estimate::Estimate;

/// Estimate the security of every parameter set, and fail if a crate or a page says otherwise
#[derive(Parser)]
#[command(bin_name = "cargo xtask estimate")]
struct Options {
    /// Bring the tables in the docs up to date
    #[arg(long)]
    write_docs: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    for (page, sets) in sets::by_page() {
        let estimates: Vec<_> = sets.into_iter().map(Estimate::of).collect();
        println!("{}", tables::details(&estimates));
        check_crate(&estimates)?;
        if options.write_docs {
            fs::write(docs().join(page), page_with(&estimates, page)?)?;
        }
        check_page(&estimates, page)?;
    }
    println!("The crates and the docs state these figures. docs/estimates.md gives the method.");
    Ok(())
}

fn check_crate(estimates: &[Estimate]) -> Result<()> {
    let wrong = estimates.iter().filter(|estimate| !estimate.is_as_stated());
    let wrong: Vec<_> = wrong
        .map(|estimate| {
            let name = estimate.info.name;
            let stated = estimate.info.security_bits;
            format!("{name} states {stated} bits, and has {:.1}", estimate.classical())
        })
        .collect();
    ensure!(wrong.is_empty(), "{}; mend its `INFO`", wrong.join("; "));
    Ok(())
}

fn check_page(estimates: &[Estimate], page: &str) -> Result<()> {
    ensure!(
        page_with(estimates, page)? == read(page)?,
        "docs/{page} has other figures; run `cargo xtask estimate --write-docs`"
    );
    Ok(())
}

fn page_with(estimates: &[Estimate], page: &str) -> Result<String> {
    tables::placed(&tables::summary(estimates), &read(page)?).context(page.to_owned())
}

fn read(page: &str) -> Result<String> {
    fs::read_to_string(docs().join(page)).context(page.to_owned())
}

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")
}
