// Stores, copies and comparisons that become fewer instructions, and near misses that must not.
package main

import (
	"encoding/binary"
	"math"
)

type header struct {
	a, b  uint8
	c     uint16
	on    bool
	d     int8
	e     int16
	f, g  float32
	x, y  int64
	p, q  *int
	i, j  int32
	items []int
}

func (h *header) show() {
	println(h.a, h.b, h.c, h.on, h.d, h.e, h.f, h.g, h.x, h.y, h.p == nil, h.q == nil, h.i, h.j, len(h.items), cap(h.items))
}

var writers = []func(h, other *header, v uint64){
	func(h, _ *header, _ uint64) {
		h.e, h.a, h.on, h.c, h.d, h.b, h.f, h.g = -2, 255, true, 0x8001, -128, 1, -0.5, 0
	},
	func(h, _ *header, v uint64) { h.c, h.a, h.b = uint16(v>>16), uint8(v), uint8(v>>8) },
	func(h, _ *header, v uint64) { h.a, h.b, h.c = uint8(v>>24), uint8(v>>16), uint16(v) },
	func(h, _ *header, v uint64) {
		h.a, h.b, h.c = uint8(int64(v)>>40), uint8(int64(v)>>48), uint16(int64(v)>>56)
	},
	func(h, o *header, _ uint64) { h.a, h.b, h.c, h.on, h.d, h.e = o.a, o.b, o.c, o.on, o.d, o.e },
	func(h, o *header, _ uint64) { h.a, h.b, h.i, h.j = o.b, o.a, o.j, o.i },
	func(h, o *header, _ uint64) { h.a = 1; o.b = 2; h.b = 3; o.a = 4 },
	func(h, o *header, _ uint64) { i := o.i; h.j = 7; j := o.j; h.i, h.j = i, j },
	func(h, _ *header, v uint64) {
		h.x, h.a, h.i, h.on, h.y, h.j = int64(v), 1, int32(v), false, -int64(v), 9
	},
	func(h, o *header, _ uint64) { h.x, h.y = int64(o.j)-int64(o.i), o.y-o.x },
	func(h, _ *header, _ uint64) { h.x, h.y, h.p, h.q, h.items = 0, 0, nil, nil, nil },
	func(h, o *header, _ uint64) { kept := h.items; o.items = nil; h.items = kept[:1] },
	func(h, _ *header, v uint64) { h.items = h.items[:v&3] },
	func(h, _ *header, v uint64) { h.items = h.items[v&1:] },
	func(h, o *header, _ uint64) {
		h.f, h.g = float32(math.Abs(float64(o.g))), -float32(math.Abs(float64(o.f)))
	},
}

func fresh(seed uint8) *header {
	return &header{seed, seed + 1, 0xfffe, true, -3, -4, 1.5, -2.5, -5, 6, new(int), new(int), -7, int32(seed), make([]int, 2, 4)}
}

var floatTests = []func(x float64) bool{
	func(x float64) bool { return x != x || x < 1 },
	func(x float64) bool { return x <= 1 || math.IsNaN(x) },
	func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) },
	func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, -1) },
	func(x float64) bool { return x == x && x >= 1 },
	func(x float64) bool { return x == x && !(math.Abs(x) > 1) },
	func(x float64) bool { return x != x || !(x < 1) },
	func(x float64) bool { return x != x && x < 1 },
	func(x float64) bool { return x != x || x < math.NaN() },
	func(x float64) bool { return -x < 0 },
	func(x float64) bool {
		if y := float32(x); y != y || y >= -1 {
			return opaque(true)
		}
		return opaque(false)
	},
}

var integerTests = []func(x, y uint32) bool{
	func(x, _ uint32) bool { return x > 0 && x <= 256 },
	func(x, _ uint32) bool { return x == 0 || x > 256 },
	func(x, _ uint32) bool { return x != 0 && int32(x) < 256 },
	func(x, _ uint32) bool { return x&(x-1) == 0 },
	func(x, y uint32) bool { return x|y != 0 },
	func(x, y uint32) bool { return x < y && int32(y) <= 31 },
	func(x, y uint32) bool { return int32(x) >= -1 || uint64(x) == uint64(y) },
	func(x, y uint32) bool { return [3]uint16{uint16(x), 1, uint16(y)} == opaque([3]uint16{0, 1, 256}) },
	func(x, y uint32) bool { return opaque([11]byte{byte(x), 10: byte(y)}) != [11]byte{1, 10: 1} },
	func(x, y uint32) bool { return x>>7&0x3f<<3 > y },
}

//go:noinline
func opaque[T any](v T) T { return v }

//go:noinline
func signs(to *[4]float64, x, y float64) {
	to[0], to[1], to[2], to[3] = math.Abs(x), math.Copysign(x, y), math.Copysign(x, -1), math.Copysign(-3, y)
}

func main() {
	for _, write := range writers {
		for _, v := range []uint64{1, 0x8182838485868782} {
			h, other := fresh(10), fresh(200)
			write(h, other, v)
			h.show()
			other = fresh(200)
			write(other, other, v)
			other.show()
		}
	}
	floats := []float64{math.NaN(), math.Inf(-1), -math.MaxFloat64, -1, math.Copysign(0, -1), 0, 1, 1.5, math.Inf(1)}
	for _, test := range floatTests {
		for _, x := range floats {
			print(test(x), " ")
		}
		println()
	}
	for i, x := range floats {
		var to [4]float64
		signs(&to, x, floats[len(floats)-1-i])
		println(math.Float64bits(to[0]), math.Float64bits(to[1]), math.Float64bits(to[2]), to[3])
	}
	edges := []uint32{0, 1, 31, 32, 256, 257, 1 << 31, 1<<32 - 1}
	for _, test := range integerTests {
		for _, x := range edges {
			for _, y := range edges {
				print(test(x, y), " ")
			}
		}
		println()
	}
	text := opaque([]byte("0123456789abcde"))
	binary.BigEndian.PutUint16(text[1:], opaque[uint16](0x4142))
	println(string(text), string(opaque([]byte("012"))), string(opaque([]byte("0123456789a"))))
}
