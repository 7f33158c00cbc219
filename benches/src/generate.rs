//! Made-up mail and logs, about as long and as varied as real ones.

use std::fmt::Write;

use rand_chacha::ChaCha20Rng;
use rand_core::Rng;

/// A word that about one mail in 120 holds.
pub const RARE_WORD: &str = "urgent";
/// A word that nearly every mail holds.
pub const COMMON_WORD: &str = "to";

const VOCABULARY: f64 = 40_000.0;

/// An endless supply of text, the same in every run.
pub struct Generator {
    rng: ChaCha20Rng,
    serial: usize,
}

impl Default for Generator {
    fn default() -> Self {
        Self { rng: crate::rng(), serial: 0 }
    }
}

impl Generator {
    /// A plain mail of 2.6 kB on average.
    pub fn mail(&mut self) -> String {
        let mut mail = self.mail_header() + "Content-Type: text/plain; charset=us-ascii\n\n";
        // Most mails are short, and a few are very long.
        for _ in 0..self.log_uniform(130.0) {
            mail += &self.words(12);
            mail.push('\n');
        }
        if self.below(120) == 0 {
            mail += RARE_WORD;
            mail.push('\n');
        }
        mail
    }

    /// A mail with a few words and a binary attachment, of about `len` bytes in all.
    pub fn mail_with_attachment(&mut self, len: usize) -> String {
        let mut mail = self.mail_header();
        let text = self.words(60);
        let _ = write!(
            mail,
            "Content-Type: multipart/mixed; boundary=part\n\n--part\n\n{text}\n--part\n\
             Content-Type: application/octet-stream; name=scan.bin\n\
             Content-Transfer-Encoding: base64\n\n"
        );
        let line: String = (0..76).map(|_| char::from(b'A' + self.below(26) as u8)).collect();
        mail + &(line + "\n").repeat(len / 77) + "--part--\n"
    }

    /// A line of a system log, a second after the last one.
    pub fn log_line(&mut self) -> String {
        self.serial += 1;
        let (day, time) = self.moment(self.serial);
        let [process, host] = [300, 60].map(|most| self.log_uniform(most.into()));
        let event = match self.below(8) {
            0 => format!("stored block {} of {} bytes", self.rng.next_u32(), self.below(4096)),
            1 => format!("connection from 192.0.2.{host} port {}", 1024 + self.below(60_000)),
            2 => format!("request {} failed and will be tried again", self.words(2)),
            3..6 => format!("session closed for the account on 192.0.2.{host} after a timeout"),
            _ => format!("health check passed with {} jobs in the queue", self.below(100)),
        };
        format!("2026-03-{day:02}T{time}Z gateway service[{}]: INFO {event}\n", 1000 + process)
    }

    fn mail_header(&mut self) -> String {
        self.serial += 1;
        let (day, time) = self.moment(self.serial * 61);
        let [from, to] = [(); 2].map(|()| self.words(1));
        let serial = self.serial;
        let subject = self.words(5);
        format!(
            "Message-ID: <{serial}@example.org>\nDate: {day} Mar 2026 {time} +0000\n\
             From: {from}@example.org\nTo: {to}@example.net\nSubject: {subject}\n\
             Received: from relay.example.org; {day} Mar 2026 {time} +0000\nMIME-Version: 1.0\n"
        )
    }

    /// The day of the month and the time of day.
    fn moment(&self, seconds: usize) -> (usize, String) {
        let [hour, minute, second] = [seconds / 3600 % 24, seconds / 60 % 60, seconds % 60];
        (seconds / 86_400 % 28 + 1, format!("{hour:02}:{minute:02}:{second:02}"))
    }

    /// Words whose frequencies follow Zipf's law. A word spells its rank, one syllable a digit.
    fn words(&mut self, count: usize) -> String {
        const CONSONANTS: &[u8] = b"tsnrldmkb";
        const VOWELS: &[u8] = b"oaeiu";
        let mut text = String::new();
        for _ in 0..count {
            let mut rank = self.log_uniform(VOCABULARY);
            while rank > 0 {
                rank -= 1;
                for letters in [CONSONANTS, VOWELS] {
                    text.push(letters[rank % letters.len()].into());
                    rank /= letters.len();
                }
            }
            text.push(' ');
        }
        text.pop();
        text
    }

    /// A number from 1 to `most`, with probability inversely proportional to its size.
    fn log_uniform(&mut self, most: f64) -> usize {
        most.powf(f64::from(self.rng.next_u32()) / f64::from(u32::MAX)) as usize
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.rng.next_u32() % bound
    }
}
