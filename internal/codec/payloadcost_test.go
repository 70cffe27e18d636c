package codec

import (
	"encoding/json"
	"reflect"
	"testing"

	jsonv2 "github.com/goccy/go-json/v2"
	"github.com/stretchr/testify/require"
)

// tallied counts how often it is decoded.
type tallied struct{ times *int }

func (c *tallied) UnmarshalJSON([]byte) error {
	*c.times++
	return nil
}

func TestABadPayloadIsReadOnlyTwice(t *testing.T) {
	type payload struct {
		A tallied
		B []float64
	}
	target := payload{A: tallied{new(0)}}
	err := DecodePayload(common.Payload(reflect.TypeFor[payload]()), []byte(`{"A":0,"B":[1,"x"]}`), &target, true)
	require.ErrorContains(t, err, `"B[1]" is a string`)
	require.Equal(t, 2, *target.A.times)
}

func TestAScalarIsReadAsTheLibraryReadsIt(t *testing.T) {
	type name string
	for _, zero := range []any{false, int8(0), int64(0), uint8(0), uint64(0), float32(0), 0.0, "", name(""), json.Number("")} {
		for _, raw := range []string{
			"true", "false", "0", "-0", "-1", "1.0", "1e2", "0.1", "128", "256", "1e39", "1e999",
			"9223372036854775808", "18446744073709551616", `""`, `"é"`, `"\n"`, `"1"`, "[]",
		} {
			typ := reflect.TypeOf(zero)
			want, got := reflect.New(typ), reflect.New(typ)
			refused := jsonv2.Unmarshal([]byte(raw), want.Interface(), anyCase) != nil
			err := readPayload(common.Payload(typ).root, []byte(raw), got.Elem(), "it", true)
			if require.Equal(t, refused, err != nil, "%s as %v", raw, typ); !refused {
				require.Equal(t, want.Interface(), got.Interface())
			}
		}
	}
}
