// Loads and stores that may be merged, in either byte order, and copies that overlap.
package main

import "encoding/binary"

//go:noinline
func pack(kind uint16, length uint32) (frame [9]byte) {
	frame[7], frame[8] = byte(kind), byte(kind>>8)
	frame[1], frame[2], frame[3], frame[4] = byte(length>>24), byte(length>>16), byte(length>>8), byte(length)
	frame[5], frame[6] = byte(length), byte(kind>>8)
	return frame
}

//go:noinline
func smear(to, from *[4]byte) {
	to[0] = from[0]
	to[1] = from[1]
	to[2] = from[2]
	to[3] = from[3]
}

//go:noinline
func interrupted(b []byte, other *byte) uint32 {
	low := uint32(b[0]) | uint32(b[1])<<8
	*other = 0xee
	return low | uint32(b[2])<<16 | uint32(b[3])<<24
}

//go:noinline
func partly(b []byte, v uint32) {
	defer func() { recover() }()
	b[0], b[1] = byte(v), byte(v>>8)
	b[2], b[3] = byte(v>>16), byte(v>>24)
}

func fresh() []byte { return []byte("abcdefghijklmnopqrstuvwx") }

func main() {
	frame := pack(0x4142, 0x43444546)
	println(string(frame[1:]))
	for _, shift := range []int{0, 1, 3} {
		b, c, d := fresh(), fresh(), fresh()
		smear((*[4]byte)(b[shift:]), (*[4]byte)(b))
		smear((*[4]byte)(c), (*[4]byte)(c[shift:]))
		*(*[20]byte)(d[shift:]) = *(*[20]byte)(d)
		println(string(b), string(c), string(d), interrupted(b, &b[shift]))
		binary.BigEndian.PutUint64(c[shift:], binary.LittleEndian.Uint64(d)+uint64(binary.BigEndian.Uint16(b[1:])))
		println(binary.LittleEndian.Uint32(c[2:]))
	}
	short := fresh()[:3]
	partly(short, 0x34333231)
	println(string(short[:4]))
}
