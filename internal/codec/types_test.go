package codec_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/codec"
)

// The state of a small game.
type (
	Thing  interface{ isThing() }
	Meal   interface{ isThing() } // unlike Thing, it cannot hold itself
	Sword  struct{ Edge, Wear int }
	Bread  struct{ Slices int8 }
	Count  uint16
	Quiver struct{ Best *Sword } // it lies in the interface itself, like a pointer
	Chest  struct {
		Things []Thing
		Lid    Point
		Key    *Point
	}
	Hero struct {
		Bag    []Thing
		Held   Thing
		ByName map[string]Thing
	}

	Kind uint8
	Tile struct {
		Kind   Kind
		Height int16
		Wet    bool
	}
	Version struct{ Major, Minor uint8 }

	// Store wraps state that belongs to another library.
	Store  struct{ points map[int]Point }
	Entity struct {
		ID int
		At Point
	}
)

func (*Sword) isThing() {}
func (Bread) isThing()  {}
func (Count) isThing()  {}
func (Quiver) isThing() {}
func (*Chest) isThing() {}

var types, _ = codec.NewCatalog(
	codec.CasesOf(map[string]Thing{"sword": &Sword{}, "bread": Bread{}, "count": Count(0)}),
	codec.CasesOf(map[string]Thing{"quiver": Quiver{}, "chest": &Chest{}}),
	codec.CasesOf(map[string]Meal{"sword": &Sword{}, "bread": Bread{}, "count": Count(0), "quiver": Quiver{}}),
)

var (
	kinds     = []string{"grass", "water", "rock"}
	spellings int // how often a Kind has been spelled
)

func (k Kind) MarshalText() ([]byte, error) {
	spellings++
	return []byte(kinds[k]), nil
}

func (k *Kind) UnmarshalText(text []byte) error {
	if *k = Kind(slices.Index(kinds, string(text))); int(*k) >= len(kinds) {
		return errors.New("no such kind")
	}
	return nil
}

// MarshalText loses a Minor above 9.
func (v Version) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%d", v.Major, v.Minor%10), nil
}

func (v *Version) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d.%d", &v.Major, &v.Minor)
	return err
}

func (s *Store) MarshalState() (list []Entity, _ error) {
	for _, id := range slices.Sorted(maps.Keys(s.points)) {
		list = append(list, Entity{id, s.points[id]})
	}
	return list, nil
}

func (s *Store) UnmarshalState(list []Entity) error {
	s.points = map[int]Point{}
	for _, e := range list {
		s.points[e.ID] = e.At
	}
	if len(s.points) < len(list) {
		return errors.New("an ID is used twice")
	}
	return nil
}

func tiles(n int) []Tile {
	list := make([]Tile, n)
	for i := range list {
		list[i] = Tile{Kind(i % 3), int16(i%200 - 50), i%7 == 0}
	}
	return list
}

// twins compares two values without the codec. Two pointers or maps are the
// same in one value exactly if they are the same in the other.
type twins struct{ forth, back map[twin]uintptr }

type twin struct {
	typ reflect.Type
	at  uintptr
}

func newTwins() twins { return twins{map[twin]uintptr{}, map[twin]uintptr{}} }

// meet pairs two addresses, and reports whether they had met before, and whether either has another partner.
func (tw twins) meet(t reflect.Type, a, b uintptr) (again, torn bool) {
	otherB, seenA := tw.forth[twin{t, a}]
	otherA, seenB := tw.back[twin{t, b}]
	tw.forth[twin{t, a}], tw.back[twin{t, b}] = b, a
	return seenA || seenB, seenA && otherB != b || seenB && otherA != a
}

// differ returns the path of a difference, or "".
func (tw twins) differ(a, b reflect.Value, path string) string {
	t, kind := a.Type(), a.Kind()
	if t != b.Type() {
		return path + ": type"
	}
	if a.CanAddr() && b.CanAddr() && t.Size() > 0 {
		if again, torn := tw.meet(reflect.PointerTo(t), a.Addr().Pointer(), b.Addr().Pointer()); torn {
			return path + ": sharing"
		} else if again {
			return ""
		}
	}
	same := true
	switch {
	case t == reflect.TypeFor[time.Time]():
		x, y := a.Interface().(time.Time), b.Interface().(time.Time)
		same = x.Equal(y) && x.String() == y.String() && x.Location().String() == y.Location().String()
	case t == reflect.TypeFor[big.Int]():
		same = new(a.Interface().(big.Int)).Cmp(new(b.Interface().(big.Int))) == 0
	case t == reflect.TypeFor[Store]():
		same = maps.Equal(a.Interface().(Store).points, b.Interface().(Store).points)
	case a.CanFloat():
		same = math.Float64bits(a.Float()) == math.Float64bits(b.Float()) || math.IsNaN(a.Float()) && math.IsNaN(b.Float())
	case kind == reflect.Struct:
		for i := range t.NumField() {
			if where := tw.differ(a.Field(i), b.Field(i), path+"."+t.Field(i).Name); where != "" {
				return where
			}
		}
	case kind != reflect.Pointer && kind != reflect.Interface && kind != reflect.Map && kind != reflect.Slice && kind != reflect.Array:
		same = a.Equal(b)
	case kind != reflect.Array && (a.IsNil() || b.IsNil()):
		same = a.IsNil() == b.IsNil()
	case kind == reflect.Pointer, kind == reflect.Interface:
		return tw.differ(a.Elem(), b.Elem(), path)
	case a.Len() != b.Len():
		same = false
	case kind == reflect.Map:
		return tw.mapsDiffer(a, b, path)
	default:
		for i := range a.Len() {
			if where := tw.differ(a.Index(i), b.Index(i), fmt.Sprintf("%s[%d]", path, i)); where != "" {
				return where
			}
		}
	}
	if !same {
		return fmt.Sprintf("%s: %v", path, t)
	}
	return ""
}

func (tw twins) mapsDiffer(a, b reflect.Value, path string) string {
	if again, torn := tw.meet(a.Type(), a.Pointer(), b.Pointer()); torn {
		return path + ": sharing"
	} else if again {
		return ""
	}
next:
	for key, value := range a.Seq2() {
		for otherKey, other := range b.Seq2() {
			if newTwins().differ(key, otherKey, "") == "" {
				if where := tw.differ(value, other, fmt.Sprintf("%s[%v]", path, key)); where != "" {
					return where
				}
				continue next
			}
		}
		return fmt.Sprintf("%s: key %v", path, key)
	}
	return ""
}
