// Initial values: their order, and those that are static data.
package main

import (
	"errors"
	"fmt"
)

var log []string

func step(name string, n int) int {
	log = append(log, name)
	return n
}

type point struct{ x, y int }
type code uint8
type cell struct {
	label string
	at    *point
	extra any
}

func (p point) Sum() int { return p.x + p.y }

// Before any code has run, a copy is a copy of static data.
var (
	origin   = point{1, 2}
	shared   = &point{3, 4}
	list     = []int{5, 6}
	asAny    any
	copied       = origin
	alias        = shared
	window       = list
	boxed    any = copied
	inside       = cell{at: alias, extra: origin}
	interior     = &grid[1].y
	grid         = [2]point{1: {7, 8}}
	sum          = point.Sum
)

func change() int {
	origin.x, shared, list = 10, nil, nil
	return 0
}

// From here on it is not.
var (
	_          = change()
	afterwards = origin
	gone       = cell{at: shared}
)

var low, high, higher = base, base + 1, base + step("higher", 2)
var base = step("base", 40)

func newCell(label string, p *point, extra any) *cell { return &cell{"<" + label + ">", p, extra} }
func twins(p *point) [2]*point                        { return [2]*point{p, p} }
func fresh() *point                                   { return &point{} }
func narrow(n int) code                               { return code(n) }
func widen(n int8) uint32                             { return uint32(n) }
func wrap[T any](v T) any                             { return []T{v} }
func failure(text string) error                       { return errors.New("failed: " + text) }
func ignore(int) int                                  { return 0 }
func double(s string) string                          { return s + s }

var (
	errOne, errTwo = errors.New("same"), errors.New("same")
	errNested      = failure("badly")
	made           = newCell("a", fresh(), code(3))
	pair           = twins(fresh())
	apart          = []*point{fresh(), fresh()}
	cut, extended  = narrow(300), widen(-2)
	wrappedPoint   = wrap(point{9, 9})
	ignored        = ignore(step("ignored", 1))
	long           = double(double(double(double(double(double(double(double(double(double(double(double(double(double(double(double(double("x")))))))))))))))))
)

func main() {
	fmt.Println(copied, *alias, window, boxed, asAny, *inside.at, inside.at == alias, inside.extra)
	fmt.Println(interior == &grid[1].y, *interior, sum(copied), afterwards, gone.at == nil)
	fmt.Println(low, high, higher, log)
	fmt.Println(errOne == errTwo, errOne, errNested, made.label, *made.at, made.extra)
	fmt.Printf("%v %v %v %v %T %v %v\n", pair[0] == pair[1], apart[0] == apart[1], cut, extended, wrappedPoint, ignored, len(long))
	made.at.x++
	fmt.Println(*pair[0], *apart[0])
}
