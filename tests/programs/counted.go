// Counted loops that are unrolled, flattened or turned into a clear, and bounds that are proved, on inputs that
// make them panic part-way. Each result takes in the panic's message and all that was stored before it.
package main

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"runtime"
)

//go:noinline
func xor(dst, a, b []byte, from, to int) int {
	for i := from; i < to; i++ {
		dst[i] = a[i] ^ b[i]
	}
	return 0
}

//go:noinline
func stencil(dst, a, _ []byte, from, to int) int {
	for i := from; i <= to; i++ {
		dst[i] = a[i-1] + a[i] + a[i+2]
	}
	return 0
}

//go:noinline
func backward(dst, a, _ []byte, from, to int) (sum int) {
	for i := to; i >= from; i-- {
		added := a[to-i]
		dst[i] += added
		sum += i
	}
	return sum
}

//go:noinline
func strided(dst, a, _ []byte, from, to int) int {
	j := 0
	for i := from; i+3 <= to; i += 3 {
		dst[j] = a[i] + a[i+2]
		j += 6
	}
	return j
}

//go:noinline
func scaled(dst, a, _ []byte, from, to int) int {
	for i := 0; i < to; i++ {
		dst[2*i+from] = a[i]
	}
	return 0
}

//go:noinline
func untilEqual(dst, a, _ []byte, from, to int) int {
	i := from
	for ; i != to; i++ {
		dst[i] = a[i] + 1
	}
	return i
}

//go:noinline
func leavesEarly(dst, a, b []byte, from, to int) int {
	i, last := from, byte(0)
	for ; i < to; i++ {
		last = a[i]
		dst[i] = last
		if last == b[i] {
			break
		}
		if last == 77 {
			return -i
		}
	}
	for j := 0; j < i-from; j++ {
		if b[j] == last {
			return j + 1000
		}
	}
	return i<<8 + int(last)
}

//go:noinline
func windows(dst, a, b []byte, from, to int) (sum int) {
	for i := from; i+8 <= len(a); i += 8 {
		word := binary.LittleEndian.Uint64(a[i:]) ^ binary.BigEndian.Uint64(b[i:])
		binary.LittleEndian.PutUint32(dst[i:i+4], uint32(word))
		sum += int(word)
	}
	for i := 0; i <= len(a)-8; i += 8 {
		sum += int(binary.LittleEndian.Uint64(a[i:]))
	}
	for i := 0; len(b)-i >= 4; i += 4 {
		sum += int(b[i+3])
	}
	if from >= 0 && from+16 <= len(a) {
		sum += int(binary.LittleEndian.Uint64(a[from+8:]))
	}
	if to <= len(a)-8 {
		sum += int(binary.LittleEndian.Uint64(a[to:]))
	}
	return sum
}

//go:noinline
func windowTooWide(_, a, _ []byte, _, _ int) (sum int) {
	for i := 0; i+7 <= len(a); i += 7 {
		sum += int(binary.LittleEndian.Uint64(a[i:]))
	}
	return sum
}

//go:noinline
func trails(dst, _, _ []byte, _, _ int) int {
	w := 0
	for r := 0; r < len(dst); r++ {
		if dst[r]&3 == 0 {
			r++
			continue
		}
		dst[w] = dst[r] + 1
		w++
	}
	back := len(dst) - 1
	for r := len(dst) - 1; r >= 0; r-- {
		if dst[r]&1 != 0 {
			dst[back] = dst[r]
			back--
		}
	}
	return w<<8 + back
}

//go:noinline
func overtakes(dst, _, _ []byte, from, _ int) int {
	w := from & 1
	for _, v := range dst {
		dst[w] = v
		w++
	}
	w = 0
	for _, v := range dst {
		dst[w] = v
		w++
		if v&7 == 0 {
			w++
		}
	}
	return w
}

//go:noinline
func wipesPart(dst, _, _ []byte, from, to int) int {
	for i := range dst[from:to] {
		dst[from+i] = 0
	}
	return 0
}

//go:noinline
func wipesBetween(dst, a, _ []byte, from, to int) int {
	i := from
	for ; i < to; i++ {
		dst[i] = 0
	}
	j := len(a) - 1
	for ; j > from && j > 3; j -= 2 {
		a[j] = 0
	}
	return i<<8 + j
}

//go:noinline
func wipesBackward(dst, a, _ []byte, from, to int) int {
	i := to
	for ; i >= from; i-- {
		dst[i] = 0
	}
	k := from
	for ; k < len(a); k++ {
		a[k] = 0
	}
	return i<<8 + k
}

type entry struct {
	name string
	next *int
	n    int
}

