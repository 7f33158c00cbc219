//! A temporary copy of some content, which can be read in any order.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use chacha20::ChaCha20Legacy;
use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use zeroize::Zeroizing;

/// Content in a temporary file that has no name, under a key that only this process ever has.
///
/// It is not authenticated: whoever could change such a file could change the process too.
pub struct Scratch {
    file: File,
    /// The original cipher counts its blocks in 64 bits, so no file is too long for it.
    cipher: ChaCha20Legacy,
}

impl Scratch {
    /// Copies all of `content`. The key must be random, and never be used again.
    pub fn new(key: &[u8; 32], content: &mut dyn Read) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        let mut cipher = ChaCha20Legacy::new(key.into(), &[0; 8].into());
        let mut buffer = Zeroizing::new(Vec::with_capacity(1 << 16));
        while content.take(1 << 16).read_to_end(&mut buffer)? > 0 {
            cipher.apply_keystream(&mut buffer);
            file.write_all(&buffer)?;
            buffer.clear();
        }
        let mut scratch = Self { file, cipher };
        scratch.rewind()?;
        Ok(scratch)
    }
}

impl Read for Scratch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read(buffer)?;
        self.cipher.apply_keystream(&mut buffer[..len]);
        Ok(len)
    }
}

impl Seek for Scratch {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = self.file.seek(to)?;
        self.cipher.seek(position);
        Ok(position)
    }
}
