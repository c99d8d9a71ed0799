// asmcheck

package codegen

type packet struct {
	kind, flags uint8
	size        uint16
	from, to    int32
	x, y, z     int
	body        []byte
}

func mixedConstants(p *packet) {
	p.size, p.kind, p.flags = 3, 1, 2 // amd64:"MOVL [$]197121",-"MOV[BW]" arm64:"MOVW",-"MOV[BH]"
}

func mixedParts(p *packet, v uint32) {
	p.kind, p.flags, p.size = uint8(v), uint8(v>>8), uint16(v>>16) // amd64:1"MOV",-"SHR" arm64:1"MOV",-"UBFX"
}

func copiedFields(p *packet, q *[4]byte, r *[4]byte) {
	a, b, c, d := q[0], q[1], q[2], q[3] // amd64:"MOVL",-"MOVB" arm64:"MOVWU",-"MOVB"
	r[0], r[1], r[2], r[3] = a, b, c, d  // amd64:"MOVL",-"MOVB" arm64:"MOVW",-"MOVB"
}

func clearedPair(p *packet) {
	p.y, p.z = 0, 0 // amd64:"MOVUPS X15",-"MOVQ" arm64:"STP [(]ZR, ZR"
}

func distantPairs(p *packet, a, b int) int64 {
	p.x, p.kind, p.y = a, 1, b               // arm64:"STP "
	return int64(p.to)*3 + int64(p.from)*1e9 // arm64:"LDPSW"
}

func shortened(p *packet, n int) {
	p.body = p.body[:n] // amd64:-".*writeBarrier" arm64:-".*writeBarrier"
}

func constantBytes() []byte {
	return []byte("abcdef") // amd64:"MOVL [$]1684234849",-".*go:string" arm64:-".*go:string"
}

func namedVariable(i int) int {
	table := [4]int{i, 2, i, 4}
	return table[i&3] // amd64:`MOVQ .*\.table[+0-9]*\(SP\)`
}

func namedParameter(row [3]int) int {
	return row[1] // amd64:`MOVQ .*\.row\+16\(SP\)` arm64:`MOVD .*\.row\+8\(FP\)`
}

func arraysInTurn(i, j uint8) int { // amd64:`TEXT.*[$]2[0-9]{3}-` arm64:`TEXT.*[$]2[0-9]{3}-`
	var a [256]int
	a[i] = 1
	sum := a[j]
	var b [256]int
	b[j] = sum
	return b[i]
}

type sparseRecord struct {
	id    int
	cells [12]int32
	next  *sparseRecord
}

func literalInPlace(s []sparseRecord, i int) {
	s[i] = sparseRecord{id: s[0].id + 1, next: s[i].next} // amd64:-`.*\(SP\)` arm64:-`.*\(RSP\)`
}

type fiveWords struct{ a, b, c, d, e int64 }

func copyFiveWords(to, from []fiveWords, i, j int) {
	to[i] = from[j] // amd64:"MOVUPS",-"MOVQ"
}

func clearBetween(s []*int, from, to int) {
	for i := from; i < to; i++ { // amd64:".*memclrHasPointers" arm64:".*memclrHasPointers"
		s[i] = nil
	}
}

func clearTail(s []int32, n uint16) {
	for i := int(n); i < len(s); i++ { // amd64:".*memclrNoHeapPointers" arm64:".*memclrNoHeapPointers"
		s[i] = 0 // amd64:-"MOV" arm64:-"MOV"
	}
}

// ingot:nocall
func clearOneField(s []fiveWords) {
	for i := range s {
		s[i].c = 0
	}
}
