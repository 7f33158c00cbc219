//! Reading a stamp, a few bytes at a time.

pub(super) const MONTHS: [&[u8; 3]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub(super) &'a [u8]);

impl Cursor<'_> {
    pub(super) fn skip(&mut self, any_of: &[u8]) -> Option<&mut Self> {
        self.0 = self.0.split_first().filter(|(byte, _)| any_of.contains(byte))?.1;
        Some(self)
    }

    pub(super) fn number(&mut self, len: usize) -> Option<u16> {
        let (digits, rest) = self.0.split_at_checked(len)?;
        let number = digits.iter().try_fold(0, |number, digit| {
            digit.is_ascii_digit().then(|| number * 10 + u16::from(digit - b'0'))
        })?;
        self.0 = rest;
        Some(number)
    }

    pub(super) fn month(&mut self) -> Option<u8> {
        let (name, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        MONTHS.iter().position(|month| *month == name).map(|index| index as u8 + 1)
    }

    pub(super) fn time(&mut self) -> Option<[u8; 3]> {
        let hour = self.number(2)?;
        let minute = self.skip(b":")?.number(2)?;
        let second = self.skip(b":")?.number(2)?;
        Some([hour as u8, minute as u8, second as u8])
    }

    /// Skips some text if it comes next, and says whether it did.
    pub(super) fn take(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text.as_bytes()).map(|rest| self.0 = rest).is_some()
    }

    /// Takes all bytes of a kind that come next.
    pub(super) fn run_of(&mut self, is_of_kind: fn(&u8) -> bool) -> &[u8] {
        let (run, rest) =
            self.0.split_at(self.0.iter().take_while(|byte| is_of_kind(byte)).count());
        self.0 = rest;
        run
    }

    /// A number of one digit or two.
    pub(super) fn small_number(&mut self) -> Option<u8> {
        self.number(2).or_else(|| self.number(1)).map(|number| number as u8)
    }

    /// Reads something that need not be there. If it is not, nothing is taken.
    pub(super) fn maybe<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    pub(super) fn is_at_end_of_word(&self) -> bool {
        !self.0.first().is_some_and(u8::is_ascii_alphanumeric)
    }
}
