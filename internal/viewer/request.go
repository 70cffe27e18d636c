package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/reprise/reprise/state"
)

// request is one call of the API. A parameter that is absent is zero. One that
// cannot be read is zero too, and fails the request in place of its answer.
type request struct {
	*http.Request
	query url.Values
	bad   error

	out  http.ResponseWriter
	sent time.Time // when an answer last went out
}

func param[T any](r *request, name string, parse func(string) (T, error)) (value T) {
	text := r.text(name)
	if text == "" {
		return value
	}
	parsed, err := parse(text)
	if err != nil {
		r.bad = cmp.Or(r.bad, fmt.Errorf("%.80q is not a valid %s", text, name))
		return value
	}
	return parsed
}

func (r *request) text(name string) string { return r.query.Get(name) }

func (r *request) flag(name string) bool { return param(r, name, strconv.ParseBool) }

func (r *request) id(name string) state.SaveID { return param(r, name, state.ParseID) }

func (r *request) seq(name string) uint64 {
	return param(r, name, func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 63) })
}

func (r *request) number(name string) float64 {
	return param(r, name, decode[float64]) // JSON has no NaN
}

// limit reads how many items are wanted.
func (r *request) limit(name string, usual, most int) int {
	return max(1, min(most, cmp.Or(param(r, name, strconv.Atoi), usual)))
}

func decode[T any](text string) (value T, err error) {
	err = json.Unmarshal([]byte(text), &value)
	return value, err
}
