// asmcheck

package codegen

import "encoding/binary"

func pairsOfWords(b []byte) (sum uint64) {
	// ingot:nobounds
	for i := 0; i+12 <= len(b); i += 12 {
		sum += binary.BigEndian.Uint64(b[i:]) + uint64(binary.BigEndian.Uint32(b[i+8:])) // amd64:-"SAR" arm64:-"ASR"
	}
	return sum
}

func windowAt(b []byte, i int) uint32 {
	if i >= 0 && i <= len(b)-4 {
		return binary.LittleEndian.Uint32(b[i:]) // ingot:nobounds
	}
	return 0
}

func whileRoomIsLeft(s string) (sum byte) {
	// ingot:nobounds
	for i := 0; len(s)-i >= 4; i += 4 {
		sum += s[i] ^ s[i+3]
	}
	return sum
}

// The checks stay, but they show that the slice is not empty.
func unprovedWindow(b []byte, i int) uint32 {
	return binary.LittleEndian.Uint32(b[i:]) // amd64:-"SAR" arm64:-"ASR"
}

func offsetInPart(s []int, from, to int) (sum int) {
	s = s[:to]
	for i := range s[from:] {
		sum += s[from+i] // ingot:nobounds
	}
	return sum
}

func dropRepeats(s []int) int {
	w := 0
	// ingot:nobounds
	for r := 1; r < len(s); r++ {
		if s[r] != s[w] {
			w++
			s[w] = s[r]
		}
	}
	return w
}

func unescape(b []byte) int {
	w := 0
	// ingot:nobounds
	for r := 0; r < len(b); w++ {
		b[w] = b[r]
		if b[w] == '%' {
			r += 3
		} else {
			r++
		}
	}
	return w
}

func packAtEnd(s []int) int {
	w := len(s) - 1
	// ingot:nobounds
	for r := len(s) - 1; r >= 0; r-- {
		if s[r] > 0 {
			s[w] = s[r]
			w--
		}
	}
	return w
}

func elementIsNotNil(s [][600]int, i int) *int {
	p := &s[i]
	return &p[599] // amd64:-"TESTB"
}
