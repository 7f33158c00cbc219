//! The lines of a vector's file, and their cells.

/// What programs write for a missing number, besides errors such as `#N/A`. It is never a title.
const MISSING: [&str; 7] = ["nan", "na", "n/a", "null", "none", "inf", "infinity"];

/// A line is split at the first of these that it holds outside quotes, or else at spaces.
const SEPARATORS: [char; 3] = [';', ',', '\t'];

/// The lines of `text` that are not blank, numbered from `first_line`.
pub(super) fn rows(first_line: u32, text: &str) -> impl Iterator<Item = Row<'_>> + Clone {
    // Old Mac programs end a line with a carriage return alone.
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (first_line..).zip(lines).map(Row::new).filter(|row| !row.text.is_empty())
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub(super) line: u32,
    pub(super) text: &'a str,
    /// Absent if only spaces separate its cells.
    pub(super) separator: Option<char>,
    /// Its first cell is empty, even if [`Self::cells`] leaves that out.
    pub(super) starts_empty: bool,
    /// Its last cell is empty, which [`Self::cells`] always leaves out.
    pub(super) ends_empty: bool,
    pub(super) is_indented: bool,
}

impl<'a> Row<'a> {
    fn new((line, text): (u32, &'a str)) -> Self {
        let is_padding = |c: char| c.is_whitespace() || SEPARATORS.contains(&c);
        let ends_empty = text.trim_end_matches(' ').ends_with(SEPARATORS);
        let is_indented = text.starts_with(' ');
        let text = text.trim_end_matches(is_padding).trim_start_matches(' ');
        let starts_empty = text.starts_with(SEPARATORS) || text.starts_with("\"\"");
        // Empty cells may stand before the one number of a column, but in a row they are gaps.
        let alone = Some(text.trim_start_matches(is_padding)).filter(|t| !t.contains(is_padding));
        let text = alone.unwrap_or(text);
        // Split at its quotes, the text has every second piece outside them.
        let is_used = |&c: &char| text.split('"').step_by(2).any(|unquoted| unquoted.contains(c));
        let separator = SEPARATORS.into_iter().find(is_used);
        Self { line, text, separator, starts_empty, ends_empty, is_indented }
    }

    pub(super) fn cells(self) -> impl Iterator<Item = &'a str> + Clone {
        let mut in_quotes = false;
        let cells = self.text.split(move |c: char| {
            in_quotes ^= c == '"';
            c == self.separator.unwrap_or(' ') && !in_quotes
        });
        cells.filter(move |cell| self.separator.is_some() || !cell.is_empty()).map(|cell| {
            let cell = cell.trim();
            cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
        })
    }

    pub(super) fn first(self) -> &'a str {
        self.cells().next().unwrap_or_default()
    }

    pub(super) fn width(self) -> usize {
        self.cells().count()
    }

    pub(super) fn is_comment(self) -> bool {
        self.text.starts_with("# ")
    }

    /// Whether it is a comment, or starts with a word and, if delimited, holds only words.
    pub(super) fn is_title(self) -> bool {
        let mut cells = self.cells().filter(|cell| !cell.is_empty());
        self.is_comment()
            || cells.next().is_some_and(is_word) && (self.separator.is_none() || cells.all(is_word))
    }
}

pub(super) fn is_word(cell: &str) -> bool {
    cell.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_alphabetic)
        && !cell.starts_with('#')
        && !is_among(cell.trim_matches(['+', '-', '<', '>']), &MISSING)
}

pub(super) fn is_among(cell: &str, names: &[&str]) -> bool {
    names.iter().any(|name| cell.eq_ignore_ascii_case(name))
}

/// Whether there are several cells, and they are `start`, `start + 1` and so on.
pub(super) fn counts_from<'a>(start: u64, cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    cells.clone().nth(1).is_some() && (start..).zip(cells).all(|(n, cell)| cell.parse() == Ok(n))
}
