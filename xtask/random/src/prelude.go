package main

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"runtime"
	"unsafe"
)

// A case may use none of them.
var _ = []any{cmp.Compare[string], binary.BigEndian, math.Pi, bits.UintSize, reflect.Int, runtime.GOOS, unsafe.Sizeof(0)}

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// trace is a hash of everything that the running case has noted.
var trace uint64

// holds is false once the running case has broken a rule that it checks by itself.
var holds bool

func require(ok bool) { holds = holds && ok }

var inputs = [...][3]uint64{
	{0, 0, 0},
	{1, 2, 3},
	{1<<64 - 1, 1 << 63, 1<<63 - 1},
	{1 << 63, 1<<64 - 1, 64},
	{0x80008080, 0xffffffff, 0x7fff7f7f},
	{0xffffffff80000000, 31, 0xffffffffffff8000},
	{0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f, 0x165667b19e3779f9},
	{0xdeadbeefcafe0080, 7, 0x0123456789abcdef},
	{5, 5, 1<<64 - 5},
}

func run(number int, f func(x, y, z uint64)) {
	trace, holds = 0, true
	for _, input := range inputs {
		collections = 0
		try(func() { f(input[0], input[1], input[2]) })
	}
	println(number, trace, holds)
}

// try notes that f panicked but not how, since Go leaves open which of two faults comes first.
func try(f func()) {
	defer func() { noteBool(recover() != nil) }()
	f()
}

func note[T integer](v T) { trace = bits.RotateLeft64(trace^uint64(v), 23)*0x100000001b3 + 1 }

func noteBool(b bool) { note(pick(b, 1, 2)) }

// The bits of a NaN are not defined.
func noteFloat(f float64) { note(pick(f == f, math.Float64bits(f), 1)) }

//go:noinline
func noteAll[T integer](values ...T) {
	note(len(values))
	for _, v := range values {
		note(v)
	}
}

func noteString(s string) { noteAll([]byte(s)...) }

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func same[T any](v T) T { return v }

//go:noinline
func opaque[T any](v T) T { return v }

//go:noinline
func swapped[A, B any](a A, b B) (B, A) { return b, a }

// spread has more arguments and results than there are registers.
//
//go:noinline
func spread[T, J integer](a T, b J, f float32, c pair[T], s string, d, e T, w wide[J], g, h, i, j, k T) (T, wide[J], J) {
	w.n += b
	return a + c.a ^ c.b - d + e*3 + g - h ^ i + j - k + T(len(s)) + T(whole(float64(f))), w, b + 1
}

// whole avoids conversions that are out of range.
func whole(f float64) int64 {
	if f > -1e18 && f < 1e18 {
		return int64(f)
	}
	return 0
}

// clip hides the capacity that append chose.
func clip[T any](s []T) []T { return s[:len(s):len(s)] }

// shorter keeps lengths between 1 and 24.
func shorter(s string) string { return s[:min(len(s), 24)] }

func within[T integer](index T, length int) int { return int(uint(index) % uint(length)) }

func load32(b *[16]byte, at int) uint32 {
	return uint32(b[at]) | uint32(b[at+1])<<8 | uint32(b[at+2])<<16 | uint32(b[at+3])<<24
}

func store32(b []byte, v uint32) {
	b[3], b[2], b[1], b[0] = byte(v), byte(v>>8), byte(v>>16), byte(v>>24)
}

type pair[T integer] struct{ a, b T }

func (p pair[T]) area() T     { return p.a * p.b }
func (p pair[T]) apply(v T) T { return p.a + v ^ p.b }
func (p *pair[T]) step(v T)   { p.a, p.b = p.b, p.a+v }

type wide[T integer] struct {
	flag bool
	n    T
	pair[T]
	text string
	row  [3]T
	f    float32
}

type node[T integer] struct {
	value T
	next  *node[T]
}

func (n *node[T]) apply(v T) T { return v - n.area() }

func (n *node[T]) area() (sum T) {
	for ; n != nil; n = n.next {
		sum = sum*3 + n.value
	}
	return
}

type shape[T integer] interface {
	area() T
	apply(T) T
}

func noteWide[T integer](w wide[T]) {
	noteBool(w.flag)
	noteAll(w.n, w.a, w.b, w.row[0], w.row[1], w.row[2])
	noteString(w.text)
	noteFloat(float64(w.f))
}

