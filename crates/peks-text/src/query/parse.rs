//! The grammar:
//!
//! ```text
//! any  = all { "OR" all }
//! all  = one { [ "AND" ] one }
//! one  = "NOT" one | "(" any ")" | term
//! term = [ "+" ] [ "-" ] [ field ":" [ "-" ] ] ( "(" any ")" | value )
//! ```
//!
//! No space stands between the parts of a term.

use std::ops::Range;

use jiff::ZonedDateTime;

use super::token::{quoted, split_field, strip_exclusion, tokens};
use super::{Expr, ParseError, Query, foreign, habits, notes, value};
use crate::term::Field;

/// The clock is read only for a date.
pub(super) fn parse(text: &str, now: &dyn Fn() -> ZonedDateTime) -> Result<Query, ParseError> {
    if text.len() > Query::MAX_LEN {
        let span = text.floor_char_boundary(Query::MAX_LEN)..text.len();
        let message = format!("the query is longer than {} bytes", Query::MAX_LEN);
        return Err(ParseError::new(text, span, message));
    }
    let tokens = tokens(text)?;
    let mut parser = Parser { text, tokens, next: 0, now, query: Query::everything() };
    let root = parser.any(Scope { field: Field::Text, depth: 0, is_positive: true })?;
    match parser.take() {
        None => Ok(Query { root, ..parser.query }),
        Some(span) => Err(parser.error(span, "this parenthesis closes nothing")),
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Range<usize>>,
    next: usize,
    now: &'a dyn Fn() -> ZonedDateTime,
    /// All of it but the root.
    query: Query,
}

/// What a term inherits from the parentheses and negations around it.
#[derive(Clone, Copy)]
struct Scope {
    field: Field,
    depth: usize,
    is_positive: bool,
}

impl<'a> Parser<'a> {
    fn any(&mut self, scope: Scope) -> Result<Expr, ParseError> {
        let mut parts = vec![self.all(scope)?];
        while self.skip("OR") {
            parts.push(self.all(scope)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Any(parts) })
    }

    fn all(&mut self, scope: Scope) -> Result<Expr, ParseError> {
        let mut parts = vec![self.one(scope)?];
        while !matches!(self.peek(), None | Some("OR" | ")")) {
            self.skip("AND");
            parts.push(self.one(scope)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::All(parts) })
    }

    fn one(&mut self, scope: Scope) -> Result<Expr, ParseError> {
        let Some(span) = self.take() else {
            return Err(match self.tokens.last() {
                Some(last) => self.error(last.clone(), "a word must follow this"),
                None => self.error(0..0, "the query is empty; give a word to search for"),
            });
        };
        match &self.text[span.clone()] {
            "NOT" => self.negated(scope, Self::one),
            "(" => {
                let inner = self.any(self.deeper(scope)?)?;
                if !self.skip(")") {
                    return Err(self.error(span, "this parenthesis is never closed"));
                }
                Ok(inner)
            }
            ")" => Err(self.error(span, "a word must come before this parenthesis")),
            "AND" | "OR" => Err(self.error(
                span,
                "a word must come before this operator; to search for it, use lower case",
            )),
            token => self.term(scope, token),
        }
    }

    fn term(&mut self, scope: Scope, token: &'a str) -> Result<Expr, ParseError> {
        // `next` is already past this token.
        let previous = self.next.checked_sub(2).and_then(|index| self.token(index));
        let is_after_term = !matches!(previous, None | Some("(" | "AND" | "OR" | "NOT"));
        let is_before_term = !matches!(self.peek(), None | Some(")"));
        if is_after_term
            && is_before_term
            && let Some(advice) = habits::operator(token)
        {
            return Err(self.refusal(token, advice));
        }
        self.note(notes::lower_case_operator(token, is_after_term, is_before_term));

        // Elsewhere a plus makes a term required, which here it is anyway.
        let term = token.strip_prefix('+').filter(|rest| self.is_operand(rest)).unwrap_or(token);
        match strip_exclusion(term).filter(|rest| self.is_operand(rest)) {
            Some(rest) => self.negated(scope, |parser, scope| parser.field(scope, rest)),
            None => self.field(scope, term),
        }
    }

    fn field(&mut self, scope: Scope, term: &'a str) -> Result<Expr, ParseError> {
        let Some((field, value)) = split_field(term) else {
            if let Some(advice) = foreign::field(term) {
                return Err(self.refusal(term, &advice));
            }
            self.note(notes::misspelt_field(term));
            return self.value(scope, term);
        };
        let scope = Scope { field, ..scope };
        // Whoever writes `date:-2024-03` may mean "until then", so that stays a malformed date.
        // And a Message-ID may begin with anything.
        let may_exclude = !matches!(field, Field::Date | Field::MessageId);
        match strip_exclusion(value).filter(|rest| may_exclude && self.is_operand(rest)) {
            Some(rest) => self.negated(scope, |parser, scope| parser.value(scope, rest)),
            None => self.value(scope, value),
        }
    }

    fn value(&mut self, scope: Scope, value: &'a str) -> Result<Expr, ParseError> {
        // A group comes next, as in `from:(a OR b)`, and inherits the scope.
        if value.is_empty() && self.is_operand(value) {
            return self.one(scope);
        }
        let span = self.current();
        if value.is_empty() {
            let field = &self.text[span.clone()];
            let next = self.peek().unwrap_or_default();
            let message = format!("a value must follow the colon, without a space: {field}{next}");
            return Err(self.error(span, message));
        }
        if let Some(advice) = habits::group(value, &self.text[span.end..]) {
            return Err(self.error(span, advice));
        }
        if let Some(advice) = habits::value(scope.field, value) {
            return Err(self.refusal(value, &advice));
        }
        self.note(notes::value(scope.field, value));
        let expr = value::parse(scope.field, value, scope.is_positive, self.now, &mut self.query);
        expr.map_err(|message| match scope.field {
            // A log may well have `thread:main` or `is:down`.
            Field::Is | Field::Has | Field::Thread => {
                self.refusal(self.text[span].trim_start_matches(['+', '-']), &message)
            }
            _ => self.error(span, message),
        })
    }

    fn negated(
        &mut self,
        scope: Scope,
        operand: impl FnOnce(&mut Self, Scope) -> Result<Expr, ParseError>,
    ) -> Result<Expr, ParseError> {
        let scope = Scope { is_positive: !scope.is_positive, ..self.deeper(scope)? };
        Ok(Expr::Not(Box::new(operand(self, scope)?)))
    }

    /// Whether a sign or a field has something to apply to: the `rest` of its token, or a group.
    fn is_operand(&self, rest: &str) -> bool {
        !rest.is_empty() || self.text[self.current().end..].starts_with('(')
    }

    fn note(&mut self, note: Option<String>) {
        let unsaid = note.filter(|note| !self.query.notes.contains(note));
        self.query.notes.extend(unsaid);
    }

    /// Refuses the syntax of another program in `tail`, which ends the current token. It may as
    /// well be text from a log, so the message also shows how to search for that.
    fn refusal(&self, tail: &str, advice: &str) -> ParseError {
        let span = self.current();
        if !tail.contains(char::is_alphanumeric) {
            return self.error(span, advice);
        }
        let head = &self.text[span.start..span.end - tail.len()];
        self.error(span, format!("{advice}; to search for the text, write {head}{}", quoted(tail)))
    }

    fn deeper(&self, scope: Scope) -> Result<Scope, ParseError> {
        if scope.depth == Query::MAX_DEPTH {
            let message = format!("the query nests more than {} deep", Query::MAX_DEPTH);
            return Err(self.error(self.current(), message));
        }
        Ok(Scope { depth: scope.depth + 1, ..scope })
    }

    /// The token that was taken last.
    fn current(&self) -> Range<usize> {
        self.tokens[self.next - 1].clone()
    }

    fn token(&self, index: usize) -> Option<&'a str> {
        self.tokens.get(index).map(|span| &self.text[span.clone()])
    }

    fn peek(&self) -> Option<&'a str> {
        self.token(self.next)
    }

    fn take(&mut self) -> Option<Range<usize>> {
        self.next += 1;
        self.tokens.get(self.next - 1).cloned()
    }

    fn skip(&mut self, token: &str) -> bool {
        let found = self.peek() == Some(token);
        self.next += usize::from(found);
        found
    }

    fn error(&self, span: Range<usize>, message: impl Into<String>) -> ParseError {
        ParseError::new(self.text, span, message)
    }
}
