package explore

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/codec"
)

const (
	inventDepth = 5 // of lists, pointers and structs in a payload
	inventItems = 3 // in a list or map
)

// inventor makes payloads up: of small and boundary values, of what the game's state holds, and of what it has taken or asked for.
type inventor struct {
	*looker
	random *rand.Rand
	types  *codec.Catalog
	cases  map[reflect.Type][]reflect.Type // of the interfaces in payloads
	lore   *lore
	topic  *topicLore
}

// payload returns the JSON of a value of a type, or false if the value that it made cannot be sent.
func (n *inventor) payload(t reflect.Type, topic *topicLore) (data []byte, ok bool) {
	defer func() { _ = recover() }() // a marshaler may not expect every value
	n.topic = topic
	form, value := n.types.Payload(t), reflect.New(t)
	if len(topic.accepted) > 0 && n.oneIn(2) {
		data = []byte(pick(n.random, topic.accepted))
		if n.oneIn(4) || codec.DecodeAnew(form, data, value.Interface(), false) != nil {
			return data, true
		}
		n.vary(value.Elem(), 0, 0)
	} else {
		n.fill(value.Elem(), 0, 0)
	}
	data, err := codec.EncodePayload(form, value.Elem().Interface())
	return data, err == nil
}

func (n *inventor) oneIn(odds int) bool { return n.random.IntN(odds) == 0 }

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

// fill gives v a value. name is the hash of its field's name, or 0.
func (n *inventor) fill(v reflect.Value, name uint64, depth int) {
	if depth > inventDepth || !v.CanSet() && v.Kind() != reflect.Struct {
		return
	}
	if !n.oneIn(3) && n.borrow(v, name) {
		if n.oneIn(3) {
			n.nudge(v)
		}
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(n.oneIn(2))
	case v.CanInt():
		top := int64(1)<<(v.Type().Bits()-1) - 1
		v.SetInt(n.integer(top, top-1, -top-1, top/2+1))
	case v.CanUint():
		top := int64(uint64(1)<<v.Type().Bits() - 1)
		v.SetUint(uint64(n.integer(top, top-1, int64(uint64(top)/2), int64(uint64(top)/2+1))))
	case v.CanFloat():
		v.SetFloat(n.float())
	case kind == reflect.String:
		v.SetString(n.text())
	case v.Type() == idType:
		v.Index(n.random.IntN(v.Len())).SetUint(uint64(n.random.IntN(2)))
	default:
		n.fillParts(v, name, depth+1)
	}
}

