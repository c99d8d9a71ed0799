// Descriptors, itabs, maps and wrappers as the runtime, reflect and gc-built code see them, and tracebacks.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"testing"
)

type shape interface {
	fmt.Stringer
	area() float64
}

type square struct{ side float64 }

func (s square) area() float64   { return s.side * s.side }
func (s square) String() string  { return "square" }
func (s *square) Grow(by ...int) { s.side += float64(len(by)) }

type labelled[T any] struct {
	*square
	Label T `json:"label"`
}

type key struct {
	name   string
	weight float32
	_      int
	parts  [2]any
}

type mixed struct {
	a int8
	b [1]float32
	c struct{}
	d string
}

func spread(a mixed, b [2]uint16, c, d, e, f, g, h, i, j, k, l, m, n, o, p int, q complex64, r mixed) (mixed, [3]int, error) {
	return r, [3]int{int(a.a) + int(b[1]), c + d + e + f + g + h + i + j + k + l + m + n + o + p, int(imag(q))}, nil
}

func where() string {
	pc, _, line, _ := runtime.Caller(1)
	return runtime.FuncForPC(pc).Name() + ":" + strconv.Itoa(line)
}

func inlined() string { return where() }

var sink *int

func main() {
	var s shape = labelled[[]byte]{&square{2}, []byte("x")}
	grow := s.(interface{ Grow(...int) }).Grow
	grow(1, 2)
	reflect.ValueOf(s).MethodByName("Grow").Call([]reflect.Value{reflect.ValueOf(1)})
	fmt.Printf("%T %v %v %v\n", s, s, shape.area(s), reflect.TypeOf(s).Field(1).Tag)

	counts := map[key][200]byte{{name: "a"}: {7}}
	counts[key{name: "b", parts: [2]any{1, "x"}}] = counts[key{name: "a"}]
	fmt.Println(len(counts), reflect.ValueOf(counts).MapIndex(reflect.ValueOf(key{name: "b", parts: [2]any{1, "x"}})).Index(0))
	fmt.Println(reflect.TypeOf(counts) == reflect.MapOf(reflect.TypeOf(key{}), reflect.ArrayOf(200, reflect.TypeOf(byte(0)))))

	args := []reflect.Value{reflect.ValueOf(mixed{a: 1}), reflect.ValueOf([2]uint16{2, 3})}
	for i := range 14 {
		args = append(args, reflect.ValueOf(i))
	}
	out := reflect.ValueOf(spread).Call(append(args, reflect.ValueOf(complex64(4i)), reflect.ValueOf(mixed{5, [1]float32{6}, struct{}{}, "7"})))
	fmt.Println(out[0], out[1], out[2])

	_, err := os.Open("/no/such/file")
	_, isPath := err.(*fs.PathError)
	fmt.Println(isPath, errors.Is(err, fs.ErrNotExist), inlined(), func() string { return where() }())

	fmt.Println(testing.AllocsPerRun(10, func() {
		local, buffer := &square{1}, make([]byte, 0, 32)
		local.Grow(1, 2, 3)
		seen := map[string]bool{string(strconv.AppendInt(buffer, 1, 10)[:0]): true}
		delete(seen, "")
	}), testing.AllocsPerRun(10, func() { sink = new(int) }))
}
