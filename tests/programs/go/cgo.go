// The scenes that call C, and are called back.
package main

// void native_work(void);
// void call_back(void);
// void from_thread(void);
import "C"

//go:noinline
func viaC() { C.native_work() }

// It moves the goroutine's stack under the C code that has called it.
//
//export calledBack
func calledBack() {
	sink += descend(300)
	weigh()
}

//go:noinline
func viaCallback(done chan bool) {
	C.call_back()
	done <- true
}

func init() {
	scenes["c"] = func() { repeat(viaC) }
	scenes["callback"] = func() {
		repeat(func() {
			done := make(chan bool)
			go viaCallback(done)
			<-done
		})
	}
	scenes["c-thread"] = func() { repeat(func() { C.from_thread() }) }
}
