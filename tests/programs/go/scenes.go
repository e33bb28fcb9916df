// Each scene named on the command line runs for a fixed amount of the process's CPU time.
// It builds with Go 1.13 and later, with cgo.go or without.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

var sink int

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func repeat(body func()) {
	for began := cpuTime(); cpuTime()-began < 150*time.Millisecond; {
		body()
	}
}

type scale struct{ total int }

func (s *scale) mix(n int) {
	s.total = s.total*31/7 + n/(n&3+1) // in mix
}

func (s *scale) add(n int) {
	s.mix(n) // in add
}

//go:noinline
func weigh() {
	var s scale
	for i := 0; i < 100000; i++ {
		s.add(i) // in weigh
	}
	sink += s.total
}

// Small functions spend much of their time in prologues and epilogues. The leaf has no frame.
//
//go:noinline
func leaf(n int) int { return n + 1 }

//go:noinline
func middle(n int) int { return leaf(n) + leaf(n) }

//go:noinline
func smallCalls() {
	for i := 0; i < 100000; i++ {
		sink += middle(i)
	}
}

//go:noinline
func viaSystemStack() {
	var places [32]uintptr
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, places[:])
	}
}

//go:noinline
func readClock() {
	for i := 0; i < 5000; i++ {
		sink += int(time.Since(time.Now()))
	}
}

//go:noinline
func descend(depth int) int {
	var room [8]int
	if depth > 0 {
		room[depth%8] = descend(depth - 1)
	}
	return room[sink&7]
}

//go:noinline
func grow(done chan int) { done <- descend(1000) }

func growStacks() {
	done := make(chan int)
	go grow(done)
	<-done
}

//go:noinline
func rescue() {
	recover()
	weigh()
}

//go:noinline
func fault(pointer *int) {
	defer rescue()
	sink = *pointer // faults
}

var garbage []*[16]*int

//go:noinline
func collect() {
	garbage = nil
	for i := 0; i < 20000; i++ {
		garbage = append(garbage, new([16]*int))
	}
}

//go:noinline
func pingPong() {
	ball := make(chan int)
	go func() {
		for range ball {
		}
	}()
	for i := 0; i < 1000; i++ {
		ball <- i
	}
	close(ball)
}

//go:noinline
func nap() {
	for left := (syscall.Timespec{Nsec: 200e6}); syscall.Nanosleep(&left, &left) != nil; {
	}
}

var scenes = map[string]func(){
	"weigh":       func() { repeat(weigh) },
	"small":       func() { repeat(smallCalls) },
	"systemstack": func() { repeat(viaSystemStack) },
	"clock":       func() { repeat(readClock) },
	"grow":        func() { repeat(growStacks) },
	"fault":       func() { repeat(func() { fault(nil) }) },
	"collect":     func() { repeat(collect) },
	"switch":      func() { repeat(pingPong) },
	"nap":         nap,
	"exit":        func() { os.Exit(7) },
	"exit-from-thread": func() {
		runtime.LockOSThread()
		go os.Exit(7)
		select {}
	},
	"panic": func() { panic("on purpose") },
	"kill":  func() { syscall.Kill(os.Getpid(), syscall.SIGKILL) },
	"exec": func() {
		syscall.Exec("/no/such/file", []string{"nothing"}, os.Environ())
		repeat(smallCalls)
		syscall.Exec("/bin/sh", []string{"sh", "-c", "exit 7"}, os.Environ())
	},
	"child": func() {
		exec.Command(os.Args[0], "small").Run()
	},
	"child-state": func() {
		show := exec.Command("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
		show.Stdout = os.Stdout
		fmt.Println(exec.Command("/no/such/file").Run(), show.Run())
		fmt.Println(syscall.Exec("/", nil, nil))
		syscall.Exec(show.Path, show.Args, os.Environ())
	},
	"signal": func() {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
		repeat(func() { syscall.Kill(os.Getpid(), syscall.SIGUSR1) })
	},
}

func main() {
	for _, name := range os.Args[1:] {
		scenes[name]()
	}
}
