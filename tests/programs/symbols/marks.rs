// Prints an address inside itself whose frames are known, as mark.h does.
extern "C" {
    static __ehdr_start: u8;
}

mod shop {
    pub struct Cart;

    impl Cart {
        #[inline(always)]
        fn here(&self) -> usize {
            let address;
            unsafe { std::arch::asm!("lea {}, [rip]", "nop", out(reg) address) };
            address
        }

        #[inline(never)]
        pub fn total(&self) -> usize {
            self.here() + 1
        }
    }
}

fn main() {
    let bias = unsafe { &__ehdr_start as *const u8 as usize };
    println!("method {:x} 0", shop::Cart.total() - 1 - bias);
}
