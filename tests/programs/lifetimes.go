// Pointers that pass as numbers, in the ways that package unsafe allows, while the stack moves.
// gc 1.26 with -N looks up the offset too late.
package main

import (
	"fmt"
	"reflect"
	"runtime"
	"syscall"
	"unsafe"
)

//go:noinline
func deep(n int) int {
	var frame [64]int
	for i := range frame {
		frame[i] = -1
	}
	if n == 0 {
		return 0
	}
	return deep(n-1) + frame[n%64]
}

// atEveryDepth runs f on new stacks, so that in some run each call that f makes is the one to move the stack.
func atEveryDepth(name string, f func() bool) {
	var descend func(n int) bool
	descend = func(n int) bool {
		if n == 0 {
			return f()
		}
		return descend(n-1) && n > 0
	}
	results, ok := make(chan bool), true
	for n := range 300 {
		go func() { results <- descend(n) }()
		ok = <-results && ok
	}
	fmt.Println(name, ok)
}

//go:noinline
func viaSliceHeader(n byte) *byte {
	b := []byte{0, n}
	h := (*reflect.SliceHeader)(unsafe.Pointer(&b))
	return (*byte)(unsafe.Pointer(h.Data + 1))
}

//go:noinline
func viaBothHeaders(b []byte) (s string) {
	from, to := (*reflect.SliceHeader)(unsafe.Pointer(&b)), (*reflect.StringHeader)(unsafe.Pointer(&s))
	to.Data = from.Data
	to.Data++
	to.Len = from.Len - 1
	return
}

//go:noinline
func fromLocalBytes() string { return viaBothHeaders([]byte{'x', 'o', 'k'}) }

func tagged(p unsafe.Pointer, tag uintptr) unsafe.Pointer { return unsafe.Pointer(uintptr(p) ^ tag) }

//go:noinline
func viaXor() (*int, *int) {
	a, b := 11, 12
	return (*int)(tagged(unsafe.Pointer(&a), 0)), (*int)(unsafe.Pointer(uintptr(unsafe.Pointer(&b)) ^ 0))
}

var sizes = map[any]uintptr{"path": 64, "offset": 8}

func direct() bool {
	var path [64]byte
	syscall.Syscall(syscall.SYS_GETCWD, uintptr(unsafe.Pointer(&path)), sizes["path"], 0)
	return path[0] == '/'
}

func offset() bool {
	var pair [2]int64
	*(*int64)(unsafe.Pointer(uintptr(unsafe.Pointer(&pair)) + sizes["offset"])) = 1
	return pair[1] == 1
}

func deferred() (ok bool) {
	var first, second [64]byte
	defer func() { ok = first[0] == '/' && second[0] == '/' }()
	defer syscall.RawSyscall(syscall.SYS_GETCWD, uintptr(unsafe.Pointer(&first[0])), 64, 0)
	for range 1 {
		defer syscall.Syscall6(syscall.SYS_GETCWD, uintptr(unsafe.Pointer(&second)), 64, 0, 0, 0, 0)
	}
	deep(100)
	return
}

func started() bool {
	var ends [2]int
	if syscall.Pipe(ends[:]) != nil {
		return false
	}
	sent, got := [2]byte{'g', 'o'}, make([]byte, 2)
	go syscall.Syscall(syscall.SYS_WRITE, uintptr(ends[1]), uintptr(unsafe.Pointer(&sent)), 2)
	deep(300)
	syscall.Read(ends[0], got)
	return string(got) == "go"
}

type poker struct{}

//go:uintptrescapes
func (poker) poke(addresses ...uintptr) {
	deep(300)
	runtime.GC()
	for _, address := range addresses {
		**(**int)(unsafe.Pointer(&address)) = 1
	}
}

func escaping() (sum int) {
	var a, b, c int
	defer func() { sum = a + b + c }()
	defer poker{}.poke(uintptr(unsafe.Pointer(&a)))
	poker.poke(poker{}, uintptr(unsafe.Pointer(&b)), uintptr(unsafe.Pointer(&c)))
	return
}

func main() {
	p, s := viaSliceHeader(7), fromLocalBytes()
	a, b := viaXor()
	deep(3)
	fmt.Println(*p, s, *a, *b)
	syscall.Chdir("/")
	atEveryDepth("direct", direct)
	atEveryDepth("offset", offset)
	atEveryDepth("deferred", deferred)
	fmt.Println(started(), escaping())
}
