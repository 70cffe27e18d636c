package codec_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/state"
)

// Types that package reflect cannot make: with methods, embedded or unexported
// fields, or recursion.
type (
	Octet  uint8
	Packed struct{ Text string }
	Boxed  struct{ N int16 }
	Odd    struct{ N int }
	Even   struct{ N int }
	Owner  struct{ state.SaveID }
	Nobody struct{ state.SaveID }
	Tuple  struct {
		_ struct{} `cbor:",toarray"`
		Z int8     `cbor:",omitempty"`
		*Pouch
		A string
	}
	Triple struct {
		_ struct{} `cbor:",toarray"`
		Z int8     `cbor:",omitempty"`
		Pouch
	}
	Sparse struct {
		N int    `json:"n,omitempty"`
		S []int8 `json:"s,omitempty"`
	}
	Cached struct {
		N    int8
		Seen []int `cbor:"-" reprise:"transient"`
	}
	CachedKey struct {
		N    int8
		Seen int8 `cbor:"-" reprise:"transient"`
	}
	Deep struct {
		*Sparse
		Point
	}
	Embeds struct {
		body
		*Deep
		Pouch `cbor:"pouch"`
		Octet
	}
	Hides struct {
		Body
		Soul
		Point
		X int8
		A int8 `cbor:"B"`
		B string
	}
)

func (p Packed) MarshalBinary() ([]byte, error)     { return []byte(p.Text), nil }
func (p *Packed) UnmarshalBinary(data []byte) error { p.Text = string(data); return nil }
func (b *Boxed) UnmarshalCBOR(data []byte) error    { return cbor.Unmarshal(data, &b.N) }
func (o Odd) IsZero() bool                          { return o.N%2 != 0 }
func (e *Even) IsZero() bool                        { return e.N%2 == 0 }
func (Nobody) MarshalCBOR() ([]byte, error)         { return state.SaveID{}.MarshalCBOR() }

func (b *Boxed) MarshalCBOR() ([]byte, error) {
	if b.N == math.MaxInt16 {
		return nil, errors.New("too big")
	}
	return cbor.Marshal(b.N)
}

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

var (
	plainTypes = typesOf(false, 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0),
		float32(0), 0.0, "", Octet(0), state.SaveID{}, Ref[Point]{}, Point{}, time.Time{}, rand.PCG{}, struct{}{})
	oddTypes = typesOf(big.Int{}, Packed{}, Boxed{}, Odd{}, Even{}, Owner{}, Nobody{}, Triple{}, Sparse{}, Cached{}, map[CachedKey]int8{}, Hides{},
		Node{}, Tree{}, cbor.RawMessage{}, []any{}, map[any]int8{})
	newTypes = typesOf(Kind(0), Tile{}, Version{}, Hero{}, []Thing{}, map[Kind]Thing{}, []Meal{}, [2]Meal{}, map[int8]Meal{}, Store{}, Triple{}, Tuple{}, Embeds{}, Packed{}, Boxed{}, Node{}, Tree{},
		[]*Point{}, []Point{}, [2]map[int8]*Point{}, big.Int{})
)

// generator makes random types, values and damage.
type generator struct {
	*rand.Rand
	// made, if set, holds the pointers and maps that a value may share. The generator then makes all that
	// the codec supports. Without it, it makes only what the CBOR library stores in the same way.
	made map[reflect.Type][]reflect.Value
}

// share sets v to a pointer or map that has been made before.
func (g generator) share(v reflect.Value) bool {
	known := g.made[v.Type()]
	if len(known) == 0 || !v.CanSet() || g.IntN(3) != 0 {
		return false
	}
	v.Set(pick(g, known...))
	return true
}

func (g generator) offer(v reflect.Value) {
	if g.made != nil {
		g.made[v.Type()] = append(g.made[v.Type()], reflect.ValueOf(v.Interface()))
	}
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) typ(depth int) reflect.Type {
	switch g.IntN(5 + 10*min(depth, 1)) {
	case 0, 1, 2, 3:
		return pick(g, plainTypes...)
	case 4:
		if g.made != nil {
			return pick(g, newTypes...)
		}
		return pick(g, oddTypes...)
	case 5, 6:
		return reflect.PointerTo(g.typ(depth - 1))
	case 7, 8:
		return reflect.SliceOf(g.typ(depth - 1))
	case 9:
		return reflect.ArrayOf(g.length(depth), g.typ(depth-1))
	case 10, 11:
		return reflect.MapOf(pick(g, plainTypes...), g.typ(depth-1))
	}
	fields := make([]reflect.StructField, pick(g, 1, 2, 3, 5, 1+25*g.IntN(2)*(depth%2)))
	for i := range fields {
		name := pick(g, "", "", fmt.Sprint("n", i), fmt.Sprint(strings.Repeat("é", 12), i), fmt.Sprint(9*i-30, ",keyasint"))
		options := pick(g, "", "", ",omitempty", ",omitempty", ",omitzero", ",omitzero,omitempty")
		if g.made != nil && g.IntN(4) > 0 {
			options = ""
		}
		tag := fmt.Sprintf(`%s:"%s%s"`, pick(g, "cbor", "json"), name, options)
		fields[i] = reflect.StructField{Name: fmt.Sprint(pick(g, "A", "Z", "Long"), i), Type: g.typ(depth - 1), Tag: reflect.StructTag(tag)}
	}
	return reflect.StructOf(fields)
}

// length is sometimes enough for a list to be packed.
func (g generator) length(depth int) int {
	if g.made != nil && depth <= 3 && g.IntN(6) == 0 {
		return pick(g, 16, 17, 40)
	}
	return g.IntN(4)
}

