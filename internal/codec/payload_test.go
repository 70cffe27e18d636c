package codec

import (
	"encoding/json"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	jsonv2 "github.com/goccy/go-json/v2"
	"github.com/stretchr/testify/require"
)

// ordinary is a payload that the library can read alone. Its names are short, so that random JSON hits them.
type ordinary struct {
	A int8
	B *float32
	C []ordinary
	D map[string]*bool
	E map[int]string
	F [2]uint
	G any
	H json.RawMessage
	I []byte
	J time.Time
	K time.Duration
	L *int `json:",string"`
	M netip.Addr
	N struct {
		A    int
		Rest map[string]int `json:",embed"`
	}
	O int `json:"o,case:strict"`
	*Extension
}

type Extension struct {
	P  string `json:"p_p"`
	PP string
}

func randomJSON(r *rand.Rand, depth int) string {
	pick := func(words string) string { all := strings.Fields(words); return all[r.IntN(len(all))] }
	if depth < 3 && (depth == 0 || r.IntN(3) > 0) {
		return pick(`null null 0 1 -1 300 1.5 1e99 true "" "1" "AQI=" "::1" "2026-01-31T12:00:00Z" [] {} [1,2]`)
	}
	isObject, parts := depth == 3 || r.IntN(3) > 0, make([]string, r.IntN(3))
	for i := range parts {
		if parts[i] = randomJSON(r, depth-1); isObject {
			parts[i] = `"` + pick(`A a B C c D E F G H I J K L M N O o p_p PP pp 1 01 -0 0`) + `":` + parts[i]
		}
	}
	if isObject {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// requireAgreement reports whether the data was accepted.
func requireAgreement(t *testing.T, data []byte) bool {
	var theirs, ours ordinary
	sent := string(data)
	theirErr := jsonv2.Unmarshal(data, &theirs, anyCase)
	ourErr := readPayload(common.Payload(reflect.TypeOf(ours)).root, data, reflect.ValueOf(&ours).Elem(), "it", true)
	require.Equal(t, sent, string(data), "a payload is kept byte for byte")
	if year := ours.J.Year(); ourErr == nil && theirErr != nil && (year < 0 || year > 9999 || strings.Contains(string(data), `"+`)) {
		return true
	}
	require.Equal(t, theirErr == nil, ourErr == nil, "%s\nthe library: %v\nthe reader: %v", data, theirErr, ourErr)
	if ourErr == nil {
		require.Equal(t, theirs, ours, "%s", data)
	}
	return ourErr == nil
}

// One required member hands a type from the library to the reader, which must change nothing else.
func TestThePayloadReaderAgreesWithTheLibrary(t *testing.T) {
	r, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		if data := randomJSON(r, 3); requireAgreement(t, []byte(data)) && data != "{}" {
			accepted++
		}
	}
	require.Greater(t, accepted, 2000)
}

func FuzzThePayloadReaderAgreesWithTheLibrary(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		f.Add([]byte(randomJSON(r, 3)))
	}
	f.Fuzz(func(t *testing.T, data []byte) { requireAgreement(t, data) })
}
