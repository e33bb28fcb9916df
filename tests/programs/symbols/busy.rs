// Uses CPU time on four threads, through a panic that is caught, and runs a child.
mod shop {
    #[inline(never)]
    pub fn total(turns: u64) -> u64 {
        (0..turns).fold(1, |sum: u64, turn| (sum ^ turn).wrapping_mul(31) >> 1)
    }
}

fn main() {
    let start = |n: u64| std::thread::spawn(move || shop::total(50_000_000 + n));
    let threads: Vec<_> = (0..4).map(start).collect();
    for thread in threads {
        println!("{}", thread.join().unwrap());
    }
    std::panic::set_hook(Box::new(|_| println!("panicked")));
    assert!(std::panic::catch_unwind(|| panic!()).is_err());
    println!("{}", std::process::Command::new("true").status().unwrap());
}