//go:noinline
func wipesEntries(dst, _, _ []byte, from, to int) (n int) {
	entries := make([]entry, len(dst))
	for i := range entries {
		entries[i] = entry{fmt.Sprint(i), new(int), i}
	}
	defer func() {
		for i, it := range entries {
			dst[i] = byte(len(it.name) + it.n)
		}
	}()
	for i := from; i < to; i++ {
		entries[i] = entry{}
	}
	for i := 0; i < from; i++ {
		entries[i].name = ""
	}
	return 0
}

//go:noinline
func flattened(dst, a, _ []byte, from, _ int) int {
	var local [4]int
	for i := range local {
		local[i] = int(a[i]) * i
	}
	for i := 6; i > 0; i -= 2 {
		dst[i+from] = byte(local[i/2])
	}
	for i := range 5 {
		if dst[i] == 0 {
			return i
		}
		local[i&3] += int(dst[i])
	}
	return local[0] + local[1] - local[2] + local[3]
}

//go:noinline
func nearOverflow(dst, _, _ []byte, from, _ int) (n int) {
	for i := math.MaxInt - 20; i <= math.MaxInt; i++ {
		dst[i-(math.MaxInt-20)] = 1
		n++
	}
	return n + from
}

//go:noinline
func throughNil(dst, a, _ []byte, from, _ int) int {
	var counts *[256]byte
	if from&1 == 0 {
		counts = new([256]byte)
	}
	for i, c := range a {
		dst[i&1] = c
		counts[c]++
	}
	return int(counts[77])
}

//go:noinline
func consumes(_, a, _ []byte, from, _ int) (sum int) {
	rest, roomy := a[:len(a):len(a)], a[:len(a)/2]
	for len(rest) > 2 {
		sum += int(rest[0]) + cap(rest) + cap(roomy)
		if rest[0]&1 == 0 {
			rest, roomy = rest[1:], roomy[:len(roomy)/2]
		} else if from == 3 {
			rest = rest[1 : len(rest)-1]
		} else {
			rest = rest[2:]
		}
	}
	return sum
}

//go:noinline
func varints(_, a, _ []byte, _, _ int) (sum int) {
	var x, shift uint
	for _, c := range a {
		x |= uint(c&0x7f) << shift
		shift += 7
		if c < 0x80 {
			sum += int(x)
			x, shift = 0, 0
		}
	}
	return sum
}

type kernel func(dst, a, b []byte, from, to int) int

func outcome(run kernel, lengths [3]int, from, to int) (text string) {
	var slices [3][]byte
	for n, length := range lengths {
		slices[n] = make([]byte, length+2)
		for i := range slices[n] {
			slices[n][i] = byte((i + 1) * (37 + 10*n) >> (n & 1))
		}
		slices[n] = slices[n][:length]
	}
	defer func() {
		// On arm64, gc's message can have the wrong index where that is huge.
		if failure := recover(); failure != nil && (from < -9 || from > 99 || to < -9 || to > 99) {
			text = "panics"
		} else if failure != nil {
			text = failure.(runtime.Error).Error()
		}
		text += string(slices[0][:lengths[0]+2]) + string(slices[1][:lengths[1]+2])
	}()
	return fmt.Sprint(run(slices[0], slices[1], slices[2], from, to))
}

type straddled struct {
	low, high int32
	link      *int
}

// A trip's stores adjoin, but start in the middle of a word.
//
//go:noinline
func clearAcross(s []straddled) {
	for i := 0; i < len(s)-1; i++ {
		s[i].high, s[i].link = 0, nil
		s[i+1].low = 0
	}
}

func main() {
	across := []straddled{{1, 2, new(int)}, {3, 4, new(int)}, {5, 6, nil}}
	clearAcross(across)
	println(across[0].low, across[1] == straddled{}, across[2].low, across[2].high)
	kernels := []kernel{
		xor, stencil, backward, strided, scaled, untilEqual, leavesEarly, windows, windowTooWide, trails, overtakes,
		wipesPart, wipesBetween, wipesBackward, wipesEntries, flattened, nearOverflow, throughNil, consumes, varints,
	}
	lengths := [][3]int{{0, 0, 0}, {7, 7, 7}, {24, 24, 24}, {41, 41, 41}, {22, 40, 40}, {90, 33, 40}, {90, 40, 31}}
	for number, run := range kernels {
		hash := fnv.New64()
		for _, lengths := range lengths {
			for _, from := range []int{math.MinInt, -1, 0, 1, 3, 14, math.MaxInt - 15} {
				for _, to := range []int{math.MinInt + 2, 0, 8, 11, 21, 22, 23, 24, 25, 38, 39, 40, 41, 42, math.MaxInt} {
					hash.Write([]byte(outcome(run, lengths, from, to)))
				}
			}
		}
		fmt.Println(number, hash.Sum64())
	}
}
