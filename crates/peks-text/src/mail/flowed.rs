//! Text in `format=flowed` with `delsp=yes` (RFC 3676), where a space before a line end was put
//! there to wrap the line, perhaps inside a word.

use crate::Rules;

/// The text with each wrapped line whole again.
pub(super) fn joined(text: &[u8], rules: Rules) -> Vec<u8> {
    // The first rules leave the marks of a quote, and the space after them, inside the word.
    let knows_quotes = rules >= Rules::V2;
    let depth = |line: &[u8]| line.iter().take_while(|&&byte| knows_quotes && byte == b'>').count();

    let mut joined = Vec::with_capacity(text.len());
    let mut lines = text.split_inclusive(|&byte| byte == b'\n').peekable();
    let mut continues = false;
    while let Some(line) = lines.next() {
        let mut rest = line;
        if continues && knows_quotes {
            rest = &line[depth(line)..];
            rest = rest.strip_prefix(b" ").unwrap_or(rest);
        }
        let unwrapped = rest.strip_suffix(b" \n").or_else(|| rest.strip_suffix(b" \r\n"));
        let content = unwrapped.unwrap_or(rest);
        joined.extend_from_slice(content);

        // The space in the signature's mark `-- ` wraps nothing.
        continues = unwrapped.is_some()
            && !joined.ends_with(b"\n--")
            && lines.peek().is_none_or(|next| depth(next) == depth(line));
        if !continues {
            joined.extend_from_slice(&rest[content.len()..]);
        }
    }
    joined
}
