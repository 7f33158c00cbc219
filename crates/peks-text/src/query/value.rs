//! What the value of a term tests for.

use jiff::ZonedDateTime;

use super::state::{Asked, Name};
use super::token::QUOTES;
use super::{
    DateRange, Ending, Expr, Phrase, Query, StateTest, Test, foreign, similar, structured,
};
use crate::escapes::Unescaped;
use crate::index::{ATTACHMENT, MAIL, UNINDEXED, VERIFIED};
use crate::term::Field;
use crate::words::korean::is_hangul;
use crate::words::{Splitter, fold};
use crate::{Flag, Rules, folder};

/// Reads a value of `field`. The phrases and state tests that it stands for are added to `query`.
pub(super) fn parse(
    field: Field,
    value: &str,
    is_positive: bool,
    now: &dyn Fn() -> ZonedDateTime,
    query: &mut Query,
) -> Result<Expr, String> {
    if field == Field::Text {
        return structured::parse(value, is_positive, query);
    }
    if Field::OF_WORDS.contains(&field) {
        return words(field, value, is_positive, query);
    }
    let bare = value.replace(QUOTES, "");
    if bare.trim().is_empty() {
        return Err("the value is empty".into());
    }
    Ok(Expr::Test(match (field, &*bare.to_lowercase()) {
        (Field::Date, _) => match DateRange::parse(&bare, &now()) {
            Ok(range) => Test::Dates(range),
            Err(fault) => return Err(foreign::date(&bare).unwrap_or(fault.into())),
        },
        (Field::Source, _) | (Field::Is, VERIFIED) => {
            query.asks_provenance = true;
            if field == Field::Source { Test::Source(name(&bare)) } else { Test::Verified }
        }
        (Field::MessageId, _) => {
            Test::MessageId(bare.trim_start_matches('<').trim_end_matches('>').to_owned())
        }
        (Field::Is, UNINDEXED) => Test::Unindexed,
        (Field::Is, MAIL) => Test::Mail,
        // notmuch has a tag for it.
        (Field::Has | Field::Tag, ATTACHMENT | "attachments") => Test::Attachment,
        (Field::Has, _) => return Err("only has:attachment is known".into()),
        _ => ask(query, state(field, &bare)?),
    }))
}

fn state(field: Field, value: &str) -> Result<Asked, String> {
    Ok(match (field, Flag::from_name(value)) {
        (Field::Folder, _) => {
            // notmuch has the maildir's own name, such as `.Clients.Mill`.
            let is_dotted = value.starts_with('.');
            let names =
                if is_dotted { folder::names_of_maildir(value) } else { vec![value.into()] };
            Asked::Folder(name(&folder::path(names)))
        }
        (Field::Thread, _) if value.len() <= 32 && value.chars().all(|c| c.is_ascii_hexdigit()) => {
            Asked::Thread(value.to_ascii_lowercase())
        }
        (Field::Thread, _) => return Err("give the id of any mail in the thread".into()),
        (Field::Tag, Some((Flag::Tag(_), _)) | None) => Asked::Tag(name(value)),
        (_, Some((Flag::Tag(_), _)) | None) => return Err(foreign::state(value)),
        (_, Some((flag, true))) => Asked::Flag(flag),
        (_, Some((_, false))) => Asked::Unread,
    })
}

fn name(value: &str) -> Name {
    let stem = value.strip_suffix('*');
    Name { folded: fold(stem.unwrap_or(value)), is_prefix: stem.is_some() }
}

fn ask(query: &mut Query, asked: Asked) -> Test {
    query.state_tests.push(StateTest(asked));
    Test::State(query.state_tests.len() - 1)
}

pub(super) fn words(
    field: Field,
    value: &str,
    is_positive: bool,
    query: &mut Query,
) -> Result<Expr, String> {
    // A quote inside a term separates words, as it does in a text.
    let spaced = value.replace(QUOTES, " ");
    let (text, ending) = if value.ends_with('~') {
        // Within quotes, a tilde is punctuation.
        (value, Ending::Similar)
    } else if value.trim_end_matches(QUOTES).ends_with('*') {
        (spaced.trim_end_matches([' ', '*']), Ending::Prefix)
    } else {
        (&*spaced, Ending::Exact)
    };
    let first = query.phrases.len();
    let sealed = any_reading(field, text, ending, is_positive, &mut query.phrases)?;
    if field != Field::Label {
        return Ok(sealed);
    }
    let asked = Asked::Label(query.phrases[first..].to_vec());
    Ok(Expr::Any(vec![sealed, Expr::Test(ask(query, asked))]))
}

/// Tests for the words of `text` however a record may hold them. Mostly there is one way.
pub(super) fn any_reading(
    field: Field,
    text: &str,
    ending: Ending,
    is_positive: bool,
    phrases: &mut Vec<Phrase>,
) -> Result<Expr, String> {
    // Whoever pastes `spring%20menu` from a line means to find that line.
    let meant = Unescaped::of_query(text).text;
    let readings = [(text, Rules::CURRENT), (text, Rules::V1), (&meant, Rules::CURRENT)];
    let readings = readings.map(|(text, rules)| read(text, rules, ending));
    if let [Err(fault), Err(_), Err(_)] = &readings {
        return Err(fault.clone());
    }

    let first = phrases.len();
    let mut tests = Vec::new();
    let mut add = |phrase: Phrase, test: fn(usize) -> Test| {
        if !phrases[first..].contains(&phrase) {
            tests.push(Expr::Test(test(phrases.len())));
            phrases.push(phrase);
        }
    };
    for (words, ending) in readings.into_iter().flatten() {
        let phrase = Phrase { field, words, ending, is_positive };
        if ending == Ending::Exact && phrase.last().chars().all(is_hangul) {
            add(Phrase { ending: Ending::Noun, ..phrase.clone() }, Test::Noun);
        }
        add(phrase, Test::Phrase);
    }
    Ok(if tests.len() == 1 { tests.remove(0) } else { Expr::Any(tests) })
}

/// The words of `text` by some rules, and what the last of them stands for.
fn read(text: &str, rules: Rules, ending: Ending) -> Result<(Vec<String>, Ending), String> {
    let mut words = Vec::new();
    let mut end = 0;
    Splitter::new(rules).split(text, &mut |word, span| {
        words.push(word.to_owned());
        end = span.end;
    });
    if words.is_empty() {
        return Err("this has no letters or digits, and only words can be searched for".into());
    }
    if words.iter().any(|word| word.len() > Query::MAX_LEN) {
        return Err("this word is too long; search for its beginning, with a * after it".into());
    }
    match ending {
        Ending::Similar if words.len() > 1 || words[0].chars().count() > similar::MAX_LETTERS => {
            let most = similar::MAX_LETTERS;
            Err(format!("a ~ can only follow one word, of up to {most} letters"))
        }
        // In `10.0.*` the last word is complete.
        Ending::Prefix if end < text.len() as u64 => Ok((words, Ending::Exact)),
        _ => Ok((words, ending)),
    }
}
