package watch

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"sync"

	"github.com/reprise/reprise/bus"
)

// Answer is what a query has answered or refused, and the seq after which it did. Nobody may change it.
type Answer struct {
	bus.Reply

	mu      sync.Mutex
	version string
	patches map[patchKey][]byte
}

// Format is a way to write the difference between two answers.
type Format struct {
	// Diff returns nil if the difference would be no shorter than the later answer.
	Diff func(was, now []byte) []byte
}

type patchKey struct {
	format *Format
	from   string // a version
}

func (a *Answer) same(other *Answer) bool {
	switch {
	case a == other:
		return true
	case other == nil, (a.Err == nil) != (other.Err == nil):
		return false
	case a.Err != nil:
		return *a.Err == *other.Err
	}
	return bytes.Equal(a.Data, other.Data)
}

// Version names the answer by what it says, so every host of a game gives it the same name.
func (a *Answer) Version() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.version == "" {
		said := a.Data
		if a.Err != nil {
			said = fmt.Appendf(nil, "refused %d %s", a.Err.Code, a.Err.Text)
		}
		sum := sha256.Sum256(said)
		a.version = base64.RawURLEncoding.EncodeToString(sum[:9])
	}
	return a.version
}

// PatchFrom returns the patch that leads here from an earlier answer, which
// may be nil. It returns nil if there is none that is shorter than the answer.
func (a *Answer) PatchFrom(earlier *Answer, format *Format) []byte {
	if earlier == nil || earlier.Err != nil || a.Err != nil {
		return nil
	}
	key := patchKey{format, earlier.Version()}
	a.mu.Lock()
	defer a.mu.Unlock()
	patch, known := a.patches[key]
	if !known {
		if a.patches == nil {
			a.patches = map[patchKey][]byte{}
		}
		patch = format.Diff(earlier.Data, a.Data)
		a.patches[key] = patch
	}
	return patch
}
