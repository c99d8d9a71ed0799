// Uses what Go 1.27 adds to the language, and what it changes in the runtime.
package main

import (
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"strconv"
	"sync"

	"example.com/releases/list"
)

type Counter struct{ total int }

func (c *Counter) Add[N ~int | ~uint8](n N) N { c.total += int(n); return n }

func (c Counter) Describe[T any]() string {
	type local struct{ value T }
	return fmt.Sprintf("%d %T %v", c.total, *new(T), local{})
}

//go:noinline
func (c Counter) Where[T any]() string { return caller() }

func (c Counter) Plain() int { return c.total }

type ByValue struct {
	pad string
	Counter
}

type ByPointer struct{ *ByValue }

func doubled[N ~int | ~uint8](c *Counter, n N) N { return c.Add(n) + c.Add(n) }

func methods() {
	numbers := list.Of(1, 2)
	numbers.Add("abc", func(text string) int { return len(text) })
	fmt.Println(numbers.Map(strconv.Itoa), numbers.Map[float64](func(n int) float64 { return float64(n) / 2 }))
	for n, tag := range numbers.With("tag") {
		fmt.Println(n, tag)
	}

	outer := ByPointer{&ByValue{pad: "pad"}}
	fmt.Println(outer.Add(uint8(3)), doubled(&outer.Counter, 4), outer.Describe[[]byte]())
	add, describe := outer.Add[int], outer.Describe[error]
	add(100)
	fmt.Println(describe(), outer.total)
	fmt.Println((*Counter).Add[int](&outer.Counter, 1), ByPointer.Describe[int](outer), (*ByValue).Describe[bool](outer.ByValue))
	var inferred func(list.List[int], func(int) string) list.List[string] = list.List[int].Map
	fmt.Println(inferred(numbers, strconv.Itoa), outer.Where[int]())
	func() {
		defer outer.Add(1000)
	}()
	fmt.Println(outer.total, reflect.TypeOf(outer).NumMethod(), reflect.TypeOf(numbers).NumMethod())
}

type Point struct{ X, Y int }

type Shape struct {
	Point
	Name string
}

type Scene struct {
	Depth int
	Shape
}

var static = Scene{Y: 2, Name: "static"}

func turn(n int) int { fmt.Print(n, " "); return n }

func keys() {
	fmt.Println("promoted", static, Scene{Y: turn(1), Depth: turn(2), X: turn(3)}, *[]*Shape{{X: 4}}[0])
}

func same[T any](value T) T { return value }

func inference() {
	type unary func(int) int
	queue := make(chan func(int) int, 1)
	queue <- same
	fields, table := struct{ f unary }{same}, map[string]unary{"f": same}
	fmt.Println("inferred", (<-queue)(1), fields.f(2), table["f"](3), []unary{same}[0](4), unary(same)(5))
}

//go:noinline
func caller() string {
	pc, _, _, _ := runtime.Caller(1)
	return runtime.FuncForPC(pc).Name()
}

//go:noinline
func once(yield func() bool) { yield() }

//go:noinline
func closures() {
	for range once {
		sink = func() { fmt.Println(caller()) }
		sink.(func())()
		for range once {
			fmt.Println(caller())
		}
	}
	sink = func() {
		sink = func() { fmt.Println(caller()) }
		sink.(func())()
	}
	sink.(func())()
}

var sink any

//go:noinline
func allocate[T any]() {
	kept := make([]*T, 200)
	for i := range kept {
		kept[i] = new(T)
	}
	sink = kept
	fmt.Print(reflect.ValueOf(kept[199]).Elem().IsZero(), " ")
}

func library() {
	allocate[byte]()
	allocate[[15]byte]()
	allocate[[17]byte]()
	allocate[[10]int]()
	allocate[*int]()
	allocate[[5]string]()
	allocate[[11]*int]()

	table := map[Point][3]string{}
	for i := range 100 {
		table[Point{i, -i}] = [3]string{2: strconv.Itoa(i)}
	}
	runtime.GC()
	fmt.Println(len(maps.Clone(table)), table[Point{42, -42}])

	// reflect finds these among the program's own descriptors.
	point := reflect.TypeFor[Point]()
	fmt.Println(reflect.SliceOf(point) == reflect.TypeOf([]Point{}), reflect.MapOf(point, point) == reflect.TypeOf(map[Point]Point{}))
	var plain interface{ Plain() int } = Counter{7}
	_, isCounter := any(plain).(interface{ Plain() int }).(Counter)
	fmt.Println(isCounter, (&sync.Pool{New: func() any { return "pooled" }}).Get())
}

func main() {
	methods()
	keys()
	inference()
	closures()
	library()
	renamed()
}

func renamed() {
//line ../grammar/rules.y:7
	_, file, line, _ := runtime.Caller(0)
	fmt.Println(file, line)
}
