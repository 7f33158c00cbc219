//! Spellings that people treat as one word, from version 2 of the rules on.
//!
//! Most are those that Lucene's ICU folding unites. Unlike it, this keeps every mark that makes
//! another word, as in Hindi, Thai and Japanese.

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::korean::is_hangul;

const GRAVE: char = '\u{300}';
const ACUTE: char = '\u{301}';
const DIAERESIS: char = '\u{308}';

/// The usual spelling of a word, which is in lower case. It is decomposed, has a space
/// wherever the word falls apart, and may be empty.
pub(super) fn usual(word: &str) -> String {
    let mut usual = String::with_capacity(word.len());
    // Marks may have been typed in any order.
    for c in word.nfd() {
        let previous = usual.chars().next_back();
        if is_optional(c, previous) {
            continue;
        }
        // Korean writes its particles and counters directly after foreign words and numbers.
        if previous.is_some_and(|previous| is_hangul(previous) != is_hangul(c)) {
            usual.push(' ');
        }
        match plain_letter(c) {
            Some(plain) => usual.push_str(plain),
            None => usual.push(ascii_digit(c).unwrap_or(c)),
        }
    }
    usual
}

/// Whether writers may as well leave this out.
fn is_optional(c: char, previous: Option<char>) -> bool {
    match c {
        // They mark the stress in Russian, but make two letters of Macedonian.
        GRAVE | ACUTE => !matches!(previous, Some('г' | 'к')),
        DIAERESIS => previous == Some('е'),
        // Hebrew's points and accents.
        '\u{591}'..='\u{5C7}' => true,
        // Arabic's vowels, hamzas on letters, signs for recitation, and its stretching stroke.
        '\u{610}'..='\u{61A}' | '\u{64B}'..='\u{65F}' | '\u{670}' | '\u{640}' => true,
        '\u{6D6}'..='\u{6ED}' | '\u{8CA}'..='\u{8FF}' => true,
        // Syriac's vowels.
        '\u{711}' | '\u{730}'..='\u{74A}' => true,
        _ => false,
    }
}

/// What people type for a letter that Unicode does not decompose.
fn plain_letter(c: char) -> Option<&'static str> {
    Some(match c {
        'æ' => "ae",
        'ƀ' | 'ɓ' => "b",
        'ƈ' | 'ȼ' => "c",
        'đ' | 'ð' | 'ɖ' | 'ɗ' => "d",
        'ɇ' => "e",
        'ƒ' => "f",
        'ǥ' | 'ɠ' => "g",
        'ħ' => "h",
        'ɨ' => "i",
        'ȷ' | 'ɉ' => "j",
        'ƙ' => "k",
        'ł' | 'ƚ' | 'ɫ' => "l",
        'ŋ' | 'ɲ' => "n",
        'ø' => "o",
        'œ' => "oe",
        'ƥ' => "p",
        'ɍ' => "r",
        'ŧ' | 'ƭ' | 'ʈ' => "t",
        'þ' => "th",
        'ʉ' => "u",
        'ʋ' => "v",
        'ƴ' | 'ɏ' => "y",
        'ƶ' => "z",
        'ґ' => "г",
        // Alef wasla, to alef.
        '\u{671}' => "\u{627}",
        // Alef maksura and the Persian yeh, to yeh.
        '\u{649}' | '\u{6CC}' => "\u{64A}",
        // Keheh, to kaf.
        '\u{6A9}' => "\u{643}",
        // Teh marbuta and the forms of Urdu and Persian, to heh.
        '\u{629}' | '\u{6C1}' | '\u{6C3}' | '\u{6D5}' => "\u{647}",
        // Unicode counts these apostrophes as letters, but they are typed as `'`.
        'ʻ' | 'ʼ' => " ",
        _ => return None,
    })
}

pub(super) fn is_digit(c: char) -> bool {
    c.general_category() == GeneralCategory::DecimalNumber
}

fn ascii_digit(c: char) -> Option<char> {
    if !is_digit(c) {
        return None;
    }
    // Unicode keeps each script's digits in a row from 0 to 9. One such row may follow another.
    let before = ('\0'..c).rev().take_while(|&c| is_digit(c)).count();
    char::from_digit(before as u32 % 10, 10)
}
