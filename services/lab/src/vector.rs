//! Vectors as people save them: a row or a column, with or without an index, a list in brackets,
//! or an array of NumPy.
//!
//! Whatever could be read in two ways is refused, since a misread vector gives a wrong product and
//! no error. Reading takes variable time: it happens once, on the owner's own file.

// The fuzzer includes this file by its path, and would look for these modules beside it.
#[path = "vector/index.rs"]
mod index;
#[path = "vector/list.rs"]
mod list;
#[path = "vector/npy.rs"]
mod npy;
#[path = "vector/number.rs"]
mod number;
#[path = "vector/row.rs"]
mod row;
#[path = "vector/table.rs"]
mod table;

use anyhow::{Context, Result, ensure};
use zeroize::Zeroizing;

use crate::remark;

/// No protocol takes more.
const MAX_ENTRIES: u64 = 1 << 24;

pub(crate) struct Vector {
    pub(crate) name: String,
    pub(crate) values: Zeroizing<Vec<f64>>,
    /// The line of each entry, counted from 1, if the file is text.
    lines: Vec<u32>,
}

/// The line and the text of an entry.
type Cell<'a> = (u32, &'a str);

impl Vector {
    pub(crate) fn read(name: &str, file: &[u8]) -> Result<Self> {
        let vector = if file.starts_with(npy::MAGIC) {
            Self { name: name.to_owned(), values: npy::values(file)?, lines: Vec::new() }
        } else {
            // `decode` obeys a byte order mark, so this also reads the UTF-16 of Windows programs.
            Self::parse(name, &Zeroizing::new(encoding_rs::UTF_8.decode(file).0.into_owned()))?
        };
        ensure!(!vector.values.is_empty(), "it holds no numbers; check the path");
        Ok(vector)
    }

    /// The entries as whole numbers: each times `scale` and rounded, or as they are if that is 1.
    pub(crate) fn scaled(&self, scale: u32) -> Result<Zeroizing<Vec<i32>>> {
        let mut entries = Zeroizing::new(Vec::with_capacity(self.values.len()));
        let mut squared_length = 0.0;
        let mut squared_change = 0.0;
        for (index, &value) in self.values.iter().enumerate() {
            let exact = value * f64::from(scale);
            let entry = exact.round_ties_even();
            let refusal = |why: &str| format!("{} is {value}, {why}", self.place(index));
            ensure!(value.is_finite(), refusal("which is not a number; fill it in"));
            ensure!(entry.abs() <= i32::MAX.into(), refusal("out of range; scale the vector down"));
            ensure!(
                scale > 1 || entry == exact,
                refusal("not a whole number; for decimals, the offer needs a --scale such as 1000")
            );
            squared_length += exact * exact;
            squared_change += (entry - exact) * (entry - exact);
            entries.push(entry as i32);
        }
        let change = (squared_change / squared_length).sqrt();
        ensure!(
            squared_length == 0.0 || entries.iter().any(|&entry| entry != 0),
            "every entry rounds to 0; the offer needs a larger --scale than {scale}"
        );
        // Less than this comes from binary fractions, not from dropping a digit.
        if change > 1e-12 {
            let name = &self.name;
            remark(&format!("note: {name}: rounding moves it by {change:.1e} of its length"));
        }
        Ok(entries)
    }

    /// Where a reader finds the entry with that index.
    pub(crate) fn place(&self, index: usize) -> String {
        place(self.lines.get(index).copied(), index)
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        ensure!(
            !text.contains('\0'),
            "it is not text or a .npy file; check the path, or save it as CSV in UTF-8"
        );
        let (line, json) = list::unwrap(text);
        if let Some(items) = list::inside(json, '[', ']') {
            Self::from_cells(name, list::items(line, items)?)
        } else if let Some(members) = list::inside(json, '{', '}') {
            Self::from_cells(name, list::members(line, members)?)
        } else {
            Self::from_cells(name, table::cells(name, text)?)
        }
    }

    fn from_cells<'a>(name: &str, cells: impl Iterator<Item = Cell<'a>> + Clone) -> Result<Self> {
        let marks = number::Marks::of(cells.clone());
        let count = cells.clone().count();
        ensure!(count as u64 <= MAX_ENTRIES, "it has over 2^24 entries; check the path");
        // A vector that grew would leave copies behind.
        let mut values = Zeroizing::new(Vec::with_capacity(count));
        let mut lines = Vec::new();
        for (index, (line, cell)) in cells.enumerate() {
            values.push(number::parse(cell, marks).with_context(|| place(Some(line), index))?);
            lines.push(line);
        }
        Ok(Self { name: name.to_owned(), values, lines })
    }
}

fn place(line: Option<u32>, index: usize) -> String {
    let line = line.map(|line| format!("line {line}: ")).unwrap_or_default();
    format!("{line}entry {}", index + 1)
}

#[cfg(test)]
#[path = "vector/tests.rs"]
mod tests;
