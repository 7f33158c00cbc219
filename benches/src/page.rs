//! Keeps the results on the docs' two performance pages current.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

const START: &str = "<!-- Written by `cargo xtask bench --write-docs`. -->\n";
const END: &str = "\n<!-- End of the results. -->";

/// A page of the docs that holds results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Page {
    /// What a user of `peks` and its server sees.
    Product,
    /// The schemes' own operations.
    Lab,
}

impl Page {
    /// Puts these sections on the page in the folder `docs`. With `keep_others`, the sections that
    /// they do not replace stay.
    pub fn write(self, docs: &Path, sections: &[String], keep_others: bool) -> Result<()> {
        let path = docs.join(match self {
            Self::Product => "performance.md",
            Self::Lab => "performance-lab.md",
        });
        let name = || path.display().to_string();
        let old = fs::read_to_string(&path).with_context(name)?;
        let new = update(&old, sections, keep_others).with_context(name)?;
        fs::write(&path, new).with_context(name)
    }
}

/// Returns the page with these sections, each opening with a `###` heading, between its markers.
///
/// A section replaces the one with its heading. With `keep_others` the rest stay, so that one group
/// can be measured again alone.
fn update(page: &str, sections: &[String], keep_others: bool) -> Result<String> {
    let (before, rest) = page.split_once(START).context("the results' first marker is gone")?;
    let (old, after) = rest.split_once(END).context("the results' last marker is gone")?;
    let kept = old.split("\n### ").skip(1).filter(|_| keep_others);
    let mut merged: Vec<String> = kept.map(|text| format!("### {text}")).collect();
    for section in sections {
        match merged.iter_mut().find(|old| old.lines().next() == section.lines().next()) {
            Some(old) => old.clone_from(section),
            None => merged.push(section.clone()),
        }
    }
    let results: String = merged.iter().flat_map(|section| ["\n", section]).collect();
    Ok([before, START, &results, END, after].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_replaced_in_place() -> Result<()> {
        let [a, b, new_a] = ["### A\n\n1\n", "### B\n\n2\n", "### A\n\n3\n"].map(String::from);
        let blank = format!("Before\n{START}{END}\nAfter\n");
        let full = update(&blank, &[a, b.clone()], false)?;
        let again = [new_a.clone()];
        assert_eq!(update(&full, &again, true)?, update(&blank, &[new_a, b], false)?);
        assert_eq!(
            update(&full, &again, false)?,
            format!("Before\n{START}\n### A\n\n3\n{END}\nAfter\n")
        );
        Ok(())
    }
}
