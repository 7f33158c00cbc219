//! The estimates as Markdown, and their place on a page of the docs.

use anyhow::{Context, Result};
use peks_core::{Lwe, Preimage, Problem};

use crate::estimate::{Costs, Estimate};

const START: &str = "<!-- Written by `cargo xtask estimate --write-docs`. -->\n";
const END: &str = "<!-- End of the estimates. -->";

/// A row for each set, as its page shows it.
pub(crate) fn summary(estimates: &[Estimate]) -> String {
    let rows = estimates.iter().map(|Estimate { info, costs }| {
        let claim = info.claimed_bits.map(|bits| bits.to_string());
        let [classical, quantum] = [info.security_bits, info.quantum_bits()]
            .map(|bits| if costs.is_empty() { "none".to_owned() } else { bits.to_string() });
        let status = if info.insecure.is_some() { " (**insecure**)" } else { "" };
        [format!("`{}`{status}", info.name), classical, quantum, claim.unwrap_or_default()]
    });
    table(["set", "classical bits", "quantum bits", "its paper's claim"], rows)
}

/// A row for each problem, with all that a reader needs to estimate it by other means.
pub(crate) fn details(estimates: &[Estimate]) -> String {
    let rows = estimates
        .iter()
        .flat_map(|estimate| estimate.costs.iter().map(|costs| detail(estimate.info.name, costs)));
    let heads = [
        "set",
        "attack on",
        "n",
        "q",
        "sigma",
        "samples",
        "block size",
        "primal",
        "quantum",
        "dual",
        "hybrid",
    ];
    table(heads, rows)
}

fn detail(set: &str, costs: &Costs) -> [String; 11] {
    let (what, n, q, sigma, samples) = match costs.problem {
        Problem::Lwe(what, Lwe { n, q, sigma, samples, .. }) => (what, n, q, sigma, samples),
        Problem::Preimage(what, Preimage { n, q, length }) => {
            (what, n, q, length / (2.0 * n as f64).sqrt(), n)
        }
    };
    let bits = |cost: Option<f64>| cost.map(|cost| format!("{cost:.1}")).unwrap_or_default();
    [
        set.to_owned(),
        what.to_owned(),
        n.to_string(),
        if q < 1e12 { q.to_string() } else { format!("2^{:.1}", q.log2()) },
        if sigma < 1e4 { format!("{sigma:.2}") } else { format!("2^{:.1}", sigma.log2()) },
        samples.to_string(),
        costs.block_size.to_string(),
        bits(Some(costs.primal())),
        bits(Some(crate::attacks::QUANTUM * costs.block_size as f64)),
        bits(costs.dual),
        bits(costs.hybrid),
    ]
}

fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut lines = vec![heads.map(String::from)];
    lines.extend(rows);
    let widths: [usize; N] =
        std::array::from_fn(|i| lines.iter().map(|cells| cells[i].len()).max().unwrap_or(0));
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    let line = |cells: &[String; N]| {
        let cells = cells.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} "));
        cells.collect::<String>() + "|\n"
    };
    lines.iter().map(line).collect()
}

/// The page with this table between its markers.
pub(crate) fn placed(table: &str, page: &str) -> Result<String> {
    let (before, rest) = page.split_once(START).context("the estimates' first marker is gone")?;
    let (_, after) = rest.split_once(END).context("the estimates' last marker is gone")?;
    Ok(format!("{before}{START}\n{table}\n{END}{after}"))
}
