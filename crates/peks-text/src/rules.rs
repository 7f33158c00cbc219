//! The versions of the rules that turn a document into terms.

/// A version of the rules that turn a document into terms.
///
/// Terms are stored only as ciphertexts, so a record keeps the words that its sender gave it until
/// it is sealed again. Its body is read by the same rules, or an index would find in it what a
/// server's Test cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rules {
    /// Those of every record that names none.
    #[default]
    V1 = 1,
    /// They read escapes, unite variant spellings, find a Korean noun before its particle, and give
    /// a mail the terms of `cc:`, `mid:`, `is:mail` and `has:attachment`.
    V2 = 2,
}

impl Rules {
    /// Those by which this release seals.
    pub const CURRENT: Self = Self::V2;

    /// The number that stands for them in a record.
    pub const fn code(self) -> u8 {
        self as u8
    }

    /// The rules with this [code](Self::code), if this release knows them.
    pub fn from_code(code: u8) -> Option<Self> {
        [Self::V1, Self::V2].into_iter().find(|rules| rules.code() == code)
    }
}
