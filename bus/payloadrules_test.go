package bus_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

type (
	vec struct{ X, Y int }

	item  interface{ weight() int }
	sword struct {
		Damage uint8 `json:"damage" reprise:"required"`
	}
	bread struct{}
	coins int
	sack  []item
)

func (*sword) weight() int { return 3 }
func (bread) weight() int  { return 1 }
func (coins) weight() int  { return 0 }
func (sack) weight() int   { return 0 }

var items = state.CasesOf(map[string]item{"sword": &sword{}, "bread": bread{}, "coins": coins(0), "sack": sack{}})

func eventOf[P any]() bus.Event[P] { return bus.NewEvent[P]("test", "sent").With(items) }

// travel checks how a payload is spelled, and returns what arrives.
func travel[P any](t *testing.T, payload P, spelling string) P {
	t.Helper()
	m, err := eventOf[P]().Message(payload)
	require.NoError(t, err)
	require.Equal(t, spelling, string(m.Data))
	arrived, err := eventOf[P]().Payload(m)
	require.NoError(t, err)
	return arrived
}

func comesBack[P any](t *testing.T, payload P, spelling string) {
	t.Helper()
	assert.Equal(t, payload, travel(t, payload, spelling))
}

func refusal[P any](t *testing.T, data string) string {
	t.Helper()
	_, err := eventOf[P]().Payload(bus.Message{Data: []byte(data)})
	require.ErrorIs(t, err, bus.ErrBadPayload, data)
	return err.Error()
}

func TestInterfacesTravelAsTheirCases(t *testing.T) {
	type trade struct {
		Give   item            `json:"give"`
		Bag    []item          `json:"bag,omitempty"`
		Worn   map[string]item `json:"worn,omitempty"`
		Tip    item            `json:"tip,omitzero"`
		Wanted *item           `json:"wanted,omitzero"`
	}
	comesBack(t, trade{}, `{"give":null}`)
	comesBack(t, trade{
		Give: &sword{7}, Bag: []item{bread{}, nil, sack{coins(2)}}, Worn: map[string]item{"hand": &sword{}}, Wanted: new(item(coins(1))),
	}, `{"give":{"sword":{"damage":7}},"bag":[{"bread":{}},null,{"sack":[{"coins":2}]}],"worn":{"hand":{"sword":{"damage":0}}},"wanted":{"coins":1}}`)
	comesBack[item](t, coins(3), `{"coins":3}`)
}

type stone struct{}

func (stone) weight() int { return 9 }

func TestOnlyListedCasesTravel(t *testing.T) {
	_, err := eventOf[[]item]().Message([]item{bread{}, stone{}})
	require.ErrorIs(t, err, bus.ErrBadPayload)
	assert.EqualError(t, err, `"[1]": bus_test.stone is not a case of bus_test.item: list it with state.CasesOf`)

	_, err = eventOf[item]().With(items, state.CasesOf(map[string]item{"bread": stone{}})).Message(stone{})
	assert.ErrorContains(t, err, `the case "bread"`)

	bare := bus.NewEvent[[]item]("test", "sent")
	_, err = bare.Message([]item{bread{}})
	assert.ErrorContains(t, err, "With")
	_, err = bare.Payload(bus.Message{Data: []byte(`[{"bread":{}}]`)})
	assert.ErrorContains(t, err, "With")
}

func TestAnyHoldsPlainJSON(t *testing.T) {
	type note struct {
		Held  item
		Extra any
	}
	arrived := travel(t, note{coins(1), []any{&sword{2}, "NaN", item(coins(4))}}, `{"Held":{"coins":1},"Extra":[{"damage":2},"NaN",4]}`)
	assert.Equal(t, note{coins(1), []any{map[string]any{"damage": 2.0}, "NaN", 4.0}}, arrived)
	comesBack(t, map[any]int{"a": 1}, `{"a":1}`)
}

// pair spells itself as an array, and word as a string.
type (
	pair [2]int
	word struct{ text string }
)

func (p pair) MarshalJSON() ([]byte, error)     { return json.Marshal([2]int(p)) }
func (p *pair) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*[2]int)(p)) }
func (w word) MarshalJSON() ([]byte, error)     { return json.Marshal(w.text) }
func (w *word) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &w.text) }