func noteMap[T integer](m map[T]T) {
	var sum T
	for key, value := range m {
		sum += key*7 ^ value
	}
	noteAll(sum, T(len(m)))
}

func noteAny(v any) {
	text, ok := v.(string)
	noteString(text)
	noteBool(ok != (v == nil))
}

func countdown[T integer](from T) func(func(int, T) bool) {
	return func(yield func(int, T) bool) {
		for i := 0; i < 4 && yield(i, from); i++ {
			from--
		}
	}
}

// kept makes pointers escape.
var kept any

func keep[T any](p *T) *T {
	kept = p
	return p
}

// deep uses enough stack to make it move.
func deep(levels int) int {
	var pad [40]int
	if levels > 0 {
		pad[levels%40] = deep(levels - 1)
	}
	return opaque(pad)[levels%40] + 1
}

var collections int

// collect frees whatever the stack maps do not keep, but not so often as to be slow.
func collect() {
	if collections++; collections <= 2 {
		runtime.GC()
	}
}

// holder passes pointers around inside a value.
type holder[T integer] struct {
	p *T
	n T
	s []T
	shape[T]
}

func newHolder[T integer](v T) holder[T] { return holder[T]{&v, v, []T{v, 1}, pair[T]{2, v}} }

func (h *holder[T]) load() *T   { return h.p }
func (h *holder[T]) store(p *T) { h.p = p }
func (h holder[T]) note()       { noteAll(*h.p, h.n, h.s[0], h.area()) }

//go:noinline
func assign[T any](to *T, v T) { *to = v }

// mixed has neighbouring fields of every width.
type mixed struct {
	a, b uint8
	c, d uint16
	i, j int32
	x, y int64
}

//go:noinline
func (m *mixed) note() {
	noteAll(int64(m.a), int64(m.b), int64(m.c), int64(m.d), int64(m.i), int64(m.j), m.x, m.y)
}

// long gives a new slice with room for an unrolled loop.
func long[T integer](s []T) []T {
	return clip(append(append(clip(s[:min(len(s), 6)]), 3, 1<<7-1), s[:min(len(s), 5)]...))
}

//go:noinline
func bump[T integer](s []T) {
	for i := range s {
		s[i]++
	}
}

// hold makes a slice escape.
func hold[T integer](s []T) { kept = s }

// limbs gives the words of a long number, many of which carry.
func limbs[T integer](s []T) (words []uint64) {
	for _, v := range long(s) {
		words = append(words, ^uint64(v>>1))
	}
	return clip(words)
}

// turn shows when an operand is evaluated.
func turn[T any](number int, v T) T {
	note(number)
	return v
}

func logged(log *uint64, number, v uint64) uint64 {
	*log = *log*31 + number
	return v
}

func exchange[T any](p *T, v T) (old T) {
	old, *p = *p, v
	return
}

func received[T any](v T) <-chan T {
	c := make(chan T, 1)
	c <- v
	return c
}

// block is an array that a conversion can hide.
type block[T integer] [4]T

// words is memory that is read and written at every width.
type words [4]uint64

// outer reaches n through one embedded pointer, and a and b through two.
type outer[T integer] struct {
	*inner[T]
	own T
}

type inner[T integer] struct {
	n T
	*pair[T]
}

func newOuter[T integer](v T) *outer[T] { return &outer[T]{&inner[T]{v, &pair[T]{1, v}}, 2} }

// tree is a slice that can lie among its own elements.
type tree[T integer] struct {
	n    T
	kids []tree[T]
}

func noteTrees[T integer](trees []tree[T], depth int) {
	note(len(trees))
	for _, t := range trees[:min(len(trees), depth)] {
		note(t.n)
		noteTrees(t.kids, depth-1)
	}
}

// The length of an A is not constant, even if all its types have the same.
func countIndices[T integer, A ~[4]T](p *A) (count int) {
	for range *p {
		count++
	}
	return
}

// throughHeader gives s again, by way of the Data field.
func throughHeader[T any](s []T) (t []T) {
	from, to := (*reflect.SliceHeader)(unsafe.Pointer(&s)), (*reflect.SliceHeader)(unsafe.Pointer(&t))
	to.Data, to.Len, to.Cap = from.Data, from.Len, from.Len
	return
}

func firstByHeader[T any](s []T) *T {
	return (*T)(unsafe.Pointer((*reflect.SliceHeader)(unsafe.Pointer(&s)).Data))
}

type runner interface{ run(x, y, z uint64) }
