package codec_test

import (
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
)

type (
	body     struct{ Mass int }
	Body     struct{ Mass int }
	Soul     struct{ Mass int }
	counter  int
	Loop     struct{ *Loop }
	Tree     map[string]Tree
	OnlyText struct{ secret int }
	OneWay   struct{ N int }
	Secret   struct{ cooldown int }
)

func (o OnlyText) MarshalText() ([]byte, error) { return []byte{byte(o.secret)}, nil }
func (OneWay) MarshalBinary() ([]byte, error)   { return nil, nil }

func TestCheckNamesWhatWouldNotBeSaved(t *testing.T) {
	for want, value := range map[string]any{
		"codec_test.Secret.cooldown is unexported":    Secret{cooldown: 1},
		".Deep[][].cooldown is unexported":            struct{ Deep map[int][]*Secret }{},
		".Keys[key].cooldown is unexported":           struct{ Keys map[Secret]int }{},
		".Secret.cooldown is unexported":              struct{ Secret }{},
		".counter is unexported":                      struct{ counter }{1},
		".Text.secret is unexported":                  struct{ Text OnlyText }{},
		".OnHit is a func":                            struct{ OnHit func() }{},
		".Done is a chan":                             struct{ Done chan int }{},
		".Any is an interface":                        struct{ Any any }{},
		".Phase is a complex128":                      struct{ Phase complex128 }{},
		".Seen has pointers in its keys":              struct{ Seen map[[1]*Point]bool }{},
		".body embeds an unexported type":             struct{ *body }{},
		"Loop.Loop embeds its own type":               Loop{},
		".One needs both MarshalBinary and Unmarshal": struct{ One OneWay }{},
		".PCG is embedded":                            struct{ *rand.PCG }{},
		`.HP is tagged "-"`: struct {
			HP int `json:"-"`
		}{},
		".Cache is transient but would be saved": struct {
			Cache int `reprise:"transient"`
		}{},
		".B is saved under the same name as A": struct {
			A int
			B int `cbor:"A"`
		}{},
		".Soul.Mass is saved under the same name as Body.Mass": struct {
			Body
			Soul
		}{},
		".Mass is saved under the same name as Body.Mass": struct {
			Body
			Mass int
		}{},
		".Time is embedded, so its MarshalBinary": struct {
			time.Time
			HP int
		}{},
		".Ref is embedded, so its MarshalCBOR": struct {
			Ref[Point]
			HP int
		}{},
	} {
		for range 2 { // the second time, the plan is cached
			assert.ErrorContains(t, codec.Check(reflect.TypeOf(value)), want)
		}
	}
}

type Accepted struct {
	body
	Pair struct {
		_    struct{} `cbor:",toarray"`
		A, B int
	}
	Renamed int `json:"renamed,omitempty"`
	Short   int `cbor:"1,keyasint"`
	Tree    Tree
	List    *Node
	Hook    func()     `reprise:"transient" cbor:"-"`
	lock    sync.Mutex `reprise:"transient"`
}

func TestCheckAcceptsWhatRoundTrips(t *testing.T) {
	require.NoError(t, codec.Check(reflect.TypeFor[Awkward]()))
	require.NoError(t, codec.Check(reflect.TypeFor[*Accepted]()))
	v := &Accepted{body: body{3}, Renamed: 4, Short: 5, Tree: Tree{"a": {"b": nil}}, List: chain(3)}
	v.Pair.B = 6
	back := roundTrip(t, v)
	assert.Equal(t, v, back)
	assert.True(t, back.lock.TryLock())
}

func TestCheckRefusesPointersToComponents(t *testing.T) {
	type Holder struct {
		Copy  Body
		Safe  Ref[Body]
		Items []*Body
	}
	require.NoError(t, codec.Check(reflect.TypeFor[Holder]()))
	err := codec.Check(reflect.TypeFor[*Holder](), reflect.TypeFor[Holder](), reflect.TypeFor[Body]())
	assert.EqualError(t, err, "codec_test.Holder.Items[] points to the component codec_test.Body, and a load would make it a copy: use a lifecycle.Ref")
	assert.ErrorContains(t, codec.Check(reflect.TypeFor[Node](), reflect.TypeFor[Node]()), "Node.Next points to the component")
}
