// asmcheck

package codegen

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// ---- Maps

// ingot:vectorized
func addInto(dst, a, b []int32) {
	// amd64/v1:"PADDL" -"VPADDD"
	// amd64/v3:"VPADDD .*Y" "VZEROUPPER"
	// arm64:"VADD .*S4"
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

// ingot:vectorized
func fillWith(s []uint16, v uint16) {
	for i := range s {
		s[i] = v
	}
}

// ingot:vectorized
func numberFrom(s []int32, first int32) {
	for i := range s {
		s[i] = first + int32(i)
	}
}

// ingot:vectorized
func smooth(dst, src []float32) {
	for i := 1; i < len(src)-1; i++ {
		dst[i] = (src[i-1] + src[i] + src[i+1]) / 3
	}
}

// ingot:vectorized
func lengths(dst, x, y []float64) {
	for i := range dst {
		dst[i] = math.Sqrt(x[i]*x[i] + y[i]*y[i])
	}
}

type canvas struct {
	pixels []byte
	mask   byte
}

// ingot:vectorized
func (c *canvas) invert() {
	for i := 0; i < len(c.pixels); i++ {
		c.pixels[i] ^= c.mask
	}
}

// ingot:vectorized
func addRow(m []float64, width, to, from int, factor float64) {
	for x := range width {
		m[to*width+x] += factor * m[from*width+x]
	}
}

// ingot:vectorized
func xorBlock(dst, src *[64]byte) {
	for i := range dst {
		dst[i] ^= src[i]
	}
}

// ingot:vectorized
func xorWords(dst, src []byte) {
	for len(dst) >= 4 && len(src) >= 4 {
		binary.LittleEndian.PutUint32(dst, binary.LittleEndian.Uint32(dst)^binary.LittleEndian.Uint32(src))
		dst, src = dst[4:], src[4:]
	}
}

// ingot:vectorized
func shiftUp(s []int16, by uint) {
	for i := len(s) - 1; i > 0; i-- {
		s[i] = s[i-1] >> by
	}
}

// ingot:vectorized
func reversed(dst, src []byte) {
	for i, c := range src {
		dst[len(dst)-1-i] = c
	}
}

// ingot:vectorized
func reverseInPlace(s []byte) {
	slices.Reverse(s)
}

// ingot:vectorized
func swapBytes(s []uint16) {
	for i, v := range s {
		s[i] = bits.ReverseBytes16(v)
	}
}

// ingot:vectorized
func narrowCounter(dst []float32, n int32) {
	for i := int32(0); i < n; i++ {
		dst[i] = float32(i) * 0.5
	}
}

func scaleAll[T ~int16 | ~float32](s []T, factor T) {
	// ingot:vectorized
	for i := range s {
		s[i] *= factor
	}
}

func scaleBoth(samples []int16, levels []float32) {
	scaleAll(samples, 3)
	scaleAll(levels, 3)
}

// ---- Widths, saturation and conversions

// ingot:vectorized
func brighten(dst, src []byte, by byte) {
	// amd64:"V?PADDUSB"
	// arm64:"VUQADD"
	for i, c := range src {
		dst[i] = byte(min(int(c)+int(by), 255))
	}
}

// ingot:vectorized
func mixSamples(dst, a, b []int16) {
	// amd64:"V?PADDSW"
	// arm64:"VSQADD"
	for i := range dst {
		v := int32(a[i]) + int32(b[i])
		if v > math.MaxInt16 {
			v = math.MaxInt16
		} else if v < math.MinInt16 {
			v = math.MinInt16
		}
		dst[i] = int16(v)
	}
}

// ingot:vectorized
func blend(dst, a, b []byte, alpha byte) {
	for i := range dst {
		dst[i] = byte((int(a[i])*int(alpha) + int(b[i])*(255-int(alpha))) / 255)
	}
}

// ingot:vectorized
func meanOfThree(dst, a, b, c []byte) {
	// amd64/v3:"VPMULL" -"VPMULU"
	for i := range dst {
		dst[i] = byte((int(a[i]) + int(b[i]) + int(c[i])) / 3)
	}
}

// ingot:vectorized
func mean(dst, a, b []byte) {
	// amd64:"V?PADDW" -"V?PSRLQ"
	for i := range dst {
		dst[i] = byte((int(a[i]) + int(b[i]) + 1) / 2)
	}
}

// ingot:vectorized
func toFloats(dst []float32, src []int16) {
	for i, v := range src {
		dst[i] = float32(v) / 32768
	}
}

// ingot:vectorized
func toSamples(dst []int16, src []float32) {
	for i, v := range src {
		dst[i] = int16(max(min(v, 1), -1) * 32767)
	}
}

// ingot:vectorized
func toDoubles(dst []float64, src []float32) {
	for i, v := range src {
		dst[i] = float64(v)
	}
}

// ingot:vectorized
func toRunes(dst []rune, s string) {
	for i := 0; i < len(s); i++ {
		dst[i] = rune(s[i])
	}
}

// ---- Several fields on each trip

// ingot:vectorized
func toGray(dst, rgba []byte) {
	for i := range dst {
		p := rgba[4*i : 4*i+4]
		dst[i] = byte((77*int(p[0]) + 150*int(p[1]) + 29*int(p[2])) >> 8)
	}
}

// ingot:vectorized
func swapRedAndBlue(dst, src []byte) {
	for i := 0; i+3 < len(src); i += 4 {
		dst[i], dst[i+1], dst[i+2], dst[i+3] = src[i+2], src[i+1], src[i], src[i+3]
	}
}

// ingot:vectorized
func toMono(dst, stereo []int16) {
	for i := range dst {
		dst[i] = int16((int32(stereo[2*i]) + int32(stereo[2*i+1])) >> 1)
	}
}

type sample struct{ level, weight int16 }

// ingot:vectorized
func sumOfLevels(samples []sample) (sum int32) {
	for _, s := range samples {
		sum += int32(s.level)
	}
	return sum
}

// ---- Conditions

// ingot:vectorized
func threshold(dst, src []byte, level byte) {
	for i, c := range src {
		if c > level {
			dst[i] = 255
		} else {
			dst[i] = 0
		}
	}
}

// ingot:vectorized
func rectify(s []float32) {
	// amd64/v3:"VPMASKMOVD"
	for i, v := range s {
		if v < 0 {
			s[i] = 0
		}
	}
}

// ingot:vectorized
func replaceByte(s []byte, old, new byte) {
	for i, c := range s {
		if c == old {
			s[i] = new
		}
	}
}

// ingot:vectorized
func clampInPlace(s []int16, low, high int16) {
	for i, v := range s {
		if v < low {
			s[i] = low
		} else if v > high {
			s[i] = high
		}
	}
}

// ingot:vectorized
func below(dst []bool, src []float32, limit float32) {
	for i, v := range src {
		dst[i] = v < limit
	}
}

// ingot:vectorized
func sumWhere(keys, values []int32, key int32) (sum int32) {
	for i, k := range keys {
		if k == key {
			sum += values[i]
		}
	}
	return sum
}

// ingot:vectorized
func rotate13(dst, src []byte) {
	for i, c := range src {
		switch {
		case c >= 'a' && c <= 'm', c >= 'A' && c <= 'M':
			c += 13
		case c >= 'n' && c <= 'z', c >= 'N' && c <= 'Z':
			c -= 13
		}
		dst[i] = c
	}
}

// ---- Totals

// ingot:vectorized
func sumOfInts(s []int) (sum int) {
	for _, v := range s {
		sum += v
	}
	return sum
}

// ingot:vectorized
func sumOfBytes(s string) (sum uint64) {
	// amd64:"V?PSADBW"
	for i := range len(s) {
		sum += uint64(s[i])
	}
	return sum
}

// ingot:vectorized
func energy(s []int16) (sum int64) {
	// amd64:"V?PMADDW"
	for _, v := range s {
		sum += int64(v) * int64(v)
	}
	return sum
}

// ingot:vectorized
func distance(a, b []byte) (sum int) {
	for i := range a {
		d := int(a[i]) - int(b[i])
		if d < 0 {
			d = -d
		}
		sum += d
	}
	return sum
}

// ingot:vectorized
func countSet(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

// ingot:vectorized
func countBlanks(s string) (n int) {
	for _, r := range s {
		if r == ' ' || r == '\t' || r == '\n' {
			n++
		}
	}
	return n
}

// ingot:vectorized
func countBits(s []byte) (n int) {
	for _, c := range s {
		n += bits.OnesCount8(c)
	}
	return n
}

// ingot:vectorized
func largest(s []uint16) uint16 {
	return slices.Max(s)
}

// ingot:vectorized
func extremes(s []float32) (low, high float32) {
	for _, v := range s {
		low, high = min(low, v), max(high, v)
	}
	return low, high
}

// ingot:vectorized
func hasNegative(s []int32, limit int32) (found bool) {
	for _, v := range s {
		if v < 0 && v > limit {
			found = true
		}
	}
	return found
}

// No branch depends on the bytes, in the vector loop either.
// ingot:vectorized
func differInSecret(a, b []byte) (difference byte) {
	// amd64:-"V?PMOVMSKB"
	// arm64:-"VUMAXP"
	for i := range a {
		difference |= a[i] ^ b[i]
	}
	return difference
}

// ---- Searches

// ingot:vectorized
func indexOf(s []int32, v int32) int {
	return slices.Index(s, v)
}

// ingot:vectorized
func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// ingot:vectorized
func isASCII(s string) bool {
	for i := 0; i < len(s); i++ {
		if s[i] >= 0x80 {
			return false
		}
	}
	return true
}

// ingot:vectorized
func trimZeros(s []uint32) []uint32 {
	for len(s) > 0 && s[len(s)-1] == 0 {
		s = s[:len(s)-1]
	}
	return s
}

// ingot:vectorized
func lastSlash(s string) int {
	i := len(s) - 1
	for i >= 0 && s[i] != '/' {
		i--
	}
	return i
}

// ingot:vectorized
func isSorted(s []int32) bool {
	for i := 1; i < len(s); i++ {
		if s[i] < s[i-1] {
			return false
		}
	}
	return true
}

// ingot:vectorized
func copyUntilZero(dst, src []byte) int {
	for i, c := range src {
		if c == 0 {
			return i
		}
		dst[i] = c
	}
	return len(src)
}

func placeOfLargest(s []float32) (at int) {
	best := s[0]
	// amd64:"V?CMPPS"
	for i, v := range s {
		if v > best {
			best, at = v, i
		}
	}
	return at
}

// ---- Loops that stay scalar

func sumInOrder(s []float64) (sum float64) {
	// amd64:-"V?ADDPD"
	// arm64:-"VFADD"
	for _, v := range s {
		sum += v
	}
	return sum
}

func copyPointers(dst, src []*int) {
	// amd64:-"MOVUPS" -"VMOVDQU"
	// arm64:-"FMOVQ" -"FLDPQ"
	for i, p := range src {
		dst[i] = p
	}
}

//go:novectorize
func sumByHand(s []int32) (sum int32) {
	// amd64:-"V?PADD"
	// arm64:-"VADD"
	for _, v := range s {
		sum += v
	}
	return sum
}
