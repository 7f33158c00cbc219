//! Which words a half-remembered `word~` stands for. The rules know no language.

/// The most letters in a word before a `~`. Comparing takes the square of that.
pub(super) const MAX_LETTERS: usize = 64;

/// A shorter word stands only for itself.
const MIN_LETTERS: usize = 3;
/// How many letters two forms of a word share at least, and how many each may have after those.
const MIN_STEM: usize = 4;
const MAX_ENDING: usize = 4;

/// Whether `word` is `asked` with another ending, or with a typo.
pub(super) fn is_similar(asked: &str, word: &str) -> bool {
    let asked_len = asked.chars().count();
    if asked_len < MIN_LETTERS {
        return asked == word;
    }
    let word_len = word.chars().count();

    let stem = asked.chars().zip(word.chars()).take_while(|(a, b)| a == b).count();
    let has_stem = stem >= MIN_STEM.min(asked_len) && 2 * stem > asked_len;
    if has_stem && asked_len - stem <= MAX_ENDING && word_len - stem <= MAX_ENDING {
        return true;
    }

    let typos = match asked_len {
        ..4 => 0,
        4..8 => 1,
        8.. => 2,
    };
    // Each letter that is foreign to the asked word is a typo, and counting those is much cheaper.
    asked_len.abs_diff(word_len) <= typos
        && word.chars().filter(|&letter| !asked.contains(letter)).count() <= typos
        && strsim::osa_distance(asked, word) <= typos
}
