package codec

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type (
	oldGear  interface{ gear() }
	oldBlade struct {
		Edge int `json:"edge" reprise:"was=sharp"`
	}
	oldSpot struct {
		X int `json:"x" reprise:"was=col"`
	}
	oldBase struct {
		Level int      `json:"level" reprise:"was=rank"`
		_     struct{} `reprise:"removed=luck"`
	}
	oldMetal uint8
	oldKit   struct {
		oldBase
		Health int                 `json:"health" reprise:"was=hp,was=life"`
		Held   oldGear             `json:"held"`
		Bag    []oldBlade          `json:"bag" reprise:"was=sack"`
		Named  map[string]*oldSpot `json:"named"`
		Seen   map[oldSpot]bool    `json:"seen"`
		Metal  oldMetal            `json:"metal"`
		Ores   map[oldMetal]int    `json:"ores"`
		Any    any                 `json:"any"`
		_      struct{}            `reprise:"removed=mana"`
	}
)

func (oldBlade) gear() {}

var oldMetals = []string{"tin", "iron"}

func (m oldMetal) MarshalText() ([]byte, error) { return []byte(oldMetals[m]), nil }

func (m *oldMetal) UnmarshalText(text []byte) error {
	i := slices.Index(oldMetals, string(text))
	if *m = oldMetal(i); i < 0 {
		return fmt.Errorf("%q is no metal", text)
	}
	return nil
}

func oldTypes(t *testing.T) *Catalog {
	types, err := NewCatalog(CasesOf(map[string]oldGear{"blade": oldBlade{}}), RenamedCase[oldGear]("knife", "sword"), RenamedCase[oldGear]("sword", "blade"))
	require.NoError(t, err)
	return types
}

func TestAnOldPayloadGetsItsPresentSpellingAtAnyDepth(t *testing.T) {
	pl := oldTypes(t).Payload(reflect.TypeFor[oldKit]())
	require.NoError(t, pl.Check(Sent|Received))
	for old, want := range map[string]string{
		``:                                    ``,
		`{ "health" : 1, "Bag": [] }`:         `{ "health" : 1, "Bag": [] }`,
		`{"hp":1}`:                            `{"health":1}`,
		`{"LIFE":1,"mana":{"a":[1]}}`:         `{"health":1}`,
		`{"mana":1,"luck":2}`:                 `{}`,
		`{"luck":2,"rank":3}`:                 `{"level":3}`,
		`{"sack":[{"sharp":1},{}]}`:           `{"bag":[{"edge":1},{}]}`,
		`{"held":{"knife":{"sharp":2}}}`:      `{"held":{"blade":{"edge":2}}}`,
		`{"named":{"hp":{"col":4},"b":null}}`: `{"named":{"hp":{"x":4},"b":null}}`,
		`{"seen":{"{\"col\":4}":true}}`:       `{"seen":{"{\"x\":4}":true}}`,
		`{"metal":1,"ores":{"0":5}}`:          `{"metal":"iron","ores":{"tin":5}}`,
		`{"any":{"hp":1}}`:                    `{"any":{"hp":1}}`,
	} {
		_, updated, err := pl.ReadOld([]byte(old), true)
		require.NoError(t, err, old)
		assert.Equal(t, want, string(updated))
	}
	for old, want := range map[string]string{
		`{"hp":1,"health":2}`: "twice",
		`{"hp":"x"}`:          "health",
		`{"hp":1,"nope":2}`:   "unknown member",
		`{"hp":1} 2`:          "more follows",
		`{"hp":1,`:            "",
		`{"metal":7}`:         "metal",
	} {
		_, _, err := pl.ReadOld([]byte(old), true)
		assert.ErrorContains(t, err, want, old)
	}

	var kit oldKit
	require.NoError(t, DecodePayload(pl, []byte(`{"hp":1,"held":{"sword":{"sharp":2}}}`), &kit, true))
	assert.Equal(t, oldKit{Health: 1, Held: oldBlade{2}}, kit)
}

func TestAFormerNameIsNotTakenForOneOfTheRest(t *testing.T) {
	type open struct {
		Health int            `json:"health" reprise:"was=hp"`
		Rest   map[string]int `json:",embed"`
	}
	var got open
	require.NoError(t, DecodePayload(common.Payload(reflect.TypeOf(got)), []byte(`{"hp":1,"other":2}`), &got, true))
	assert.Equal(t, open{1, map[string]int{"other": 2}}, got)
}

func TestMistakenTagsInPayloadsAreRefused(t *testing.T) {
	for want, value := range map[string]any{
		"has the option wos=a": struct {
			A int `reprise:"wos=a"`
		}{},
		`.A says that "b" was renamed, and it is also the field B`: struct {
			A int `reprise:"was=b"`
			B int
		}{},
		`says that "A" was renamed, and it is also the field A`: struct {
			A int `reprise:"was=A"`
		}{},
		`says that "level" was removed, and it is also the field oldBase.Level`: []struct {
			oldBase
			_ struct{} `reprise:"removed=level"`
		}{},
		`.B says that "c" was renamed, and so does another tag`: struct {
			A int `reprise:"was=c"`
			B int `reprise:"was=c"`
		}{},
	} {
		assert.ErrorContains(t, common.Payload(reflect.TypeOf(value)).Check(Received), want)
	}
}