func TestAnyComparableValueIsAKey(t *testing.T) {
	type stock interface{ weight() int }
	comesBack(t, map[vec]int{}, `{}`)
	comesBack(t, map[vec]int{{2, 1}: 5, {1, 2}: 6}, `{"{\"X\":1,\"Y\":2}":6,"{\"X\":2,\"Y\":1}":5}`)
	comesBack(t, map[[2]int]item{{1, 2}: bread{}}, `{"[1,2]":{"bread":{}}}`)
	comesBack(t, map[bool]string{true: "yes", false: "no"}, `{"false":"no","true":"yes"}`)
	comesBack(t, map[pair]int{{1, 2}: 3}, `{"[1,2]":3}`)
	comesBack(t, map[word]int{{"[1]"}: 3, {"a"}: 4}, `{"[1]":3,"a":4}`)
	comesBack(t, map[[2]byte]int{{1, 2}: 3}, `{"AQI=":3}`)
	comesBack(t, map[int]map[shout]int{10: {{"a"}: 1}, 9: {}}, `{"10":{"A":1},"9":{}}`)

	stocks := bus.NewEvent[map[stock]int]("test", "sent").With(state.CasesOf(map[string]stock{"coins": coins(0)}))
	m, err := stocks.Message(map[stock]int{coins(5): 2})
	require.NoError(t, err)
	arrived, err := stocks.Payload(m)
	require.NoError(t, err)
	assert.Equal(t, map[stock]int{coins(5): 2}, arrived)
}

func TestEveryNumberAndYearTravels(t *testing.T) {
	type meters float32
	type reading struct {
		A, B   float64
		C      *meters
		Quoted []struct {
			Q float64 `json:",string"`
		}
		By   map[float64]string
		When []time.Time
	}
	sent := reading{A: math.NaN(), B: 1.5, C: new(meters(math.Inf(-1))), By: map[float64]string{math.Inf(1): "NaN", 2: ""}}
	sent.Quoted = make([]struct {
		Q float64 `json:",string"`
	}, 2)
	sent.Quoted[1].Q = math.Inf(1)
	sent.When = []time.Time{time.Date(40_000, 2, 29, 1, 2, 3, 4, time.UTC), time.Date(-44, 3, 15, 0, 0, 0, 0, time.UTC), {}}
	arrived := travel(t, sent, `{"A":"NaN","B":1.5,"C":"-Infinity","Quoted":[{"Q":"0"},{"Q":"Infinity"}],"By":{"2":"","Infinity":"NaN"},`+
		`"When":["+040000-02-29T01:02:03.000000004Z","-000044-03-15T00:00:00Z","0001-01-01T00:00:00Z"]}`)
	assert.True(t, math.IsNaN(arrived.A))
	sent.A, arrived.A = 0, 0
	assert.Equal(t, sent, arrived)
}

type (
	spot struct {
		X int `json:"x" reprise:"required"`
		Y int `json:"y" reprise:"required"`
	}
	dig struct {
		spot
		Tool  *string         `json:"tool_name" reprise:"required"`
		Depth int             `json:"depth"`
		Path  []spot          `json:"path"`
		Marks map[string]spot `json:"marks"`
		Via   *spot           `json:"via"`
		Holes map[spot]int    `json:"holes"`
		With  item            `json:"with"`
	}
)

func TestRequiredMembers(t *testing.T) {
	const whole = `"x":0,"y":0,"tool_name":null`
	for _, data := range []string{`{` + whole + `}`, `{"Y":0, "X":0, "ToolName":"pick", "via":null, "path":null, "with":null}`} {
		_, err := eventOf[dig]().Payload(bus.Message{Data: []byte(data)})
		require.NoError(t, err, data)
	}
	for data, want := range map[string]string{
		``:                                    `"x", "y" and "tool_name" are missing`,
		`null`:                                `"x", "y" and "tool_name" are missing`,
		`{"x":1,"tool_name":""}`:              `"y" is missing`,
		`{"x":null,"y":1,"tool_name":""}`:     `"x" is missing`,
		`{` + whole + `,"via":{"x":1}}`:       `"via.y" is missing`,
		`{` + whole + `,"path":[null]}`:       `"path[0].x" and "path[0].y" are missing`,
		`{` + whole + `,"marks":{"a":{}}}`:    `"marks.a.x" and "marks.a.y" are missing`,
		`{` + whole + `,"holes":{"{}":1}}`:    `the key "{}" in "holes": "x" and "y" are missing`,
		`{` + whole + `,"with":{"sword":{}}}`: `"with.sword.damage" is missing`,
	} {
		assert.Equal(t, want, refusal[dig](t, data), data)
	}
}

