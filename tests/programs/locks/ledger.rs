//! One thread waits for a Mutex, and one is idle on a Condvar whose counter looks like a lock.
use std::sync::{Arc, Barrier, Condvar, Mutex};
use std::{thread, time::Duration};

static LEDGER: Mutex<u64> = Mutex::new(0);
static BELL: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

#[inline(never)]
fn book() {
    *LEDGER.lock().unwrap() += 1;
}

fn main() {
    let guard = LEDGER.lock().unwrap();
    let ready = Arc::new(Barrier::new(2));
    let also_ready = ready.clone();
    BELL.1.notify_all();
    BELL.1.notify_all();
    thread::spawn(|| drop(BELL.1.wait(BELL.0.lock().unwrap())));
    let clerk = thread::spawn(move || {
        also_ready.wait();
        book();
    });
    ready.wait();
    thread::sleep(Duration::from_millis(500));
    drop(guard);
    clerk.join().unwrap();
}
