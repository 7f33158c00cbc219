//! The tokens of RTF.

#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Open,
    Close,
    /// A control word, with its number.
    Word(&'a str, Option<i32>),
    /// A backslash and a sign, other than the escapes that stand for a byte.
    Symbol(u8),
    /// A byte of text, in the code page of its font.
    Byte(u8),
}

pub(super) struct Tokens<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let (len, token) = match self.0 {
                [] => return None,
                // Writers wrap their lines anywhere.
                [b'\r' | b'\n' | 0, ..] => (1, None),
                [b'{', ..] => (1, Some(Token::Open)),
                [b'}', ..] => (1, Some(Token::Close)),
                [b'\\', b'\'', high, low, ..] => (4, byte(*high, *low).map(Token::Byte)),
                [b'\\', itself @ (b'\\' | b'{' | b'}'), ..] => (2, Some(Token::Byte(*itself))),
                [b'\\', letter, ..] if letter.is_ascii_alphabetic() => return Some(self.word()),
                [b'\\', sign, ..] => (2, Some(Token::Symbol(*sign))),
                [byte, ..] => (1, Some(Token::Byte(*byte))),
            };
            self.0 = &self.0[len..];
            if token.is_some() {
                return token;
            }
        }
    }
}

impl<'a> Tokens<'a> {
    fn word(&mut self) -> Token<'a> {
        self.0 = &self.0[1..];
        let name = self.take_while(0, u8::is_ascii_alphabetic);
        let is_negative = matches!(self.0, [b'-', b'0'..=b'9', ..]);
        let number: Option<i32> =
            self.take_while(is_negative.into(), u8::is_ascii_digit).parse().ok();
        // One space ends the word, and is no part of the text.
        self.0 = self.0.strip_prefix(b" ").unwrap_or(self.0);
        if let ("bin", Some(len @ 0..)) = (name, number) {
            self.0 = self.0.get(len as usize..).unwrap_or_default();
        }
        Token::Word(name, number)
    }

    /// Takes some ASCII: `first` bytes, and then those that pass a test.
    fn take_while(&mut self, first: usize, test: fn(&u8) -> bool) -> &'a str {
        let len = first + self.0[first..].iter().take_while(|byte| test(byte)).count();
        let (taken, rest) = self.0.split_at(len);
        self.0 = rest;
        str::from_utf8(taken).expect("it is ASCII")
    }
}

fn byte(high: u8, low: u8) -> Option<u8> {
    let digit = |digit| char::from(digit).to_digit(16);
    Some((16 * digit(high)? + digit(low)?) as u8)
}