func TestARefusalSaysWhatIsWrongAndWhere(t *testing.T) {
	type order struct {
		At     vec           `json:"at"`
		Count  uint8         `json:"count"`
		Delta  []int16       `json:"delta"`
		Speed  float32       `json:"speed"`
		Name   *string       `json:"name"`
		Urgent bool          `json:"urgent"`
		Size   [2]int        `json:"size"`
		Photo  []byte        `json:"photo"`
		Big    int64         `json:"big,string"`
		Who    state.SaveID  `json:"who"`
		When   time.Time     `json:"when"`
		Shelf  map[int8]bool `json:"shelf"`
		Cells  map[vec]bool  `json:"cells"`
		Item   item          `json:"item"`
	}
	const cases = `"bread", "coins", "sack" or "sword"`
	for data, want := range map[string]string{
		`{"at":{"pos":1}}`:                    `"at.pos" is an unknown member: want "X" or "Y"`,
		`{"at":[1,2]}`:                        `"at" is an array: want an object`,
		`{"at":{"x":"1"}}`:                    `"at.x" is a string: want a whole number`,
		`{"at":{"X":1,"x":2}}`:                `"at.x" is given twice`,
		`{"count":256}`:                       `"count" is 256: want a whole number from 0 to 255`,
		`{"delta":[1,1.5]}`:                   `"delta[1]" is 1.5: want a whole number from -32768 to 32767`,
		`{"delta":{}}`:                        `"delta" is an object: want an array`,
		`{"speed":"fast"}`:                    `"speed" is a string: want a number`,
		`{"speed":1e99}`:                      `"speed" is 1e99: want a number that fits 32 bits`,
		`{"name":true}`:                       `"name" is true: want a string`,
		`{"urgent":1}`:                        `"urgent" is 1: want true or false`,
		`{"size":[1,2,3]}`:                    `"size" has 3 items: want 2`,
		`{"photo":"?"}`:                       `"photo" is a string: want a string of base64`,
		`{"big":1}`:                           `"big" is 1: want a whole number, in a string`,
		`{"who":1}`:                           `"who" is 1: want a string`,
		`{"when":"noon"}`:                     `"when" is a string: want a time such as "2026-01-31T12:00:00Z"`,
		`{"shelf":{"top":true}}`:              `the key "top" in "shelf": want a whole number from -128 to 127`,
		`{"cells":{"{\"Z\":1}":true}}`:        `the key "{\"Z\":1}" in "cells": "Z" is an unknown member: want "X" or "Y"`,
		`{"cells":{"{}":true,"{ }":true}}`:    `the key "{ }" in "cells": it is given twice`,
		`{"cells":{"{}":1}}`:                  `"cells.{}" is 1: want true or false`,
		`{"cells":[]}`:                        `"cells" is an array: want an object`,
		`{"item":"bread"}`:                    `"item" is a string: want an object with one member, ` + cases,
		`{"item":{}}`:                         `"item" has 0 members: want an object with one member, ` + cases,
		`{"item":{"bread":{},"coins":1}}`:     `"item" has 2 members: want an object with one member, ` + cases,
		`{"item":{"axe":{}}}`:                 `"item.axe" is an unknown case: want ` + cases,
		`{"item":{"bread":{"slices":2}}}`:     `"item.bread.slices" is an unknown member: want none`,
		`{"item":{"sack":[{"coins":"two"}]}}`: `"item.sack[0].coins" is a string: want a whole number`,
		`7`:                                   `the payload is 7: want an object`,
		`{"count":1,}`:                        `the payload is not JSON: invalid character ',' at start of value, at byte 10`,
	} {
		assert.Equal(t, want, refusal[order](t, data), data)
	}
	assert.Contains(t, refusal[order](t, `{"who":"me"}`), `"who": `)
	assert.Equal(t, `"pos" is an unknown member: want "X" or "Y"`, refusal[vec](t, `{"pos":1}`))
}

