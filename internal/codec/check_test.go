package codec_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/codec"
)

type (
	body      struct{ Mass int }
	Body      struct{ Mass int }
	Soul      struct{ Mass int }
	counter   int
	secretive struct{ Level int }
	Loop      struct{ *Loop }
	Tree      map[string]Tree
	OnlyText  struct{ secret int }
	OneWay    struct{ N int }
	Secret    struct{ cooldown int }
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
		".Any is an interface with no cases":          struct{ Any any }{},
		".Phase is a complex128":                      struct{ Phase complex128 }{},
		".Seen has pointers in its keys":              struct{ Seen map[[1]*Point]bool }{},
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
			assert.ErrorContains(t, types.Check(reflect.TypeOf(value)), want)
		}
	}
}

type Accepted struct {
	body
	*secretive
	Loop Loop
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
	require.NoError(t, types.Check(reflect.TypeFor[Awkward]()))
	require.NoError(t, types.Check(reflect.TypeFor[*Accepted]()))
	v := &Accepted{body: body{3}, secretive: &secretive{2}, Loop: Loop{&Loop{}}, Renamed: 4, Short: 5, Tree: Tree{"a": {"b": nil}}, List: chain(3)}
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
	require.NoError(t, types.Check(reflect.TypeFor[Holder]()))
	err := types.Check(reflect.TypeFor[*Holder](), reflect.TypeFor[Holder](), reflect.TypeFor[Body]())
	assert.EqualError(t, err, "codec_test.Holder.Items[] points to the component codec_test.Body, and a load would make it a copy: use a lifecycle.Ref")
	assert.ErrorContains(t, types.Check(reflect.TypeFor[Node](), reflect.TypeFor[Node]()), "Node.Next points to the component")
}

func TestCheckNamesEveryBadFieldWithAdvice(t *testing.T) {
	type Bad struct {
		sync.Mutex
		Lock   *sync.RWMutex
		guard  sync.Mutex //nolint:unused // it is there to be refused
		Dice   *rand.Rand
		Dices  []*rand.Rand
		Words  strings.Builder
		Owner  *Bad
		Things []Thing
		Kept   badWrapper
	}
	catalog, err := codec.NewCatalog(codec.CasesOf(map[string]Thing{"secret": secretThing{}, "owner": &ownedThing{}}))
	require.NoError(t, err)
	err = catalog.Check(reflect.TypeFor[Bad](), reflect.TypeFor[Bad](), reflect.TypeFor[Body]())
	for _, want := range []string{
		"Bad.Mutex is a sync.Mutex, which cannot be saved. The game's code runs on one goroutine, so remove it",
		"Bad.Lock is a sync.RWMutex", "Bad.guard is a sync.Mutex",
		"Bad.Dice is a rand.Rand, whose state cannot be saved: use ctx.Rand(), or keep a rand.PCG", "Bad.Dices[] is a rand.Rand",
		"Bad.Words is a strings.Builder, whose unexported fields (addr, buf) would not be saved",
		"Bad.Owner points to the component",
		"Bad.Things[].(codec_test.secretThing).cooldown is unexported", "Bad.Things[].(*codec_test.ownedThing).Of points to the component",
		"Bad.Kept needs both MarshalState() (T, error) and UnmarshalState(T) error",
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.Len(t, strings.Split(err.Error(), "\n"), 10)
}

type (
	secretThing struct{ cooldown int } //nolint:unused // it is there to be refused
	ownedThing  struct{ Of *Body }
	badWrapper  struct{ engine *int } //nolint:unused // it is there to be refused
)

func (secretThing) isThing()                   {}
func (*ownedThing) isThing()                   {}
func (*badWrapper) MarshalState() (int, error) { return 0, nil }
func (*badWrapper) UnmarshalState(int8) error  { return nil }

func TestMistakesInCasesAreRefused(t *testing.T) {
	of := codec.CasesOf[Thing]
	for want, lists := range map[string][]codec.Cases{
		"only an interface has cases":                        {codec.CasesOf(map[string]*Sword{"sword": {}})},
		`the case "" of codec_test.Thing needs another name`: {of(map[string]Thing{"": Bread{}})},
		"needs another name":                                 {of(map[string]Thing{"$ref": Bread{}})},
		`"bread" of codec_test.Thing is nil`:                 {of(map[string]Thing{"bread": nil})},
		"is both codec_test.Bread and *codec_test.Sword":     {of(map[string]Thing{"a": Bread{}}), of(map[string]Thing{"a": &Sword{}})},
		`which is already the case "a"`:                      {of(map[string]Thing{"a": Bread{}, "b": Bread{}})},
	} {
		_, err := codec.NewCatalog(lists...)
		assert.ErrorContains(t, err, want)
	}
}

type forgetful uint8

func (f forgetful) MarshalText() ([]byte, error) { return []byte{'a' + byte(f)}, nil }
func (forgetful) UnmarshalText([]byte) error     { return nil }

func TestAnUnmarshalerWithAValueReceiverIsRefused(t *testing.T) {
	holder := reflect.TypeFor[struct{ Kind forgetful }]()
	const want = ".Kind has an UnmarshalText that would fill a copy: give it a pointer receiver"
	require.ErrorContains(t, types.Check(holder), want)
	assert.ErrorContains(t, types.Payload(holder).Check(codec.Received), want)
}

func TestAPayloadHasNoCaseThatIsANilPointer(t *testing.T) {
	payload := types.Payload(reflect.TypeFor[Hero]())
	require.ErrorContains(t, codec.DecodePayload(payload, []byte(`{"Held":{"sword":null}}`), new(Hero), true), `"Held.sword" is null: want an object`)
	_, err := codec.EncodePayload(payload, Hero{Held: (*Sword)(nil)})
	assert.ErrorContains(t, err, "holds a nil *codec_test.Sword")
}
