//! Replays what the fuzzer starts from and what it has found.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, panic};

type Target = fn(&[u8]);

static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

#[test]
fn no_finding_comes_back() {
    // As under the fuzzer, a panic counts even on a thread whose end nobody looks at.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        HAS_PANICKED.store(true, Ordering::Relaxed);
    }));
    let targets: [(_, Target); 6] = [
        ("binary", peks_fuzz::binary),
        ("documents", peks_fuzz::documents),
        ("imap", peks_fuzz::imap),
        ("lab", peks_fuzz::lab),
        ("signed", peks_fuzz::signed),
        ("text", peks_fuzz::text),
    ];
    for (name, target) in targets {
        let files: Vec<_> = fs::read_dir(format!("findings/{name}")).unwrap().collect();
        assert!(!files.is_empty());
        for path in files.into_iter().map(|file| file.unwrap().path()) {
            println!("{}", path.display());
            target(&fs::read(path).unwrap());
            assert!(!HAS_PANICKED.load(Ordering::Relaxed));
        }
    }
}