func TestCasesNestOnlySoDeep(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"sack":[`, depth) + strings.Repeat(`]}`, depth) }
	deepest, err := eventOf[item]().Payload(bus.Message{Data: []byte(nested(50))})
	require.NoError(t, err)
	comesBack(t, deepest, nested(50))
	assert.Contains(t, refusal[item](t, nested(51)), "over 100 levels deep")
	_, err = eventOf[item]().Message(sack{deepest})
	assert.ErrorContains(t, err, "over 100 levels deep")

	ring := sack{nil}
	ring[0] = ring
	_, err = eventOf[item]().Message(ring)
	assert.ErrorIs(t, err, bus.ErrBadPayload)
}

func TestWhatWouldNotArriveIsNotSent(t *testing.T) {
	type secret struct {
		Shown  int
		hidden int
		Lock   *sync.Mutex
	}
	_, err := bus.Encode(secret{hidden: 1})
	require.ErrorIs(t, err, bus.ErrBadPayload)
	assert.ErrorContains(t, err, "bus_test.secret.hidden is unexported")
	assert.ErrorContains(t, err, "bus_test.secret.Lock is a sync.Mutex")

	type frank struct {
		Shown int
		Local int `json:"-"`
		cache int `json:"-"`
		memo  int `reprise:"transient"`
	}
	assert.Equal(t, frank{Shown: 1}, travel(t, frank{1, 2, 3, 4}, `{"Shown":1}`))
}

func TestEmbeddedTypesNeedNotBeExported(t *testing.T) {
	type shot struct {
		*vec
		spot `json:"target"`
	}
	comesBack(t, shot{&vec{1, 2}, spot{3, 4}}, `{"X":1,"Y":2,"target":{"x":3,"y":4}}`)
	assert.Equal(t, `"target" is 1: want an object`, refusal[shot](t, `{"target":1}`))
	comesBack(t, struct{ *vec }{&vec{1, 2}}, `{"X":1,"Y":2}`)
}

type cargo struct {
	Item   item
	Cells  map[vec]item
	Speeds []float64
	Inner  *cargo
}

func randomItem(r *rand.Rand, depth int) item {
	switch r.IntN(4 + min(depth, 1)) {
	case 0:
		return &sword{uint8(r.Uint32())}
	case 1:
		return bread{}
	case 2:
		return coins(r.Int())
	case 3:
		return nil
	}
	return sack{randomItem(r, depth-1), randomItem(r, depth-1)}
}

func randomCargo(r *rand.Rand, depth int) *cargo {
	c := &cargo{Item: randomItem(r, depth), Cells: map[vec]item{}, Speeds: []float64{}}
	for range r.IntN(4) {
		c.Cells[vec{r.IntN(20) - 10, r.Int()}] = randomItem(r, depth)
		c.Speeds = append(c.Speeds, []float64{r.NormFloat64(), math.Inf(1), math.Inf(-1), math.MaxFloat64}[r.IntN(4)])
	}
	if depth > 0 {
		c.Inner = randomCargo(r, r.IntN(depth))
	}
	return c
}

func TestRandomPayloadsComeBackAndAreSpelledOneWay(t *testing.T) {
	for seed := range uint64(300) {
		sent := randomCargo(rand.New(rand.NewPCG(seed, 0)), 4)
		m, err := eventOf[*cargo]().Message(sent)
		require.NoError(t, err, "seed %d", seed)
		require.True(t, json.Valid(m.Data), "seed %d", seed)
		require.Equal(t, sent, travel(t, sent, string(m.Data)), "seed %d", seed)
	}
}

func FuzzAPayloadIsRefusedOrTravelsOn(f *testing.F) {
	type both struct {
		Dig   *dig
		Cargo *cargo
		When  time.Time
	}
	for seed := range uint64(5) {
		m, _ := eventOf[*cargo]().Message(randomCargo(rand.New(rand.NewPCG(seed, 0)), 2))
		f.Add(fmt.Appendf(nil, `{"cargo":%s}`, m.Data))
	}
	f.Add([]byte(`{"When":"+040000-02-29T01:02:03Z","dig":{"x":1,"y":2,"tool_name":"a","path":[{"x":1,"y":2}],"holes":{"{\"x\":1,\"y\":2}":1}}}`))
	event := eventOf[both]()
	f.Fuzz(func(t *testing.T, data []byte) {
		payload, err := event.Payload(bus.Message{Data: data})
		if err != nil {
			require.ErrorIs(t, err, bus.ErrBadPayload)
			require.NotContains(t, strings.ReplaceAll(err.Error(), string(data), ""), "cannot unmarshal JSON")
			return
		}
		require.True(t, len(data) == 0 || json.Valid(data))
		m, err := event.Message(payload)
		require.NoError(t, err)
		travel(t, payload, string(m.Data))
	})
}

func TestAPayloadMayBeFullOfCases(t *testing.T) {
	many := make(sack, 80_000)
	for i := range many {
		many[i] = coins(1)
	}
	comesBack(t, many, "["+strings.Repeat(`{"coins":1},`, len(many)-1)+`{"coins":1}]`)
}
