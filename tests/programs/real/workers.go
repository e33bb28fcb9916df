// Goroutines that allocate, are preempted, call C, fault and take a signal.
package main

// static long twice(long n) { for (long i = 0; i < 20000; i++) __asm__ volatile(""); return 2 * n; }
import "C"

import (
	"os"
	"os/signal"
	"syscall"
)

func fault() (caught bool) {
	defer func() { caught = recover() != nil }()
	var nothing *int
	return *nothing == 0
}

func work(sums chan<- int) {
	sum := 0
	for round := 0; round < 2000; round++ {
		table := map[int]int{}
		for key := 0; key < 500; key++ {
			table[key] = round
		}
		if fault() {
			sum += len(table) + int(C.twice(C.long(round)))
		}
	}
	sums <- sum
}

func main() {
	signals, sums := make(chan os.Signal, 1), make(chan int)
	signal.Notify(signals)
	signal.Reset(syscall.SIGURG)
	for worker := 0; worker < 8; worker++ {
		go work(sums)
	}
	for worker := 0; worker < 8; worker++ {
		println(<-sums)
	}
	if syscall.Kill(os.Getpid(), syscall.SIGUSR1) == nil {
		println((<-signals).String())
	}
}
