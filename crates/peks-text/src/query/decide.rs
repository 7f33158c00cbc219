//! Answers a query from a record's header, where that is enough.

use std::cmp::Ordering;

use super::matcher::Matcher;
use super::{Expr, Phrase, Provenance, Query, Test};
use crate::read::{self, Section, Sink};
use crate::term::{Field, WHOLE_LEN};
use crate::{Date, Description, Facts, Format, Rules, Term, Unindexed};

/// Whether a record is a hit, as far as its header tells.
///
/// In this order, AND is the minimum and OR the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It is not.
    No,
    /// Only [`Query::hits`] can tell.
    NeedsBody,
    /// It is one hit. A log never gets this verdict, since its hits are lines.
    Yes,
}

impl Verdict {
    pub(super) fn of(certain: bool) -> Self {
        if certain { Self::Yes } else { Self::No }
    }
}

impl Query {
    /// Decides the query for the record whose terms are those for which `has` holds.
    ///
    /// Single words, dates, sources, labels and file names need no body, under any
    /// operators. Phrases need it only if all their words are present.
    pub fn decide(
        &self,
        description: &Description,
        facts: &Facts,
        mut has: impl FnMut(&Term) -> bool,
    ) -> Verdict {
        let mut matcher = Matcher::new(&self.phrases, description.rules);
        read::description(description, &mut matcher);
        for (section, header) in [(Section::From, &facts.from), (Section::Subject, &facts.subject)]
        {
            // A header that was cut may end in part of a word, which must not match as a whole one.
            if let Some(text) = header.as_ref().filter(|text| text.len() < Facts::HEADER_LEN) {
                matcher.passage(section, text);
            }
        }
        // What holds of a log as a whole may be false of any one line.
        let at_best = if description.has_lines() { Verdict::NeedsBody } else { Verdict::Yes };
        let unindexed = Verdict::of(!facts.unindexed.is_empty()).min(at_best);
        let dates = (facts.first, facts.last);
        let known = Known { query: self, description, facts, dates, unindexed };
        let verdict = known.verdict(&self.root, &mut |index| {
            if matcher.seen.found[index] {
                Verdict::Yes
            } else {
                in_body(&self.phrases[index], description, facts, &mut has).min(at_best)
            }
        });
        verdict.min(at_best)
    }
}

/// Whether the body holds `phrase`, going by the terms.
fn in_body(
    phrase: &Phrase,
    description: &Description,
    facts: &Facts,
    has: &mut impl FnMut(&Term) -> bool,
) -> Verdict {
    let body_has_field = match phrase.field {
        _ if description.keywords_only => false,
        Field::Text | Field::Structure => description.format != Format::Binary,
        Field::Name => facts.attachments > 0,
        Field::Label => false,
        _ => description.is_mail(),
    };
    if !body_has_field {
        return Verdict::No;
    }
    if phrase.field == Field::Structure
        || phrase.field == Field::Cc && description.rules == Rules::V1
    {
        // It has no terms for this field.
        return Verdict::NeedsBody;
    }
    if !phrase.whole_words().iter().all(|word| has(&Term::new(phrase.field, word))) {
        // A missing term proves nothing if indexing stopped at its limit.
        let has_all_terms = !facts.unindexed.contains(&Unindexed::TooManyWords);
        return if has_all_terms { Verdict::No } else { Verdict::NeedsBody };
    }
    // Terms tell neither the order of words, nor their beginnings, nor a long word's end.
    match &phrase.words[..] {
        [word] if !phrase.whole_words().is_empty() && word.len() <= WHOLE_LEN => Verdict::Yes,
        _ => Verdict::NeedsBody,
    }
}

/// All that a query asks about a record or a line, apart from its words.
pub(super) struct Known<'a> {
    /// It has the answers that only an owner can give.
    pub(super) query: &'a Query,
    pub(super) description: &'a Description,
    pub(super) facts: &'a Facts,
    /// The date lies between these.
    pub(super) dates: (Date, Date),
    pub(super) unindexed: Verdict,
}

impl Known<'_> {
    pub(super) fn verdict(&self, expr: &Expr, phrase: &mut dyn FnMut(usize) -> Verdict) -> Verdict {
        match expr {
            Expr::All(parts) => {
                parts.iter().fold(Verdict::Yes, |all, part| all.min(self.verdict(part, phrase)))
            }
            Expr::Any(parts) => {
                parts.iter().fold(Verdict::No, |any, part| any.max(self.verdict(part, phrase)))
            }
            Expr::Not(inner) => match self.verdict(inner, phrase) {
                Verdict::NeedsBody => Verdict::NeedsBody,
                verdict => Verdict::of(verdict == Verdict::No),
            },
            Expr::Test(Test::Noun(_)) if self.description.rules == Rules::V1 => Verdict::No,
            Expr::Test(Test::Phrase(index) | Test::Noun(index)) => phrase(*index),
            Expr::Test(Test::State(index)) => {
                Verdict::of(self.query.answers.get(*index) == Some(&true))
            }
            // Such a record has no terms for its date or source, and the plan must agree.
            Expr::Test(_) if self.description.keywords_only => Verdict::No,
            Expr::Test(Test::Unindexed) => self.unindexed,
            Expr::Test(Test::Mail) => Verdict::of(self.description.is_mail()),
            Expr::Test(Test::Attachment) => Verdict::of(self.facts.has_attachment()),
            Expr::Test(Test::MessageId(id)) => Verdict::of(self.facts.message_id() == Some(id)),
            Expr::Test(Test::Source(_)) if self.query.provenance == Provenance::Claimed => {
                Verdict::No
            }
            Expr::Test(Test::Source(name)) => Verdict::of(name.fits(&self.description.source)),
            Expr::Test(Test::Verified) => {
                Verdict::of(self.query.provenance == Provenance::Verified)
            }
            Expr::Test(Test::Dates(range)) => {
                let locate = range.locator(self.facts.offset);
                match (locate(self.dates.0), locate(self.dates.1)) {
                    (Ordering::Greater, _) | (_, Ordering::Less) => Verdict::No,
                    (Ordering::Equal, Ordering::Equal) => Verdict::Yes,
                    _ => Verdict::NeedsBody,
                }
            }
        }
    }
}
