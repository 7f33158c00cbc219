//! One input for several readers.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

const PIECE_LEN: usize = 64 << 10;

type Input = Box<dyn Read + Send>;
type Piece = io::Result<Vec<u8>>;

/// Makes `count` readers that each give all of an input, and its error. With them, input that can
/// be read only once goes into several inboxes.
///
/// They go at the pace of the slowest that has not been dropped, so each needs a thread of its own.
pub fn tee(input: Box<dyn Read + Send>, count: usize) -> Vec<Box<dyn Read + Send>> {
    if count == 1 {
        return vec![input];
    }
    let mut channels = Vec::new();
    let mut readers = Vec::<Input>::new();
    for _ in 0..count {
        let (channel, pieces) = mpsc::sync_channel(0);
        channels.push(channel);
        readers.push(Box::new(Branch { pieces, piece: Cursor::default() }));
    }
    thread::spawn(move || distribute(input, channels));
    readers
}

/// Runs until the input ends or fails, or no reader is left.
fn distribute(mut input: Input, mut channels: Vec<SyncSender<Piece>>) {
    let mut buffer = vec![0; PIECE_LEN];
    while !channels.is_empty() {
        match input.read(&mut buffer) {
            Ok(0) => return,
            Ok(len) => channels.retain(|channel| channel.send(Ok(buffer[..len].to_vec())).is_ok()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => {
                for channel in channels {
                    // An error cannot be cloned, and a reader that has gone needs none.
                    let _ = channel.send(Err(io::Error::new(error.kind(), error.to_string())));
                }
                return;
            }
        }
    }
}

struct Branch {
    pieces: Receiver<Piece>,
    piece: Cursor<Vec<u8>>,
}

impl Read for Branch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_used_up = self.piece.position() == self.piece.get_ref().len() as u64;
        // Once the channel is closed, the used-up piece reads as the end of the input.
        if is_used_up && let Ok(piece) = self.pieces.recv() {
            self.piece = Cursor::new(piece?);
        }
        self.piece.read(buffer)
    }
}
