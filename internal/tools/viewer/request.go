package viewer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/reprise/reprise/replay"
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

// reportEvery is the least time between two answers of a long job.
const reportEvery = 100 * time.Millisecond

// send writes an answer as one line of JSON. A long job sends several.
func (r *request) send(answer any) error {
	if r.bad != nil {
		return r.bad
	}
	if r.sent.IsZero() {
		r.out.Header().Set("Content-Type", "application/json")
	}
	r.sent = time.Now()
	if err := json.NewEncoder(r.out).Encode(answer); err != nil {
		return err
	}
	return http.NewResponseController(r.out).Flush()
}

// due reports whether it is time for a long job to send what it has so far.
func (r *request) due() bool { return time.Since(r.sent) >= reportEvery }

func (r *request) fail(err error) {
	if r.bad != nil {
		err, r.bad = r.bad, nil
	}
	status := http.StatusBadRequest
	switch {
	case !r.sent.IsZero():
		_ = r.send(map[string]string{"failed": err.Error()}) // the browser has gone
		return
	case errors.Is(err, state.ErrDamaged), errors.Is(err, state.ErrNewer):
		status = http.StatusUnprocessableEntity
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, replay.ErrOutside):
		status = http.StatusNotFound
	}
	http.Error(r.out, err.Error(), status)
}