func (g generator) integer() uint64 {
	edge := uint64(1)<<g.IntN(65) - uint64(g.IntN(2))
	return pick(g, 1, 23, 24, edge, -edge, g.Uint64()>>g.IntN(64))
}

func (g generator) float() float64 {
	short := math.Ldexp(float64(g.IntN(4096)-2048), g.IntN(60)-40)
	return pick(g, short, short, g.NormFloat64(), math.Float64frombits(g.Uint64()), math.Copysign(0, -1),
		math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32)
}

// fill sets v to a random value, in which zeros are common.
func (g generator) fill(v reflect.Value, depth int) {
	if v.CanSet() {
		v.SetZero()
	}
	if g.IntN(5) == 0 || depth == 0 || g.share(v) {
		return
	}
	t := v.Type()
	switch t {
	case reflect.TypeFor[time.Time]():
		when := time.Unix(g.Int64N(3)<<30, g.Int64N(2)).In(pick(g, time.UTC, time.FixedZone("", 3600)))
		if g.made != nil {
			when = when.AddDate(pick(g, 0, 0, -3000, 20000), 0, 0).In(pick(g, time.UTC, time.FixedZone("a", 0), time.FixedZone("", 0), time.FixedZone("b", -61)))
		}
		v.Set(reflect.ValueOf(when))
	case reflect.TypeFor[Store]():
		v.Set(reflect.ValueOf(Store{points: map[int]Point{g.IntN(9): {1, 2}, 10: {g.IntN(2), 0}}}))
	case reflect.TypeFor[Thing](), reflect.TypeFor[Meal]():
		cases := typesOf(Bread{}, &Sword{}, Quiver{}, Count(0))
		if t == reflect.TypeFor[Thing]() {
			cases = append(cases, reflect.TypeFor[*Chest]())
		}
		inside := reflect.New(pick(g, cases...)).Elem()
		g.fill(inside, depth-1)
		v.Set(inside)
	case reflect.TypeFor[rand.PCG]():
		v.Set(reflect.ValueOf(*rand.NewPCG(g.integer(), 1)))
	case reflect.TypeFor[big.Int]():
		v.Set(reflect.ValueOf(*new(big.Int).Lsh(big.NewInt(int64(g.integer())), g.UintN(70))))
	case reflect.TypeFor[cbor.RawMessage]():
		v.SetBytes(pick(g, []byte{}, []byte{0x18, 1}, []byte{0x81, 0xf6}))
	case reflect.TypeFor[any]():
		v.Set(reflect.ValueOf(pick[any](g, 1, "a", 0.5, Point{1, 2}, (*Point)(nil), cbor.Tag{Number: 99, Content: 1})))
	default:
		g.fillByKind(v, depth)
	}
}

func (g generator) fillByKind(v reflect.Value, depth int) {
	switch t := v.Type(); {
	case v.CanInt():
		v.SetInt(int64(g.integer()))
	case v.CanUint():
		v.SetUint(g.integer())
	case v.CanFloat():
		v.SetFloat(g.float())
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case t.Kind() == reflect.String:
		v.SetString(strings.Repeat(pick(g, "a", "é", "\xff"), pick(g, 1, 2, 24)))
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		g.offer(v)
		g.fill(v.Elem(), depth-1)
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		g.offer(v)
		seen := map[string]bool{} // the library puts keys with the same bytes in any order
		for range g.IntN(4) {
			key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			g.fill(key, 2)
			g.fill(value, depth-1)
			if data, _ := types.Encode(key.Interface()); !seen[string(data)] {
				seen[string(data)] = true
				v.SetMapIndex(key, value)
			}
		}
	case t.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() || field.Kind() == reflect.Struct {
				g.fill(field, depth)
			}
			if field.CanSet() && g.made != nil && g.IntN(3) == 0 {
				g.offer(field.Addr())
			}
		}
	default:
		if t.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(t, g.length(depth), 40))
		}
		for i := range v.Len() {
			g.fill(v.Index(i), depth-1)
		}
		if t.Kind() == reflect.Slice && v.Len() > 0 && g.IntN(2) == 0 {
			g.offer(v.Index(g.IntN(v.Len())).Addr())
		}
	}
}

// change gives a new value to one part of v.
func (g generator) change(v reflect.Value) {
	switch kind := v.Kind(); {
	case g.IntN(8) == 0:
		g.fill(v, 2)
	case kind == reflect.Pointer && !v.IsNil():
		g.change(v.Elem())
	case (kind == reflect.Slice || kind == reflect.Array) && v.Len() > 0:
		g.change(v.Index(g.IntN(v.Len())))
	case kind == reflect.Struct && v.NumField() > 0 && v.Field(0).CanSet():
		g.change(v.Field(g.IntN(v.NumField())))
	case kind == reflect.Map && v.Len() == 1:
		for key, old := range v.Seq2() {
			value := reflect.New(old.Type()).Elem()
			value.Set(old)
			g.change(value)
			v.SetMapIndex(key, value)
			break
		}
	default:
		g.fill(v, 2)
	}
}

// damage changes data in one place, often so that it is still valid CBOR.
func (g generator) damage(data []byte) []byte {
	at := g.IntN(len(data))
	before, b, after := string(data[:at]), data[at], string(data[at+1:])
	middle := pick(g, []byte{b + 1}, []byte{b - 1}, []byte{b ^ 0x20}, []byte{byte(g.Uint32())}, []byte{0xf6}, []byte{0xf7}, []byte{0xe1},
		[]byte{b&0xe0 | 24, b & 0x1f}, []byte{0xd8, 99, b}, []byte{0xd9, 0xd9, 0xf7, b}, []byte{0xc0 + byte(g.IntN(4)), b}, []byte{0xc2, 0x41, b}, nil)
	return []byte(before + string(middle) + after)
}