func (n *inventor) fillParts(v reflect.Value, name uint64, depth int) {
	fresh := func(t reflect.Type) reflect.Value {
		part := reflect.New(t).Elem()
		n.fill(part, name, depth)
		return part
	}
	switch t := v.Type(); t.Kind() {
	case reflect.Struct:
		for _, f := range n.fieldsOf(t) {
			if !n.oneIn(6) { // a field may be optional
				n.fill(v.Field(f.index), f.name, depth)
			}
		}
	case reflect.Pointer:
		if !n.oneIn(6) {
			v.Set(fresh(t.Elem()).Addr())
		}
	case reflect.Interface:
		if cases := n.cases[t]; len(cases) > 0 && !n.oneIn(8) {
			v.Set(fresh(pick(n.random, cases)))
		}
	case reflect.Array:
		for i := range min(v.Len(), lookValues) {
			n.fill(v.Index(i), name, depth)
		}
	case reflect.Slice:
		v.SetZero()
		for range n.random.IntN(inventItems + 1) {
			v.Set(reflect.Append(v, fresh(t.Elem())))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range n.random.IntN(inventItems + 1) {
			v.SetMapIndex(fresh(t.Key()), fresh(t.Elem()))
		}
	default:
	}
}

// vary changes one part of a value.
func (n *inventor) vary(v reflect.Value, name uint64, depth int) {
	if v.Kind() == reflect.Struct && len(n.fieldsOf(v.Type())) > 0 {
		f := pick(n.random, n.fieldsOf(v.Type()))
		n.vary(v.Field(f.index), f.name, depth+1)
	} else {
		n.fill(v, name, depth)
	}
}

// borrow sets v to a value of its type, other than zero, from the game's state, and likes one of the same name best.
// The two may then share memory, so only nudge may change v.
func (n *inventor) borrow(v reflect.Value, name uint64) bool {
	var alike, named reflect.Value
	t, alikes, nameds := v.Type(), 0, 0
	for _, s := range n.sights {
		if s.value.Type() != t || s.value.IsZero() {
			continue
		}
		if alikes++; n.oneIn(alikes) {
			alike = s.value
		}
		if s.field == name && name != 0 {
			if nameds++; n.oneIn(nameds) {
				named = s.value
			}
		}
	}
	switch plain := t.PkgPath() == ""; {
	case !v.CanSet():
		return false
	case nameds > 0 && !n.oneIn(4):
		v.Set(named)
	case alikes > 0 && (!plain || n.oneIn(2)):
		v.Set(alike)
	default:
		return false
	}
	return true
}

// nudge moves the numbers that lie in v itself a little.
func (n *inventor) nudge(v reflect.Value) {
	reach := 1 << n.random.IntN(5)
	switch by := n.random.IntN(2*reach+1) - reach; {
	case v.Kind() == reflect.Struct:
		for _, f := range n.fieldsOf(v.Type()) {
			n.nudge(v.Field(f.index))
		}
	case !v.CanSet():
	case v.CanInt():
		v.SetInt(v.Int() + int64(by))
	case v.CanUint():
		v.SetUint(v.Uint() + uint64(by))
	case v.CanFloat():
		v.SetFloat(v.Float() + float64(by))
	}
}

var roundNumbers = []int64{-1, -2, 10, 100, 127, 128, 255, 256, 1000, -1000, 32767, 65536, 1_000_000, math.MaxInt32, math.MinInt32}

// integer returns a number, which the caller cuts down to its type. ends are the boundaries of that type.
func (n *inventor) integer(ends ...int64) int64 {
	if asked, err := strconv.ParseInt(n.word(), 10, 64); err == nil {
		return asked + int64(n.random.IntN(3)-1)
	}
	switch n.random.IntN(10) {
	case 0:
		return pick(n.random, ends)
	case 1:
		return pick(n.random, roundNumbers)
	case 2, 3:
		return n.random.Int64N(1 << n.random.IntN(12))
	case 4, 5: // the count that is most often allowed
		return 1
	}
	return n.random.Int64N(4)
}

var oddFloats = []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64, 1e30, 1e-30}

func (n *inventor) float() float64 {
	switch n.random.IntN(16) {
	case 0:
		return pick(n.random, oddFloats)
	case 1, 2, 3, 4, 5:
		return float64(n.integer(0))
	case 6, 7:
		return float64(n.random.IntN(3) - 1)
	}
	return float64(n.random.IntN(201)-100) / 100
}

var oddTexts = []string{"", " ", "0", "-1", "é", "日本語", "😀", "a b", "A", "\x00", "%s", "<b>", strings.Repeat("x", 300)}

func (n *inventor) text() string {
	switch word := n.word(); {
	case word != "":
		return word
	case len(n.lore.scenes) > 0 && n.oneIn(4):
		return pick(n.random, n.lore.scenes)
	case len(n.lore.players) > 0 && n.oneIn(4):
		return pick(n.random, n.lore.players)
	case n.oneIn(4):
		return pick(n.random, oddTexts)
	}
	return string(rune('a' + n.random.IntN(26)))
}

// word returns, half of the time, one that the topic's refusals have used.
func (n *inventor) word() string {
	if len(n.topic.words) == 0 || n.oneIn(2) {
		return ""
	}
	return pick(n.random, n.topic.words)
}

// findCases notes the cases of each interface in a payload.
func (n *inventor) findCases(s *codec.Shape, seen map[*codec.Shape]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	if n.findCases(s.Elem, seen); s.Kind == codec.KindCases {
		n.cases[s.Go] = nil
	}
	for _, f := range s.Fields {
		if n.findCases(f.Shape, seen); s.Kind == codec.KindCases {
			n.cases[s.Go] = append(n.cases[s.Go], f.Shape.Go)
		}
	}
}
