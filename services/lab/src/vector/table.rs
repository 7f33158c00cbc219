//! Vectors without brackets: which lines are titles, and whether the rest is one row or one column.

use anyhow::{Result, bail, ensure};

use super::row::{Row, counts_from, rows};
use super::{Cell, index, number};
use crate::remark;

/// The entries of `text`. `name` is for the notes on what was left out.
pub(super) fn cells<'a>(
    name: &str,
    text: &'a str,
) -> Result<impl Iterator<Item = Cell<'a>> + Clone> {
    let rows = rows(1, text);
    // When pandas prints a series, which always has an index, it ends with the type.
    let footer = rows.clone().last().filter(|row| row.text.contains("dtype: "));
    let rows = rows.filter(move |row| footer.is_none_or(|footer| row.line < footer.line));
    let title = last_title(rows.clone())?;
    let rows = rows.filter(move |row| title.is_none_or(|title| row.line > title.line));
    let Some(first) = rows.clone().next() else {
        ensure!(title.is_some(), "it holds no numbers; check the path");
        bail!("it holds no numbers at the start of a line; check the path, or save it as CSV");
    };
    if title.is_some() {
        remark(&format!("note: {name}: taking what stands above line {} for a title", first.line));
    }

    let has_index = if footer.is_some() {
        true
    } else if let Some(header) = title.filter(|title| !title.is_comment()) {
        index::is_marked(header, rows.clone())?
    } else {
        false
    };
    if rows.clone().nth(1).is_some() {
        if has_index {
            refuse_any(rows.clone().filter(|row| row.width() > 2), "")?;
            index::check(rows.clone())?;
        } else {
            refuse_tables(rows.clone(), title.is_some())?;
        }
    }
    if has_index {
        remark(&format!("note: {name}: taking the first column for an index"));
    }
    Ok(rows.flat_map(move |row| {
        // A row with only its index has an empty entry, which must not be passed over.
        let missing = (has_index && row.width() == 1).then_some("");
        row.cells().skip(has_index.into()).chain(missing).map(move |cell| (row.line, cell))
    }))
}

/// The last of the titles, comments and headers above the entries.
fn last_title<'a>(rows: impl Iterator<Item = Row<'a>> + Clone) -> Result<Option<Row<'a>>> {
    // An empty cell is a gap between titles, but after the last one it is a missing entry.
    let head = rows.clone().take_while(|row| row.is_title() || row.cells().all(str::is_empty));
    let title = head.filter(|row| row.is_title()).last();
    let mut rest = rows.filter(|row| title.is_none_or(|title| row.line > title.line));
    let Some(first) = rest.next() else { return Ok(title) };
    if rest.next().is_some_and(|next| index::is_numbered_header(first, next)) {
        return Ok(Some(first));
    }
    if let Some(title) = title.filter(|title| !title.is_comment()) {
        let has_number = title.cells().any(number::is_number);
        ensure!(
            !has_number || title.line + 1 < first.line,
            "line {} could be a title or hold an entry; if it is a title, put a blank line under it",
            title.line
        );
    }
    Ok(title)
}

/// Of several lines, each may hold one number. They may also be a run of numbers between spaces
/// that was wrapped, if that cannot be a matrix.
fn refuse_tables<'a>(rows: impl Iterator<Item = Row<'a>> + Clone, titled: bool) -> Result<()> {
    let wide = rows.clone().filter(|row| row.width() > 1);
    let Some(first) = wide.clone().next() else { return Ok(()) };
    let is_pairs = wide.clone().all(|row| row.width() == 2);
    let on_index = if is_pairs { format!("; {}", index::ADVICE) } else { String::new() };
    let is_numbered = [0, 1].into_iter().any(|n| counts_from(n, rows.clone().map(Row::first)));
    if is_pairs && is_numbered {
        return refuse_any(wide, &on_index);
    }
    if !is_pairs && is_row_under_header(rows.clone()) {
        return refuse_any(wide, "; it could be a header, which header=False leaves out");
    }
    refuse_any(wide.clone().filter(|row| titled || row.separator.is_some()), &on_index)?;

    // `1 000` could be a thousand, written with a space.
    ensure!(
        !rows.clone().all(|row| row.cells().skip(1).all(number::starts_with_group)),
        "line {} could be one number or several; put one number on each line, or all on one",
        first.line
    );
    // The first line of a matrix may be a header, or give its shape.
    let skipped = usize::from(rows.clone().nth(2).is_some());
    let mut widths = rows.map(Row::width).skip(skipped);
    let width = widths.next();
    if width > Some(1) && widths.all(|other| Some(other) == width) {
        let on_wrapping = "; if it is one vector that was wrapped, put it in [brackets]";
        return refuse_any(wide, if is_pairs { &on_index } else { on_wrapping });
    }
    Ok(())
}

/// Whether `rows` look like the one row of a pandas table, under its columns' numbers.
fn is_row_under_header<'a>(mut rows: impl Iterator<Item = Row<'a>>) -> bool {
    let [Some(header), Some(row), None] = [rows.next(), rows.next(), rows.next()] else {
        return false;
    };
    let leaves_room_for_index = header.is_indented && header.width() + 1 == row.width();
    leaves_room_for_index || counts_from(0, header.cells()) && header.width() <= row.width()
}

/// Refuses the first of `rows`, if there is one, as part of a table.
fn refuse_any<'a>(mut rows: impl Iterator<Item = Row<'a>>, advice: &str) -> Result<()> {
    let Some(row) = rows.next() else { return Ok(()) };
    bail!(
        "line {} holds several values and is not the only line, as in a matrix or with commas \
         inside numbers; keep one row or one column of plain numbers, with a point before any decimals{advice}",
        row.line
    )
}
