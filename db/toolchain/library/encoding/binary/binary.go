// Package binary stands in for the byte orders of Go's encoding/binary where no Go is installed.
//
// Each method checks the bounds once, and then moves single bytes, which the compiler merges.
package binary

type ByteOrder interface {
	Uint16([]byte) uint16
	PutUint16([]byte, uint16)
	Uint32([]byte) uint32
	PutUint32([]byte, uint32)
	Uint64([]byte) uint64
	PutUint64([]byte, uint64)
	String() string
}

type AppendByteOrder interface {
	AppendUint16([]byte, uint16) []byte
	AppendUint32([]byte, uint32) []byte
	AppendUint64([]byte, uint64) []byte
	String() string
}

type (
	littleEndian struct{}
	bigEndian    struct{}
)

var (
	LittleEndian littleEndian
	BigEndian    bigEndian
)

func (littleEndian) String() string { return "LittleEndian" }

func (littleEndian) Uint16(from []byte) uint16 {
	_ = from[1]
	return uint16(from[0]) | uint16(from[1])<<8
}

func (littleEndian) PutUint16(to []byte, value uint16) {
	_ = to[1]
	to[0] = byte(value)
	to[1] = byte(value >> 8)
}

func (littleEndian) AppendUint16(to []byte, value uint16) []byte {
	return append(to, byte(value), byte(value>>8))
}

func (littleEndian) Uint32(from []byte) uint32 {
	_ = from[3]
	return uint32(from[0]) | uint32(from[1])<<8 | uint32(from[2])<<16 | uint32(from[3])<<24
}

func (littleEndian) PutUint32(to []byte, value uint32) {
	_ = to[3]
	to[0] = byte(value)
	to[1] = byte(value >> 8)
	to[2] = byte(value >> 16)
	to[3] = byte(value >> 24)
}

func (littleEndian) AppendUint32(to []byte, value uint32) []byte {
	return append(to, byte(value), byte(value>>8), byte(value>>16), byte(value>>24))
}

func (littleEndian) Uint64(from []byte) uint64 {
	_ = from[7]
	return uint64(from[0]) | uint64(from[1])<<8 | uint64(from[2])<<16 | uint64(from[3])<<24 |
		uint64(from[4])<<32 | uint64(from[5])<<40 | uint64(from[6])<<48 | uint64(from[7])<<56
}

func (littleEndian) PutUint64(to []byte, value uint64) {
	_ = to[7]
	to[0] = byte(value)
	to[1] = byte(value >> 8)
	to[2] = byte(value >> 16)
	to[3] = byte(value >> 24)
	to[4] = byte(value >> 32)
	to[5] = byte(value >> 40)
	to[6] = byte(value >> 48)
	to[7] = byte(value >> 56)
}

func (littleEndian) AppendUint64(to []byte, value uint64) []byte {
	return append(to, byte(value), byte(value>>8), byte(value>>16), byte(value>>24),
		byte(value>>32), byte(value>>40), byte(value>>48), byte(value>>56))
}

func (bigEndian) String() string { return "BigEndian" }

func (bigEndian) Uint16(from []byte) uint16 {
	_ = from[1]
	return uint16(from[1]) | uint16(from[0])<<8
}

func (bigEndian) PutUint16(to []byte, value uint16) {
	_ = to[1]
	to[0] = byte(value >> 8)
	to[1] = byte(value)
}

func (bigEndian) AppendUint16(to []byte, value uint16) []byte {
	return append(to, byte(value>>8), byte(value))
}

func (bigEndian) Uint32(from []byte) uint32 {
	_ = from[3]
	return uint32(from[3]) | uint32(from[2])<<8 | uint32(from[1])<<16 | uint32(from[0])<<24
}

func (bigEndian) PutUint32(to []byte, value uint32) {
	_ = to[3]
	to[0] = byte(value >> 24)
	to[1] = byte(value >> 16)
	to[2] = byte(value >> 8)
	to[3] = byte(value)
}

func (bigEndian) AppendUint32(to []byte, value uint32) []byte {
	return append(to, byte(value>>24), byte(value>>16), byte(value>>8), byte(value))
}

func (bigEndian) Uint64(from []byte) uint64 {
	_ = from[7]
	return uint64(from[7]) | uint64(from[6])<<8 | uint64(from[5])<<16 | uint64(from[4])<<24 |
		uint64(from[3])<<32 | uint64(from[2])<<40 | uint64(from[1])<<48 | uint64(from[0])<<56
}

func (bigEndian) PutUint64(to []byte, value uint64) {
	_ = to[7]
	to[0] = byte(value >> 56)
	to[1] = byte(value >> 48)
	to[2] = byte(value >> 40)
	to[3] = byte(value >> 32)
	to[4] = byte(value >> 24)
	to[5] = byte(value >> 16)
	to[6] = byte(value >> 8)
	to[7] = byte(value)
}

func (bigEndian) AppendUint64(to []byte, value uint64) []byte {
	return append(to, byte(value>>56), byte(value>>48), byte(value>>40), byte(value>>32),
		byte(value>>24), byte(value>>16), byte(value>>8), byte(value))
}
